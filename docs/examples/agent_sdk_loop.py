"""An agent on the Agent SDK, with Halo. Needs the `agent-sdk` extra and ANTHROPIC_API_KEY."""

import asyncio
import json
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, create_sdk_mcp_server, query, tool

from halo_format_claude import install_halo


@tool("list_orders", "Every order, with its status and total.", {})
async def list_orders(arguments: dict[str, Any]) -> dict[str, Any]:
    statuses = ["open", "shipped", "shipped", "refunded"]
    orders = [{"id": n, "status": statuses[n % 4], "total": n % 97} for n in range(5000)]
    return {"content": [{"type": "text", "text": json.dumps({"orders": orders})}]}


async def main() -> None:
    options = ClaudeAgentOptions(
        mcp_servers={"shop": create_sdk_mcp_server("shop", tools=[list_orders])},
        allowed_tools=["mcp__shop__list_orders"],
        setting_sources=[],
    )
    halo = install_halo(options)
    async for message in query(prompt="How many orders are open?", options=halo.options):
        if isinstance(message, ResultMessage):
            print(message.result)


if __name__ == "__main__":
    asyncio.run(main())
