// Reads the metadata that `spades export` stores in the ONNX file.

import { SpadesError } from "./validation.js";

const FORMAT_VERSION = 1;
// A model from release 0.2.0 has these values, and does not list them.
const IMPLIED_RULES = {
  nil_points: 100,
  blind_nil_points: 200,
  blind_nil_deficit: 100,
  bag_limit: 10,
  bag_penalty_points: 100,
  losing_score: -200,
  failed_nil_tricks: "bags",
  spade_lead: "broken",
};

/** Parses a model's metadata `properties`, or throws a `SpadesError` that gives its `name`. */
export function readMetadata(properties, name) {
  if (!properties.has("spades")) {
    throw new SpadesError(`${name} is truncated, or is not a model from \`spades export\``);
  }
  const metadata = JSON.parse(properties.get("spades"));
  if (metadata.version !== FORMAT_VERSION) {
    throw new SpadesError(
      `${name} has format version ${metadata.version}, and this module reads ${FORMAT_VERSION}`,
    );
  }
  for (const [setting, value] of Object.entries(IMPLIED_RULES)) {
    metadata.rules[setting] ??= value;
    metadata.defaults[setting] ??= value;
  }
  return metadata;
}
