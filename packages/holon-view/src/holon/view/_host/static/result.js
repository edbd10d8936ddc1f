// The last call, beneath the form of its tool.
import { byId, clock, setText } from "./dom.js";
import { pretty } from "./json.js";

let last = null;
let isRunning = false;

/** Whether this very call is still waiting for its answer. */
export const isPending = (name, text) => isRunning && last?.name === name && last.text === text;

/** Show the result only with the tool that gave it. */
export function showFor(name) {
  byId("result").hidden = last?.name !== name;
}

export function clear() {
  last = null;
  byId("result").hidden = true;
}

/** @param terminal The words for where the server writes its log. */
export async function follow(call, { hasView, terminal }) {
  last = call;
  isRunning = true;
  showFor(call.name);
  setText("result-tool", call.name);
  setText("result-sent", call.text);
  setText("result-time", `Called at ${clock()} with`);
  show("running…", "", "");

  const { result, failure, isHidden } = await call.outcome;
  if (last !== call) return;
  isRunning = false;
  const hint = isHidden ? `The server hid an exception. Its traceback is in ${terminal}.` : "";
  const { structuredContent, content, ...rest } = result ?? {};
  show(failure === null ? "ok" : "error", failure || pretty({ structuredContent, content, ...rest }), hint);
  if (failure !== null || !hasView) {
    byId("result").open = true;
    byId("result-head").scrollIntoView({ block: "nearest" });
    byId("result-answer").scrollIntoView({ block: "nearest" });
  }
}

// It may have scrolled beneath the second click of a double-click on Call tool.
byId("result-head").onclick = (event) => {
  if (event.detail > 1) event.preventDefault();
};

function show(outcome, body, hint) {
  setText("outcome", outcome);
  byId("outcome").className = outcome === "error" ? "failed" : "kind";
  setText("result-body", body);
  setText("result-hint", hint);
}
