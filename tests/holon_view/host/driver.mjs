// An MCP Apps host for tests. Each line in is `[command, ...arguments]`; each line out, its result.
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { chromium } from "playwright-core";
import { build } from "vite";

const [executablePath, hostUrl] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ],
});
let client, page, frame;

const commands = {
  async build(config) {
    await build({ logLevel: "error", ...config });
  },

  // What a host does when the model calls a tool that has a view.
  async open(serverUrl, name, input) {
    client = new Client({ name: "test-host", version: "1" });
    await client.connect(new StreamableHTTPClientTransport(new URL(serverUrl)));
    const tool = (await client.listTools()).tools.find((tool) => tool.name === name);
    const [contents] = (await client.readResource({ uri: tool._meta.ui.resourceUri })).contents;
    const result = await client.callTool({ name, arguments: input });

    page = await browser.newPage({ viewport: { width: 480, height: 290 } });
    page.setDefaultTimeout(60_000);
    page.on("console", (message) => console.error(message.text()));
    page.on("pageerror", (error) => console.error(error));
    await page.exposeFunction("callTool", (params) => client.callTool(params));
    await page.goto(hostUrl);
    const view = { html: contents.text, ui: contents._meta.ui, input, result };
    await page.evaluate((view) => window.show(view), view);
    frame = page.mainFrame().childFrames()[0];
  },

  async close() {
    await Promise.all([client.close(), page.close()]);
  },

  async connectedApp() {
    return page.evaluate("window.connectedApp");
  },
  async waitFor(selector) {
    return frame.locator(selector).innerText();
  },
  async click(selector) {
    await frame.locator(selector).click();
  },
  async evaluate(expression) {
    return frame.evaluate(expression);
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [command, ...args] = JSON.parse(line);
  const reply = await commands[command](...args).then(
    (value) => ({ value: value ?? null }),
    (error) => ({ error: String(error.stack ?? error) }),
  );
  console.log(JSON.stringify(reply));
}
await browser.close();
