// Building elements. A string child is always text, so nothing from a server is read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child !== null && child !== undefined));
  return node;
}

/** Change a text only if it differs, so that a selection stays and a screen reader is not roused. */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export const clock = (time = Date.now()) => new Date(time).toLocaleTimeString();
