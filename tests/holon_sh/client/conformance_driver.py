"""The client that `@modelcontextprotocol/conformance` runs: reads a contract, then calls it."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp.types import ElicitResult

from holon._schema.validator import schema_problem
from holon.client._connect.connector import open_client
from holon.client.generated import AppSpec, Catalog, ToolSpec, create_apps

SAMPLES = {"string": "a", "number": 2, "integer": 2, "boolean": True}


async def agree(params):
    schema = params.requested_schema
    return ElicitResult(action="accept", content=least(schema))


def least(schema):
    fields = schema.get("properties", {})
    return {key: SAMPLES.get(fields[key].get("type"), {}) for key in schema.get("required", ())}


def spec_of(tool):
    schema = None if schema_problem(tool.input_schema) else json.dumps(tool.input_schema)
    return ToolSpec(tool.name, tool.name, schema)


async def main(url, scenario, context):
    binding = {"endpoint": url}
    async with open_client("server", binding, root=Path()) as client:
        if scenario == "initialize":
            return
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        resources = prompts = []
        if scenario == "http-standard-headers":
            resources = (await client.list_resources()).resources
            prompts = (await client.list_prompts()).prompts
    app = AppSpec("server", "server", tools=[spec_of(tool) for tool in tools.values()])
    if scenario == "json-schema-ref-no-deref":
        return  # Its server takes no calls; compiling the schema was the test.
    catalog = Catalog(call_style="mapping", root=Path(), apps=[app])
    server = create_apps(catalog, {"server": binding}).server

    calls = [{"name": name, "arguments": least(tool.input_schema)} for name, tool in tools.items()]
    if echo := tools.pop("json_schema_echo", None):
        (focal,) = tools.values()
        calls = [{"name": echo.name, "arguments": {"schema": focal.input_schema}}]
    for call in context.get("toolCalls", calls):
        # One scenario passes null for a boolean, which the contract refuses; leaving it out is
        # the other spelling that it accepts.
        arguments = {key: value for key, value in call["arguments"].items() if value is not None}
        await server.call_tool(call["name"], arguments, elicit=agree)
    for resource in resources:
        await server.read_resource(resource.uri)
    for prompt in prompts:
        await server.get_prompt(prompt.name)


if __name__ == "__main__":
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    asyncio.run(main(sys.argv[-1], os.environ["MCP_CONFORMANCE_SCENARIO"], given))
