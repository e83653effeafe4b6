import { explainActions, readEvaluation } from "./hints.js";
import { loadModel } from "./loader.js";
import { LEVELS } from "./model.js";
import { SpadesError, requireObject, requireOneOf, throwValidationError } from "./validation.js";
import { encodeView } from "./view.js";

export { SpadesError };

const DIFFICULTY_OPTIONS = ["level", "strength"];
const LOAD_OPTIONS = [...DIFFICULTY_OPTIONS, "seed", "modelUrl", "onProgress", "signal"];

/** A generator of uniform numbers in [0, 1): MurmurHash3's finalizer over a counter. */
function createRandomGenerator(seed) {
  let counter = seed % 2 ** 32;
  return () => {
    let x = (counter = (counter + 0x9e3779b9) | 0);
    x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return (x >>> 8) / 2 ** 24;
  };
}

/** Returns `{ level }` or `{ strength }`, or `fallback` if `options` has neither. */
function parseDifficulty({ level, strength }, fallback) {
  if (strength === undefined) {
    return level === undefined ? fallback : { level: requireOneOf("level", level, LEVELS) };
  }
  if (level !== undefined) throw new SpadesError("options: give level or strength, not both");
  if (typeof strength === "number" && strength >= 0 && strength <= 1) return { strength };
  throwValidationError("strength", "a number from 0 to 1", strength);
}

function requireStrengthInput({ strength }, { levels }) {
  if (strength === undefined || levels.hard.strength !== undefined) return;
  throw new SpadesError("strength: this model has only levels. Export its checkpoint again");
}

function findNearestLevel(strength, levels) {
  const getDistance = (level) => Math.abs(levels[level].strength - strength);
  return LEVELS.reduce((best, level) => (getDistance(level) <= getDistance(best) ? level : best));
}

function createBot(model, difficulty, nextRandom) {
  const { metadata } = model;
  requireStrengthInput(difficulty, metadata);

  function evaluateAction({ outcomes }, action, position) {
    const width = outcomes.shape.at(-1);
    const row = outcomes.data.subarray(action * width, (action + 1) * width);
    return readEvaluation(row, position, metadata.actions[action]);
  }

  return {
    level: difficulty.level ?? findNearestLevel(difficulty.strength, metadata.levels),
    strength: difficulty.strength ?? metadata.levels[difficulty.level].strength,
    metadata: structuredClone(metadata),

    async choose(view, options) {
      // `views.map(bot.choose)` passes an index here.
      const callOptions = typeof options === "number" ? {} : (options ?? {});
      const callDifficulty = parseDifficulty(
        requireObject("options", callOptions, DIFFICULTY_OPTIONS),
        difficulty,
      );
      requireStrengthInput(callDifficulty, metadata);
      const inputs = encodeView(view, metadata);
      const { action } = model.run(inputs, { ...callDifficulty, random: nextRandom() });
      return inputs.legal.get(action.data[0]);
    },

    async evaluate(view) {
      if (!metadata.predicts_outcomes) {
        throw new SpadesError(
          "evaluate: this model has no trained outcome head. The champion has one",
        );
      }
      const inputs = encodeView(view, metadata);
      const outputs = model.run(inputs, { predict: true });
      return evaluateAction(outputs, outputs.action.data[0], inputs.position);
    },

    async advise(view) {
      const inputs = encodeView(view, metadata);
      const { legal, position } = inputs;
      const outputs = model.run(inputs, { predict: true });
      const probabilities = outputs.probabilities.data;
      const ranking = [...legal.keys()].sort((a, b) => probabilities[b] - probabilities[a]);
      const entries = ranking.map((action) => ({
        action: legal.get(action),
        probability: probabilities[action],
        ...(metadata.predicts_outcomes && evaluateAction(outputs, action, position)),
      }));
      if (!metadata.predicts_outcomes) return entries;
      const names = ranking.map((action) => metadata.actions[action]);
      const standIns = ranking.map((action) => ranking.indexOf(outputs.stand_in.data[action]));
      const reasons = explainActions(entries, names, standIns, position);
      return entries.map((entry, index) => ({ ...entry, reason: reasons[index] }));
    },
  };
}

/** See index.d.ts. */
export async function loadBot(options = {}) {
  const {
    seed = Math.floor(Math.random() * 2 ** 32),
    modelUrl,
    onProgress = () => {},
    signal,
  } = requireObject("options", options, LOAD_OPTIONS);
  const difficulty = parseDifficulty(options, { level: "hard" });
  if (!Number.isSafeInteger(seed)) throwValidationError("seed", "a whole number", seed);
  if (typeof onProgress !== "function")
    throwValidationError("onProgress", "a function", onProgress);
  if (signal !== undefined && !signal?.throwIfAborted)
    throwValidationError("signal", "an AbortSignal", signal);
  const model = await loadModel(
    modelUrl === undefined ? undefined : String(modelUrl),
    onProgress,
    signal,
  );
  return createBot(model, difficulty, createRandomGenerator(seed));
}
