"""A small MCP server. Run it with `python server.py [PORT]`."""

import sys
from typing import Annotated, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Elicit, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("orders", version="1.0.0", log_level="WARNING")

Status = Literal["open", "paid", "shipped"]


class Item(BaseModel):
    sku: str
    quantity: int


class Order(BaseModel):
    id: str
    status: Status
    total: float
    items: list[Item]


class Orders(BaseModel):
    orders: list[Order]


class Refund(BaseModel):
    refunded: float


class Approval(BaseModel):
    confirm: bool


def order_number(number: int) -> Order:
    item = Item(sku=f"SKU-{number % 40:02}", quantity=1 + number % 3)
    status: Status = "open" if number % 10 == 0 else "paid" if number % 3 == 1 else "shipped"
    return Order(id=f"A{number}", status=status, total=item.quantity * 21.25, items=[item])


@server.tool()
def lookup(id: str) -> Order:
    """Find one order by its id."""
    if not (id.startswith("A") and id[1:].isdecimal()):
        raise ToolError(f"there is no order {id}")
    return order_number(int(id[1:]))


@server.tool()
def list_orders(count: int = 2000) -> Orders:
    """List the first orders."""
    return Orders(orders=[order_number(number) for number in range(1, count + 1)])


def ask_for_approval(id: str) -> Elicit[Approval]:
    return Elicit(f"Refund order {id}?", Approval)


@server.tool()
def refund(id: str, approval: Annotated[Approval, Resolve(ask_for_approval)]) -> Refund:
    """Refund an order, once the user has agreed."""
    return Refund(refunded=lookup(id).total if approval.confirm else 0.0)


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1]) if sys.argv[1:] else 8000)
