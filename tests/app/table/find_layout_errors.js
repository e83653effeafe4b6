// Evaluated in the table's page. Returns a message for each part that is covered or cut off.
() => {
  const TOLERANCE = 1; // In pixels.
  const PARTS = [
    ...["#scores li", "nav button", "#game-name", ".nameplate", ".backs", "#broken"],
    ...["#trick .card", "#panel", "#prompt", "#hand .card", "#calibration-notice"],
  ];
  const errors = [];
  const listVisible = (selector) =>
    [...document.querySelectorAll(selector)].filter((element) =>
      element.checkVisibility({ visibilityProperty: true }),
    );
  const getName = (element) =>
    `${element.id || element.className} "${element.ariaLabel ?? element.textContent.slice(0, 24)}"`;
  const getTextBox = (node) => {
    const range = document.createRange();
    range.selectNodeContents(node);
    return range.getBoundingClientRect();
  };
  const getBox = (element) =>
    element.id === "prompt" ? getTextBox(element) : element.getBoundingClientRect();
  const intersects = (a, b, tolerance = TOLERANCE) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > tolerance &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > tolerance;
  const contains = (outer, inner) =>
    ["left", "top"].every((side) => inner[side] >= outer[side] - TOLERANCE) &&
    ["right", "bottom"].every((side) => inner[side] <= outer[side] + TOLERANCE);

  const viewport = new DOMRect(0, 0, innerWidth, innerHeight);
  const main = document.querySelector("main");
  const { x, y } = main.getBoundingClientRect();
  const { clientLeft, clientTop, clientWidth, clientHeight } = main;
  const mainBox = new DOMRect(x + clientLeft, y + clientTop, clientWidth, clientHeight);
  const parts = listVisible(PARTS.join()).filter((part) => getBox(part).width > 0);
  parts.forEach((part, index) => {
    const box = getBox(part);
    if (!contains(viewport, box) || (main.contains(part) && !contains(mainBox, box)))
      errors.push(`${getName(part)} is cut off`);
    for (const other of parts.slice(index + 1)) {
      if (part.matches("#hand .card") && other.matches("#hand .card")) continue;
      // The bounding boxes of two tilted cards meet before the cards do.
      const isTrick = part.matches("#trick .card") && other.matches("#trick .card");
      if (intersects(box, getBox(other), isTrick ? box.width / 10 : TOLERANCE))
        errors.push(`${getName(part)} overlaps ${getName(other)}`);
    }
  });

  // Within a part, each text and control lies inside the part and clear of the others.
  for (const part of listVisible("#scores li, nav button, .nameplate, #panel")) {
    const items = [...part.querySelectorAll("*:not(svg *, .dealer)")].filter(
      (item) =>
        item.checkVisibility() &&
        (item.matches("button, .card, .chip") || (!item.children.length && item.textContent)),
    );
    const getItemBox = (item) =>
      item.matches("button, .card, .chip") ? item.getBoundingClientRect() : getTextBox(item);
    items.forEach((item, index) => {
      const container = item.closest("td, th, .content") ?? part;
      if (![part, container].every((outer) => contains(getBox(outer), getItemBox(item))))
        errors.push(`${getName(item)} overflows ${getName(part)}`);
      // A text's box includes the font's ascent and descent, which adjacent lines may share.
      for (const other of items.slice(index + 1))
        if (intersects(getItemBox(item), getItemBox(other), 4))
          errors.push(`${getName(item)} overlaps ${getName(other)}`);
    });
  }
  for (const element of listVisible("#panel, #panel .content, nav button")) {
    const { scrollHeight, clientHeight, scrollWidth, clientWidth } = element;
    if (Math.max(scrollHeight - clientHeight, scrollWidth - clientWidth) > TOLERANCE)
      errors.push(`${getName(element)} scrolls`);
  }

  // Held cards overlap by design, but the rank and the suit in each corner must be on top.
  for (const card of listVisible("#hand [data-card]")) {
    const corner = card.querySelector("svg > g:last-child");
    const symbols = [...card.querySelectorAll("svg > *")].slice(-1 - corner.children.length, -1);
    for (const symbol of symbols) {
      const { x, y, width, height } = symbol.getBoundingClientRect();
      if (!card.contains(document.elementFromPoint(x + width / 2, y + height / 2)))
        errors.push(`the corner of ${getName(card)} is covered`);
    }
  }

  const isResult = main.querySelector("#panel[data-large]") !== null;
  const required = isResult ? "#panel .line, #panel button" : ".bid-status, #hand .card";
  for (const element of document.querySelectorAll(`#game-name, #scores b, ${required}`))
    if (!element.checkVisibility({ visibilityProperty: true }))
      errors.push(`${getName(element)} is hidden`);
  for (const card of listVisible("#trick .card, #hand .card"))
    if (card.offsetWidth < 36) errors.push(`${getName(card)} is ${card.offsetWidth} px wide`);
  return errors;
}
