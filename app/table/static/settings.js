// The settings dialog: the preferences, the unfinished games and the rules for a new game.

import { callApi } from "./api.js";
import { checkRadio, chooseOnEnter, createRadioGroup } from "./controls.js";
import { getElement, setChildren, ignoreDoubleClick } from "./dom.js";
import { PACE_FACTORS, getPace, setPace } from "./motion.js";
import { showRuleForm } from "./rule_form.js";
import { showSavedGames } from "./saves.js";
import { capitalize } from "./text.js";

const LEVELS = ["easy", "normal", "hard"];

const toOptions = (values) => values.map((value) => ({ value, label: capitalize(value) }));

export const showLevel = (state) => checkRadio("level", state.level);
export const showSettingsError = (message) =>
  setChildren(getElement("settings-error"), message && capitalize(message));

export async function openSettings(state, commands) {
  const [readRules, savedGames] = await Promise.all([
    showRuleForm(state, showSettingsError),
    callApi("saves"),
  ]);
  setChildren(
    getElement("preferences"),
    state.level && createRadioGroup("Level", "level", toOptions(LEVELS), commands.setLevel),
    createRadioGroup("Pace", "pace", toOptions(Object.keys(PACE_FACTORS)), setPace),
  );
  showLevel(state);
  checkRadio("pace", getPace());
  getElement("new-game").onclick = ignoreDoubleClick(async () => {
    const rules = await readRules();
    if (rules) commands.startGame(rules);
  });
  getElement("settings").onkeydown = chooseOnEnter;
  showSavedGames(savedGames, commands.resumeGame);
  showSettingsError("");
  getElement("settings").showModal();
  getElement("settings").querySelector(".dialog-body").scrollTop = 0;
}
