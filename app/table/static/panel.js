// The central panel, for every interaction except playing a card.

import { createCardFace, createChipRow } from "./cards.js";
import { getElement, setChildren, createElement, ignoreDoubleClick, setAttributes } from "./dom.js";
import { createHandResult } from "./sheet.js";
import { HUMAN_SEAT, formatAction } from "./text.js";

const [MIN_BID_COLUMNS, MAX_BID_COLUMNS] = [7, 9];

const createTitle = (text) => createElement("h2", { id: "panel-title" }, text);
const createNote = (...text) => createElement("p.note", {}, ...text);
const createButtonRow = (...children) => createElement("div.buttons", {}, ...children);
const createButton = (text, handler, classes = "") =>
  createElement(`button${classes}`, { onclick: ignoreDoubleClick(handler) }, text);

/** `legal` is empty while the human cannot act. `commands` holds the buttons' handlers. */
export function showPanel(state, legal, commands) {
  const createChoice = (action, text = formatAction(action), classes = "") =>
    createElement(
      `button${classes}`,
      {
        "data-action": action,
        disabled: !legal.length,
        onclick: ignoreDoubleClick(() => commands.playAction(action)),
      },
      text,
    );
  let kind = null;
  let contents = [];
  if (state.incompatibility)
    [kind, contents] = ["incompatibility", createIncompatibilityPanel(state, commands)];
  else if (state.turn === null) [kind, contents] = ["result", createResultPanel(state, commands)];
  else if (state.phase === "drawing")
    [kind, contents] = ["draw", createDrawPanel(state, createChoice)];
  else if (legal.includes("look"))
    [kind, contents] = ["blind", createBlindNilPanel(state, createChoice)];
  else if (state.phase === "bidding" && legal.length)
    [kind, contents] = ["bid", createBidPanel(state, createChoice)];
  setAttributes(getElement("panel"), {
    hidden: !kind,
    "data-kind": kind,
    "data-large": kind === "result" || kind === "incompatibility",
    "data-over": state.outcome !== null,
    "data-won": state.outcome?.won ?? null,
  });
  setChildren(getElement("panel"), contents);
}

function createIncompatibilityPanel(state, commands) {
  const { reason, training_command: command } = state.incompatibility;
  return [
    createTitle("This model cannot play these rules"),
    createElement(
      "p.content.reason",
      {},
      reason,
      command !== "" && createElement("code", {}, command),
    ),
    createButtonRow(
      createButton("Settings", commands.openSettings),
      createButton("Play the rule-based bots", commands.useRuleBasedBots, ".primary"),
    ),
  ];
}

function createResultPanel(state, commands) {
  const { outcome } = state;
  return [
    createElement(
      "div.heading",
      {},
      outcome && createNote("Game over"),
      createTitle(outcome?.headline ?? `Hand ${state.hand_number}`),
      outcome && createNote(outcome.reason),
      state.view.tiebreak && createNote("The lead is tied, so play goes on."),
    ),
    createElement("div.content", {}, createHandResult(state)),
    createButtonRow(
      createButton("Review the hand", commands.reviewHand),
      outcome
        ? createButton("Play again", commands.restartGame, ".primary")
        : createButton("Next hand", commands.dealHand, ".primary"),
    ),
  ];
}

function createDrawPanel(state, createChoice) {
  const { offer, discarded = [] } = state.view;
  const drawNumber = Math.min(state.seats[HUMAN_SEAT].card_count + 1, state.rules.hand_size);
  return [
    createTitle(`Draw ${drawNumber} of ${state.rules.hand_size}`),
    createElement(
      "div.offer",
      {},
      offer ? createCardFace(offer) : createElement("span.card.back"),
      createButtonRow(
        createChoice("keep", "Keep it"),
        createChoice("discard", "Take the next instead"),
      ),
    ),
    discarded.length > 0 && createNote("Discarded: ", createChipRow(discarded)),
  ];
}

function createBlindNilPanel({ view, rules }, createChoice) {
  const isOffered = view.legal.includes("blind_nil");
  return [
    createTitle(isOffered ? "Blind Nil?" : "Your cards are face down"),
    createElement(
      "p.note",
      { id: "suggestion", role: "status" }, // A hint replaces the text.
      isOffered
        ? "Promise to take no tricks before you see your cards, " +
            `to win or lose ${rules.blind_nil_points}.`
        : "Your team’s minimum bid rules out Blind Nil.",
    ),
    createButtonRow(
      isOffered && createChoice("blind_nil", "Blind Nil"),
      createChoice("look", "Look at my cards", ".primary"),
    ),
  ];
}

function createBidPanel(state, createChoice) {
  const { legal, bids } = state.view;
  const rowCount = Math.ceil(legal.length / MAX_BID_COLUMNS);
  const partnerSeat = state.sides.length;
  const partnerBid = bids[partnerSeat] ?? null;
  return [
    createTitle("Your bid"),
    state.rules.mirrors && createNote("In Mirrors you bid the number of spades you hold."),
    createElement(
      "div.bids",
      { "--column-count": Math.max(MIN_BID_COLUMNS, Math.ceil(legal.length / rowCount)) },
      legal.map((action) => createChoice(action)),
    ),
    createElement(
      "p.note.suggestion",
      {},
      partnerBid !== null &&
        createElement(
          "span.partner-bid",
          {},
          `${state.seats[partnerSeat].name} bid ${formatAction(partnerBid)}. `,
        ),
      createElement("span", { id: "suggestion" }),
    ),
    state.has_bid_reason && createElement("p.note", { id: "bid-reason", role: "status" }),
  ];
}
