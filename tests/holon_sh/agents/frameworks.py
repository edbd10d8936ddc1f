"""Run as `frameworks.py NAME`: a scripted model calls each tool once, through that framework.

It prints the schemas that the model saw, the server's own, and what the server was sent.
"""

import asyncio
import json
import sys
from typing import Annotated, Literal

from mcp.server import MCPServer
from pydantic import BaseModel, Field

from holon.agents import definition, tools
from holon.client import connect
from holon.testing import fake

server = MCPServer("shop", log_level=None)


class Item(BaseModel):
    sku: Annotated[str, Field(pattern="^[a-z]+$", description="As on the shelf.")]
    quantity: Annotated[int, Field(ge=1)] = 1
    parts: list["Item"] = []


@server.tool()
def place(
    items: Annotated[list[Item], Field(description="What to buy.", min_length=1)],
    speed: Literal["slow", "fast"] = "slow",
) -> int:
    """Place an order.

    Args:
        items: Not what the schema says.

    Returns:
    --------
        How many.
    """
    return sum(item.quantity for item in items)


@server.tool()
def gift(item: Item) -> str:
    return item.sku


@server.tool()
def run(args: list[str], config: str, callbacks: str, timeout: int, options: str) -> str:
    """Its names are ones that a framework or a call uses for itself."""
    return "ran"


TEA = {"sku": "tea", "quantity": 2, "parts": [{"sku": "lid"}]}
CALLS = [
    ("place", {"items": [{"sku": "TEA"}]}),
    ("place", {"items": [TEA]}),
    ("gift", {"item": TEA}),
    ("run", {"args_": ["a"], "config_": "b", "callbacks_": "c", "timeout": 1, "options": "d"}),
]


async def with_pydantic_ai(functions):
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    seen, script, outputs = {}, [ToolCallPart(*call) for call in CALLS] + [TextPart("done")], []

    def model(messages, info):
        seen.update({tool.name: tool.parameters_json_schema for tool in info.function_tools})
        outputs.append(messages[-1].parts[-1].content)
        return ModelResponse([script.pop(0)])

    await Agent(FunctionModel(model), tools=functions).run("go")
    return seen, outputs[1:]


async def with_openai_agents(functions, **settings):
    from agents import Agent, Runner, function_tool, set_tracing_disabled
    from agents.testing import ScriptedModel, assistant_message, function_call

    set_tracing_disabled(True)
    steps = [[function_call(*call, call_id=str(i))] for i, call in enumerate(CALLS)]
    model = ScriptedModel([*steps, [assistant_message("done")]])
    wrapped = [function_tool(function, **settings) for function in functions]
    result = await Runner.run(Agent("buyer", model=model, tools=wrapped), "go")
    outputs = [item.output for item in result.new_items if item.type == "tool_call_output_item"]
    assert all("How many" in tool.description for tool in wrapped if tool.name == "place")
    return {tool.name: tool.params_json_schema for tool in model.calls[0].tools}, outputs


async def with_openai_agents_not_strict(functions):
    return await with_openai_agents(functions, strict_mode=False)


async def with_langchain(functions):
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    seen = {}

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **settings):
            seen.update({tool.name: tool.tool_call_schema.model_json_schema() for tool in tools})
            return self

    calls = [{"name": name, "args": args, "id": str(i)} for i, (name, args) in enumerate(CALLS)]
    script = [AIMessage("", tool_calls=[call]) for call in calls] + ["done"]
    state = await create_agent(Model(messages=iter(script)), functions).ainvoke({"messages": "go"})
    return seen, [message.content for message in state["messages"] if message.type == "tool"]


async def main(framework):
    shop = await connect(server)
    functions = tools(shop)
    with fake(shop, server) as faked:
        seen, outputs = await globals()[f"with_{framework}"](functions)
    own = {function.__name__: definition(function).input_schema for function in functions}
    print(json.dumps([seen, own, faked.calls, list(map(str, outputs))]))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
