// The API client. The server holds the game and the rules; the page shows state and sends actions.

export const STALE_TOKEN_STATUS = 409;

/** GETs `path`, or POSTs `body` to it. Rejects with an Error that has the HTTP `status`, if any. */
export async function callApi(path, body) {
  const postOptions = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`api/${path}`, body && postOptions).catch(() => {
    throw new Error("The server does not answer. Your game is saved: run “spades play” again.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}
