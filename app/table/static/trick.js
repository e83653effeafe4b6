// The cards in the middle of the table.

import { createCardFace } from "./cards.js";
import { getElement, setChildren, createElement, setAttributes } from "./dom.js";
import { animateElement, waitAtPace, createTranslateKeyframe } from "./motion.js";
import { getSeatPosition, getSeatRect } from "./seats.js";
import { formatCard, formatSubjectVerb } from "./text.js";

/** Offsets a card toward its seat, tilts it, and marks the one that is winning. */
function createTrickCards(state, { plays, winner }) {
  return plays.map(({ seat, card }) => {
    const face = createCardFace(card);
    setAttributes(face, {
      ...getSeatPosition(state, seat),
      "--tilt": ((card.charCodeAt(0) + 3 * card.charCodeAt(1)) % 9) - 4,
      "aria-label": `${state.seats[seat].name}: ${formatCard(card)}`,
      "data-winning": seat === winner,
    });
    return face;
  });
}

export function showTrick(state, trick = state.trick) {
  setChildren(getElement("trick"), createTrickCards(state, trick));
}

/** Shows `trick`, and moves its last card in from `originRect`. */
export async function animateCardPlay(state, trick, originRect) {
  showTrick(state, trick);
  const card = getElement("trick").lastChild;
  await animateElement(card, [{ ...createTranslateKeyframe(card, originRect), offset: 0 }], 280);
}

/** Waits, then moves the cards of the finished trick to the seat `winner`. */
export async function animateTrickCollection(winner) {
  await waitAtPace(950);
  const createExitKeyframe = (card) => ({
    ...createTranslateKeyframe(card, getSeatRect(winner)),
    opacity: 0,
  });
  await Promise.all(
    [...getElement("trick").children].map((card) =>
      animateElement(card, [createExitKeyframe(card)], 380),
    ),
  );
}

export function createLastTrick(state) {
  const { plays, winner } = state.last_trick;
  const createFigure = ({ seat, card }) => {
    const face = createCardFace(card);
    setAttributes(face, { "data-winning": seat === winner });
    return createElement(
      "figure",
      {},
      face,
      createElement("figcaption", {}, state.seats[seat].name),
    );
  };
  return [
    createElement("div.card-row", {}, plays.map(createFigure)),
    createElement(
      "p.centred",
      {},
      `${formatSubjectVerb(state, plays[0].seat, "lead")}. ` +
        `${formatSubjectVerb(state, winner, "take")} the trick.`,
    ),
  ];
}
