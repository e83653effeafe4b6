// Loads each model once, however many bots use it.

import { fetchModel, importBundledModel } from "./download.js";
import { Model } from "./model.js";
import { SpadesError } from "./validation.js";

/** The pending and finished loads, keyed by URL. The bundled model's key is undefined. */
const loads = new Map();

async function openModel(url, onProgress, signal) {
  const name = url ?? "the bundled model";
  const download =
    url === undefined
      ? importBundledModel(onProgress, signal)
      : fetchModel(url, onProgress, signal);
  const bytes = await download.catch((cause) => {
    throw new SpadesError(`could not load ${name}: ${cause?.message}`, { cause });
  });
  try {
    return new Model(bytes, name);
  } catch (cause) {
    if (cause instanceof SpadesError) throw cause;
    const reason = `is truncated, or is not a model from \`spades export\` (${cause.message})`;
    throw new SpadesError(`${name} ${reason}`, { cause });
  }
}

/** One load, and the callers that wait for it. It is cancelled if all of them abort. */
class SharedLoad {
  #controller = new AbortController();
  #listeners = new Set();
  #isLoaded = false;

  constructor(url) {
    const onProgress = (fraction) => this.#listeners.forEach((listener) => listener(fraction));
    this.url = url;
    this.model = openModel(url, onProgress, this.#controller.signal).then((model) => {
      this.#isLoaded = true;
      return model;
    });
  }

  async waitForModel(onProgress, signal) {
    const { promise, resolve, reject } = Promise.withResolvers();
    const onAbort = () => reject(signal.reason);
    const listener = (fraction) => {
      try {
        if (fraction < 1) onProgress(fraction);
      } catch (error) {
        reject(error); // It is this caller's error, so the others keep loading.
      }
    };
    this.#listeners.add(listener);
    signal?.addEventListener("abort", onAbort);
    this.model.then(resolve, reject);
    try {
      return await promise;
    } finally {
      signal?.removeEventListener("abort", onAbort);
      this.#listeners.delete(listener);
      if (!this.#isLoaded && this.#listeners.size === 0) {
        loads.delete(this.url); // The next call starts again.
        this.#controller.abort();
      }
    }
  }
}

/** Returns the `Model` at `url`, or else the bundled one. */
export async function loadModel(url, onProgress, signal) {
  signal?.throwIfAborted();
  if (!loads.has(url)) loads.set(url, new SharedLoad(url));
  const model = await loads.get(url).waitForModel(onProgress, signal);
  onProgress(1);
  return model;
}
