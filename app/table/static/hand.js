// The human's cards. A card keeps its element while it is held, so that CSS transitions apply.

import { createCardBack, createCardFace, sortCards } from "./cards.js";
import { getElement, ignoreDoubleClick, setAttributes } from "./dom.js";
import { animateElement, createTranslateKeyframe } from "./motion.js";
import { HUMAN_SEAT, isCard } from "./text.js";

const MAX_PHONE_ROW_LENGTH = 8;
const cardElements = new Map();

export const getHeldCardRect = (card) => cardElements.get(card)?.getBoundingClientRect();

/** `legal` is empty while the human cannot act. `playAction` is called with a clicked card. */
export function showHand(state, legal, playAction) {
  const { hand, plays, received = [] } = state.view;
  const isFaceDown = hand.length === 0;
  const cards = isFaceDown
    ? [...Array(state.seats[HUMAN_SEAT].card_count).keys()]
    : sortCards(hand);
  for (const [card, element] of cardElements) {
    if (cards.includes(card)) continue;
    element.remove();
    cardElements.delete(card);
  }
  setAttributes(getElement("hand"), {
    "data-single-row": Math.max(state.rules.hand_size, cards.length) <= MAX_PHONE_ROW_LENGTH,
  });
  const isChoosingCard = legal.some(isCard);
  const hasPlayed = plays.some(({ seat }) => seat === HUMAN_SEAT);
  const addedElements = [];
  cards.forEach((card, index) => {
    if (!cardElements.has(card)) {
      const element = isFaceDown
        ? createCardBack({ role: "img", "aria-label": "face-down card" })
        : createCardFace(card, "button");
      cardElements.set(card, element);
      getElement("hand").insertBefore(element, getElement("hand").children[index] ?? null);
      addedElements.push(element);
    }
    const isPlayable = legal.includes(card);
    const isReceived = !hasPlayed && received.includes(card);
    setAttributes(cardElements.get(card), {
      ...getLayoutVariables(index, cards.length),
      "aria-disabled": !isFaceDown && !isPlayable,
      "data-action": isPlayable && card,
      "data-illegal": isChoosingCard && !isPlayable,
      "data-received": isReceived,
      "data-hint": null,
      "aria-description": isReceived && "received from your partner",
      tabindex: !isFaceDown && !isPlayable && -1,
      onclick: isPlayable ? ignoreDoubleClick(() => playAction(card)) : null,
    });
  });
  if (addedElements.length) animateDeal(addedElements);
}

/** A card's CSS variables for both layouts: one fan, or two rows on a phone. */
function getLayoutVariables(index, count) {
  const backRowLength = count > MAX_PHONE_ROW_LENGTH ? Math.ceil(count / 2) : 0;
  const [rowStart, rowLength] =
    index < backRowLength ? [0, backRowLength] : [backRowLength, count - backRowLength];
  return {
    "--fan-offset": index - (count - 1) / 2,
    "--fan-length": count,
    "--row-offset": index - rowStart - (rowLength - 1) / 2,
    "--row-length": backRowLength || count,
    "--back-row": Number(index < backRowLength),
  };
}

function animateDeal(elements) {
  const originRect = getElement("trick").getBoundingClientRect();
  const keyframes = elements.map((element) => ({
    ...createTranslateKeyframe(element, originRect),
    opacity: 0,
    offset: 0,
  }));
  elements.forEach((element, index) =>
    animateElement(element, [keyframes[index]], 320, 35 * index),
  );
}
