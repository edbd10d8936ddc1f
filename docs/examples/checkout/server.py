"""A checkout as an MCP App. Build the page with `npm install && npm run build`, then run this."""

import os

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

from holon.view import app_view


class Line(BaseModel):
    name: str
    quantity: int
    cents: int


class Order(BaseModel):
    id: str
    lines: list[Line]
    total_cents: int
    paid: bool = False


LINES = [
    Line(name="Espresso cup", quantity=2, cents=850),
    Line(name="Moka pot", quantity=1, cents=3200),
    Line(name="Coffee beans, 500 g", quantity=1, cents=1390),
]
ORDERS = {
    "A7": Order(id="A7", lines=LINES, total_cents=sum(line.quantity * line.cents for line in LINES))
}

server = MCPServer("checkout")
view = app_view(
    "ui://checkout/index.html",
    "Checkout",
    "dist/index.html",
    connect_domains=[os.environ.get("SHOP_ORIGIN", "https://shop.example.com")],
    prefers_border=True,
    reload=True,  # So that the preview follows `npm run watch`.
)


@view.tool(server)
def checkout(id: str) -> Order:
    """Show an order, for the customer to pay."""
    if id not in ORDERS:
        raise ToolError(f"there is no order {id}")
    return ORDERS[id]


@view.tool(server, visibility=["app"])
def pay(id: str) -> Order:
    """Pay for an order. Hosts offer this to the view's button, and not to the model."""
    order = checkout(id)
    order.paid = True
    return order


if __name__ == "__main__":
    server.run("streamable-http", port=int(os.environ.get("PORT", "8000")))
