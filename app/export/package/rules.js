// Resolves a view's `rules`, and checks that the model can play them.

import {
  SpadesError,
  formatValue,
  requireBoolean,
  requireInteger,
  requireObject,
  requireOneOf,
} from "./validation.js";

const STANDARD_SETTINGS = ["target", "nil", "blind_nil", "bag_penalty"];
const TABLE_SETTINGS = ["players", "hand_size"];
const INTEGER_RANGES = {
  target: [1, 99_999],
  players: [2, 6],
  hand_size: [1, 17],
  min_team_bid: [0, 13],
  nil_points: [10, 500],
  blind_nil_points: [10, 500],
  blind_nil_deficit: [1, 1000],
  bag_limit: [1, 20],
  bag_penalty_points: [1, 500],
  losing_score: [-50_000, -1],
};
/** An observation holds each of these settings as an index into its values. */
export const ENUMERATED_SETTINGS = {
  blind_nil: ["off", "behind", "always"],
  failed_nil_tricks: ["bags", "contract", "ignored"],
  spade_lead: ["broken", "any"],
};

function parseSetting(name, value) {
  const path = `rules.${name}`;
  if (name in ENUMERATED_SETTINGS) return requireOneOf(path, value, ENUMERATED_SETTINGS[name]);
  if (name !== "losing_score" && name in INTEGER_RANGES) {
    return requireInteger(path, value, ...INTEGER_RANGES[name]);
  }
  if (name !== "losing_score") return requireBoolean(path, value);
  if (typeof value === "string" && value.toLowerCase() === "off") return "off";
  return requireInteger(path, value, ...INTEGER_RANGES[name], 'For none, give "off"');
}

function requireSupportedRules(rules, { rules: modelRules, all_rules: playsAllRules }) {
  const isFixed = (name) =>
    playsAllRules ? TABLE_SETTINGS.includes(name) : !STANDARD_SETTINGS.includes(name);
  const names = Object.keys(rules).filter(
    (name) => isFixed(name) && rules[name] !== modelRules[name],
  );
  if (names.length === 0) return;
  const formatSettings = (settings) =>
    names.map((name) => `${name}=${formatValue(settings[name])}`).join(", ");
  throw new SpadesError(
    `rules: this model was trained for ${formatSettings(modelRules)}, ` +
      `and this game has ${formatSettings(rules)}. Export a model for it: ` +
      "`spades export champion --rules PRESET`, or one from `spades train`",
  );
}

/** Returns every setting. `blind_nil` is "off" in a game that can have no Blind Nil. */
export function resolveRules(viewRules, metadata) {
  const { defaults, presets } = metadata;
  requireObject("rules", viewRules, [...Object.keys(defaults), "preset"]);
  const { preset = "standard", ...overrides } = viewRules;
  const rules = {
    ...defaults,
    ...presets[requireOneOf("rules.preset", preset, Object.keys(presets))],
  };
  for (const [name, value] of Object.entries(overrides)) {
    if (value !== undefined) rules[name] = parseSetting(name, value);
  }
  requireSupportedRules(rules, metadata);
  if (!rules.nil || rules.mirrors || !metadata.blind_nil_possible) rules.blind_nil = "off";
  return rules;
}
