// Obtains the bytes of model.onnx. Each function reports the fraction loaded to `onProgress`.

// The model is also in these modules, gzipped and in base64. Every bundler and service worker
// plugin handles a module, whereas each needs its own configuration for a binary file.
const PART_IMPORTS = [
  () => import("./model-0.js"),
  () => import("./model-1.js"),
  () => import("./model-2.js"),
  () => import("./model-3.js"),
  () => import("./model-4.js"),
  () => import("./model-5.js"),
  () => import("./model-6.js"),
  () => import("./model-7.js"),
];
const CONCURRENT_IMPORT_COUNT = 3; // If all ran at once, progress would jump from 0 to 1.
let failureCount = 0;

async function importPart(index) {
  try {
    return (await PART_IMPORTS[index]()).default;
  } catch (error) {
    // A browser may cache a failed import until the page reloads, so the retry needs another URL.
    // After bundling, only the error message has the module's URL.
    const [, address] = /dynamically imported module:? (\w+:\S+)/.exec(error?.message) ?? [];
    if (address) {
      const url = new URL(address);
      url.searchParams.set("retry", ++failureCount);
      PART_IMPORTS[index] = () => import(/* @vite-ignore */ /* webpackIgnore: true */ url.href);
    }
    throw error;
  }
}

function decodeBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return bytes;
}

const readBytes = async (body) => new Uint8Array(await new Response(body).arrayBuffer());

export async function importBundledModel(onProgress, signal) {
  const parts = [];
  let [nextIndex, loadedCount] = [0, 0];
  async function importRemainingParts() {
    while (nextIndex < PART_IMPORTS.length) {
      signal.throwIfAborted();
      const index = nextIndex++;
      parts[index] = decodeBase64(await importPart(index));
      onProgress(++loadedCount / PART_IMPORTS.length);
    }
  }
  // All settle first, so that a retry does not join an import that is about to fail.
  const imports = Array.from({ length: CONCURRENT_IMPORT_COUNT }, importRemainingParts);
  await Promise.allSettled(imports);
  await Promise.all(imports);
  const compressed = new ReadableStream({
    start(controller) {
      for (const part of parts) controller.enqueue(part);
      controller.close();
    },
  });
  return readBytes(compressed.pipeThrough(new DecompressionStream("gzip")));
}

/** Under Node, `url` may also be a path. */
export async function fetchModel(url, onProgress, signal) {
  const getBuiltinModule = globalThis.process?.getBuiltinModule;
  if (getBuiltinModule && !/^(https?|data|blob):/.test(url)) {
    const path = url.startsWith("file:") ? new URL(url) : url;
    return getBuiltinModule("fs/promises").readFile(path, { signal });
  }
  const response = await fetch(url, { signal });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const totalSize = Number(response.headers.get("content-length"));
  let loadedSize = 0;
  const counter = new TransformStream({
    transform(chunk, controller) {
      loadedSize += chunk.length;
      if (loadedSize < totalSize) onProgress(loadedSize / totalSize);
      controller.enqueue(chunk);
    },
  });
  return readBytes(response.body.pipeThrough(counter));
}
