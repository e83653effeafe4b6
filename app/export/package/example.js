// The script of example.html.

import { loadBot } from "./index.js";

const [form, status, ranking] = ["form", "[role=status]", "ol"].map((selector) =>
  document.querySelector(selector),
);

function showProgress(fraction) {
  status.textContent = `Loading: ${Math.round(100 * fraction)}%`;
}

async function showChoice() {
  ranking.replaceChildren();
  try {
    const view = JSON.parse(form.view.value);
    const bot = await loadBot({ level: form.level.value, onProgress: showProgress });
    for (const { action, probability, reason = "" } of await bot.advise(view)) {
      const item = ranking.appendChild(document.createElement("li"));
      item.textContent = `${action} (${(100 * probability).toFixed(1)}%) ${reason}`;
    }
    status.textContent = `The bot chooses ${await bot.choose(view)}`;
  } catch (error) {
    status.textContent = error.message;
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  showChoice();
});
showChoice();
