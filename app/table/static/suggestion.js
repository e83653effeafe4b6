// The text of a hint: the suggested action and, if the adviser makes predictions, its reason.

import { createElement, getElement, setChildren } from "./dom.js";
import { createSentence, explainPredictions } from "./reasons.js";
import { capitalize, formatAction, isBid } from "./text.js";

// Nearer than this to 0 or 1, a win probability is about the same after a good bid and a bad one.
const DECIDED_GAME_MARGIN = 0.1;

/** The second argument is the response of `/api/hint`. */
export function showHintText(state, { action, predictions }) {
  const container = getElement("suggestion") ?? getElement("prompt");
  const suggestion = `Suggested: ${formatAction(action)}`;
  if (!predictions) return setChildren(container, suggestion);
  const [phrase] = explainPredictions(state, predictions);
  const alternative = predictions.find(({ relation }) => relation !== "equivalent");
  if (getElement("bid-reason")) {
    const { win_probability: winProbability } = predictions[0];
    const isDecided = Math.min(winProbability, 1 - winProbability) < DECIDED_GAME_MARGIN;
    const isClose = alternative?.relation === "equal" && !isDecided;
    const remark = isClose && ` (${formatAction(alternative.action)} is about as good)`;
    setChildren(container, suggestion, remark);
    setChildren(getElement("bid-reason"), capitalize(phrase));
  } else if (alternative?.relation === "better" && !isBid(action)) {
    setChildren(container, suggestion); // The predictions do not support the adviser's choice.
  } else {
    const sentence = createSentence(state, action, phrase);
    setChildren(container, createElement("span.hint-reason", {}, sentence));
  }
}
