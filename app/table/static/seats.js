// The seats around the table, and the scores in the header.

import { createCardBack, createSuitSymbol } from "./cards.js";
import { drawPortrait } from "./artwork.js";
import { getElement, createDrawing, setChildren, createElement, setAttributes } from "./dom.js";
import { formatGameName } from "./rules.js";
import { HUMAN_SEAT, formatAction, formatCount, formatNumber } from "./text.js";

// By seat count, clockwise from the human. In [x, y], −1 is left or top, and 1 is right or bottom.
const SEAT_POSITIONS = {
  2: [[0, 1], [0, -1]],
  3: [[0, 1], [-1, -0.6], [1, -0.6]],
  4: [[0, 1], [-1, 0], [0, -1], [1, 0]],
  6: [[0, 1], [-1, 1], [-1, -1], [0, -1], [1, -1], [1, 1]],
};

export function getSeatPosition(state, seat) {
  const [x, y] = SEAT_POSITIONS[state.seats.length][seat];
  return { "--x": x, "--y": y };
}

/** The edge of the table at a position. layout.css gives each edge a grid area. */
const getEdge = ([x, y]) => (x ? (x < 0 ? "left" : "right") : y < 0 ? "top" : "bottom");

export const getSeatRect = (seat) =>
  document.querySelector(`[data-seat="${seat}"]`).getBoundingClientRect();

export function showSeats(state) {
  const positions = SEAT_POSITIONS[state.seats.length];
  const seatsByEdge = Map.groupBy(positions.keys(), (seat) => getEdge(positions[seat]));
  setChildren(
    getElement("seats"),
    [...seatsByEdge].map(([edge, seats]) =>
      createElement(
        "div.edge",
        { "data-edge": edge },
        seats.map((seat) => createSeat(state, seat)),
      ),
    ),
  );
  setChildren(
    getElement("scores"),
    state.sides.map((_, side) => createScore(state, side)),
  );
  setChildren(getElement("game-name"), formatGameName(state));
  const isBroken = state.spades_broken;
  setAttributes(getElement("broken"), {
    "data-broken": isBroken,
    hidden: state.phase !== "playing" || state.rules.spade_lead === "any",
  });
  setChildren(
    getElement("broken"),
    createSuitSymbol("S"),
    createElement("span", {}, "Spades"),
    isBroken ? " broken" : " not broken",
  );
}

function createSeat(state, seat) {
  const { name, side, card_count: cardCount } = state.seats[seat];
  const backs = Array.from({ length: cardCount }, (_, index) =>
    createCardBack({ "--offset": index - (cardCount - 1) / 2 }),
  );
  const face =
    seat === HUMAN_SEAT
      ? createSuitSymbol("S")
      : createDrawing(name, "-40 16 80 80", () => drawPortrait(name));
  return createElement(
    "div.seat",
    {
      role: "listitem",
      "data-seat": seat,
      "data-side": side,
      "data-bid": state.view.bids[seat],
      "aria-current": state.turn === seat,
    },
    seat !== HUMAN_SEAT &&
      createElement(
        "span.backs",
        { role: "img", "aria-label": formatCount(cardCount, "card") },
        backs,
      ),
    createElement(
      "span.nameplate",
      {},
      createElement("span.portrait", {}, face),
      createElement("span.name", {}, name),
      createBidStatus(state.view.bids[seat], state.view.tricks[seat], state.phase),
      state.view.dealer === seat &&
        createElement("span.dealer", { role: "img", "aria-label": "Dealer", title: "Dealer" }, "D"),
    ),
  );
}

function createBidStatus(bid, tricks, phase) {
  if (bid === null) return createElement("span.bid-status.waiting", {}, "To bid");
  if (phase === "bidding" || phase === "passing")
    return createElement(
      "span.bid-status",
      {},
      bid !== "blind_nil" && "Bid ",
      createElement("b", {}, formatAction(bid)),
    );
  if (typeof bid === "number") {
    const label = `Took ${tricks}, bid ${bid}`;
    const attributes = {
      role: "img",
      "aria-label": label,
      title: label,
      "data-state": tricks >= bid && "made",
    };
    return createElement(
      "span.bid-status",
      attributes,
      createElement("b", {}, tricks),
      ` of ${bid}`,
    );
  }
  return createElement(
    "span.bid-status",
    { "data-state": tricks > 0 && "failed" },
    createElement("b", {}, formatAction(bid)),
    ` took\u00a0${tricks}`,
  );
}

function createScore(state, side) {
  const { name, contract, needed } = state.sides[side];
  const details = [
    state.rules.bag_penalty && formatCount(state.view.bags[side], "bag"),
    state.phase === "playing" &&
      contract > 0 &&
      (needed > 0 ? `needs ${needed}` : `made ${contract}`),
  ];
  return createElement(
    "li",
    { "data-side": side },
    createElement("span.name", {}, name),
    createElement("b", {}, formatNumber(state.view.scores[side])),
    createElement(
      "small",
      {},
      details.map((text) => text && createElement("span", {}, text)),
    ),
  );
}
