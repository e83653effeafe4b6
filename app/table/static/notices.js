// Messages for the player: notices on the table, and the move log for screen readers.

import { createElement, getElement } from "./dom.js";

const MAX_LOG_LINES = 8;

export function announceMove(text) {
  const log = getElement("move-log");
  log.append(createElement("p", {}, text));
  if (log.children.length > MAX_LOG_LINES) log.firstChild.remove();
}

export function showNotice(text, retry) {
  [...getElement("notices").children]
    .find((element) => element.firstChild.textContent === text)
    ?.remove();
  const onclick = () => {
    notice.remove();
    retry?.();
  };
  const notice = createElement(
    "div.notice",
    {},
    createElement("p", {}, text),
    createElement("button", { onclick }, retry ? "Try again" : "OK"),
  );
  getElement("notices").append(notice);
}
