"""Typed calls. They need `holon types generate ../orders`, and ORDERS_MCP_URL to be set."""

import asyncio

from mcp.types import ElicitRequestParams, ElicitResult

from holon.apps import apps


async def agree(question: ElicitRequestParams) -> ElicitResult:
    print(f"The server asks: {question.message} We answer yes.")
    return ElicitResult(action="accept", content={"confirm": True})


async def main() -> None:
    order = await apps.orders.tools.lookup(id="A7")
    print(f"Order {order['id']} is {order['status']}, total {order['total']}")

    refund = await apps.orders.tools.refund({"elicit": agree}, id="A7")
    print(f"Refunded {refund['refunded']}")


asyncio.run(main())
