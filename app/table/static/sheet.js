// The score sheet. The server itemises the points of a hand.

import { createElement } from "./dom.js";
import { createScoringRules } from "./rules.js";
import { formatNumber, formatSignedNumber } from "./text.js";

const createLine = (text, value, formatValue, classes = "") =>
  createElement(
    `div.line${classes}`,
    {},
    createElement("span", {}, text),
    createElement("span", { "data-loss": value < 0 }, formatValue(value)),
  );

function createEntry(state, { lines, points, total, bags }) {
  return createElement(
    "td",
    {},
    createElement(
      "div.entry",
      {},
      lines.map((item) => createLine(item.text, item.points, formatSignedNumber)),
      createLine("This hand", points, formatSignedNumber, ".sum"),
      createLine("Score", total, formatNumber, ".total"),
      state.rules.bag_penalty && createLine("Bags", bags, formatNumber, ".bags"),
    ),
  );
}

function createTable(state, hands, isNumbered) {
  const createHeading = ({ name }, side) =>
    createElement("th", { scope: "col", "data-side": side }, name);
  const createRow = (entries, handIndex) =>
    createElement(
      "tr",
      {},
      isNumbered && createElement("th", { scope: "row" }, handIndex + 1),
      entries.map((sideEntry) => createEntry(state, sideEntry)),
    );
  return createElement(
    "table.sheet",
    {},
    createElement(
      "thead",
      {},
      createElement(
        "tr",
        {},
        isNumbered && createElement("th.corner", { scope: "col", "aria-label": "Hand" }, "#"),
        state.sides.map(createHeading),
      ),
    ),
    createElement("tbody", {}, hands.map(createRow)),
  );
}

export const createHandResult = (state) => createTable(state, state.sheet.slice(-1), false);

export const createScoreSheet = (state) => [
  state.sheet.length
    ? createTable(state, state.sheet, true)
    : createElement("p.centred", {}, "No hand has been scored yet."),
  createScoringRules(state),
];
