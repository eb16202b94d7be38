// A reloaded tab is the same window, and is asked the same row.
sessionStorage.window ??= crypto.randomUUID();

// With a body the request is a POST. A fault is thrown as a sentence for the user, with the reply.
export async function call(path, body) {
  const headers = { "X-Window": sessionStorage.window, "X-Reviewer": encodeURIComponent(sessionStorage.reviewer ?? "") };
  const post = { method: "POST", headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response;
  try {
    response = await fetch(`/api/${path}`, body ? post : { headers });
  } catch {
    throw new Error("The review is not running. Start redistill review again: your earlier answers are safe.");
  }
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw Object.assign(new Error(reply.error ?? "The server failed. Its terminal says why."), { reply });
  return reply;
}
