"""An agent in each of three frameworks, with the servers of an mcp.json and a scripted model.

Run in an environment that has the framework: `halo_frameworks.py FRAMEWORK CONFIG PLAN`. The plan
is a list of [tool, arguments], in which {0}, {1}, ... are the ids of the earlier results' maps. It
prints the names of the tools that the model was offered, and each result as the model saw it.
"""

import asyncio
import contextlib
import json
import re
import sys
from pathlib import Path


class Script:
    def __init__(self, plan):
        self._plan = plan
        self.offered, self.results = [], []

    def next_call(self, offered, results):
        self.offered, self.results = offered, results
        if len(results) == len(self._plan):
            return None
        tool, arguments = self._plan[len(results)]
        text = json.dumps(arguments)
        for number, result in enumerate(results):
            found = re.search(r'\[halo\] map \\*"(\w+)', result)
            text = text.replace(f"{{{number}}}", found[1] if found else "no_map")
        return tool, json.loads(text), f"call-{len(results)}"


async def pydantic_ai(servers, script):
    from fastmcp.client.transports import StdioTransport
    from pydantic_ai import Agent, messages
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.models.function import FunctionModel

    def model(history, info):
        parts = [part for message in history for part in message.parts]
        results = [p.model_response_str() for p in parts if p.part_kind == "tool-return"]
        call = script.next_call([tool.name for tool in info.function_tools], results)
        part = messages.ToolCallPart(*call) if call else messages.TextPart("Done.")
        return messages.ModelResponse([part])

    toolsets = [MCPToolset(StdioTransport(**entry), init_timeout=120) for entry in servers.values()]
    await Agent(FunctionModel(model), toolsets=toolsets).run("Go.")


async def openai_agents(servers, script):
    import agents
    from agents.mcp import MCPServerStdio
    from openai.types import responses

    class Model(agents.Model):
        async def get_response(self, system_instructions, input, model_settings, tools, *_, **__):
            outputs = [item["output"] for item in input if "output" in item]
            call = script.next_call([tool.name for tool in tools], list(map(_text, outputs)))
            if call:
                item = responses.ResponseFunctionToolCall(
                    type="function_call",
                    name=call[0],
                    arguments=json.dumps(call[1]),
                    call_id=call[2],
                )
            else:
                text = responses.ResponseOutputText(
                    type="output_text", text="Done.", annotations=[]
                )
                item = responses.ResponseOutputMessage(
                    type="message", id="end", role="assistant", status="completed", content=[text]
                )
            return agents.ModelResponse(output=[item], usage=agents.Usage(), response_id=None)

        def stream_response(self, *_, **__):
            raise NotImplementedError

    agents.set_tracing_disabled(True)
    async with contextlib.AsyncExitStack() as stack:
        started = [
            await stack.enter_async_context(
                MCPServerStdio(each, client_session_timeout_seconds=120)
            )
            for each in servers.values()
        ]
        await agents.Runner.run(agents.Agent("test", model=Model(), mcp_servers=started), "Go.")


async def langchain(servers, script):
    from langchain.agents import create_agent
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult
    from langchain_mcp_adapters.client import MultiServerMCPClient

    client = MultiServerMCPClient({n: {"transport": "stdio", **e} for n, e in servers.items()})
    tools = await client.get_tools()

    class Model(BaseChatModel):
        @property
        def _llm_type(self):
            return "scripted"

        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *_, **__):
            results = [_text(each.content) for each in messages if each.type == "tool"]
            call = script.next_call([tool.name for tool in tools], results)
            calls = [dict(zip(("name", "args", "id"), call, strict=True))] if call else []
            return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])

    await create_agent(Model(), tools).ainvoke({"messages": [("user", "Go.")]})


def _text(content):
    if isinstance(content, str):
        return content
    return content["text"] if isinstance(content, dict) else "".join(map(_text, content))


if __name__ == "__main__":
    framework, config, plan = sys.argv[1:]
    script = Script(json.loads(plan))
    asyncio.run(globals()[framework](json.loads(Path(config).read_bytes())["mcpServers"], script))
    print(json.dumps({"offered": script.offered, "results": script.results}))
