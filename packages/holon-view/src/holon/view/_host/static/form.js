// A form for a tool's arguments, made from its input schema.
import { element } from "./dom.js";

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * Fields for `schema`, filled in from `values` or else the defaults. `read()` gives the arguments,
 * without optional ones that are left empty. A field whose text is wrong marks itself invalid.
 */
export function fieldsFor(schema, values) {
  const required = Array.isArray(schema.required) ? schema.required : [];
  const properties = isObject(schema.properties) ? schema.properties : {};
  const fields = Object.entries(properties).map(([name, property], index) => {
    const plain = simplified(property, schema);
    const value = values ? new Map(Object.entries(values)).get(name) : (plain.default ?? undefined);
    const isRequired = required.includes(name);
    return { name, ...labelled(`field-${index}`, name, plain, isRequired, value) };
  });
  // What the schema does not name can be given only as JSON, and is kept.
  const others = Object.entries(values ?? {}).filter(([name]) => !Object.hasOwn(properties, name));
  const entries = () => [...fields.map(({ name, read }) => [name, read()]), ...others];
  return {
    nodes: fields.map(({ node }) => node),
    read: () => Object.fromEntries(entries().filter(([, value]) => value !== undefined)),
  };
}

/** All the arguments as one JSON object. */
export function jsonFor(values) {
  const { control, read } = json(values, isObject, "an object");
  Object.assign(control, { ariaLabel: "Arguments as JSON", rows: 8 });
  return { nodes: [control], read: () => read() ?? {} };
}

/** A schema with its `$ref` followed, and `T | null` read as `T`. */
function simplified(schema, root, depth = 0) {
  if (!isObject(schema) || depth > 16) return {};
  const { $ref, anyOf, oneOf, allOf, ...own } = schema;
  const choices = [anyOf ?? oneOf ?? allOf ?? []].flat();
  const kept = choices.filter((choice) => choice?.type !== "null");
  const types = [own.type ?? []].flat().filter((type) => type !== "null");
  if (types.length === 1) own.type = types[0];
  own.nullable ||= kept.length < choices.length || [schema.type].flat().includes("null");
  if (typeof $ref === "string" && $ref.startsWith("#/")) {
    const steps = $ref.split("/").slice(1).map((step) => step.replace(/~1/g, "/").replace(/~0/g, "~"));
    return { ...simplified(steps.reduce((at, step) => at?.[step], root), root, depth + 1), ...own };
  }
  if (kept.length === 1) return { ...simplified(kept[0], root, depth + 1), ...own };
  if (kept.length && kept.every((choice) => choice?.const !== undefined)) {
    return { enum: kept.map((choice) => choice.const), ...own };
  }
  return own.const === undefined ? own : { enum: [own.const], ...own };
}

function labelled(id, name, schema, isRequired, value) {
  const { control, read, kind } = controlFor(schema, value);
  control.id = id;
  // An empty field is "" or null where the tool needs the argument and takes that.
  const isText = kind === "string" && !schema.minLength;
  const blank = !isRequired ? undefined : schema.nullable ? null : isText ? "" : undefined;
  control.required = isRequired && blank === undefined;
  control.ariaRequired = String(isRequired);
  const note = element("span", { className: "kind" }, isRequired ? `${kind}, required` : kind);
  const label = element("label", { htmlFor: id }, element("code", {}, name), " ", note);
  const node = element("div", { className: "field" }, label, control);
  if (typeof schema.description === "string") {
    node.append(element("p", { id: `${id}-help`, className: "help" }, schema.description));
    control.setAttribute("aria-describedby", `${id}-help`);
  }
  return { node, read: () => (control.value === "" ? blank : read()) };
}

function controlFor(schema, value) {
  const { type } = schema;
  const options = Array.isArray(schema.enum) ? schema.enum : type === "boolean" && [true, false];
  const fits = (test) => value === undefined || test;
  if (options && fits(options.includes(value))) {
    const label = (option) => (typeof option === "string" ? option : JSON.stringify(option));
    const items = options.map((option, at) => new Option(label(option), at, false, option === value));
    const control = element("select", {}, new Option("", ""), ...items);
    return { control, kind: type === "boolean" ? type : "choice", read: () => options[control.value] };
  }
  if ((type === "number" || type === "integer") && fits(typeof value === "number")) {
    const step = type === "integer" ? 1 : "any";
    const control = element("input", { type: "number", step, value: value ?? "" });
    return { control, kind: type, read: () => control.valueAsNumber };
  }
  if (type === "string" && fits(typeof value === "string")) {
    const isLong = value?.includes("\n") || value?.length > 80;
    const control = element(isLong ? "textarea" : "input", { value: value ?? "", spellcheck: false });
    if (isLong) control.rows = 6;
    if (typeof schema.format === "string") control.placeholder = schema.format;
    return { control, kind: type, read: () => control.value };
  }
  const field = json(value, () => true, "JSON");
  field.control.placeholder = JSON.stringify(outline(schema)) ?? "";
  return { ...field, kind: typeof type === "string" ? `${type} as JSON` : "JSON" };
}

/** The shape of a value, to show in an empty field. */
function outline({ type, properties }) {
  if (type === "array") return [];
  if (type !== "object") return undefined;
  return Object.fromEntries(Object.keys(properties ?? {}).map((name) => [name, "…"]));
}

function json(value, isRight, wanted) {
  const text = JSON.stringify(value, null, 2) ?? "";
  const rows = Math.min(Math.max(text.split("\n").length, 2), 8);
  const control = element("textarea", { value: text, rows, spellcheck: false });
  function read() {
    control.setCustomValidity("");
    if (!control.value.trim()) return undefined;
    try {
      const parsed = JSON.parse(control.value);
      if (isRight(parsed)) return parsed;
      control.setCustomValidity(`This must be ${wanted}.`);
    } catch (error) {
      control.setCustomValidity(`This is not JSON: ${error.message}`);
    }
  }
  control.oninput = read;
  return { control, read };
}
