// With a body the request is a POST. A fault is thrown as a sentence for the user, with the reply.
export async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response;
  try {
    response = await fetch(`/api/${path}`, body ? post : {});
  } catch {
    throw new Error("The review is not running. Start redistill review again: your earlier answers are safe.");
  }
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw Object.assign(new Error(reply.error ?? "The server failed. Its terminal says why."), { reply });
  return reply;
}
