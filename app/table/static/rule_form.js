// The rules for a new game. The form holds a preset and the player's overrides, and after each
// change the server resolves them to values, and to the reasons why others are unavailable.

import { callApi } from "./api.js";
import { checkRadio, createRadioGroup, findRadio } from "./controls.js";
import { getElement, setChildren, createElement } from "./dom.js";

const isNumberField = ({ options, value }) => !options.length && typeof value !== "boolean";

const isBeingEdited = (input) =>
  input === document.activeElement && input.value !== input.defaultValue;

function readNumber(input, emptyValue) {
  if (input.validity.badInput) return null;
  return input.value === "" ? emptyValue : input.valueAsNumber;
}

function createControl(field, onChange) {
  const { name, label, description, options, empty_value: emptyValue } = field;
  const notes = [
    description !== "" && createElement("small", {}, description),
    createElement("small.disabled-reason", { id: `${name}-reason` }),
  ];
  if (options.length) return createRadioGroup(label, name, options, onChange, notes);
  const attributes = isNumberField(field)
    ? {
        type: "number",
        placeholder: emptyValue && "Off",
        onchange: ({ target }) => onChange(readNumber(target, emptyValue)),
      }
    : { type: "checkbox", onchange: ({ target }) => onChange(target.checked) };
  const input = createElement("input", { ...attributes, name });
  return createElement("label.setting", {}, createElement("span", {}, label, notes), input);
}

/** Updates a control in place, so that it keeps the focus. An invalid number stays as typed. */
function updateControl(field, isInvalid) {
  const { name, value, options } = field;
  const disabledItem = [field, ...options].find((item) => item.disabled_reason);
  setChildren(getElement(`${name}-reason`), disabledItem?.disabled_reason);
  for (const option of options) {
    const radio = findRadio(name, option.value);
    if (radio) radio.disabled = option.disabled_reason !== null;
  }
  if (options.length) return checkRadio(name, value);
  const input = getElement("rules").elements[name];
  input.disabled = field.disabled_reason !== null;
  input.ariaInvalid = isInvalid;
  if (!isNumberField(field)) input.checked = value;
  else if (!isInvalid && !isBeingEdited(input))
    input.value = input.defaultValue = value === field.empty_value ? "" : value;
}

/**
 * Fills the form with the rules of `state`.
 * Returns a function that resolves to the chosen rules, or to null if they are invalid.
 */
export async function showRuleForm(state, showError) {
  const select = getElement("rules").preset;
  const overrides = { ...state.rule_overrides };
  const typedNames = new Set(); // Number fields edited since the preset was chosen.
  let form = await callApi("rule-form", { preset: state.preset, overrides });
  let update = Promise.resolve(true);

  const editedNames = new Set(); // Since the last response. They are not listed as side effects.
  let latestEdit = 0;

  /** Resolves to whether the form is valid. */
  async function refreshForm(edit) {
    const previousValues = form.fields.map(({ value }) => value);
    const response = await callApi("rule-form", { preset: select.value, overrides });
    if (edit !== latestEdit) return false; // It would undo a later edit, whose refresh is queued.
    form = response;
    const invalidFields = form.fields.filter(
      (field) => typedNames.has(field.name) && field.error && !field.disabled_reason,
    );
    for (const field of form.fields) updateControl(field, invalidFields.includes(field));
    const sideEffects = form.fields
      .filter(({ name, value }, index) => !editedNames.has(name) && value !== previousValues[index])
      .map(({ text }) => text);
    editedNames.clear();
    setChildren(
      getElement("settings-note"),
      sideEffects.length > 0 && `Also changed: ${sideEffects.join(" · ")}`,
    );
    showError(invalidFields[0]?.error ?? "");
    return !invalidFields.length;
  }

  function enqueueRefresh() {
    const edit = ++latestEdit;
    update = update.then(() => refreshForm(edit)).catch((error) => showError(error.message));
  }

  function setOverride(field, value) {
    overrides[field.name] = value;
    if (isNumberField(field)) typedNames.add(field.name);
    editedNames.add(field.name);
    enqueueRefresh();
  }

  setChildren(
    select,
    form.presets.map(({ name, label }) =>
      createElement("option", { value: name, selected: name === state.preset }, label),
    ),
  );
  select.onchange = () => {
    for (const name of form.presets[select.selectedIndex].setting_names) delete overrides[name];
    typedNames.clear();
    enqueueRefresh();
  };
  for (const section of ["standard", "scoring", "house"]) {
    setChildren(
      getElement(`${section}-rules`),
      form.fields
        .filter((field) => field.section === section)
        .map((field) => createControl(field, (value) => setOverride(field, value))),
    );
  }
  for (const field of form.fields) updateControl(field, false);
  setChildren(getElement("settings-note"));
  getElement("rules").onsubmit = (event) => event.preventDefault(); // Enter in a number field.

  return async () => {
    if (!(await update)) enqueueRefresh(); // Retries a failed request, or repeats the error.
    return (await update) ? form.rules : null;
  };
}
