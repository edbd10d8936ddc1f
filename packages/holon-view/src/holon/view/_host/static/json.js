// JSON with its numbers as they were written. JavaScript's own would round 1234567890123456789.

export const isNumber = (value) => typeof value === "number" || JSON.isRawJSON(value);
export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);

/** Like `JSON.parse`, but `JSON.stringify` writes each number of the result with the same digits. */
export function parse(text) {
  return JSON.parse(text, (_, value, { source }) =>
    typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value,
  );
}

/** The value of `text`, or `undefined` if it is not JSON. */
export function valueOf(text) {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

/** Why `text` is not JSON, or "". */
export function faultOf(text) {
  try {
    JSON.parse(text);
    return "";
  } catch (error) {
    return `This is not JSON: ${error.message}`;
  }
}

/** A value as JSON, and "" for `undefined`. */
export const textOf = (value) => JSON.stringify(value, null, 2) ?? "";

/** JSON to read: indented, with very long strings cut short. */
export function pretty(value) {
  const shorten = (_, each) =>
    typeof each === "string" && each.length > 2000
      ? `${each.slice(0, 2000)}… (${each.length} characters)`
      : each;
  try {
    return JSON.stringify(value, shorten, 2);
  } catch (error) {
    return `Not JSON: ${error.message}`;
  }
}
