// The form controls of the settings dialog.

import { createElement } from "./dom.js";

/** A row of radio buttons. `options` holds { value, label } objects; `notes` go below the row. */
export function createRadioGroup(label, name, options, onChange, notes = []) {
  const createOption = (option) =>
    createElement(
      "label",
      {},
      createElement("input", {
        type: "radio",
        name,
        value: `${option.value}`,
        onchange: () => onChange(option.value),
      }),
      option.label,
    );
  return createElement(
    "div.setting.radio-group",
    { role: "radiogroup", "aria-label": label },
    label,
    createElement("span.segments", {}, options.map(createOption)),
    notes,
  );
}

export const findRadio = (name, value) =>
  document.querySelector(`input[name="${name}"][value="${value}"]`);

export function checkRadio(name, value) {
  const radio = findRadio(name, value);
  if (radio) radio.checked = true;
}

/** Makes Enter act like Space on a radio button or a checkbox. */
export function chooseOnEnter(event) {
  if (event.key !== "Enter") return;
  const isOption = event.target.matches('[type="radio"], [type="checkbox"]');
  if (isOption || event.repeat) event.preventDefault();
  if (isOption && !event.repeat) event.target.click();
}
