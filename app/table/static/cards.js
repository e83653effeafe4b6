// Playing cards, drawn as SVG on a 250 × 350 face.

import { drawCourtFigure, drawJester } from "./artwork.js";
import { createDrawing, createElement } from "./dom.js";
import { formatCard, isJoker } from "./text.js";

// A path is about 100 units high, and centred on the origin.
const PIP_PATHS = {
  S: "M0-52C12-28 44-12 44 13C44 36 16 41 4 22Q6 42 17 50H-17Q-6 42-4 22C-16 41-44 36-44 13C-44-12-12-28 0-52Z",
  H: "M0 50C-12 24-46 4-46-22C-46-52-8-56 0-24C8-56 46-52 46-22C46 4 12 24 0 50Z",
  D: "M0-52Q17-23 40 0Q17 23 0 52Q-17 23-40 0Q-17-23 0-52Z",
  C: "M-11-7A23 23 0 1 1 11-7A23 23 0 1 1 4 18Q5 42 17 50H-17Q-5 42-4 18A23 23 0 1 1-11-7Z",
};

// Pips as [column, row]: columns run from −1 to 1, and rows from −1 at the top to 1.
const getSidePips = (...rows) =>
  rows.flatMap((row) => [
    [-1, row],
    [1, row],
  ]);
const getCentrePips = (...rows) => rows.map((row) => [0, row]);
const PIP_LAYOUTS = {
  2: getCentrePips(-1, 1),
  3: getCentrePips(-1, 0, 1),
  4: getSidePips(-1, 1),
  5: [...getSidePips(-1, 1), ...getCentrePips(0)],
  6: getSidePips(-1, 0, 1),
  7: [...getSidePips(-1, 0, 1), ...getCentrePips(-0.5)],
  8: [...getSidePips(-1, 0, 1), ...getCentrePips(-0.5, 0.5)],
  9: [...getSidePips(-1, -1 / 3, 1 / 3, 1), ...getCentrePips(0)],
  T: [...getSidePips(-1, -1 / 3, 1 / 3, 1), ...getCentrePips(-2 / 3, 2 / 3)],
};

const getSuit = (card) => (isJoker(card) ? "S" : card[1]);
const getColour = (card) => ("HD".includes(card[1]) || card === "BJ" ? "red" : "black");
const formatRank = (card) => (isJoker(card) ? card : card[0].replace("T", "10"));
const addRotatedCopy = (markup) => `${markup}<g transform="rotate(180 125 175)">${markup}</g>`;
const drawPip = (suit, x, y, size, angle = 0) =>
  `<path d="${PIP_PATHS[suit]}" transform="translate(${x} ${y}) scale(${size / 100}) rotate(${angle})"/>`;

function drawCorner(card) {
  if (isJoker(card)) {
    return [..."JOKER"]
      .map((letter, row) => `<text x="28" y="${44 + 33 * row}" font-size="38">${letter}</text>`)
      .join("");
  }
  const widthAttributes = card[0] === "T" ? 'textLength="48" lengthAdjust="spacingAndGlyphs"' : "";
  return `<text x="30" y="58" font-size="58" ${widthAttributes}>${formatRank(card)}</text>${drawPip(card[1], 30, 90, 40)}`;
}

function drawCentre(card) {
  const [rank, suit] = card;
  if (isJoker(card)) {
    return `<g transform="translate(125 84) scale(1.2)">${drawJester(card === "BJ")}</g>
      <text x="125" y="305" font-size="30">${card === "BJ" ? "BIG" : "LITTLE"}</text>`;
  }
  if (card === "AS") {
    return `<g fill="none" stroke="currentColor"><circle cx="125" cy="175" r="82" stroke-width="2"/>
      <circle cx="125" cy="175" r="74" stroke-width="5" stroke-dasharray="2 5.75"/></g>${drawPip("S", 125, 172, 118)}
      <g fill="none" stroke="#eab73f" stroke-width="3">${drawPip("S", 125, 170, 66)}</g>`;
  }
  if (rank === "A") return drawPip(suit, 125, 175, 104);
  if (rank in PIP_LAYOUTS) {
    return PIP_LAYOUTS[rank]
      .map(([x, y]) => drawPip(suit, 125 + 41 * x, 175 + 102 * y, 54, y > 0 ? 180 : 0))
      .join("");
  }
  const upperHalf = `<g transform="translate(125 40) scale(.93 1)">${drawCourtFigure(rank, suit)}</g>${drawPip(suit, 76, 78, 30)}`;
  return `<rect x="57" y="40" width="136" height="270" fill="#fbf3dc"/>${addRotatedCopy(upperHalf)}
    <path d="M57 171h136v8H57Z" fill="#eab73f" stroke="#23263b" stroke-width="1.4"/>
    <rect x="57" y="40" width="136" height="270" fill="none" stroke="#23263b" stroke-width="2"/>`;
}

const getCardAttributes = (card) => ({
  "aria-label": formatCard(card),
  "data-card": card,
  "data-colour": getColour(card),
});

/** A face-up card. `tag` is "span" for an image, or "button". */
export function createCardFace(card, tag = "span") {
  const face = createDrawing(
    card,
    "0 0 250 350",
    () => drawCentre(card) + addRotatedCopy(drawCorner(card)),
  );
  return createElement(
    `${tag}.card`,
    { ...getCardAttributes(card), role: tag === "span" && "img" },
    face,
  );
}

export const createCardBack = (attributes) => createElement("span.card.back", attributes);
export const createSuitSymbol = (suit) =>
  createDrawing(suit, "-55 -55 110 110", () => drawPip(suit, 0, 0, 100));

/** A card small enough for a line of text. */
export function createCardChip(card) {
  return createElement(
    "span.chip",
    { ...getCardAttributes(card), role: "img" },
    formatRank(card),
    createSuitSymbol(getSuit(card)),
  );
}

/** A card's rank and suit symbol, at the height of the surrounding text. */
export const createCardName = (card) =>
  createElement(
    "span.card-name",
    { "aria-label": formatCard(card), role: "img" },
    formatRank(card),
    createSuitSymbol(getSuit(card)),
  );

/** Orders suits in alternating colours, and keeps the server's order within a suit. */
export function sortCards(cards) {
  const getSuitIndex = (card) => "DCHS".indexOf(getSuit(card));
  return cards.toSorted((a, b) => getSuitIndex(a) - getSuitIndex(b));
}

export const createChipRow = (cards) =>
  createElement("span.chips", {}, sortCards(cards).map(createCardChip));
