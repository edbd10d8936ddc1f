// The preview's page: choose a tool, call it, and watch its view.
import { api, callTool, failureOf } from "./api.js";
import { byId, element, pretty } from "./dom.js";
import { fieldsFor, jsonFor } from "./form.js";
import { ViewFrame, sleep } from "./frame.js";
import * as panels from "./panels.js";

const form = byId("call");
const settings = byId("settings").elements;
/** What can be chosen: `{ key, tool, uri }`, with a tool or a view or both. */
let choices = [];
let editor;
/** What was last entered for each choice. */
const entered = new Map();
/** The view on the stage: `{ uri, tool, call }`, and once it is read, its `version` and `frame`. */
let shown = null;
let lastCall = null;

const chosen = () => choices.find(({ key }) => key === byId("tool").value);
const say = (text) => (byId("status").textContent = text);

function warn(text) {
  if (byId("alert").textContent !== text) byId("alert").textContent = text;
}

async function loadCatalog() {
  const { server, tools, views } = await api("catalog");
  const bare = views.filter((uri) => !tools.some((tool) => tool.view === uri));
  const latest = [
    ...tools.map((tool) => ({ key: tool.name, tool, uri: tool.view })),
    ...bare.map((uri) => ({ key: uri, uri })),
  ];
  if (JSON.stringify(latest) === JSON.stringify(choices)) return;
  const before = chosen();
  if (before) entered.set(before.key, editor.read());
  choices = latest;
  byId("server").textContent = server;
  document.title = `${server} · holon-view`;

  const groupOf = ({ tool, uri }) => (!tool ? 3 : !tool.visibility.includes("model") ? 1 : uri ? 0 : 2);
  const labels = ["With a view", "For views to call", "Without a view", "Views without a tool"];
  const groups = labels.map((label) => element("optgroup", { label }));
  for (const choice of choices) groups[groupOf(choice)].append(new Option(choice.key, choice.key));
  byId("tool").replaceChildren(...groups.filter((group) => group.children.length));
  if (choices.some(({ key }) => key === before?.key)) byId("tool").value = before.key;
  showForm();
}

function showForm() {
  const { key, tool, uri } = chosen();
  const fields = fieldsFor(tool?.definition.inputSchema ?? {}, entered.get(key));
  editor = byId("as-json").checked ? jsonFor(fields.read()) : fields;
  const none = element("p", { className: "help" }, "This tool takes no arguments.");
  byId("fields").replaceChildren(...(editor.nodes.length ? editor.nodes : [none]));
  byId("description").textContent = tool?.definition.description ?? "";
  byId("arguments").hidden = byId("submit").hidden = !tool;
  byId("open").hidden = !uri;
}

async function call() {
  const { tool, uri } = chosen();
  const input = editor.read();
  const current = (lastCall = { input, outcome: callTool(tool.name, input) });
  byId("result").hidden = false;
  Object.assign(byId("outcome"), { textContent: "running…", className: "kind" });
  byId("result-body").textContent = "";
  // As in a host, the view loads while the tool runs.
  if (uri) show({ uri, tool, call: current });

  const outcome = await current.outcome;
  if (lastCall !== current) return;
  const failure = failureOf(outcome);
  const hasFailed = failure !== null;
  byId("outcome").textContent = hasFailed ? "error" : "ok";
  byId("outcome").className = hasFailed ? "failed" : "kind";
  byId("result-body").textContent = failure || pretty(outcome.result);
  byId("result").open ||= hasFailed || !uri;
}

/** Put a view on the stage. Reloading gives it the same result, and calls nothing again. */
async function show({ uri, tool, call }, { isRebuilt = false } = {}) {
  const previous = shown;
  const current = (shown = { uri, tool, call });
  say("Loading…");
  await previous?.frame?.close();
  const view = await api("open", { uri }).catch((error) => error);
  if (shown !== current) return;
  panels.clearPanels();
  byId("uri").textContent = uri;
  byId("empty").hidden = true;
  byId("reload").disabled = false;
  setDisplayMode("inline");
  if (view instanceof Error) {
    current.version = null;
    warn(view.message);
    return say("The view cannot be read. It will appear when it can.");
  }
  warn("");
  say("Waiting for the handshake…");
  byId("policy").hidden = false;
  byId("policy-body").textContent = view.policy.replaceAll("; ", ";\n");
  byId("frame").classList.toggle("bordered", view.ui.prefersBorder !== false);
  const on = {
    message: panels.showMessage,
    console: panels.showConsole,
    problem(problem, url) {
      if (problem.target === "handshake") say("No handshake");
      panels.showProblem(problem, url);
    },
    connected({ name }) {
      const time = new Date().toLocaleTimeString();
      say(`Connected to ${name}${isRebuilt ? `, rebuilt at ${time}` : ""}`);
      panels.withdrawHandshakeProblem();
    },
    displayMode: setDisplayMode,
    closeRequested: () => say("The view asked to be closed."),
  };
  const options = { tool: tool?.definition, call, theme: settings.theme.value, on };
  current.version = view.version;
  current.frame = new ViewFrame(byId("frame"), view, options);
}

function setDisplayMode(mode) {
  byId("stage").classList.toggle("fullscreen", mode === "fullscreen");
  byId("leave-fullscreen").hidden = mode !== "fullscreen";
}

async function reloadWhenRebuilt() {
  let lastSeen;
  for (let pause = 1; ; ) {
    await sleep(pause);
    const watched = shown;
    if (watched?.version === undefined || document.hidden) continue;
    const start = performance.now();
    try {
      const version = await api("version", { uri: watched.uri });
      warn("");
      // Seen twice, it is neither half of a build nor a page that differs on every read.
      const isNew = version !== watched.version && version === lastSeen;
      if (isNew && shown === watched) await show(watched, { isRebuilt: true });
      lastSeen = version;
      pause = Math.max(1, (performance.now() - start) / 1000);
    } catch (error) {
      warn(error.message);
      pause = 2;
    }
  }
}

function applySettings() {
  document.documentElement.dataset.theme = settings.theme.value;
  byId("frame").dataset.width = settings.width.value;
}

const refresh = () => loadCatalog().then(() => warn(""), (error) => warn(error.message));

form.onsubmit = (event) => {
  event.preventDefault();
  if (chosen()?.tool) call();
};
byId("fields").addEventListener("input", () => entered.set(chosen().key, editor.read()));
byId("tool").onchange = showForm;
byId("as-json").onchange = ({ target }) => {
  // Text that is not JSON would be lost in the other form.
  if ([...form.elements].some((control) => control.validity.customError)) {
    target.checked = !target.checked;
    form.reportValidity();
  } else showForm();
};
byId("open").onclick = () => show({ ...chosen(), call: null });
byId("reload").onclick = () => show(shown);
byId("leave-fullscreen").onclick = () => {
  shown.frame.setDisplayMode("inline");
  byId("reload").focus();
};
byId("settings").onchange = ({ target }) => {
  applySettings();
  if (target.name === "theme") shown?.frame?.setTheme(target.value);
};
addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  if (key === "Escape" && !byId("leave-fullscreen").hidden) byId("leave-fullscreen").click();
});
// The server may have restarted with other tools while the user was in an editor.
addEventListener("focus", refresh);
// A new run of the preview on the same port differs only in the fragment.
addEventListener("hashchange", () => location.reload());

settings.theme.value = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
applySettings();
await refresh();
reloadWhenRebuilt();
