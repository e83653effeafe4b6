// The operators that compute values. executor.js describes an operator's signature.

import {
  broadcastShapes,
  copyByOffsets,
  getSize,
  listBroadcastOffsets,
  splitShape,
  wrapIndex,
} from "./shapes.js";

const [INT32, INT64, BOOL] = [6, 7, 9]; // Values of `TensorProto.DataType`

/** Returns a function that gives an array whose repetition is `tensor`, broadcast to `shape`. */
function createReader(tensor, shape) {
  const firstAxis = tensor.shape.findIndex((length) => length !== 1);
  const period = firstAxis < 0 ? 1 : getSize(shape.slice(firstAxis - tensor.shape.length));
  if (period === tensor.data.length) return () => tensor.data;
  const offsets = listBroadcastOffsets(tensor.shape, shape);
  const buffer = new Float32Array(offsets.length);
  return () => copyByOffsets(buffer, tensor.data, offsets);
}

/** An operator for which `loop(out, ...operands)` repeats each operand to the length of `out`. */
const defineBroadcast = (loop) => (inputs) => {
  const shape = broadcastShapes(inputs.map((input) => input.shape));
  const [readA, readB = readA, readC] = inputs.map((input) => createReader(input, shape));
  return { shape, fill: (out) => loop(out, readA(), readB(), readC?.()) };
};

const defineBinary = (combine) =>
  defineBroadcast((out, a, b) => {
    for (let i = 0; i < out.length; i++) out[i] = combine(a[i % a.length], b[i % b.length]);
  });

export const defineUnary =
  (transform) =>
  ([{ shape, data }]) => ({
    shape,
    fill(out) {
      for (let i = 0; i < out.length; i++) out[i] = transform(data[i]);
    },
  });

/** `finish(total, count)` turns the combination of `count` elements into the result. */
export const defineReduction =
  (initialValue, combine, finish) =>
  ([{ shape, data }, axesInput], { keepdims = 1, axes = axesInput?.data ?? [] }) => {
    const isReduced = (axis) =>
      axes.length === 0 || axes.some((other) => wrapIndex(other, shape.length) === axis);
    const keptShape = shape.map((length, axis) => (isReduced(axis) ? 1 : length));
    const offsets = listBroadcastOffsets(keptShape, shape);
    return {
      shape: keepdims ? keptShape : shape.filter((_, axis) => !isReduced(axis)),
      fill(out) {
        out.fill(initialValue);
        for (let i = 0; i < data.length; i++) out[offsets[i]] = combine(out[offsets[i]], data[i]);
        if (finish) out.forEach((total, i) => (out[i] = finish(total, data.length / out.length)));
      },
    };
  };

/** Calls `visit(start, end, step, lineIndex)` for each line of elements along `axis`. */
export function forEachLine(shape, axis, visit) {
  const [outerCount, length, step] = splitShape(shape, axis);
  for (let line = 0; line < outerCount * step; line++) {
    const start = Math.floor(line / step) * length * step + (line % step);
    visit(start, start + length * step, step, line);
  }
}

export function findLineMaximum(data, start, end, step) {
  let maximum = -Infinity;
  for (let i = start; i < end; i += step) maximum = Math.max(maximum, data[i]);
  return maximum;
}

/** Writes the product of the row of `a` at `aStart` and the matrix of `b` at `bStart` to `sums`. */
function multiplyRow(sums, a, aStart, b, bStart, depth) {
  const width = sums.length;
  sums.fill(0);
  for (let k = 0; k < depth; k++) {
    const factor = a[aStart + k];
    if (factor === 0) continue; // After a ReLU or a thermometer encoding, about half are.
    for (let j = 0, offset = bStart + k * width; j < width; j++) sums[j] += factor * b[offset + j];
  }
}

export const ARITHMETIC_OPERATORS = {
  // These three handle most elements, so each has a loop without a call.
  Add: defineBroadcast((out, a, b) => {
    for (let i = 0; i < out.length; i++) out[i] = a[i % a.length] + b[i % b.length];
  }),
  Sub: defineBroadcast((out, a, b) => {
    for (let i = 0; i < out.length; i++) out[i] = a[i % a.length] - b[i % b.length];
  }),
  Mul: defineBroadcast((out, a, b) => {
    for (let i = 0; i < out.length; i++) out[i] = a[i % a.length] * b[i % b.length];
  }),
  Div: defineBinary((a, b) => a / b),
  Pow: defineBinary((a, b) => a ** b),
  // With one input, these two combine it with itself.
  Max: defineBinary(Math.max),
  Min: defineBinary(Math.min),
  Equal: defineBinary((a, b) => +(a === b)),
  Greater: defineBinary((a, b) => +(a > b)),
  GreaterOrEqual: defineBinary((a, b) => +(a >= b)),
  Less: defineBinary((a, b) => +(a < b)),
  LessOrEqual: defineBinary((a, b) => +(a <= b)),
  And: defineBinary((a, b) => a & b),
  Or: defineBinary((a, b) => a | b),
  Where: defineBroadcast((out, condition, a, b) => {
    for (let i = 0; i < out.length; i++) {
      out[i] = condition[i % condition.length] ? a[i % a.length] : b[i % b.length];
    }
  }),

  Abs: defineUnary(Math.abs),
  Ceil: defineUnary(Math.ceil),
  Exp: defineUnary(Math.exp),
  Floor: defineUnary(Math.floor),
  Neg: defineUnary((x) => -x),
  Not: defineUnary((x) => 1 - x),
  Relu: defineUnary((x) => Math.max(x, 0)),
  Sigmoid: defineUnary((x) => 1 / (1 + Math.exp(-x))),

  Clip: ([{ shape, data }, lowInput, highInput]) => ({
    shape,
    fill(out) {
      const [low, high] = [lowInput?.data[0] ?? -Infinity, highInput?.data[0] ?? Infinity];
      for (let i = 0; i < out.length; i++) out[i] = Math.min(Math.max(data[i], low), high);
    },
  }),

  Cast(inputs, { to }) {
    if (to === BOOL) return defineUnary((x) => +(x !== 0))(inputs);
    return to === INT32 || to === INT64 ? defineUnary(Math.trunc)(inputs) : inputs[0];
  },

  ReduceSum: defineReduction(0, (a, b) => a + b),
  ReduceMax: defineReduction(-Infinity, Math.max),
  ReduceMin: defineReduction(Infinity, Math.min),

  ArgMax: ([{ shape, data }], { axis = 0, keepdims = 1 }) => ({
    shape: keepdims ? shape.with(axis, 1) : shape.toSpliced(axis, 1),
    fill: (out) =>
      forEachLine(shape, axis, (start, end, step, line) => {
        let best = start;
        for (let i = start; i < end; i += step) if (data[i] > data[best]) best = i;
        out[line] = (best - start) / step;
      }),
  }),

  CumSum: ([{ shape, data }, axis]) => ({
    shape,
    fill: (out) =>
      forEachLine(shape, axis.data[0], (start, end, step) => {
        for (let i = start, sum = 0; i < end; i += step) out[i] = sum += data[i];
      }),
  }),

  Softmax: ([{ shape, data }], { axis = -1 }) => ({
    shape,
    fill: (out) =>
      forEachLine(shape, axis, (start, end, step) => {
        const maximum = findLineMaximum(data, start, end, step);
        let sum = 0;
        for (let i = start; i < end; i += step) sum += out[i] = Math.exp(data[i] - maximum);
        for (let i = start; i < end; i += step) out[i] /= sum;
      }),
  }),

  MatMul([a, b]) {
    // A vector is one row as `a` and one column as `b`. The result does not have that axis.
    const [rows, columns] = [a.shape.slice(-2, -1), b.shape.slice(1).slice(-1)];
    const [height, depth, width] = [getSize(rows), a.shape.at(-1), getSize(columns)];
    const batchShapes = [a.shape.slice(0, -2), b.shape.slice(0, -2)];
    const batchShape = broadcastShapes(batchShapes);
    const [aIndices, bIndices] = batchShapes.map((own) => listBroadcastOffsets(own, batchShape));
    const sums = new Float64Array(width);
    return {
      shape: [...batchShape, ...rows, ...columns],
      fill(out) {
        for (let row = 0; row < aIndices.length * height; row++) {
          const batch = Math.floor(row / height);
          const aStart = (aIndices[batch] * height + (row % height)) * depth;
          multiplyRow(sums, a.data, aStart, b.data, bIndices[batch] * depth * width, depth);
          out.set(sums, row * width);
        }
      },
    };
  },
};
