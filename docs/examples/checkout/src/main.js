import { App, applyDocumentTheme } from "@modelcontextprotocol/ext-apps";

const euros = new Intl.NumberFormat("en", { style: "currency", currency: "EUR" });
const element = (id) => document.getElementById(id);
const app = new App({ name: "Checkout", version: "1.0.0" });
let order;

function show(result) {
  if (result.isError) {
    element("status").textContent = result.content[0].text;
    return;
  }
  order = result.structuredContent;
  element("order").textContent = `Order ${order.id}`;
  element("lines").replaceChildren(...order.lines.map(row));
  element("total").textContent = euros.format(order.total_cents / 100);
  element("status").textContent = order.paid ? "Paid. Thank you!" : "Ready to pay";
  element("pay").disabled = order.paid;
}

function row({ name, quantity, cents }) {
  const line = document.createElement("tr");
  line.appendChild(document.createElement("th")).textContent = `${quantity} × ${name}`;
  line.insertCell().textContent = euros.format((quantity * cents) / 100);
  return line;
}

element("pay").addEventListener("click", async () => {
  try {
    show(await app.callServerTool({ name: "pay", arguments: { id: order.id } }));
  } catch (error) {
    element("status").textContent = error.message;
  }
});

// The host sends the result right after the handshake, so listen before connecting.
app.ontoolresult = show;
app.onhostcontextchanged = ({ theme }) => theme && applyDocumentTheme(theme);
await app.connect();
applyDocumentTheme(app.getHostContext()?.theme ?? "light");
