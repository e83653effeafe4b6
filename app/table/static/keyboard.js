// Arrow keys move the focus among legal choices. A letter clicks the button with that shortcut.

const ARROW_DIRECTIONS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
// As a fraction of a choice's height. It exceeds the offsets of lifted and fanned cards.
const MIN_ROW_OFFSET = 1 / 3;

const listChoices = () => [
  ...document.querySelectorAll("#panel button:enabled, #hand [data-action]"),
];
const isDialogOpen = () => document.querySelector("dialog[open]") !== null;

/**
 * Focuses `preferred`, or else the current or default choice, unless a dialog is open. Bidding has
 * no default, since an extra Enter would bid Nil.
 */
export function focusChoice(preferred) {
  if (isDialogOpen()) return;
  const current = listChoices().find((choice) => choice === document.activeElement);
  const defaultChoice = document.querySelector(
    '#panel .primary, [data-action="keep"]:enabled, #hand [data-action]',
  );
  (preferred ?? current ?? defaultChoice)?.focus({ preventScroll: true });
}

/** The choice nearest to `current` in a row above (`direction` −1) or below (1), if any. */
function findVerticalNeighbour(choices, current, direction) {
  const origin = current.getBoundingClientRect();
  const candidates = choices
    .map((choice) => {
      const { x, y } = choice.getBoundingClientRect();
      return { choice, dx: x - origin.x, dy: (y - origin.y) * direction };
    })
    .filter(({ dy }) => dy > origin.height * MIN_ROW_OFFSET);
  const getDistance = ({ dx, dy }) => Math.hypot(dx, dy);
  return candidates.sort((a, b) => getDistance(a) - getDistance(b))[0]?.choice;
}

/** The choice that an arrow key selects. If none has the focus, that is the suggested one. */
function findArrowTarget([dx, dy]) {
  const choices = listChoices();
  const index = choices.indexOf(document.activeElement);
  if (index < 0) return choices.find((choice) => choice.dataset.hint) ?? choices[0];
  if (dy) return findVerticalNeighbour(choices, choices[index], dy);
  return choices.at((index + dx) % choices.length);
}

export function addKeyboardListener() {
  document.addEventListener("keydown", (event) => {
    if (isDialogOpen() || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROW_DIRECTIONS) {
      findArrowTarget(ARROW_DIRECTIONS[event.key])?.focus();
      event.preventDefault();
    } else if (event.key === "Enter" && event.repeat) {
      event.preventDefault(); // Auto-repeat must not play several cards.
    } else if (/^[a-z]$/i.test(event.key)) {
      document.querySelector(`[aria-keyshortcuts="${event.key.toUpperCase()}"]`)?.click();
    }
  });
}
