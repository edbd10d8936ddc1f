"""A tool loop on the Messages API, with Halo. Needs `anthropic` and ANTHROPIC_API_KEY."""

from anthropic import Anthropic
from anthropic.types import MessageParam, ToolParam

from halo_format_claude.raw import create_raw_halo

LIST_ORDERS: ToolParam = {
    "name": "list_orders",
    "description": "Every order, with its status and total.",
    "input_schema": {"type": "object", "properties": {}},
}


def list_orders() -> dict[str, object]:
    statuses = ["open", "shipped", "shipped", "refunded"]
    return {"orders": [{"id": n, "status": statuses[n % 4], "total": n % 97} for n in range(5000)]}


def main() -> None:
    client = Anthropic()
    halo = create_raw_halo()
    messages: list[MessageParam] = [{"role": "user", "content": "How many orders are open?"}]
    while True:
        reply = client.messages.create(
            model="claude-opus-5-6",
            max_tokens=4096,
            system=halo.guidance,
            tools=[LIST_ORDERS, halo.tool_def],
            messages=messages,
        )
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            print(*(block.text for block in reply.content if block.type == "text"))
            return
        results = []
        for call in calls:
            value = halo.fetch(call.input) if halo.is_fetch(call.name) else list_orders()
            results.append(halo.tool_result(call, value))
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": results})


if __name__ == "__main__":
    main()
