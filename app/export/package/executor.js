// Runs an ONNX graph. A tensor is `{ shape, data, isConstant }`. `data` is a Float32Array for every
// element type but int8, which is exact for booleans and for integers up to 2 ** 24.
//
// An operator maps `(inputs, attributes)` to a result, or to a list of them. A result is either
// `{ shape, data }`, which may share an input's data, or `{ shape, fill }`, where `fill(out)`
// computes the elements from the inputs' current data. A node calls its operator once for each
// combination of input tensors and keeps the plan, so a later run only calls `fill`.

import { ARITHMETIC_OPERATORS } from "./arithmetic.js";
import { INDEXING_OPERATORS, countNonZero } from "./indexing.js";
import { LAYER_OPERATORS } from "./layers.js";
import { getSize } from "./shapes.js";

export const OPERATORS = { ...ARITHMETIC_OPERATORS, ...INDEXING_OPERATORS, ...LAYER_OPERATORS };

const createTensor = (shape) => ({
  shape,
  data: new Float32Array(getSize(shape)),
  isConstant: false,
});

function getOrCreate(map, key, create) {
  if (!map.has(key)) map.set(key, create());
  return map.get(key);
}

/** A node of one of `OPERATORS`. Its inputs and outputs are slots, each of which holds a tensor. */
class OperatorNode {
  #plans = [];
  #lastPlan;
  #tensors = new Map(); // Plans share outputs of equal shape, so that later nodes need fewer plans.

  constructor({ type, attributes }, inputs, outputs) {
    if (!Object.hasOwn(OPERATORS, type)) throw new RangeError(`there is no operator ${type}`);
    Object.assign(this, { type, attributes, inputs, outputs });
  }

  run() {
    // The shape of NonZero's output is the only one that depends on data.
    const count = this.type === "NonZero" ? countNonZero(this.inputs[0].tensor.data) : 0;
    if (!this.#lastPlan || !this.#fitsPlan(this.#lastPlan, count)) this.#selectPlan(count);
    const { steps } = this.#lastPlan;
    for (let i = 0; i < steps.length; i++) steps[i].fill(steps[i].data);
  }

  #fitsPlan(plan, count) {
    for (let i = 0; i < this.inputs.length; i++) {
      if (plan.inputs[i] !== this.inputs[i].tensor) return false;
    }
    return plan.count === count;
  }

  #selectPlan(count) {
    this.#lastPlan = this.#plans.find((plan) => this.#fitsPlan(plan, count));
    if (!this.#lastPlan) this.#plans.push((this.#lastPlan = this.#createPlan(count)));
    this.#lastPlan.outputs.forEach((tensor, i) => (this.outputs[i].tensor = tensor));
  }

  #createPlan(count) {
    const inputs = this.inputs.map((slot) => slot.tensor);
    const readsOnlyShape = this.type === "Shape" || this.type === "Size";
    const isConstant = readsOnlyShape || inputs.every((input) => !input || input.isConstant);
    const results = OPERATORS[this.type](inputs, this.attributes);
    const steps = [];
    const outputs = (Array.isArray(results) ? results : [results]).map(
      ({ shape, data, fill }, i) => {
        if (isConstant && fill) fill((data = createTensor(shape).data));
        if (data) return { shape, data, isConstant };
        const tensor = getOrCreate(this.#tensors, `${i}:${shape}`, () => createTensor(shape));
        if (tensor.data.length > 0) steps.push({ fill, data: tensor.data });
        return tensor;
      },
    );
    return { inputs, count, outputs, steps };
  }
}

class IfNode {
  constructor({ attributes }, [condition], outputs, getSlot) {
    const branches = [attributes.else_branch, attributes.then_branch];
    Object.assign(this, { condition, outputs });
    this.branches = branches.map((graph) => compileGraph(graph, getSlot));
  }

  run() {
    const runBranch = this.branches[this.condition.tensor.data[0]];
    runBranch().forEach(({ tensor }, i) => (this.outputs[i].tensor = tensor));
  }
}

/** Rewrites a Gemm node with simpler operators, and returns any other node as it is. */
function expandGemm(node) {
  if (node.type !== "Gemm") return [node];
  const [[a, b, bias], [name], { transA, transB }] = [node.inputs, node.outputs, node.attributes];
  const nodes = [];
  const addNode = (type, inputs, output) => {
    nodes.push({ type, inputs, outputs: [output], attributes: {} });
    return output;
  };
  const factors = [
    transA ? addNode("Transpose", [a], `${name}:a`) : a,
    transB ? addNode("Transpose", [b], `${name}:b`) : b,
  ];
  const product = addNode("MatMul", factors, bias ? `${name}:product` : name);
  if (bias) addNode("Add", [product, bias], name);
  return nodes;
}

/** Returns a function that runs `graph`, and returns the slots of its outputs. */
function compileGraph(graph, getSlot) {
  for (const { name, shape, data } of graph.initializers) {
    getSlot(name).tensor = { shape, data, isConstant: true };
  }
  const nodes = graph.nodes.flatMap(expandGemm).map((node) => {
    const NodeType = node.type === "If" ? IfNode : OperatorNode;
    return new NodeType(node, node.inputs.map(getSlot), node.outputs.map(getSlot), getSlot);
  });
  const outputs = graph.outputs.map(getSlot);
  return () => {
    for (let i = 0; i < nodes.length; i++) nodes[i].run();
    return outputs;
  };
}

/**
 * Returns a function from the input tensors of `graph` to its output tensors, both by name. An
 * input with an initializer is optional. The next call overwrites the outputs' data.
 */
export function createExecutor(graph) {
  const [slots, inputTensors] = [new Map(), new Map()];
  const getSlot = (name) => getOrCreate(slots, name, () => ({ tensor: undefined }));
  const runGraph = compileGraph(graph, getSlot);
  const inputs = graph.inputs.map((name) => ({ name, fallback: getSlot(name).tensor }));
  const outputNames = graph.outputs;
  return (feeds) => {
    for (const { name, fallback } of inputs) {
      const { shape, data } = feeds[name] ?? fallback;
      const tensor = getOrCreate(inputTensors, `${name}:${shape}`, () => createTensor(shape));
      tensor.data.set(data);
      getSlot(name).tensor = tensor;
    }
    return Object.fromEntries(runGraph().map(({ tensor }, i) => [outputNames[i], tensor]));
  };
}
