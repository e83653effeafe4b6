// Reads one JSON call per line, `[function, packageUrl, argument]`, and prints its result.
import { createInterface } from "node:readline";

const describeError = (error) => ({ error: String(error) });
const toPlainTensor = ({ shape, data }) => ({ shape, data: [...data] });

const functions = {
  /** Calls a bot's `method` for each of `views`. */
  async callBot(load, { options, method, views, callOptions }) {
    const bot = await (await load("index.js")).loadBot(options);
    const results = [];
    for (const view of views) {
      results.push(await bot[method](view, callOptions).catch(describeError));
    }
    return results;
  },

  /** Returns the bot's properties that are not functions. */
  async loadBot(load, options) {
    return (await load("index.js")).loadBot(options);
  },

  async encodeViews(load, { metadata, views }) {
    const { encodeView } = await load("view.js");
    return views.map((view) => {
      try {
        const { observation, mask } = encodeView(view, metadata);
        return {
          inputs: Buffer.from(Int8Array.of(...observation, ...mask).buffer).toString("hex"),
        };
      } catch (error) {
        return describeError(error);
      }
    });
  },

  async explainActions(load, { entries, standIns, position }) {
    const actions = entries.map(({ action }) => action);
    return (await load("hints.js")).explainActions(entries, actions, standIns, position);
  },

  async listOperators(load) {
    return Object.keys((await load("executor.js")).OPERATORS);
  },

  /** Runs one executor on each of `feeds`. */
  async runGraph(load, { model, feeds }) {
    const [{ parseModel }, { createExecutor }] = await Promise.all(
      ["onnx.js", "executor.js"].map(load),
    );
    const runGraph = createExecutor(parseModel(Buffer.from(model, "hex")).graph);
    return feeds.map((feed) => Object.values(runGraph(feed)).map(toPlainTensor));
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, packageUrl, argument] = JSON.parse(line);
  const load = (file) => import(`${packageUrl}/${file}`);
  const result = await functions[name](load, argument).catch((error) => [describeError(error)]);
  console.log(JSON.stringify(result));
}
