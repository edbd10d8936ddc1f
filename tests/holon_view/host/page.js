// The host's page: a sandboxed frame under the view's policy, and the official bridge to it.
import {
  AppBridge,
  PostMessageTransport,
  buildAllowAttribute,
} from "@modelcontextprotocol/ext-apps/app-bridge";

function policy(csp = {}) {
  const resources = (csp.resourceDomains ?? []).join(" ");
  const orElse = (domains, fallback) => domains?.join(" ") || fallback;
  return [
    "default-src 'none'",
    `script-src 'unsafe-inline' ${resources}`,
    `style-src 'unsafe-inline' ${resources}`,
    `img-src data: ${resources}`,
    `media-src data: ${resources}`,
    `font-src ${orElse(csp.resourceDomains, "'none'")}`,
    `connect-src ${orElse(csp.connectDomains, "'none'")}`,
    `frame-src ${orElse(csp.frameDomains, "'none'")}`,
    `base-uri ${orElse(csp.baseUriDomains, "'self'")}`,
  ].join("; ");
}

window.show = async ({ html, ui, input, result }) => {
  const frame = document.createElement("iframe");
  frame.sandbox = "allow-scripts";
  frame.csp = policy(ui.csp);
  frame.allow = buildAllowAttribute(ui.permissions);
  Object.assign(frame.style, { position: "fixed", inset: 0, width: "100%", height: "100%" });
  frame.style.boxSizing = "border-box";
  frame.style.border = ui.prefersBorder ? "1px solid #c9ceda" : "0";
  document.body.append(frame);

  const bridge = new AppBridge(null, { name: "test-host", version: "1" }, { serverTools: {} });
  bridge.oncalltool = (params) => window.callTool(params);
  bridge.oninitialized = async () => {
    window.connectedApp = bridge.getAppVersion().name;
    await bridge.sendToolInput({ arguments: input });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  await new Promise((loaded) => {
    frame.onload = loaded;
    frame.srcdoc = html;
  });
};
