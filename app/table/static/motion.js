// Animations and delays, scaled by the pace setting. `prefers-reduced-motion` disables animations
// but keeps the delays, so that a trick remains readable.

export const PACE_FACTORS = { relaxed: 1.6, normal: 1, quick: 0.5, instant: 0 };

const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export const getPace = () => (localStorage.pace in PACE_FACTORS ? localStorage.pace : "normal");
export const setPace = (name) => localStorage.setItem("pace", name);

export async function waitAtPace(milliseconds) {
  if (PACE_FACTORS[getPace()])
    await new Promise((resolve) => setTimeout(resolve, milliseconds * PACE_FACTORS[getPace()]));
}

export async function animateElement(element, keyframes, duration, delay = 0) {
  const scale = PACE_FACTORS[getPace()];
  if (reducedMotion.matches || !scale) return;
  const timing = {
    duration: duration * scale,
    delay: delay * scale,
    easing: "ease-out",
    fill: "backwards",
  };
  await element.animate(keyframes, timing).finished;
}

/** A keyframe that centres `element` on the rectangle `target`. */
export function createTranslateKeyframe(element, target) {
  const rect = element.getBoundingClientRect();
  const x = target.x + target.width / 2 - (rect.x + rect.width / 2);
  const y = target.y + target.height / 2 - (rect.y + rect.height / 2);
  return { translate: `${x}px ${y}px` };
}
