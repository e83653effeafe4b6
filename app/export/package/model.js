// A parsed model.onnx, and its inputs and outputs for one position.

import { createExecutor } from "./executor.js";
import { readMetadata } from "./metadata.js";
import { parseModel } from "./onnx.js";

export const LEVELS = ["easy", "normal", "hard"];
const FIRST_BID = 52; // The actions before it are cards.

export class Model {
  #runGraph;

  /** Throws if `bytes` is not an export. `name` is for the message. */
  constructor(bytes, name) {
    const { graph, properties } = parseModel(bytes);
    this.metadata = readMetadata(properties, name);
    this.#runGraph = createExecutor(graph);
    this.#warmUp();
  }

  /** Returns the output tensors by name. The next call overwrites them. */
  run({ observation, mask }, { level = "hard", strength = -1, random = 0, predict = false } = {}) {
    const toTensor = (value) => ({ shape: [1], data: [value] });
    return this.#runGraph({
      observation: { shape: [1, observation.length], data: observation },
      mask: { shape: [1, mask.length], data: mask },
      level: toTensor(LEVELS.indexOf(level)),
      strength: toTensor(strength),
      random: toTensor(random),
      predict: toTensor(predict),
    });
  }

  /** Runs each number of cards and a bid, since a first run is many times slower than the next. */
  #warmUp() {
    const { size, actions, rules } = this.metadata;
    const runActions = (start, count) => {
      const mask = new Float32Array(actions.length).fill(1, start, start + count);
      this.run({ observation: new Float32Array(size), mask });
    };
    runActions(FIRST_BID, rules.hand_size + 1);
    for (let count = 1; count <= rules.hand_size; count++) runActions(FIRST_BID - count, count);
  }
}
