// Adapts the server's predictions to hints.js, the export's module that words the reasons.

import { createCardName } from "./cards.js";
import { explainActions } from "./hints.js";
import { formatAction, isBid, isCard } from "./text.js";

// In a reason: the placeholder that `convertPrediction` gives for a card, or a seat number.
const REFERENCE_PATTERN = /(\{\w\w\}|\bseat \d)/;

const formatReference = (action) => (isCard(action) ? `{${action}}` : formatAction(action));

const convertPrediction = (prediction) => ({
  action: formatReference(prediction.action),
  winProbability: prediction.win_probability,
  contractProbability: prediction.contract_probability,
  setProbability: prediction.set_probability,
  nilProbabilities: prediction.nil_probabilities,
  expectedTricks: prediction.expected_tricks,
});

/** A phrase for each of `predictions`, of which the first is the advised action's. */
export const explainPredictions = (state, predictions) =>
  explainActions(
    predictions.map(convertPrediction),
    predictions.map(({ action }) => action),
    predictions.map(({ relation }, index) => (relation === "equivalent" ? 0 : index)),
    state.view,
  );

/** The nodes of a sentence that has `action` as its subject, with card symbols and seat names. */
export function createSentence(state, action, phrase) {
  const subject = Number.isInteger(action) ? `A bid of ${action}` : formatReference(action);
  return `${subject} ${phrase}`.split(REFERENCE_PATTERN).map((part, index) => {
    if (index % 2 === 0) return part;
    return part[0] === "{" ? createCardName(part.slice(1, -1)) : state.seats[part.at(-1)].name;
  });
}

/** Sentences on why `advised` is the better action. Two bids have one each. */
export function explainDifference(state, { advised, chosen }) {
  const [advisedPhrase, chosenPhrase] = explainPredictions(state, [advised, chosen]);
  const sentences = [createSentence(state, advised.action, advisedPhrase)];
  if (isBid(chosen.action)) sentences.unshift(createSentence(state, chosen.action, chosenPhrase));
  return sentences;
}
