// The list of unfinished games in the settings dialog.

import { getElement, setChildren, createElement, ignoreDoubleClick } from "./dom.js";
import { formatNumber } from "./text.js";

const DATE_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function createRow(game, resumeGame) {
  const title = game.rule_summary.join(" · ");
  const progress = `Hand ${game.hand_number} · Score ${game.scores.map(formatNumber).join(" / ")}`;
  const date = DATE_FORMAT.format(game.saved_at * 1000);
  return createElement(
    "li.setting",
    {},
    createElement(
      "span",
      {},
      title,
      createElement("small", {}, progress, createElement("time", {}, date)),
    ),
    createElement(
      "button",
      {
        "aria-description": `${title}, ${progress}, ${date}`,
        onclick: ignoreDoubleClick(() => resumeGame(game.id)),
      },
      "Resume",
    ),
  );
}

export function showSavedGames(games, resumeGame) {
  const section = getElement("saved-games");
  section.hidden = !games.length;
  setChildren(
    section,
    createElement("summary", {}, `Unfinished games (${games.length})`),
    createElement(
      "ul",
      {},
      games.map((game) => createRow(game, resumeGame)),
    ),
  );
}
