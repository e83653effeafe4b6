// Encodes a view as the model's inputs. The deck, actions and field offsets come from the metadata.

import { requireConsistentPosition } from "./diagnosis.js";
import { parseView } from "./position.js";
import { ENUMERATED_SETTINGS } from "./rules.js";

const SCORING_NUMBERS = [
  "nil_points",
  "blind_nil_points",
  "blind_nil_deficit",
  "bag_limit",
  "bag_penalty_points",
  "losing_score",
];
const NO_LOSING_SCORE = -99_999;

class Observation {
  constructor({ size, fields }) {
    this.values = new Float32Array(size);
    this.fields = fields;
  }

  /** `row` is the first index of a field with two axes. */
  addValue(name, index, value = 1, row = 0) {
    const { start, shape } = this.fields[name];
    this.values[start + row * shape.at(-1) + index] += value;
  }

  addDigits(name, number, row = 0) {
    for (let digit = 0; digit < this.fields[name].shape.at(-1); digit++) {
      this.addValue(name, digit, Math.trunc(number / 10 ** digit) % 10, row);
    }
  }
}

function encodeRules(observation, rules, metadata) {
  const getIndex = (name) => ENUMERATED_SETTINGS[name].indexOf(rules[name]);
  observation.addDigits("target", rules.target);
  observation.addValue("blind_nil", getIndex("blind_nil"));
  for (const name of ["nil", "bag_penalty", "hand_size", "min_team_bid"]) {
    observation.addValue(name, 0, rules[name]);
  }
  metadata.house_flags.forEach((name, index) =>
    observation.addValue("house_rules", index, rules[name]),
  );
  if (!metadata.fields.scoring) return;
  SCORING_NUMBERS.forEach((name, row) => {
    observation.addDigits("scoring", rules[name] === "off" ? NO_LOSING_SCORE : rules[name], row);
  });
  for (const name of ["failed_nil_tricks", "spade_lead"])
    observation.addValue(name, 0, getIndex(name));
}

function encodeTable(observation, position) {
  const { rules, deck, bids, plays, scores } = position;
  const toRelativeIndex = (seat, count = rules.players) =>
    (seat - position.seat + rules.players) % count;
  observation.addValue("seat", position.seat);
  observation.addValue("dealer", toRelativeIndex(position.dealer));
  observation.addValue("tiebreak", 0, position.tiebreak);
  bids.forEach((bid, seat) => {
    const column = { nil: 0, blind_nil: rules.hand_size + 1 }[bid] ?? bid;
    if (bid !== null) observation.addValue("bids", column, 1, toRelativeIndex(seat));
    observation.addValue("tricks", toRelativeIndex(seat), position.tricks[seat]);
  });
  scores.forEach((score, side) => {
    observation.addDigits("scores", score, toRelativeIndex(side, scores.length));
    observation.addValue("bags", toRelativeIndex(side, scores.length), position.bags[side]);
  });
  plays.forEach(({ seat, card }, index) => {
    observation.addValue("played", deck[card], 1, toRelativeIndex(seat));
    observation.addValue("order", deck[card], index + 1);
    if (index >= plays.length - (plays.length % rules.players))
      observation.addValue("trick", deck[card]);
  });
  for (const name of ["hand", "offer", "discarded", "given", "received"]) {
    for (const card of position[name]) observation.addValue(name, deck[card]);
  }
}

/**
 * Encodes `view` for the model that `metadata` describes. Throws a `SpadesError` if it is invalid.
 * Returns `observation`, `mask`, the parsed `position`, and `legal`, a map from action index to the
 * name in `view`.
 */
export function encodeView(view, metadata) {
  const position = parseView(view, metadata);
  requireConsistentPosition(position);
  const observation = new Observation(metadata);
  encodeRules(observation, position.rules, metadata);
  encodeTable(observation, position);
  const legal = new Map(
    [...position.legal].map(([action, spelling]) => [metadata.actions.indexOf(action), spelling]),
  );
  const mask = new Float32Array(metadata.actions.length);
  for (const action of legal.keys()) mask[action] = 1;
  return { observation: observation.values, mask, position, legal };
}
