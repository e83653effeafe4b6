// Parses a view into a position: its fields with checked types, canonical names and all rules.

import { resolveRules } from "./rules.js";
import {
  SpadesError,
  requireArray,
  requireBoolean,
  requireInteger,
  requireObject,
  throwValidationError,
} from "./validation.js";

const REQUIRED_FIELDS = [
  "seat",
  "dealer",
  "hand",
  "bids",
  "plays",
  "tricks",
  "scores",
  "bags",
  "legal",
];
const OPTIONAL_FIELDS = ["offer", "discarded", "given", "received", "rules", "tiebreak"];
const MAX_SCORE = 99_999;
const MAX_PASSED = 4;

/** Accepts any letter case, and "10" for a ten. */
function normalizeName(name) {
  if (typeof name !== "string" && typeof name !== "number") return undefined;
  const text = String(name).trim();
  if (/^[1-9]\d?$/.test(text)) return Number(text);
  const card = text.toUpperCase().replace(/^10(?=[A-Z]$)/, "T");
  return card.length === 2 ? card : text.toLowerCase();
}

/** Returns the position that `view` describes, or throws a `SpadesError` that names a field. */
export function parseView(view, metadata) {
  requireObject("view", view, [...REQUIRED_FIELDS, ...OPTIONAL_FIELDS]);
  const missingField = REQUIRED_FIELDS.find((name) => view[name] === undefined);
  if (missingField) throw new SpadesError(`view: ${missingField} is missing`);
  const rules = resolveRules(view.rules ?? {}, metadata);
  const deck = (rules.jokers && metadata.joker_cards) || metadata.cards;
  const [seatCount, sideCount] = [rules.players, metadata.fields.bags.shape[0]];

  const parseSeat = (path, seat) =>
    requireInteger(path, seat, 0, seatCount - 1, seat === seatCount && "Seats count from 0");
  const parseList = (name, length, parseItem) => {
    const owner = ["bids", "tricks"].includes(name) ? "seat" : "team";
    const hint = `It has an entry for each ${owner}, from 0`;
    const items = requireArray(name, view[name], length, length, hint);
    return items.map((item, index) => parseItem(`${name}.${index}`, item));
  };
  const parseBags = (path, count) => {
    const [limit, hint] = rules.bag_penalty
      ? [
          rules.bag_limit,
          `Bags are the remainder after each penalty, and bag_limit is ${rules.bag_limit}`,
        ]
      : [1, "With bag_penalty=false the count stays 0"];
    return requireInteger(path, count, 0, limit - 1, hint);
  };
  return {
    rules,
    deck,
    seat: parseSeat("seat", view.seat),
    dealer: parseSeat("dealer", view.dealer),
    bids: parseList("bids", seatCount, (path, bid) => parseBid(path, bid, rules.hand_size)),
    tricks: parseList("tricks", seatCount, (path, n) =>
      requireInteger(path, n, 0, rules.hand_size),
    ),
    scores: parseList("scores", sideCount, (path, n) =>
      requireInteger(path, n, -MAX_SCORE, MAX_SCORE),
    ),
    bags: parseList("bags", sideCount, parseBags),
    tiebreak: requireBoolean("tiebreak", view.tiebreak ?? false),
    ...parseCards(view, rules, deck, parseSeat),
    legal: parseLegalActions(view.legal, metadata.actions),
  };
}

function parseBid(path, bid, handSize) {
  if (bid === null) return null;
  const name = normalizeName(bid);
  if (name === "nil" || name === "blind_nil" || (Number.isInteger(name) && name <= handSize))
    return name;
  const hint = bid === 0 && 'A bid of no tricks is "nil", and no bid yet is null';
  throwValidationError(path, `null, "nil", "blind_nil" or 1 to ${handSize}`, bid, hint);
}

function parseCards(view, rules, deck, parseSeat) {
  const seenCards = new Set();
  const parseCard = (path, name) => {
    const card = normalizeName(name);
    return Object.hasOwn(deck, card)
      ? card
      : throwValidationError(path, "a card of this game", name);
  };
  const parseNewCard = (path, name) => {
    const card = parseCard(path, name);
    if (seenCards.has(card)) throw new SpadesError(`${path}: ${card} appears twice`);
    seenCards.add(card);
    return card;
  };
  const parseField = (name, names, maxLength, isInGame, parse) =>
    requireArray(name, names, 0, maxLength).map((card) => {
      if (!isInGame) throw new SpadesError(`${name}: this game has no such cards`);
      return parse(name, card);
    });
  const [hasDraw, hasPass] = [rules.players === 2, rules.blind_nil_pass];
  const plays = requireArray("plays", view.plays, 0, rules.players * rules.hand_size - 1);
  return {
    plays: plays.map((play, index) => {
      const path = `plays.${index}`;
      const { seat, card } = requireObject(path, play, ["seat", "card"]);
      return { seat: parseSeat(`${path}.seat`, seat), card: parseNewCard(`${path}.card`, card) };
    }),
    hand: parseField("hand", view.hand, 52, true, parseNewCard),
    offer: parseField("offer", view.offer == null ? [] : [view.offer], 1, hasDraw, parseNewCard),
    discarded: parseField("discarded", view.discarded ?? [], 52, hasDraw, parseNewCard),
    // A passed card may also be in `hand` or `plays`.
    given: parseField("given", view.given ?? [], MAX_PASSED, hasPass, parseCard),
    received: parseField("received", view.received ?? [], MAX_PASSED, hasPass, parseCard),
  };
}

/** Returns a map from each action's canonical name to its spelling in the view. */
function parseLegalActions(legal, actions) {
  const entries = requireArray("legal", legal, 1, actions.length).map((spelling) => {
    const action = normalizeName(spelling);
    if (!actions.includes(action))
      throwValidationError("legal", "an action of this game", spelling);
    return [action, spelling];
  });
  return new Map(entries);
}
