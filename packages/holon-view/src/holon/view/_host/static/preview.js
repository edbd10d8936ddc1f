// The preview's page: choose a tool, call it, and follow the server as it changes.
import { api, callTool } from "./api.js";
import { Arguments } from "./arguments.js";
import { byId, clock, element, setText } from "./dom.js";
import { controlsFor } from "./form.js";
import { sleep } from "./frame.js";
import * as result from "./result.js";
import * as stage from "./stage.js";

const LIST_SECONDS = 2;
const form = byId("call");
let catalog = {};
let listedAt = -Infinity;
/** What can be chosen: `{ key, tool, uri }`, with a tool or a view or both. */
let choices = [];
/** The chosen tool's `Arguments`. */
let args;
let canRestart = false;
let restarts = 0;
let dismissed = null;

// The chosen tool and what was entered for each outlast a reload of this tab.
const remembered = new Map();
const recall = (key) => remembered.get(key) ?? JSON.parse(sessionStorage.getItem(key));
function remember(key, value) {
  remembered.set(key, value);
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    sessionStorage.removeItem(key); // It is too large, and an older one must not come back.
  }
}

const chosen = () => choices.find(({ key }) => key === byId("tool").value);

async function loadCatalog() {
  const latest = await api("catalog", { known: catalog.version });
  listedAt = performance.now();
  if (!latest || latest.version === catalog.version) return;
  const before = chosen();
  const { server, tools, views } = (catalog = latest);
  const bare = views.filter((uri) => !tools.some((tool) => tool.view === uri));
  choices = [
    ...tools.map((tool) => ({ key: tool.name, tool, uri: tool.view })),
    ...bare.map((uri) => ({ key: uri, uri })),
  ];
  setText("server", server);
  document.title = `${server} · holon-view`;

  const groupOf = ({ tool, uri }) => (!tool ? 3 : !tool.visibility.includes("model") ? 1 : uri ? 0 : 2);
  const labels = ["With a view", "For views to call", "Without a view", "Views without a tool"];
  const groups = labels.map((label) => element("optgroup", { label }));
  for (const choice of choices) groups[groupOf(choice)].append(new Option(choice.key, choice.key));
  byId("tool").replaceChildren(...groups.filter((group) => group.children.length));
  const wanted = before?.key ?? recall("chosen");
  if (choices.some(({ key }) => key === wanted)) byId("tool").value = wanted;
  if (JSON.stringify(chosen()) !== JSON.stringify(before)) showForm();
  stage.follow(choices);
}

function showForm() {
  const { key, tool, uri } = chosen();
  function save(draft) {
    remember(`tool ${key}`, draft);
    byId("defaults").hidden = !args.isEdited;
  }
  args = new Arguments(tool?.definition.inputSchema ?? {}, recall(`tool ${key}`), save);
  const focused = byId("fields").contains(document.activeElement) && document.activeElement;
  byId("fields").replaceChildren(...controlsFor(args));
  const controls = [...byId("fields").querySelectorAll("input, select, textarea")];
  if (focused) controls.find(({ dataset }) => dataset.name === focused.dataset.name)?.focus();
  byId("as-json").checked = args.isAsJson;
  byId("defaults").hidden = !args.isEdited;
  setText("description", tool?.definition.description ?? "");
  byId("arguments").hidden = byId("submit").hidden = !tool;
  byId("open").hidden = !uri;
  result.showFor(key);
}

async function call() {
  const { key, tool, uri } = chosen();
  if (result.isPending(tool.name, args.text)) return;
  const current = callTool(tool.name, args.text);
  // As in a host, the view loads while the tool runs.
  if (uri) stage.show({ key, uri, tool, call: current });
  const terminal = `the terminal that runs ${canRestart ? "holon-view" : "the server"}`;
  await result.follow(current, { hasView: Boolean(uri), terminal });
}

/** Catch up with the server. Resolves to whether it could be used. */
async function refresh({ withList = true } = {}) {
  const before = restarts;
  let fault = "";
  try {
    if (withList) await loadCatalog();
    await stage.reloadIfChanged();
  } catch (error) {
    fault = error.message;
  }
  const status = await api("status").catch(() => null);
  if (restarts !== before || byId("restart").ariaDisabled) return true;
  setText("alert", fault);
  if (status) showStatus(status, fault);
  return !fault;
}

function showStatus({ isOurs, startedAt, death }, fault) {
  canRestart = isOurs;
  byId("restart").hidden = !isOurs;
  document.body.dataset.server = isOurs ? "ours" : "theirs";
  if (isOurs) setText("started", startedAt ? `Started at ${clock(startedAt)}` : "Not running");
  byId("death").hidden = !death || !startedAt || Boolean(fault) || death.at === dismissed;
  if (byId("death").hidden) return;
  setText("death-words", `${death.words} at ${clock(death.at)}, and was started again at ${clock(startedAt)}.`);
  setText("death-lines", death.lines.join("\n"));
  byId("death-log").hidden = !death.lines.length;
  byId("dismiss").onclick = () => {
    dismissed = death.at;
    byId("death").hidden = true;
  };
}

async function restart() {
  const button = byId("restart");
  if (button.ariaDisabled) return;
  restarts += 1;
  button.ariaDisabled = "true";
  setText("started", "Restarting…");
  await api("restart").then(loadCatalog).then(stage.reload, () => {});
  button.ariaDisabled = null;
  await refresh();
}

async function keepUp() {
  for (let pause = 0; ; ) {
    await sleep(pause);
    const start = performance.now();
    const withList = start - listedAt > LIST_SECONDS * 1000;
    const isUp = (document.hidden && catalog.version) || (await refresh({ withList }));
    // A slow server, or one that is down, is asked less often.
    pause = Math.max(isUp ? 1 : 2, Math.min((performance.now() - start) / 1000, 5));
  }
}

form.onsubmit = (event) => {
  event.preventDefault();
  if (chosen()?.tool) call();
};
// A quick tool has answered before the second click of a double-click.
byId("submit").onclick = (event) => {
  if (event.detail > 1) event.preventDefault();
};
byId("tool").onchange = () => {
  remember("chosen", chosen().key);
  showForm();
};
byId("as-json").onchange = ({ target }) => {
  // Unfinished text has no place in the other form.
  const controls = byId("fields").querySelectorAll(":invalid:not(.unsent)");
  if (controls.length) {
    target.checked = args.isAsJson;
    return controls[0].reportValidity();
  }
  args.isAsJson = target.checked;
  showForm();
};
byId("defaults").onclick = () => {
  remember(`tool ${chosen().key}`, { isAsJson: args.isAsJson });
  showForm();
  byId("as-json").focus();
};
byId("open").onclick = () => {
  result.clear();
  stage.show({ ...chosen(), call: null });
};
byId("restart").onclick = restart;
addEventListener("keydown", (event) => {
  if (event.key === "Escape") stage.leaveFullScreen();
  if (event.key !== "Enter") return;
  // Otherwise the control that has the focus would act as well, or a held key would call again.
  const isShortcut = event.ctrlKey || event.metaKey;
  if (isShortcut || (event.repeat && event.target.localName !== "textarea")) event.preventDefault();
  if (isShortcut && !event.repeat) form.requestSubmit();
});
addEventListener("keyinview", ({ detail: key }) => {
  if (key === "Escape") stage.leaveFullScreen();
  // A view could feign the keys, so they call no tool that it may not call itself.
  else if (chosen()?.tool?.visibility.includes("app")) form.requestSubmit();
  else byId("submit").focus();
});
// The user is back from an editor.
addEventListener("focus", () => refresh());
// A new run of the preview on the same port differs only in the fragment.
addEventListener("hashchange", () => location.reload());

keepUp();
