// What a form needs to know of a JSON Schema.
import { isNumber, isObject } from "./json.js";

const DEEPEST_OUTLINE = 2;
const BOUNDS = { minimum: "≥", exclusiveMinimum: ">", maximum: "≤", exclusiveMaximum: "<" };
const EXAMPLES = { string: "", integer: 0, number: 0.5, boolean: false };

/** A schema with its `$ref` followed, `T | null` read as a `nullable` T, and other `choices`. */
export function simplified(schema, root, depth = 0) {
  if (!isObject(schema) || depth > 16) return {};
  const { $ref, anyOf, oneOf, allOf, ...own } = schema;
  const choices = [anyOf ?? oneOf ?? (allOf?.length === 1 ? allOf : [])].flat();
  const kept = choices.filter((choice) => choice?.type !== "null");
  const types = [own.type ?? []].flat().filter((type) => type !== "null");
  if (types.length === 1) own.type = types[0];
  if (kept.length < choices.length || [schema.type].flat().includes("null")) own.nullable = true;
  if (typeof $ref === "string" && /^#(\/|$)/.test($ref)) {
    const steps = $ref.split("/").slice(1).map((step) => step.replace(/~1/g, "/").replace(/~0/g, "~"));
    return { ...simplified(steps.reduce((at, step) => at?.[step], root), root, depth + 1), ...own };
  }
  if (kept.length === 1) return { ...simplified(kept[0], root, depth + 1), ...own };
  if (kept.length && kept.every((choice) => choice?.const !== undefined)) {
    return { enum: kept.map((choice) => choice.const), ...own };
  }
  if (own.const !== undefined) return { enum: [own.const], ...own };
  return { ...own, choices: types.length > 1 ? types.map((type) => ({ ...own, type })) : kept };
}

/** The type in words, such as `array of strings` or `integer ≥ 1, ≤ 100`. */
export function kindOf(schema, root, depth = 0) {
  const inner = (each) => (depth < 2 ? kindOf(simplified(each, root), root, depth + 1) : "");
  if (typeof schema.type !== "string") {
    const kinds = [...new Set((schema.choices ?? []).map(inner))];
    return kinds.includes("") ? "" : kinds.join(" or ");
  }
  if (schema.type === "array") {
    const items = inner(schema.items);
    return items ? `array of ${items.replace(/(^| or )\w+/g, "$&s")}` : "array";
  }
  // zod gives every integer the bounds of JavaScript's own.
  const isBound = (limit) => isNumber(limit) && !/^-?9007199254740991$/.test(JSON.stringify(limit));
  const bounds = Object.entries(BOUNDS)
    .filter(([keyword]) => isBound(schema[keyword]))
    .map(([keyword, sign]) => `${sign}\u00a0${JSON.stringify(schema[keyword])}`);
  return `${schema.type} ${bounds.join(", ")}`.trim();
}

/** A value of the right shape and types, to show in an empty field; `undefined` if any will do. */
export function outline(schema, root, depth = 0) {
  const inner = (each) => outline(simplified(each, root), root, depth + 1);
  if (Array.isArray(schema.enum)) return schema.enum[0];
  if (depth > DEEPEST_OUTLINE + 2) return undefined;
  if (schema.type === "array") {
    const items = [schema.prefixItems ?? schema.items ?? []].flat();
    return depth > DEEPEST_OUTLINE ? [] : items.map(inner).filter((item) => item !== undefined);
  }
  if (schema.type === "object" || isObject(schema.properties)) {
    const members = depth > DEEPEST_OUTLINE ? [] : Object.entries(schema.properties ?? {});
    return Object.fromEntries(members.map(([name, member]) => [name, inner(member) ?? null]));
  }
  return schema.choices?.length ? inner(schema.choices[0]) : EXAMPLES[schema.type];
}
