// Controls for a tool's `Arguments`. They hold nothing of their own: each edit goes straight there.
import { element } from "./dom.js";
import { faultOf, isNumber, textOf, valueOf } from "./json.js";
import { kindOf, outline } from "./schema.js";

const MOST_ROWS = 8;
const WHOLE_NUMBER = /^\s*-?(0|[1-9]\d*)\s*$/;
// A text box would hide these, or turn them into line feeds.
const CONTROL_CHARACTER = /[\0-\x08\x0b-\x1f]/;
const STATES = new Map([["", "not sent"], ["null", "null"], ['""', "empty text"]]);

export function controlsFor(args) {
  if (args.isAsJson) return [editorFor(args)];
  const nodes = args.fields.map((field, at) => labelled(args, field, `field-${at}`));
  return nodes.length ? nodes : [element("p", { className: "help" }, "The schema names no arguments.")];
}

function editorFor(args) {
  const editor = element("textarea", { id: "json", value: args.text, rows: MOST_ROWS, spellcheck: false });
  editor.ariaLabel = "Arguments as JSON";
  editor.oninput = () => {
    args.text = editor.value;
    editor.setCustomValidity(args.fault);
  };
  editor.setCustomValidity(args.fault);
  return editor;
}

function labelled(args, { name, schema, isRequired, isExtra }, id) {
  const { control, write, read, check, isJson } = controlFor(schema, args.schema, args.get(name));
  Object.assign(control, { id, ariaRequired: String(Boolean(isRequired)) });
  control.dataset.name = name;
  const type = isExtra ? "not in the schema" : kindOf(schema, args.schema);
  const kind = [type, isJson && "as JSON", isRequired && "required"].filter(Boolean).join(", ");
  const note = element("span", { className: "kind" }, kind);
  const label = element("label", { htmlFor: id }, element("code", {}, name), " ", note);

  // An empty box can mean three things, so the field says which, and has a button for the others.
  const state = element("span", { id: `${id}-state`, className: "state" });
  const setter = (words, text) =>
    element("button", { type: "button", className: "link", value: text, onclick: () => reset(text) }, words);
  const setters = [];
  if (schema.nullable && !control.options) setters.push(setter("Set null", "null"));
  if (!isRequired && !control.options) setters.push(setter("Leave out", ""));

  function describe() {
    const text = args.get(name).trim();
    state.textContent = text && control.value ? "" : (STATES.get(text) ?? "");
    for (const button of setters) button.hidden = button.value === text || !text;
    control.classList.toggle("unsent", !text);
    control.setCustomValidity(text ? check(text) : isRequired ? "This argument is required." : "");
    if (control.rows) {
      const shown = (control.value || control.placeholder).split("\n");
      const rows = shown.reduce((sum, line) => sum + Math.ceil((line.length || 1) / 32), 0);
      control.rows = Math.min(rows, MOST_ROWS);
    }
  }
  function reset(text) {
    args.set(name, text);
    write(text);
    describe();
    control.focus();
  }
  control.oninput = () => {
    args.set(name, read());
    describe();
  };
  write(args.get(name));
  describe();

  const node = element("div", { className: "field" }, label, control);
  node.append(element("span", { className: "setters" }, state, ...setters));
  if (typeof schema.description === "string") {
    node.append(element("p", { id: `${id}-help`, className: "help" }, schema.description));
  }
  control.setAttribute("aria-describedby", `${id}-state ${id}-help`);
  return node;
}

/**
 * The plainest control that can show `text` exactly. `write(text)` and `read()` turn an argument's
 * JSON text into the control's value and back, and `check(text)` says what is wrong with it.
 */
function controlFor(schema, root, text) {
  const value = valueOf(text);
  const isBlank = !text.trim() || (text === "null" && schema.nullable);
  const options = Array.isArray(schema.enum) ? schema.enum : schema.type === "boolean" && [true, false];
  if (options) {
    const texts = new Set(["", ...options.map(textOf), ...(schema.nullable ? ["null"] : [])]);
    if (texts.has(text)) return choice([...texts]);
  } else if (schema.type === "string") {
    if (isBlank || (typeof value === "string" && !CONTROL_CHARACTER.test(value))) return words(schema);
  } else if (schema.type === "integer" || schema.type === "number") {
    const control = number(schema);
    const isUnfinished = value === undefined && !text.includes("\n");
    if (isBlank || isUnfinished || !control.check(text)) return control;
  }
  const placeholder = JSON.stringify(outline(schema, root), null, 1)?.replace(/\n */g, " ") ?? "";
  const control = element("textarea", { placeholder, spellcheck: false });
  return { ...verbatim(control), check: faultOf, isJson: true };
}

function verbatim(control) {
  return { control, write: (text) => (control.value = text), read: () => control.value };
}

function choice(texts) {
  // A string keeps its quotes where it could be taken for another value.
  const isPlain = (value) => typeof value === "string" && /^\S+( \S+)*$/.test(value) && faultOf(value);
  const items = texts.map((text) => new Option(isPlain(valueOf(text)) ? valueOf(text) : text, text));
  return { ...verbatim(element("select", {}, ...items)), check: () => "" };
}

function words({ format }) {
  const control = element("textarea", { className: "words", spellcheck: false });
  if (typeof format === "string") control.placeholder = format;
  // While it has one line it acts as an <input>, which would drop the line breaks of a paste.
  control.onkeydown = (event) => {
    const isPlain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing);
    if (event.key !== "Enter" || !isPlain || control.value.includes("\n")) return;
    event.preventDefault();
    if (!event.repeat) control.form.requestSubmit();
  };
  return {
    control,
    write: (text) => (control.value = valueOf(text) ?? ""),
    read: () => JSON.stringify(control.value),
    check: () => "",
  };
}

function number({ type, nullable }) {
  function check(text) {
    if (nullable && text === "null") return "";
    if (type === "integer") return WHOLE_NUMBER.test(text) ? "" : "Write a whole number, such as 12.";
    return isNumber(valueOf(text)) ? "" : "Write a number, such as 12 or 0.5.";
  }
  // Not type="number", whose text is not its value, and which a scroll wheel changes.
  const control = element("input", { spellcheck: false });
  return { ...verbatim(control), check, write: (text) => (control.value = text === "null" ? "" : text) };
}
