// Runs first in a view's frame, and tells the host what goes wrong there.
(() => {
  const host = window.parent;
  const home = location.pathname;
  const ours = [document.currentScript.src, `${location.href}/report`];
  const report = (details) => host.postMessage({ holonViewProbe: details }, "*");
  document.currentScript.remove();

  function describe(value) {
    if (value instanceof Error) {
      const stack = (value.stack ?? "").replaceAll(location.href, "view");
      return stack.includes(value.message) ? stack : `${value}\n${stack}`;
    }
    try {
      return typeof value === "object" ? JSON.stringify(value) : String(value);
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  const listen = (type, listener) => window.addEventListener(type, listener, true);

  // Chromium objects to every @font-face that it reads, though the page may use none.
  const blockedFonts = [];
  function reportFontsIfMissed() {
    if (blockedFonts.length && [...document.fonts].some(({ status }) => status === "error")) {
      blockedFonts.splice(0).forEach(report);
    }
  }
  setInterval(reportFontsIfMissed, 500);

  listen("securitypolicyviolation", (event) => {
    const { blockedURI: url, effectiveDirective: directive, originalPolicy: policy, sample } = event;
    const isFace = directive === "font-src" && document.fonts.size > 0;
    const violation = { kind: "violation", url, directive, policy, sample };
    if (isFace) blockedFonts.push(violation);
    else report(violation);
  });
  listen("error", (event) => {
    if (event instanceof ErrorEvent) {
      report({ kind: "console", level: "uncaught", text: describe(event.error ?? event.message) });
    } else if (event.target instanceof Element) {
      const { localName, src, href } = event.target;
      const url = String(src || href?.baseVal || href || "").slice(0, 200);
      report({ kind: "console", level: "warning", text: `<${localName}> did not load ${url}` });
    }
  });
  listen("unhandledrejection", ({ reason }) => {
    report({ kind: "console", level: "uncaught", text: describe(reason) });
  });
  for (const [method, level] of Object.entries({ error: "error", warn: "warning" })) {
    const original = console[method];
    console[method] = (...values) => {
      report({ kind: "console", level, text: values.map(describe).join(" ") });
      original.apply(console, values);
    };
  }

  // The policy lets a page ask its own origin for files, and no host has any to give.
  new PerformanceObserver((list) => {
    for (const { name: url } of list.getEntries()) {
      const isLocal = url.startsWith(`${location.origin}/`);
      if (isLocal && !ours.includes(url)) report({ kind: "local", url });
    }
  }).observe({ type: "resource" });

  // The host sees the frame leave for another origin, but not for another path of this one.
  window.navigation?.addEventListener("navigate", ({ destination, downloadRequest }) => {
    const { origin, pathname } = new URL(destination.url);
    const isLeaving = !destination.sameDocument && downloadRequest === null && pathname !== home;
    if (isLeaving && origin === location.origin) report({ kind: "navigation", url: pathname });
  });

  // The host's own keys, unless the view has a use for them.
  listen("keydown", (event) => {
    const { key, ctrlKey, metaKey, repeat } = event;
    if (repeat || !(key === "Escape" || (key === "Enter" && (ctrlKey || metaKey)))) return;
    setTimeout(() => event.defaultPrevented || report({ kind: "key", key }));
  });

  // Answered after the next paint, so that the host knows when all it sent has had its effect.
  listen("message", (event) => {
    if (event.source !== host || event.data !== "holonViewFlush") return;
    event.stopImmediatePropagation();
    requestAnimationFrame(() =>
      setTimeout(() => {
        reportFontsIfMissed();
        report({ kind: "flushed" });
      }),
    );
  });
  report({ kind: "started" });
})();
