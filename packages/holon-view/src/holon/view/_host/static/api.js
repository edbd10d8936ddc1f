// Requests to site.py. The secret is in the fragment, where no other origin can read it.

/** Resolves to the result, or rejects with an Error that has JSON-RPC's `code` and `data`. */
export async function api(action, body = {}) {
  let reply;
  try {
    const response = await fetch(`/api/${action}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${location.hash.slice(1)}` },
      body: JSON.stringify(body),
      referrerPolicy: "same-origin", // Under the page's no-referrer, the Origin may be "null".
    });
    reply = await response.json();
  } catch {
    reply = { error: { code: -32603, message: "holon-view is not answering. Is it running?" } };
  }
  if (reply.error) throw Object.assign(new Error(reply.error.message), reply.error);
  return reply.result;
}

/** Call a tool as the model would. Resolves to `{ result }`, or `{ error }` with a message. */
export function callTool(name, args) {
  return api("call", { name, arguments: args }).then(
    (result) => ({ result }),
    (error) => ({ error: error.message }),
  );
}

/** Why a call failed, or null. */
export function failureOf({ result, error }) {
  if (!result) return error;
  return result.isError ? result.content.map((block) => block.text ?? "").join(" ") : null;
}
