// The review of a hand: all cards, and the decisions where the adviser disagrees.

import { createCardChip, createChipRow } from "./cards.js";
import { createElement } from "./dom.js";
import { createPlot } from "./plot.js";
import { explainDifference } from "./reasons.js";
import { formatAction, formatCount, formatPercent, isCard } from "./text.js";

export function createHandReview(state, review) {
  const { hands, tricks, differences, win_history: winHistory } = review;
  const createHandSummary = (cards, seat) =>
    createElement(
      "div.hand-summary",
      { "data-side": state.seats[seat].side },
      createElement(
        "span",
        {},
        createElement("b", {}, state.seats[seat].name),
        ` bid ${formatAction(state.view.bids[seat])}, took ${state.view.tricks[seat]}`,
      ),
      createChipRow(cards),
    );
  const handSection = [createElement("h3", {}, "The hands"), ...hands.map(createHandSummary)];
  const choiceSection = [
    createElement("h3", {}, "Your choices"),
    createElement("p.choice-summary", {}, summarizeChoices(state, review)),
    ...differences.map((comparison, index) => createDifference(state, comparison, index)),
  ];
  return [
    ...(winHistory
      ? [createPlotSection(review), choiceSection, handSection]
      : [handSection, choiceSection]),
    createElement(
      "details",
      {},
      createElement("summary", {}, "Trick by trick"),
      createElement(
        "ol.tricks",
        {},
        tricks.map((trick) =>
          createElement("li", {}, createPlays(state, trick.plays, trick.winner)),
        ),
      ),
    ),
  ];
}

function summarizeChoices(state, review) {
  const { choice_count: choiceCount, agreed_count: agreedCount, differences } = review;
  const omittedCount = choiceCount - agreedCount - differences.length;
  return [
    `The adviser (${state.agent}) agrees with ${agreedCount} ` +
      `of your ${formatCount(choiceCount, "choice")}.`,
    omittedCount > 0 && `${formatCount(omittedCount, "other choice")} cost little or nothing.`,
    review.win_history &&
      differences.length > 0 &&
      "The rest are below, costliest first, with your chance of winning after each option.",
  ]
    .filter(Boolean)
    .join(" ");
}

function createPlotSection({ differences, win_history: winHistory }) {
  const drops = new Map(
    differences.map(({ turn_index: turnIndex, advised }, index) => [
      turnIndex,
      { rank: index + 1, from: advised.win_probability },
    ]),
  );
  const handPoints = winHistory.hand.map((point, index) => ({ ...point, drop: drops.get(index) }));
  return [
    createElement("h3", {}, "Your chance of winning the game"),
    createElement(
      "div.plots",
      {},
      createPlot("This hand, by trick", handPoints),
      createPlot("This game, by hand", winHistory.game),
    ),
    createElement(
      "p.note",
      {},
      "Estimated from what you could see, if the adviser were to play every seat.",
    ),
  ];
}

function createPlays(state, plays, winner) {
  return plays.map(({ seat, card }) =>
    createElement(
      seat === winner ? "b.play" : "span.play",
      {},
      state.seats[seat].name,
      createCardChip(card),
    ),
  );
}

/** With predictions, `comparison` has a `cost`, and `index` is its position in the ranking. */
function createDifference(state, comparison, index) {
  const { phase, label, cost, trick_plays, offer, hand, chosen, advised } = comparison;
  const isRanked = cost !== undefined;
  const context = {
    drawing: offer && createElement("span.play", {}, "On offer", createCardChip(offer)),
    playing: trick_plays.length ? createPlays(state, trick_plays) : "Your lead",
  }[phase];
  const probabilityField = isRanked ? "win_probability" : "probability";
  return createElement(
    "div.difference",
    {},
    createElement(
      "div.context",
      {},
      isRanked && createElement("span.rank", {}, index + 1),
      createElement("b", {}, label),
      isRanked && createElement("span.cost", {}, `cost ${cost}%`),
      createElement("span", {}, context),
    ),
    hand.length > 0 && createChipRow(hand),
    createElement(
      "div.options",
      {},
      createOption("You", chosen.action, chosen[probabilityField]),
      createOption("Adviser", advised.action, advised[probabilityField]),
    ),
    isRanked &&
      explainDifference(state, comparison).map((reason) => createElement("p.note", {}, reason)),
  );
}

function createOption(label, action, probability) {
  return createElement(
    "div.option",
    {},
    createElement("span", {}, label),
    isCard(action)
      ? createCardChip(action)
      : createElement("span.chip.word", {}, formatAction(action)),
    probability !== null && [
      createElement("span.bar", { "--probability": probability }),
      createElement("span.percent", {}, formatPercent(probability)),
    ],
  );
}
