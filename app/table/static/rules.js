// The rules in force. The server words them.

import { createElement } from "./dom.js";
import { capitalize } from "./text.js";

/** "Cutthroat to 300 · Jokers · Hard · champion". */
export const formatGameName = ({ rule_summary, level, agent }) =>
  [...rule_summary, level && capitalize(level), agent].filter(Boolean).join(" · ");

const createSection = (title, sentences) => [
  createElement("h3", {}, title),
  createElement(
    "ul.rule-list",
    {},
    sentences.map((sentence) => createElement("li", {}, sentence)),
  ),
];

export const createScoringRules = (state) => createSection("Scoring", state.rule_details.scoring);

export const createRuleDetails = (state) => [
  createElement("p.game-name", {}, formatGameName(state)),
  createSection("Play", state.rule_details.play),
  createScoringRules(state),
];
