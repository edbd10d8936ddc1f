// A tool's arguments: the one value that the fields and the JSON editor show, and that is sent.
//
// Only what the user changed is kept, each argument as JSON text, and "" for one that is left out.
// The rest comes from the schema as it is now, so a new default or name takes effect by itself.
import { faultOf, isObject, textOf, valueOf } from "./json.js";
import { simplified } from "./schema.js";

export class Arguments {
  #parameters;
  #draft;
  #edits;
  #save;

  /** @param draft What `save` was last given for this tool, maybe under another schema. */
  constructor(schema, draft, save) {
    const { properties, required } = simplified(schema, schema);
    this.schema = schema;
    this.#parameters = new Map(
      Object.entries(isObject(properties) ? properties : {}).map(([name, property]) => {
        const isRequired = Array.isArray(required) && required.includes(name);
        return [name, { name, schema: simplified(property, schema), isRequired }];
      }),
    );
    this.#draft = { edits: [], isAsJson: false, typed: null, ...draft };
    this.#edits = new Map(this.#draft.edits);
    this.#save = () => save({ ...this.#draft, edits: [...this.#edits] });
  }

  /** Each `{ name, schema, isRequired, isExtra }`. An extra one was given as JSON, and is unnamed. */
  get fields() {
    const extras = [...this.#edits]
      .filter(([name, { isExtra }]) => isExtra && !this.#parameters.has(name))
      .map(([name]) => ({ name, schema: {}, isExtra: true }));
    return [...this.#parameters.values(), ...extras];
  }

  get(name) {
    return this.#edits.get(name)?.text ?? this.#initial(name);
  }

  set(name, text) {
    this.#edit(name, text);
    this.#draft.typed = null;
    this.#save();
  }

  /** All of them as one JSON object, in the user's own words while those still say the same. */
  get text() {
    const { typed } = this.#draft;
    const sent = this.fields.map(({ name }) => [name, this.get(name).trim()]).filter(([, text]) => text);
    if (typed !== null) {
      const given = membersOf(typed);
      const isSame = ([name, text]) => given.get(name) === textOf(valueOf(text));
      if (!given || (given.size === sent.length && sent.every(isSame))) return typed;
    }
    const lines = sent.map(([name, text]) => `\n${JSON.stringify(name)}: ${text}`.replaceAll("\n", "\n  "));
    return lines.length ? `{${lines.join(",")}\n}` : "{}";
  }

  set text(typed) {
    const given = membersOf(typed);
    if (given) {
      const names = new Set([...this.fields.map(({ name }) => name), ...given.keys()]);
      for (const name of names) this.#edit(name, given.get(name) ?? "");
    }
    this.#draft.typed = typed;
    this.#save();
  }

  /** Why `text` cannot be sent, or "". */
  get fault() {
    const { text } = this;
    return membersOf(text) ? "" : faultOf(text) || "This must be an object.";
  }

  get isEdited() {
    return this.fields.some(({ name }) => this.#edits.has(name)) || Boolean(this.fault);
  }

  get isAsJson() {
    return this.#draft.isAsJson;
  }

  set isAsJson(isAsJson) {
    this.#draft.isAsJson = isAsJson;
    this.#save();
  }

  #edit(name, text) {
    if (text === this.#initial(name)) this.#edits.delete(name);
    else this.#edits.set(name, { text, isExtra: !this.#parameters.has(name) });
  }

  #initial(name) {
    const { schema = {}, isRequired } = this.#parameters.get(name) ?? {};
    if ((schema.default ?? null) !== null) return textOf(schema.default);
    if (!isRequired) return "";
    if (schema.nullable) return "null";
    return schema.type === "string" && !schema.enum && !schema.minLength ? '""' : "";
  }
}

/** The text of each member, if `text` is a JSON object. */
function membersOf(text) {
  const value = valueOf(text);
  if (!isObject(value)) return null;
  return new Map(Object.entries(value).map(([name, member]) => [name, textOf(member)]));
}
