// Evaluated with the review open. Returns a message for each part that is cut off or illegible.
() => {
  const MIN_FONT_SIZE = 12; // In pixels.
  const errors = [];
  const dialog = document.querySelector("#details").getBoundingClientRect();
  const body = document.querySelector("#details-body");
  if (dialog.top < 0 || dialog.left < 0 || dialog.bottom > innerHeight || dialog.right > innerWidth)
    errors.push("the dialog is cut off");
  for (const element of [body, ...body.querySelectorAll(".difference")])
    if (element.scrollWidth > element.clientWidth + 1)
      errors.push(`${element.className} overflows sideways`);

  for (const plot of body.querySelectorAll(".plot")) {
    const outer = plot.getBoundingClientRect();
    const drawing = plot.querySelector("svg").getBoundingClientRect();
    if (drawing.height < 80 || drawing.width < 160) errors.push("a plot is too small");
    if (drawing.height > body.clientHeight) errors.push("a plot is taller than the dialog");
    const texts = [...plot.querySelectorAll("text, figcaption, summary")];
    texts.forEach((text, index) => {
      const box = text.getBoundingClientRect();
      if (box.left < outer.left - 1 || box.right > outer.right + 1)
        errors.push(`"${text.textContent}" leaves its plot`);
      if (parseFloat(getComputedStyle(text).fontSize) < MIN_FONT_SIZE)
        errors.push(`"${text.textContent}" is too small`);
      for (const other of texts.slice(index + 1)) {
        const { left, right, top, bottom } = other.getBoundingClientRect();
        if (left < box.right && box.left < right && top < box.bottom && box.top < bottom)
          errors.push(`"${text.textContent}" overlaps "${other.textContent}"`);
      }
    });
  }
  return errors;
}
