// The details and confirmation dialogs, and the ways to close any dialog.

import { getElement, setChildren } from "./dom.js";
import { focusChoice } from "./keyboard.js";

export function showDetails(title, contents) {
  setChildren(getElement("details-title"), title);
  setChildren(getElement("details-body"), contents);
  getElement("details").showModal();
  getElement("details-body").scrollTop = 0;
}

export function confirmLeaving() {
  const dialog = getElement("confirmation");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "leave"), { once: true }),
  );
}

export function addDialogListeners() {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.onclick = (event) => {
      if (event.target === dialog && event.detail <= 1) dialog.close(); // The backdrop.
    };
    dialog.onclose = () => focusChoice();
  }
  getElement("confirmation").querySelector("form").onclick = (event) => {
    if (event.detail > 1) event.preventDefault(); // Part of the double click that opened the dialog.
  };
}
