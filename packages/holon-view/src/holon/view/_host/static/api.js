// Requests to site.py. The secret is in the fragment, where no other origin can read it.
import { parse } from "./json.js";

/** Resolves to the result, or rejects with an Error that has JSON-RPC's `code` and `data`. */
export async function api(action, body = {}, options = {}) {
  let reply;
  try {
    const response = await fetch(`/api/${action}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${location.hash.slice(1)}` },
      body: JSON.stringify(body),
      referrerPolicy: "same-origin", // Under the page's no-referrer, the Origin may be "null".
      ...options,
    });
    reply = parse(await response.text());
  } catch {
    const message = JSON.rawJSON
      ? "holon-view is not answering. Is it running?"
      : "This browser is too old to keep a number's digits in JSON. Use a newer one.";
    reply = { error: { code: -32603, message } };
  }
  if (reply.error) throw Object.assign(new Error(reply.error.message), reply.error);
  return reply.result;
}

/**
 * Call a tool as the model would, with its arguments as JSON text. `outcome` resolves to the
 * `result` if there is one, the `failure` in words or else null, and whether its cause `isHidden`.
 */
export function callTool(name, text) {
  const outcome = api("call", { name, text }).catch((error) => ({ failure: error.message }));
  return { name, text, outcome };
}
