// The game loop: sends the human's actions, shows the new state, and requests the bots' actions.

import { STALE_TOKEN_STATUS, callApi } from "./api.js";
import { addDialogListeners, confirmLeaving, showDetails } from "./dialogs.js";
import { getElement, setChildren, setAttributes } from "./dom.js";
import { getHeldCardRect, showHand } from "./hand.js";
import { focusChoice, addKeyboardListener } from "./keyboard.js";
import { waitAtPace } from "./motion.js";
import { announceMove, showNotice } from "./notices.js";
import { showPanel } from "./panel.js";
import { createHandReview } from "./review.js";
import { createRuleDetails } from "./rules.js";
import { getSeatRect, showSeats } from "./seats.js";
import { openSettings, showLevel, showSettingsError } from "./settings.js";
import { createScoreSheet } from "./sheet.js";
import { showHintText } from "./suggestion.js";
import { animateTrickCollection, createLastTrick, showTrick, animateCardPlay } from "./trick.js";
import {
  HUMAN_SEAT,
  capitalize,
  formatSubjectVerb,
  describeMove,
  formatPrompt,
} from "./text.js";

const BOT_DELAY_MS = { drawing: 350, bidding: 800, passing: 500, playing: 450 };

let state;
let queue = Promise.resolve();
const shownNotices = new Set();

/** Runs jobs sequentially, so that a job sees the state that the previous one produced. */
function enqueueJob(job) {
  queue = queue.then(job).catch(handleError);
}

const postWithToken = (path, body) => callApi(path, { token: state.token, ...body });
const enqueueUpdate = (path, body) =>
  enqueueJob(async () => showState(await postWithToken(path, body)));
const isBotTurn = () => state.turn !== null && state.turn !== HUMAN_SEAT && !state.incompatibility;

const commands = {
  playAction(action) {
    const { token } = state; // The position at the click; `state` may change before the job runs.
    showChoices([]);
    enqueueJob(async () => showMove(await postWithToken("move", { action, token })));
  },
  startGame: (rules) => replaceGame("new", { rules }),
  resumeGame: (id) => replaceGame("resume", { id }),
  dealHand: () => enqueueUpdate("deal", { token: state.token }),
  restartGame: () => enqueueUpdate("new", { rules: state.rules, token: state.token }),
  setLevel: (level) => enqueueSettingsUpdate("level", { level }, () => showSettingsError("")),
  useRuleBasedBots: () => enqueueUpdate("rule-based"),
  openSettings: () => openSettings(state, commands).catch(handleError),
  reviewHand: () =>
    enqueueJob(async () =>
      showDetails(
        `Review of hand ${state.hand_number}`,
        createHandReview(state, await postWithToken("review")),
      ),
    ),
};

/** Sends a request of the settings dialog, which then shows any error and the server's level. */
function enqueueSettingsUpdate(path, body, onSuccess) {
  enqueueJob(async () => {
    try {
      const nextState = await postWithToken(path, body);
      onSuccess();
      showState(nextState);
    } catch (error) {
      if (!getElement("settings").open) throw error;
      showSettingsError(error.message);
      if (error.status === STALE_TOKEN_STATUS) await loadState();
    } finally {
      showLevel(state);
    }
  });
}

async function replaceGame(path, body) {
  if (state.in_progress && !(await confirmLeaving())) return;
  enqueueSettingsUpdate(path, body, () => getElement("settings").close());
}

async function loadState() {
  showState(await callApi("state"));
}

async function handleError(error) {
  const retry = () => enqueueJob(loadState);
  if (error.status === STALE_TOKEN_STATUS) retry();
  showNotice(capitalize(error.message), error.status === STALE_TOKEN_STATUS ? null : retry);
}

function showState(nextState) {
  state = nextState;
  showSeats(state);
  showTrick(state);
  showChoices(state.incompatibility ? [] : state.view.legal);
  setChildren(getElement("prompt"), formatPrompt(state));
  updateLastTrickButton(state);
  for (const id of ["game-name", "sheet", "open-settings"]) getElement(id).disabled = false;
  for (const text of state.notices) {
    if (!shownNotices.has(text)) showNotice(text);
    shownNotices.add(text);
  }
  getElement("calibration-notice").hidden = !state.is_calibrating;
  focusChoice();
  if (isBotTurn()) enqueueJob(playBotAction);
  else if (state.phase === "bidding" && !state.view.legal.includes("look")) enqueueJob(showHint);
}

function showChoices(legal) {
  showHand(state, legal, commands.playAction);
  showPanel(state, legal, commands);
  getElement("hint").disabled = !legal.length;
}

async function playBotAction() {
  if (!isBotTurn()) return;
  const [nextState] = await Promise.all([
    postWithToken("advance"),
    waitAtPace(BOT_DELAY_MS[state.phase]),
  ]);
  await showMove(nextState);
}

/** Animates the played card and any finished trick, then shows `nextState`. */
async function showMove(nextState) {
  announceMove(describeMove(state, nextState));
  if (state.phase === "playing") {
    const { seat, card } = nextState.view.plays.at(-1);
    const originRect = getHeldCardRect(card) ?? getSeatRect(seat);
    const finishedTrick = nextState.trick.plays.length === 0 && nextState.last_trick;
    showHand(nextState, [], commands.playAction);
    updateLastTrickButton(nextState);
    await animateCardPlay(nextState, finishedTrick || nextState.trick, originRect);
    if (finishedTrick) {
      setChildren(
        getElement("prompt"),
        `${formatSubjectVerb(nextState, finishedTrick.winner, "take")} the trick`,
      );
      await animateTrickCollection(finishedTrick.winner);
    }
  }
  showState(nextState);
}

/** `latestState` is ahead of `state` while a move is animated. */
function updateLastTrickButton(latestState) {
  setAttributes(getElement("last-trick"), {
    disabled: !latestState.last_trick,
    onclick: () => showDetails("Last trick", createLastTrick(latestState)),
  });
}

/** Marks the adviser's choice, and returns its element. The focus does not move. */
async function showHint() {
  if (getElement("hint").disabled) return;
  const hint = await postWithToken("hint");
  const choice = document.querySelector(`[data-action="${hint.action}"]`);
  if (!choice) return; // The human acted before the response arrived.
  setAttributes(choice, { "data-hint": true, "aria-description": "suggested" });
  showHintText(state, hint);
  return choice;
}

/** The hint takes the focus, unless the human has moved the focus since the request. */
function requestHint() {
  const focusedElement = document.activeElement;
  enqueueJob(async () => {
    const choice = await showHint();
    if (choice && document.activeElement === focusedElement) focusChoice(choice);
  });
}

/** Opens the score sheet at the latest hand. */
function showScoreSheet() {
  showDetails("Score sheet", createScoreSheet(state));
  getElement("details-body").querySelector("tbody tr:last-child")?.scrollIntoView();
}

getElement("hint").onclick = requestHint;
getElement("game-name").onclick = () => showDetails("Rules", createRuleDetails(state));
getElement("sheet").onclick = showScoreSheet;
getElement("open-settings").onclick = commands.openSettings;
addDialogListeners();
addKeyboardListener();
enqueueJob(loadState);
