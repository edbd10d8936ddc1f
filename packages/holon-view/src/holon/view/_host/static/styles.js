// The CSS variables that a host offers its views.

// Each is [light, dark].
const COLORS = {
  background: {
    primary: ["#ffffff", "#1b1e24"],
    secondary: ["#f5f6f8", "#23272f"],
    tertiary: ["#eaecf0", "#2d323c"],
    inverse: ["#1b1e24", "#ffffff"],
    ghost: ["transparent", "transparent"],
    info: ["#e8f0fe", "#1c2c4a"],
    danger: ["#fdecea", "#432022"],
    success: ["#e5f5ea", "#183523"],
    warning: ["#fdf3dc", "#3d3015"],
    disabled: ["#f0f1f4", "#23272f"],
  },
  text: {
    primary: ["#1b1e24", "#e9ebef"],
    secondary: ["#565e6c", "#a7aebb"],
    tertiary: ["#6b7381", "#8d95a3"],
    inverse: ["#ffffff", "#1b1e24"],
    ghost: ["#6b7381", "#8d95a3"],
    disabled: ["#9aa1ad", "#656d7a"],
  },
  border: {
    primary: ["#c5cad3", "#4a515e"],
    secondary: ["#d9dde4", "#3a404b"],
    tertiary: ["#eaecf0", "#2d323c"],
    inverse: ["#4a515e", "#c5cad3"],
    ghost: ["transparent", "transparent"],
    disabled: ["#eaecf0", "#2d323c"],
  },
  ring: {
    primary: ["#3451d1", "#93a7ff"],
    secondary: ["#565e6c", "#a7aebb"],
    inverse: ["#ffffff", "#1b1e24"],
  },
};
const STATES = {
  info: ["#1d56c4", "#8fb4ff"],
  danger: ["#b3261e", "#ff9d94"],
  success: ["#17703a", "#78d598"],
  warning: ["#855a00", "#eec165"],
};
const SIZES = {
  "font-text": { xs: 12, sm: 14, md: 16, lg: 18 },
  "font-heading": { xs: 12, sm: 14, md: 16, lg: 20, xl: 24, "2xl": 28, "3xl": 36 },
};
const RADII = { xs: 2, sm: 4, md: 6, lg: 8, xl: 12, full: 9999 };
const WEIGHTS = { normal: 400, medium: 500, semibold: 600, bold: 700 };
const SHADOWS = { hairline: "0 0 0 1px", sm: "0 1px 3px", md: "0 4px 8px", lg: "0 10px 20px" };

export function styleVariables(theme) {
  const variables = {
    "--font-sans": "system-ui, sans-serif",
    "--font-mono": "ui-monospace, monospace",
    "--border-width-regular": "1px",
  };
  const add = (table, name, value) => {
    for (const [key, entry] of Object.entries(table)) variables[`--${name(key)}`] = value(entry);
  };
  for (const [role, colors] of Object.entries(COLORS)) {
    add({ ...STATES, ...colors }, (key) => `color-${role}-${key}`, (both) => both[+(theme === "dark")]);
  }
  for (const [role, sizes] of Object.entries(SIZES)) {
    add(sizes, (key) => `${role}-${key}-size`, (size) => `${size}px`);
    add(sizes, (key) => `${role}-${key}-line-height`, (size) => (size > 18 ? "1.25" : "1.4"));
  }
  add(RADII, (key) => `border-radius-${key}`, (radius) => `${radius}px`);
  add(WEIGHTS, (key) => `font-weight-${key}`, String);
  add(SHADOWS, (key) => `shadow-${key}`, (shape) => `${shape} rgb(0 0 0 / 0.12)`);
  return variables;
}
