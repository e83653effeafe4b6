// Refuses a position that contradicts itself, and names the mistakes that would explain it.

import { findContradiction } from "./consistency.js";
import { SpadesError } from "./validation.js";

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Whether the position is consistent once each seat `s` becomes `mapSeat(s)`. */
function fitsOtherNumbering(position, mapSeat, { movesLists = true } = {}) {
  const moveList = (values) =>
    movesLists
      ? values.map((_, seat) => values[values.findIndex((_, old) => mapSeat(old) === seat)])
      : values;
  const renumbered = {
    ...position,
    seat: mapSeat(position.seat),
    dealer: mapSeat(position.dealer),
    plays: position.plays.map(({ seat, card }) => ({ seat: mapSeat(seat), card })),
    bids: moveList(position.bids),
    tricks: moveList(position.tricks),
  };
  const seats = [renumbered.seat, renumbered.dealer, ...renumbered.plays.map(({ seat }) => seat)];
  return seats.every((seat) => seat >= 0) && !findContradiction(renumbered);
}

function* findNumberingMistakes(position) {
  const [seatCount, sideCount] = [position.rules.players, position.scores.length];
  if (fitsOtherNumbering(position, (old) => (seatCount - old) % seatCount)) {
    yield "seats are numbered anticlockwise, and not in the order of play";
  }
  const separatePartners = (old) => (old >> 1) + (old % 2) * sideCount;
  if (seatCount > sideCount && fitsOtherNumbering(position, separatePartners)) {
    yield `partners are numbered side by side, whereas seat 0's partner is seat ${sideCount}`;
  }
  if (fitsOtherNumbering(position, (old) => old - 1, { movesLists: false })) {
    yield "seats count from 1, and not from 0";
  }
}

/** `field` is the one in which the contradiction showed. */
function* findHistoryMistakes({ rules, hand, bids, plays, tricks, scores }, field, replayedTricks) {
  const [seatCount, sideCount] = [rules.players, scores.length];
  const isBetweenTricks = plays.length % seatCount === 0;
  if (plays.length < seatCount && sum(tricks) > 0 && hand.length < rules.hand_size) {
    yield "`plays` has only the current trick, and not the whole hand's cards";
  } else if (field === "seat" && isBetweenTricks && !bids.includes(null)) {
    yield "`plays` lacks the cards of the current trick";
  } else if (field === "tricks") {
    const sumTeam = (seat) =>
      sum(replayedTricks.filter((_, other) => (other - seat) % sideCount === 0));
    const isTeamCount = (count, seat) =>
      count === sumTeam(seat) || (seat >= sideCount && count === 0);
    if (tricks.every(isTeamCount)) yield "`tricks` is by team, and not by seat";
    if (!isBetweenTricks && sum(tricks) === sum(replayedTricks) + 1) {
      yield "`tricks` counts the unfinished trick";
    }
  }
}

function* findActionMistakes({ hand, legal }, field) {
  if (field === "hand" && legal.has("look")) {
    yield "no Blind Nil is on offer, so check `rules`, and that `scores` is by team number";
  }
  if (field !== "legal" || hand.length === 0) return;
  if (hand.every((card) => legal.has(card))) {
    yield "`legal` is the whole hand, and not the cards that may be played";
  }
  if (legal.has("blind_nil")) {
    yield "`hand` has the cards while Blind Nil is on offer; it is empty until the seat looks";
  }
}

export function requireConsistentPosition(position) {
  const contradiction = findContradiction(position);
  if (!contradiction) return;
  const [field] = contradiction.message.match(/\w+/);
  const mistakes = [
    ...findNumberingMistakes(position),
    ...findHistoryMistakes(position, field, contradiction.replayedTricks),
    ...findActionMistakes(position, field),
  ];
  const hint = mistakes.length > 0 ? `. Likely mistake: ${mistakes.join("; or ")}` : "";
  throw new SpadesError(contradiction.message + hint);
}
