// The middle of the preview: the view, reloaded when it changes.
import { api } from "./api.js";
import { byId, clock, setText } from "./dom.js";
import { ViewFrame } from "./frame.js";
import * as panels from "./panels.js";

const settings = byId("settings").elements;
/** `{ key, uri, tool, call }`, and once the view is read, its `version` and `frame`. */
let shown = null;
let lastSeen;

/** Put a view on the stage. Reloading gives it the same result, and calls nothing again. */
export async function show({ key, uri, tool, call }, news = "") {
  const previous = shown;
  const current = (shown = { key, uri, tool, call });
  setText("status", "Loading…");
  await previous?.frame?.close();
  const credentialless = "credentialless" in HTMLIFrameElement.prototype;
  const view = await api("open", { uri, credentialless }).catch((error) => error);
  if (shown !== current) return view instanceof Error || api("close", { name: view.name });
  reset(uri);
  if (view instanceof Error) {
    current.version = null;
    setText("alert", view.message);
    return setText("status", "The view cannot be read. It will appear when it can.");
  }
  setText("status", "Waiting for the handshake…");
  byId("policy").hidden = false;
  setText("policy-body", view.policy.replaceAll("; ", ";\n"));
  byId("frame").classList.toggle("bordered", view.ui.prefersBorder !== false);
  const on = {
    message: panels.showMessage,
    console: panels.showConsole,
    problem(problem, url) {
      if (problem.target === "handshake") setText("status", "No handshake");
      panels.showProblem(problem, url, view.declared);
    },
    connected({ name }) {
      setText("status", `Connected to ${name}${news}`);
      panels.withdrawHandshakeProblem();
    },
    displayMode: setDisplayMode,
    closeRequested: () => setText("status", "The view asked to be closed."),
    key: (key) => dispatchEvent(new CustomEvent("keyinview", { detail: key })),
  };
  const options = { tool: tool?.definition, call, theme: settings.theme.value, on };
  current.version = view.version;
  current.frame = new ViewFrame(byId("frame"), view, options);
}

export const reload = () => shown && show(shown);

/** Follow the server's list, in which the tool may have another view now, or none. */
export function follow(choices) {
  if (!shown) return;
  const now = choices.find(({ key }) => key === shown.key);
  if (now?.uri === shown.uri) shown.tool = now.tool;
  else if (now?.uri) show({ ...now, call: shown.call });
  else {
    shown.frame?.close();
    shown = null;
    reset("");
  }
}

/** Rejects if the view cannot be read. */
export async function reloadIfChanged() {
  const watched = shown;
  if (watched?.version === undefined) return;
  const version = await api("version", { uri: watched.uri });
  // Seen twice, it is neither half of a build nor a page that differs on every read.
  const isNew = version !== watched.version && version === lastSeen;
  lastSeen = version;
  if (isNew && shown === watched) await show(watched, `, changed at ${clock()}`);
}

export function leaveFullScreen() {
  if (byId("leave-fullscreen").hidden) return;
  shown.frame?.setDisplayMode("inline");
  byId("reload").focus();
}

function reset(uri) {
  panels.clearPanels();
  setText("uri", uri);
  setText("status", "");
  byId("empty").hidden = Boolean(uri);
  byId("reload").disabled = !uri;
  byId("policy").hidden = true;
  setDisplayMode("inline");
}

function setDisplayMode(mode) {
  const isFull = mode === "fullscreen";
  const hadFocus = byId("stage").contains(document.activeElement);
  byId("stage").classList.toggle("fullscreen", isFull);
  for (const id of ["leave-fullscreen", "first-stop", "last-stop"]) byId(id).hidden = !isFull;
  for (const covered of document.querySelectorAll("body > :not(main), main > :not(#stage)")) {
    covered.inert = isFull;
  }
  if (isFull && !hadFocus) byId("leave-fullscreen").focus();
}

function applySettings() {
  document.documentElement.dataset.theme = settings.theme.value;
  byId("frame").dataset.width = settings.width.value;
}

byId("reload").onclick = reload;
byId("leave-fullscreen").onclick = leaveFullScreen;
// In full screen, Tab goes round from either end.
byId("first-stop").onfocus = () => shown.frame?.element.focus();
byId("last-stop").onfocus = () => byId("leave-fullscreen").focus();
byId("settings").onchange = ({ target }) => {
  applySettings();
  if (target.name === "theme") shown?.frame?.setTheme(target.value);
};
settings.theme.value = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
applySettings();
