// Building elements. A string child is always text, so nothing from a server is read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child !== null && child !== undefined));
  return node;
}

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
