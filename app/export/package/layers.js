// The operators that torch's usual layers add to those of the built-in network. executor.js
// describes an operator's signature.

import { defineReduction, defineUnary, findLineMaximum, forEachLine } from "./arithmetic.js";
import { getSize, getStrides, listOffsets, splitShape } from "./shapes.js";

const ERF_COEFFICIENTS = [1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592];

/** Abramowitz and Stegun's formula 7.1.26, whose error is below 1.5e-7. */
function computeErf(x) {
  const t = 1 / (1 + 0.3275911 * Math.abs(x));
  let polynomial = 0;
  for (const coefficient of ERF_COEFFICIENTS) polynomial = (polynomial + coefficient) * t;
  return Math.sign(x) * (1 - polynomial * Math.exp(-x * x));
}

export const LAYER_OPERATORS = {
  Cos: defineUnary(Math.cos),
  Erf: defineUnary(computeErf),
  IsNaN: defineUnary((x) => +Number.isNaN(x)),
  Log: defineUnary(Math.log),
  Reciprocal: defineUnary((x) => 1 / x),
  Sin: defineUnary(Math.sin),
  Softplus: defineUnary((x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)))),
  Sqrt: defineUnary(Math.sqrt),
  Tanh: defineUnary(Math.tanh),
  Elu: (inputs, { alpha = 1 }) => defineUnary((x) => (x < 0 ? alpha * Math.expm1(x) : x))(inputs),
  LeakyRelu: (inputs, { alpha = 0.01 }) => defineUnary((x) => (x < 0 ? alpha * x : x))(inputs),

  ReduceL2: defineReduction(0, (sum, x) => sum + x * x, Math.sqrt),
  ReduceMean: defineReduction(
    0,
    (sum, x) => sum + x,
    (sum, count) => sum / count,
  ),
  ReduceProd: defineReduction(1, (product, x) => product * x),

  LogSoftmax: ([{ shape, data }], { axis = -1 }) => ({
    shape,
    fill: (out) =>
      forEachLine(shape, axis, (start, end, step) => {
        const maximum = findLineMaximum(data, start, end, step);
        let sum = 0;
        for (let i = start; i < end; i += step) sum += Math.exp(data[i] - maximum);
        for (let i = start; i < end; i += step) out[i] = data[i] - maximum - Math.log(sum);
      }),
  }),

  LayerNormalization: ([{ shape, data }, scale, bias], { axis = -1, epsilon = 1e-5 }) => ({
    shape,
    fill(out) {
      const size = getSize(shape.slice(axis));
      for (let start = 0; start < out.length; start += size) {
        let [mean, variance] = [0, 0];
        for (let i = 0; i < size; i++) mean += data[start + i] / size;
        for (let i = 0; i < size; i++) variance += (data[start + i] - mean) ** 2 / size;
        const factor = 1 / Math.sqrt(variance + epsilon);
        for (let i = 0; i < size; i++) {
          out[start + i] = (data[start + i] - mean) * factor * scale.data[i] + (bias?.data[i] ?? 0);
        }
      }
    },
  }),

  BatchNormalization: ([{ shape, data }, scale, bias, mean, variance], { epsilon = 1e-5 }) => ({
    shape,
    fill(out) {
      const [, channelCount, step] = splitShape(shape, 1);
      for (let i = 0; i < out.length; i++) {
        const channel = Math.floor(i / step) % channelCount;
        const factor = scale.data[channel] / Math.sqrt(variance.data[channel] + epsilon);
        out[i] = (data[i] - mean.data[channel]) * factor + bias.data[channel];
      }
    },
  }),

  Trilu: ([{ shape, data }, diagonal], { upper = 1 }) => ({
    shape,
    fill(out) {
      const [height, width] = shape.slice(-2);
      for (let i = 0; i < out.length; i++) {
        const offset = (i % width) - (Math.floor(i / width) % height) - (diagonal?.data[0] ?? 0);
        out[i] = (upper ? offset >= 0 : offset <= 0) ? data[i] : 0;
      }
    },
  }),

  Einsum(inputs, { equation }) {
    const terms = equation.replaceAll(" ", "").split(/,|->/);
    const lengths = new Map(); // By label. An axis of length 1 broadcasts.
    inputs.forEach(({ shape }, i) =>
      shape.forEach((length, axis) => {
        if ((lengths.get(terms[i][axis]) ?? 1) === 1) lengths.set(terms[i][axis], length);
      }),
    );
    const shape = Array.from(terms.at(-1), (label) => lengths.get(label));
    // For each combination of the labels' indices, the offset in each input and in the output.
    const offsets = [...inputs.map((input) => input.shape), shape].map((own, i) => {
      const strides = new Map(Array.from(lengths.keys(), (label) => [label, 0]));
      getStrides(own).forEach((stride, axis) => {
        if (own[axis] > 1) strides.set(terms[i][axis], strides.get(terms[i][axis]) + stride);
      });
      return listOffsets([...lengths.values()], [...strides.values()]);
    });
    const [a, b] = inputs;
    return {
      shape,
      fill(out) {
        out.fill(0);
        offsets.at(-1).forEach((offset, i) => {
          out[offset] += a.data[offsets[0][i]] * (b ? b.data[offsets[1][i]] : 1);
        });
      },
    };
  },
};
