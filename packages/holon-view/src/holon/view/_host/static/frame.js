// A view in its sandboxed frame, and the host's half of the MCP Apps protocol.
import { api } from "./api.js";
import { isObject } from "./json.js";
import { styleVariables } from "./styles.js";

const PROTOCOL_VERSION = "2026-01-26";
const DISPLAY_MODES = ["inline", "fullscreen"];
const MAX_HEIGHT = 4000;
const HANDSHAKE_SECONDS = 5;
const CONTENT = { text: {}, image: {}, audio: {}, resource: {}, resourceLink: {} };

export const sleep = (seconds) => new Promise((done) => setTimeout(done, seconds * 1000));

function deferred() {
  let resolve;
  const promise = new Promise((done) => (resolve = done));
  return Object.assign(promise, { resolve });
}

export class ViewFrame {
  /** Resolves once the page has loaded. */
  loaded = deferred();
  /** Resolves once the handshake is done, or overdue. */
  greeted = deferred();

  #view;
  #origin;
  #on;
  #context;
  #call;
  #appInfo;
  #declaredModes = [];
  #listening = new AbortController();
  #handshake = "none"; // Then "asked", then "done".
  #fault = "the page sent no ui/initialize";
  #missed = null; // Changes of context in the middle of the handshake.
  #pending = new Set();
  #explained = new Set();
  #patience;
  #flushes = []; // One for each that the probe has yet to answer.
  #left = deferred();
  #tornDown = deferred();

  /**
   * @param view What the API's "open" returned.
   * @param call What `callTool` returned, or null.
   * @param patience Seconds to wait for a page that is busy.
   * @param on Listeners, each optional: `message(direction, message, method)`,
   *   `problem(problem, url)`, `console(level, text)`, `connected(appInfo)`, `displayMode(mode)`,
   *   `key(key)` and `closeRequested()`.
   */
  constructor(parent, view, { tool, call, theme, patience = 15, on }) {
    this.#view = view;
    this.#patience = patience;
    this.#origin = new URL(view.url).origin;
    this.#on = on;
    this.#call = call;

    const frame = (this.element = document.createElement("iframe"));
    frame.title = "The view";
    // "Same origin" is the view's own, which is not the host's.
    frame.sandbox = "allow-scripts allow-same-origin allow-forms";
    // Cookies ignore ports, so without this a view would get those of every local server.
    frame.credentialless = true;
    frame.allow = view.allow;
    frame.src = view.url;
    frame.onload = this.loaded.resolve;
    parent.append(frame);

    this.#context = {
      ...(tool && { toolInfo: { tool } }),
      ...themed(theme),
      displayMode: "inline",
      availableDisplayModes: DISPLAY_MODES,
      containerDimensions: { width: frame.clientWidth, maxHeight: MAX_HEIGHT },
      locale: navigator.language,
      timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
      userAgent: "holon-view",
      platform: "web",
      deviceCapabilities: { hover: true, touch: navigator.maxTouchPoints > 0 },
    };
    const { signal } = this.#listening;
    addEventListener("message", (event) => this.#receive(event), { signal });
    // The host's own policy keeps the frame on its origin, so a link that leaves it ends here.
    const onViolation = ({ effectiveDirective, blockedURI: url }) => {
      if (effectiveDirective === "frame-src") this.#report({ kind: "navigation", url });
    };
    addEventListener("securitypolicyviolation", onViolation, { signal });
    addEventListener("pagehide", ({ persisted }) => persisted || this.#listening.abort(), { signal });
    const resizes = new ResizeObserver(() => this.#measure());
    resizes.observe(frame);
    const collecting = setInterval(() => document.hidden || this.#collectViolations(), 1000);
    signal.onabort = () => {
      resizes.disconnect();
      clearInterval(collecting);
      api("close", { name: view.name }, { keepalive: true }).catch(() => {});
    };

    for (const problem of view.problems) on.problem?.(problem);
    this.loaded.then(() => this.#awaitHandshake());
  }

  setTheme(theme) {
    this.#changeContext(themed(theme));
  }

  /** The user can always leave full screen, but a view is told only of a mode that it declared. */
  setDisplayMode(mode) {
    this.#on.displayMode?.(mode);
    if (this.#declaredModes.includes(mode)) this.#changeContext({ displayMode: mode });
    this.#measure();
  }

  /** Resolves once the view has dealt with all that it was sent, and has no request open. */
  async idle() {
    do {
      await Promise.all(this.#pending);
      await this.#flush();
      await this.#collectViolations();
    } while (this.#pending.size);
  }

  async close() {
    if (this.#handshake === "done") {
      this.#send({ id: "teardown", method: "ui/resource-teardown", params: {} });
      await Promise.race([this.#tornDown, sleep(0.3)]);
    }
    this.#listening.abort();
    this.#on = {};
    this.element.remove();
  }

  /** Resolves once the view has had a turn to run, however slow the machine is. */
  #flush() {
    const flushed = deferred();
    this.#flushes.push(flushed);
    this.element.contentWindow?.postMessage("holonViewFlush", this.#origin);
    return Promise.race([flushed, this.#left, sleep(this.#patience)]);
  }

  async #awaitHandshake() {
    await Promise.race([this.greeted, sleep(HANDSHAKE_SECONDS)]);
    // A handshake has two steps, and a busy page may be about to take either.
    for (let step = 0; step < 2 && this.#handshake !== "done"; step++) await this.#flush();
    if (this.#handshake !== "done") this.#explain({ kind: "handshake", fault: this.#fault });
    this.greeted.resolve();
  }

  #receive({ source, origin, data }) {
    if (source !== this.element.contentWindow || origin !== this.#origin) return;
    if (isObject(data?.holonViewProbe)) return this.#report(data.holonViewProbe);
    if (data?.jsonrpc !== "2.0") return;
    this.#on.message?.("from view", data, data.method ?? "ui/resource-teardown");
    const params = isObject(data.params) ? data.params : {};
    if (data.method === undefined) this.#tornDown.resolve();
    else if (data.id === undefined) this.#notified(data.method, params);
    else this.#track(this.#reply(data.id, data.method, params));
  }

  #report(report) {
    switch (report.kind) {
      case "started": // The page may have reloaded itself.
        this.#handshake = "none";
        return this.#flushes.splice(0).forEach((flushed) => flushed.resolve());
      case "flushed":
        return this.#flushes.shift()?.resolve();
      case "console":
        return this.#on.console?.(`${report.level}`, `${report.text}`);
      case "key":
        return this.#on.key?.(report.key);
      case "navigation":
        this.#left.resolve();
    }
    this.#explain(report);
  }

  async #collectViolations() {
    const reports = await api("violations", { name: this.#view.name }).catch(() => []);
    for (const report of reports) this.#explain(report);
  }

  #explain(report) {
    const key = JSON.stringify(report);
    if (this.#explained.has(key)) return;
    this.#explained.add(key);
    const show = (problems) => problems.forEach((each) => this.#on.problem?.(each, report.url));
    const fail = (error) => this.#on.console?.("error", error.message);
    this.#track(api("explain", { name: this.#view.name, report }).then(show, fail));
  }

  #track(promise) {
    this.#pending.add(promise);
    promise.finally(() => this.#pending.delete(promise));
  }

  async #reply(id, method, params) {
    try {
      this.#send({ id, result: await this.#answer(method, params) }, method);
    } catch ({ code = -32603, message, data }) {
      if (data?.hiddenTool) this.#explain({ kind: "hidden tool", name: data.hiddenTool });
      this.#send({ id, error: { code, message, ...(data && { data }) } }, method);
    }
  }

  #answer(method, params) {
    switch (method) {
      case "ui/initialize":
        return this.#initialize(params);
      case "ui/request-display-mode":
        return this.#requestDisplayMode(params);
      // There is no conversation here, so these only appear among the messages.
      case "ui/message":
      case "ui/update-model-context":
      case "ui/open-link":
      case "ui/download-file":
      case "ping":
        return {};
      default:
        return api("relay", { method, params });
    }
  }

  #requestDisplayMode({ mode }) {
    if (this.#declaredModes.includes(mode)) {
      if (DISPLAY_MODES.includes(mode)) this.setDisplayMode(mode);
    } else if (mode !== this.#context.displayMode) {
      const remedy = "list it in availableDisplayModes, in the capabilities that you give new App()";
      this.#on.console?.("warning", `The view has not declared the display mode ${mode}: ${remedy}`);
    }
    return { mode: this.#context.displayMode };
  }

  #initialize({ appInfo, appCapabilities, protocolVersion }) {
    const lacking = Object.entries({
      "appInfo.name": typeof appInfo?.name === "string",
      "appInfo.version": typeof appInfo?.version === "string",
      appCapabilities: isObject(appCapabilities),
      protocolVersion: typeof protocolVersion === "string",
    }).flatMap(([name, isThere]) => (isThere ? [] : [name]));
    if (lacking.length) {
      this.#fault = `its ui/initialize lacks ${lacking.join(", ")}`;
      throw { code: -32602, message: this.#fault };
    }
    this.#handshake = "asked";
    this.#fault = "the page sent ui/initialize, but then no ui/notifications/initialized";
    this.#appInfo = appInfo;
    const { csp, permissions, availableDisplayModes } = this.#view.ui;
    this.#declaredModes = [availableDisplayModes ?? appCapabilities.availableDisplayModes ?? []].flat();
    return {
      protocolVersion: PROTOCOL_VERSION,
      hostInfo: { name: "holon-view", version: "1" },
      hostCapabilities: {
        serverTools: {},
        serverResources: {},
        openLinks: {},
        downloadFile: {},
        logging: {},
        message: CONTENT,
        updateModelContext: { ...CONTENT, structuredContent: {} },
        // Metadata that is malformed would make the view reject this whole answer.
        sandbox: this.#view.problems.length ? {} : withoutNulls({ csp, permissions }),
      },
      hostContext: this.#context,
    };
  }

  #notified(method, params) {
    if (method === "ui/notifications/initialized" && this.#handshake === "asked") {
      this.#handshake = "done";
      this.#on.connected?.(this.#appInfo);
      if (this.#missed) this.#changeContext(this.#missed);
      if (this.#call) this.#track(this.#deliver(this.#call));
      this.greeted.resolve();
    } else if (method === "ui/notifications/size-changed" && params.height > 0) {
      this.element.style.height = `${Math.min(Math.ceil(params.height), MAX_HEIGHT)}px`;
    } else if (method === "ui/notifications/request-teardown") {
      this.#on.closeRequested?.();
    }
  }

  async #deliver({ text, outcome }) {
    this.#notify("tool-input", { arguments: JSON.parse(text) });
    const { result, failure } = await outcome;
    if (result) this.#notify("tool-result", result);
    else this.#notify("tool-cancelled", { reason: failure });
  }

  #measure() {
    const { clientWidth: width, clientHeight: height } = this.element;
    const isInline = this.#context.displayMode === "inline";
    const size = isInline ? { width, maxHeight: MAX_HEIGHT } : { width, height };
    if (JSON.stringify(size) !== JSON.stringify(this.#context.containerDimensions)) {
      this.#changeContext({ containerDimensions: size });
    }
  }

  #changeContext(change) {
    Object.assign(this.#context, change);
    this.#missed = this.#handshake === "asked" ? { ...this.#missed, ...change } : null;
    if (this.#handshake === "done") this.#notify("host-context-changed", change);
  }

  #notify(name, params) {
    this.#send({ method: `ui/notifications/${name}`, params });
  }

  #send(fields, method = fields.method) {
    // As in any host, a view gets JavaScript's own numbers.
    const message = JSON.parse(JSON.stringify({ jsonrpc: "2.0", ...fields }));
    this.#on.message?.("to view", message, method);
    this.element.contentWindow?.postMessage(message, this.#origin);
  }
}

function themed(theme) {
  return { theme, styles: { variables: styleVariables(theme) } };
}

function withoutNulls(value) {
  return JSON.parse(JSON.stringify(value, (_, each) => each ?? undefined));
}
