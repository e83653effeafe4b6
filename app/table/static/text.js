// Formats cards, bids, numbers and events as text for the player.

export const HUMAN_SEAT = 0;

const SUIT_NAMES = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const RANK_NAMES = { T: "10", J: "jack", Q: "queen", K: "king", A: "ace" };
const JOKER_NAMES = { BJ: "big joker", LJ: "little joker" };
const ACTION_NAMES = {
  nil: "Nil",
  blind_nil: "Blind Nil",
  look: "Look",
  keep: "Keep",
  discard: "Discard",
};

export const isJoker = (card) => card in JOKER_NAMES;
export const isCard = (action) => typeof action === "string" && !(action in ACTION_NAMES);
export const isBid = (action) => Number.isInteger(action) || ["nil", "blind_nil"].includes(action);
export const formatCard = (card) =>
  JOKER_NAMES[card] ?? `${RANK_NAMES[card[0]] ?? card[0]} of ${SUIT_NAMES[card[1]]}`;
export const formatAction = (action) =>
  isCard(action) ? formatCard(action) : (ACTION_NAMES[action] ?? `${action}`);
export const capitalize = (text) => text[0].toUpperCase() + text.slice(1);
export const formatNumber = (value) => `${value}`.replace("-", "−");
export const formatSignedNumber = (value) => (value > 0 ? "+" : "") + formatNumber(value);
export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Shows 0% and 100% only for a certainty. */
export function formatPercent(probability) {
  const percent = Math.round(100 * probability);
  if (percent === 0 && probability > 0) return "<1%";
  return percent === 100 && probability < 1 ? ">99%" : `${percent}%`;
}

const formatCardList = (cards) => cards.map((card) => `the ${formatCard(card)}`).join(" and ");

/** "You take", "June takes". */
export const formatSubjectVerb = (state, seat, verb) =>
  `${state.seats[seat].name} ${verb}${seat === HUMAN_SEAT ? "" : "s"}`;

/** The move between two states, for screen readers. */
export function describeMove(before, after) {
  const seat = before.turn;
  if (before.phase === "bidding") {
    const bid = after.view.bids[seat];
    return bid === null
      ? `${formatSubjectVerb(after, seat, "look")}.`
      : `${formatSubjectVerb(after, seat, "bid")} ${formatAction(bid)}.`;
  }
  if (before.phase === "drawing") return `${formatSubjectVerb(after, seat, "draw")} a card.`;
  if (before.phase === "passing") {
    const received = after.view.received?.slice(before.view.received?.length) ?? [];
    const cards = received.length ? `you ${formatCardList(received)}` : "a card";
    return `${formatSubjectVerb(after, seat, "give")} ${cards}.`;
  }
  return [
    `${formatSubjectVerb(after, seat, "play")} ${formatCardList([after.view.plays.at(-1).card])}.`,
    after.spades_broken && !before.spades_broken && "Spades are broken.",
    !after.trick.plays.length &&
      `${formatSubjectVerb(after, after.last_trick.winner, "take")} the trick.`,
  ]
    .filter(Boolean)
    .join(" ");
}

const formatRestriction = ({ code, suit }) =>
  ({ follow_suit: `must follow ${suit}`, spades_not_broken: "spades are not broken" })[code];

/** The line above the human's cards. */
export function formatPrompt(state) {
  const { phase, turn, view, restriction } = state;
  if (turn === null || state.incompatibility) return "";
  if (turn !== HUMAN_SEAT) return `${state.seats[turn].name} is ${phase}…`;
  if (phase === "passing") {
    const partner = state.seats[state.sides.length].name;
    return `Pass ${(view.given?.length ?? 0) % 2 ? "one more card" : "two cards"} to ${partner}`;
  }
  if (phase !== "playing") return "";
  const move = state.trick.plays.length ? "Your turn" : "Your lead";
  return restriction ? `${move}: ${formatRestriction(restriction)}` : move;
}
