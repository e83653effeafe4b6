// The operators that move or create elements. executor.js describes an operator's signature.

import {
  broadcastShapes,
  copyByOffsets,
  getSize,
  getStrides,
  listBroadcastOffsets,
  listOffsets,
  splitShape,
  wrapIndex,
} from "./shapes.js";

/** Returns the elements of an input that determines a shape, or undefined if it is absent. */
function readIntegers(tensor) {
  if (tensor && !tensor.isConstant) throw new RangeError("a shape depends on a tensor's values");
  // `| 0` gives a small integer, with which indexing is faster. The bounds stand for int64's.
  const toInteger = (value) => Math.max(Math.min(value, 2 ** 29), -(2 ** 29)) | 0;
  return tensor && Array.from(tensor.data, toInteger);
}

const createConstant = (shape, values) => ({ shape, data: Float32Array.from(values) });

/** The result whose elements are those of `data` at `offsets`. */
function selectOffsets(data, shape, offsets) {
  const isUnchanged = offsets.length === data.length && offsets.every((offset, i) => offset === i);
  return isUnchanged
    ? { shape, data }
    : { shape, fill: (out) => copyByOffsets(out, data, offsets) };
}

/** Returns a function that maps an element of `indices` to its offset in a tensor of `shape`. */
function mapElementIndices(shape, indices, axis) {
  const strides = getStrides(shape);
  const starts = listOffsets(indices.shape, strides.with(axis, 0));
  const [length, stride] = [shape.at(axis), strides.at(axis)];
  return (i) => starts[i] + wrapIndex(indices.data[i], length) * stride;
}

/** As `mapElementIndices`, for `indices` whose last axis selects a block of trailing axes. */
function mapBlockIndices(shape, indices) {
  const [depth, strides] = [indices.shape.at(-1), getStrides(shape)];
  const blockSize = strides[depth - 1];
  return (i) => {
    const start = Math.floor(i / blockSize) * depth;
    let offset = i % blockSize;
    for (let axis = 0; axis < depth; axis++) {
      offset += wrapIndex(indices.data[start + axis], shape[axis]) * strides[axis];
    }
    return offset;
  };
}

const gatherElements = (data, shape, getOffset) => ({
  shape,
  fill(out) {
    for (let i = 0; i < out.length; i++) out[i] = data[getOffset(i)];
  },
});

const scatterElements = ({ shape, data }, updates, getOffset, reduction) => ({
  shape,
  fill(out) {
    out.set(data);
    for (let i = 0; i < updates.data.length; i++) {
      const offset = getOffset(i);
      out[offset] = updates.data[i] + (reduction === "add" ? out[offset] : 0);
    }
  },
});

export function countNonZero(data) {
  let count = 0;
  for (let i = 0; i < data.length; i++) if (data[i] !== 0) count++;
  return count;
}

export const INDEXING_OPERATORS = {
  Identity: ([input]) => input,

  Shape([input], { start, end }) {
    const lengths = input.shape.slice(start, end);
    return createConstant([lengths.length], lengths);
  },

  Size: ([{ data }]) => createConstant([], [data.length]),

  ConstantOfShape: ([shape], { value }) => ({
    shape: readIntegers(shape),
    fill: (out) => out.fill(value?.data[0] ?? 0),
  }),

  Range(inputs) {
    const [start, limit, delta] = inputs.map(({ data }) => data[0]);
    const length = Math.max(Math.ceil((limit - start) / delta), 0);
    return createConstant(
      [length],
      Array.from({ length }, (_, i) => start + i * delta),
    );
  },

  Reshape([input, target], { allowzero }) {
    const lengths = readIntegers(target).map((length, axis) =>
      length === 0 && !allowzero ? input.shape[axis] : length,
    );
    const inferredLength = input.data.length / -getSize(lengths);
    const shape = lengths.map((length) => (length < 0 ? inferredLength | 0 : length));
    if (getSize(shape) === input.data.length) return { shape, data: input.data };
    throw new RangeError(`the shape ${input.shape} does not fit ${lengths}`);
  },

  Flatten: ([{ shape, data }], { axis = 1 }) => ({
    shape: [getSize(shape.slice(0, axis)), getSize(shape.slice(axis))],
    data,
  }),

  Squeeze([{ shape, data }, axesInput]) {
    const axes = readIntegers(axesInput)?.map((axis) => wrapIndex(axis, shape.length));
    const isKept = (length, axis) => (axes ? !axes.includes(axis) : length !== 1);
    return { shape: shape.filter(isKept), data };
  },

  Unsqueeze([input, axesInput]) {
    const shape = [...input.shape];
    const rank = shape.length + axesInput.data.length;
    const axes = readIntegers(axesInput).map((axis) => wrapIndex(axis, rank));
    for (const axis of axes.sort((a, b) => a - b)) shape.splice(axis, 0, 1);
    return { shape, data: input.data };
  },

  Expand([input, target]) {
    const shape = broadcastShapes([input.shape, readIntegers(target)]);
    return selectOffsets(input.data, shape, listBroadcastOffsets(input.shape, shape));
  },

  Tile([input, repeatsInput]) {
    const repeats = readIntegers(repeatsInput);
    const offsets = listBroadcastOffsets(
      input.shape.flatMap((length) => [1, length]),
      input.shape.flatMap((length, axis) => [repeats[axis], length]),
    );
    const shape = input.shape.map((length, axis) => repeats[axis] * length);
    return selectOffsets(input.data, shape, offsets);
  },

  Transpose([input], { perm = [...input.shape.keys()].reverse() }) {
    const permute = (values) => perm.map((axis) => values[axis]);
    const shape = permute(input.shape);
    return selectOffsets(input.data, shape, listOffsets(shape, permute(getStrides(input.shape))));
  },

  Slice([input, ...bounds]) {
    const [starts, ends, axes = [...starts.keys()], steps] = bounds.map(readIntegers);
    const [shape, strides] = [[...input.shape], getStrides(input.shape)];
    let offset = 0;
    axes.forEach((signedAxis, i) => {
      const [axis, step] = [wrapIndex(signedAxis, shape.length), steps?.[i] ?? 1];
      const [low, high] = step > 0 ? [0, shape[axis]] : [-1, shape[axis] - 1];
      const [start, end] = [starts[i], ends[i]].map((index) =>
        Math.min(Math.max(wrapIndex(index, shape[axis]), low), high),
      );
      shape[axis] = Math.max(Math.ceil((end - start) / step), 0);
      offset += start * strides[axis];
      strides[axis] *= step;
    });
    return selectOffsets(input.data, shape, listOffsets(shape, strides, offset));
  },

  Split([input, lengthsInput], { axis = 0, num_outputs: count }) {
    const [strides, total] = [getStrides(input.shape), input.shape.at(axis)];
    const size = Math.ceil(total / count);
    const lengths =
      readIntegers(lengthsInput) ??
      Array.from({ length: count }, (_, i) => Math.min(size, total - i * size));
    let offset = 0;
    return lengths.map((length) => {
      const shape = input.shape.with(axis, length);
      const offsets = listOffsets(shape, strides, offset);
      offset += length * strides.at(axis);
      return selectOffsets(input.data, shape, offsets);
    });
  },

  Concat(inputs, { axis }) {
    const totalLength = inputs.reduce((sum, input) => sum + input.shape.at(axis), 0);
    const [outerCount] = splitShape(inputs[0].shape, axis);
    return {
      shape: inputs[0].shape.with(axis, totalLength),
      fill(out) {
        for (let outer = 0, offset = 0; outer < outerCount; outer++) {
          for (const { data } of inputs) {
            const size = (data.length / outerCount) | 0;
            for (let i = outer * size; i < (outer + 1) * size; i++) out[offset++] = data[i];
          }
        }
      },
    };
  },

  Pad([input, padsInput, value]) {
    const [pads, rank] = [readIntegers(padsInput), input.shape.length];
    const shape = input.shape.map((length, axis) => pads[axis] + length + pads[rank + axis]);
    const strides = getStrides(shape);
    const start = strides.reduce((sum, stride, axis) => sum + stride * pads[axis], 0);
    const offsets = listOffsets(input.shape, strides, start);
    return {
      shape,
      fill(out) {
        out.fill(value?.data[0] ?? 0);
        for (let i = 0; i < offsets.length; i++) out[offsets[i]] = input.data[i];
      },
    };
  },

  Gather([{ shape, data }, indices], { axis = 0 }) {
    const [outerCount, length, blockSize] = splitShape(shape, axis);
    return {
      shape: shape.toSpliced(axis, 1, ...indices.shape),
      fill(out) {
        for (let outer = 0, offset = 0; outer < outerCount; outer++) {
          for (let i = 0; i < indices.data.length; i++) {
            const start = (outer * length + wrapIndex(indices.data[i] | 0, length)) * blockSize;
            for (let j = 0; j < blockSize; j++) out[offset++] = data[start + j];
          }
        }
      },
    };
  },

  GatherElements: ([{ shape, data }, indices], { axis = 0 }) =>
    gatherElements(data, indices.shape, mapElementIndices(shape, indices, axis)),

  GatherND([{ shape, data }, indices]) {
    const outputShape = [...indices.shape.slice(0, -1), ...shape.slice(indices.shape.at(-1))];
    return gatherElements(data, outputShape, mapBlockIndices(shape, indices));
  },

  ScatterElements: ([input, indices, updates], { axis = 0, reduction }) =>
    scatterElements(input, updates, mapElementIndices(input.shape, indices, axis), reduction),

  ScatterND: ([input, indices, updates], { reduction }) =>
    scatterElements(input, updates, mapBlockIndices(input.shape, indices), reduction),

  NonZero([{ shape, data }]) {
    const [count, strides] = [countNonZero(data), getStrides(shape)];
    return {
      shape: [shape.length, count],
      fill(out) {
        for (let i = 0, column = 0; column < count; i++) {
          if (data[i] === 0) continue;
          for (let axis = 0; axis < shape.length; axis++) {
            out[axis * count + column] = Math.floor(i / strides[axis]) % shape[axis];
          }
          column++;
        }
      },
    };
  },
};
