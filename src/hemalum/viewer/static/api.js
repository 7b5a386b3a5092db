// Requests. Addresses are relative, so each carries the token in the page's own.

export async function request(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, {
    method,
    headers,
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error(
      "The viewer has stopped, so nothing more is saved. Start `hemalum view` again.",
    );
  });
  if (response.ok) return response.json();
  const text = await response.text();
  const isJson = response.headers.get("Content-Type") === "application/json";
  const detail = isJson ? JSON.parse(text).detail : text;
  throw new Error(typeof detail === "string" ? detail : "The request is not valid.");
}

/** Makes `work` run one at a time. Calls made meanwhile become one more run. */
export function coalesced(work) {
  let [isBusy, isDue] = [false, false];
  return async () => {
    isDue = true;
    if (isBusy) return;
    isBusy = true;
    try {
      while (isDue) {
        isDue = false;
        await work();
      }
    } finally {
      isBusy = false;
    }
  };
}
