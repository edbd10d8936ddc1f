// The page that `holon-view check` drives: it shows one view, and returns what went wrong.
import { api, callTool } from "./api.js";
import { ViewFrame, sleep } from "./frame.js";

window.run = async ({ uri, tool, text, theme, wait, timeout }) => {
  document.documentElement.style.colorScheme = theme;
  let view;
  try {
    view = await api("open", { uri });
  } catch (error) {
    return { unreadable: error.message };
  }
  const problems = [];
  const errors = new Set();
  let isConnected = false;
  const call = text && callTool(tool.name, text);
  const on = {
    problem: (problem) => problems.push(problem),
    console: (level, text) => level === "error" && errors.add(text.split("\n")[0]),
    connected: () => (isConnected = true),
  };
  const options = { tool: tool?.definition, call, theme, patience: timeout / 2, on };
  const frame = new ViewFrame(document.body, view, options);

  // An image that never arrives holds back the load event for good.
  sleep(timeout).then(frame.loaded.resolve);
  await Promise.all([frame.loaded, frame.greeted]);
  const { failure = null, isHidden = false } = (await call?.outcome) ?? {};
  // A view that keeps calling its server is never idle.
  const idle = () => Promise.race([frame.idle(), sleep(timeout / 2)]);
  await idle();
  await sleep(wait);
  await idle();
  return {
    problems: problems.filter(({ target }) => target !== "handshake" || !isConnected),
    console: [...errors],
    declared: view.declared,
    failure,
    isHidden,
  };
};
