"""The client that `@modelcontextprotocol/conformance` runs: reads a contract, then calls it."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp.types import ElicitResult

from holon._schema.validator import schema_problem
from holon.client import connect
from holon.tooling import prepare_listing

SAMPLES = {"string": "a", "number": 2, "integer": 2, "boolean": True}


async def agree(params):
    schema = params.requested_schema
    return ElicitResult(action="accept", content=least(schema))


def least(schema):
    fields = schema.get("properties", {})
    return {key: SAMPLES.get(fields[key].get("type"), {}) for key in schema.get("required", ())}


async def main(url, scenario, context):
    binding = {"endpoint": url}
    listing = await prepare_listing("server", binding, root=Path(), timeout=60).run()
    tools = {tool["name"]: tool["inputSchema"] for tool in listing["tools"]}
    if scenario in ("initialize", "json-schema-ref-no-deref"):
        return list(map(schema_problem, tools.values()))  # Their servers take no calls.
    server = await connect(url)

    calls = [{"name": name, "arguments": least(schema)} for name, schema in tools.items()]
    if tools.pop("json_schema_echo", None):
        (focal,) = tools.values()
        calls = [{"name": "json_schema_echo", "arguments": {"schema": focal}}]
    for call in context.get("toolCalls", calls):
        # One scenario passes null for a boolean, which the contract refuses; leaving it out is
        # the other spelling that it accepts.
        arguments = {key: value for key, value in call["arguments"].items() if value is not None}
        await server.call_tool(call["name"], arguments, elicit=agree)
    if scenario == "http-standard-headers":
        for resource in listing["resources"]:
            await server.read_resource(resource["uri"])
        for prompt in listing["prompts"]:
            await server.get_prompt(prompt["name"])


if __name__ == "__main__":
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    asyncio.run(main(sys.argv[-1], os.environ["MCP_CONFORMANCE_SCENARIO"], given))
