// The three lists beside the view: problems, the console, and messages.
import { byId, element, setText } from "./dom.js";
import { pretty } from "./json.js";

const MOST_ROWS = 500;
const MOST_URLS = 3;

class Panel {
  #rows = new Map();
  #count = 0;

  constructor(id) {
    this.list = byId(id);
    this.badge = byId(`${id}-count`);
  }

  clear() {
    this.#rows.clear();
    this.list.replaceChildren();
    this.#show(0);
  }

  /** The row for `key`, made if it is new. Without a key it always is. */
  row(key, make) {
    if (this.#rows.has(key)) return this.#rows.get(key);
    const { list } = this;
    const row = list.appendChild(make());
    if (key !== null) this.#rows.set(key, row);
    if (list.children.length > MOST_ROWS) list.firstChild.remove();
    this.#show(this.#count + 1);
    return row;
  }

  remove(key) {
    this.#rows.get(key)?.remove();
    if (this.#rows.delete(key)) this.#show(this.#count - 1);
  }

  #show(count) {
    this.#count = count;
    this.badge.textContent = count || "";
  }
}

const problems = new Panel("problems");
const consoleLines = new Panel("console");
const messages = new Panel("messages");
/** For each domain list that blocked something, all that it must hold. */
const needed = new Map();

// The messages follow the newest, unless the user has scrolled up or is reading one.
let isFollowing = true;
function follow() {
  const { list } = messages;
  if (isFollowing && !list.querySelector("[open]")) list.scrollTop = list.scrollHeight;
}
messages.list.onscroll = ({ target: list }) => {
  isFollowing = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
};
new ResizeObserver(follow).observe(messages.list);

export function clearPanels() {
  isFollowing = true;
  needed.clear();
  byId("remedy").hidden = true;
  for (const panel of [problems, consoleLines, messages]) panel.clear();
}

/** @param declared The view's domain lists, which the remedy must keep. */
export function showProblem({ target, message, argument }, url, declared) {
  const row = problems.row(target === "handshake" ? target : message, () => {
    const words = argument ? message.replace(`: add ${argument}=['${target}']`, "") : message;
    const sentence = words.replace(/^(the|no) /, (word) => word[0].toUpperCase() + word.slice(1));
    return element("li", {}, element("p", {}, sentence));
  });
  if (!argument) return;
  const isNew = [...row.children].every(({ title }) => title !== url);
  if (isNew && `${url}`.includes("://") && row.children.length <= MOST_URLS) {
    row.append(element("p", { className: "url", title: url }, url));
  }
  needed.set(argument, (needed.get(argument) ?? new Set(declared[argument])).add(target));
  const entries = (origins) => [...origins].map((origin) => JSON.stringify(origin)).join(", ");
  setText("snippet", [...needed].map(([name, origins]) => `${name}=[${entries(origins)}],`).join("\n"));
  byId("remedy").hidden = false;
}

export function withdrawHandshakeProblem() {
  problems.remove("handshake");
}

export function showConsole(level, text) {
  const row = consoleLines.row(`${level} ${text}`, () => {
    const [first, ...rest] = text.slice(0, 4000).trim().split("\n");
    const head = [element("span", { className: "level" }), " ", element("code", {}, first)];
    const stack = element("pre", {}, rest.map((line) => line.trim()).join("\n"));
    const body = rest.length ? [element("details", {}, element("summary", {}, ...head), stack)] : head;
    return element("li", { className: level === "warning" ? "warning" : "error" }, ...body);
  });
  row.times = (row.times ?? 0) + 1;
  row.querySelector(".level").textContent = row.times > 1 ? `${level} ×${row.times}` : level;
}

export function showMessage(direction, message, method) {
  const hasFailed = Boolean(message.error || message.result?.isError || message.params?.isError);
  const isReply = message.method === undefined;
  const { name, uri, url } = message.params ?? {};
  const subject = [name, uri, url].find((each) => typeof each === "string");
  const detail = hasFailed ? "error" : isReply ? "result" : subject;
  const arrow = element("span", { className: "arrow", role: "img", ariaLabel: direction });
  arrow.textContent = direction === "to view" ? "→" : "←";
  const summary = element(
    "summary",
    { title: direction },
    arrow,
    element("code", {}, `${method}`.replace("ui/notifications/", "")),
    element("span", { className: hasFailed ? "failed" : "kind" }, detail),
  );
  const details = element("details", {}, summary);
  details.addEventListener("toggle", () => details.append(...bodyOf(message)), { once: true });
  messages.row(null, () => element("li", { className: direction.replace(" ", "-") }, details));
  follow();
}

function bodyOf(message) {
  const body = [element("pre", {}, pretty(message))];
  const href = message.method === "ui/open-link" && message.params?.url;
  if (/^https?:\/\//i.test(href)) {
    body.push(element("a", { href, target: "_blank", rel: "noreferrer" }, "Open the link"));
  }
  return body;
}
