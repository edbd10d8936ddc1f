"""HTTP+SSE, tasks, roots, sampling and updates, against servers that we did not write."""

import json
import subprocess
import sys

import pytest

from support.data import ROOT
from support.programs import clean_environment, loopback_only, node, node_packages, python_with

pytestmark = pytest.mark.outside

# The server and its client must share a network namespace, so one program starts both.
DRIVER = """
import asyncio, json, sys
from holon.client.generated import create_apps
from support.catalogs import catalog_of
from support.servers import listening

command, path, calls = json.loads(sys.argv[1])
shop = create_apps(catalog_of(None), {"shop": {"endpoint": f"http://127.0.0.1:3001/{path}"}}).shop

async def call(tool, arguments):
    reports, questions = [], []

    async def answer(params):
        questions.append(params.message)
        return {"action": "accept", "content": {"interpretation": "programming"}}

    options = {"elicit": answer, "progress": lambda done, total, message: reports.append(message)}
    result = await shop.call_tool(tool, options, **arguments)
    return {"text": result.text, "reports": reports, "questions": questions}

async def main():
    resources = [resource.uri for resource in await shop.list_resources()]
    print(json.dumps([resources, *[await call(*each) for each in calls]]))

with listening(command, 3001):
    asyncio.run(main())
"""

FASTMCP = """
from fastmcp import Context, FastMCP
from fastmcp_tasks import TasksExtension
from mcp.types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult

server = FastMCP("tasks")
server.add_extension(TasksExtension())
form = {"type": "object", "properties": {"interpretation": {"type": "string"}}}

@server.tool(task=True)
async def research(ctx: Context) -> str | InputRequiredResult:
    if ctx.input_responses:
        return f"{ctx.is_background_task} {ctx.input_responses['q'].content['interpretation']}"
    asked = ElicitRequest(params=ElicitRequestFormParams(message="Which?", requested_schema=form))
    return InputRequiredResult(input_requests={"q": asked})

server.run("http", port=3001, show_banner=False)
"""


def drive(home, command, path, *calls):
    job = json.dumps([list(map(str, command)), path, calls])
    env = clean_environment(home, PORT="3001", FASTMCP_CHECK_FOR_UPDATES="off")
    confined = loopback_only(sys.executable, "-c", DRIVER, job)
    return json.loads(subprocess.check_output(confined, cwd=ROOT / "tests", env=env))


def test_server_everything_over_sse(tmp_path):
    modules = node_packages("@modelcontextprotocol/server-everything@2026.8.31")
    server = [node(), modules / "@modelcontextprotocol/server-everything/dist/index.js", "sse"]
    research = ("simulate-research-query", {"topic": "python", "ambiguous": True})
    resources, echo, task = drive(tmp_path, server, "sse", ("echo", {"message": "hi"}), research)
    assert "demo://resource/static/document/architecture.md" in resources
    assert echo["text"] == "Echo: hi"
    assert task["text"].startswith("# Research Report: python (programming)")
    assert task["reports"] and len(task["questions"]) == 1


def test_the_tasks_extension_of_fastmcp(tmp_path):
    server = [python_with("fastmcp[tasks]==4.1.4"), "-c", FASTMCP]
    _, task = drive(tmp_path, server, "mcp", ("research", {}))
    assert (task["text"], task["questions"]) == ("True programming", ["Which?"])


EVERY_TOOL = """
import asyncio, json, sys
from mcp import Client, StdioServerParameters
from holon.client import connect

command, *args = sys.argv[1:]
ARGUMENTS = {
    "echo": {"message": "hi"},
    "get-annotated-message": {"messageType": "success"},
    "get-structured-content": {"location": "Chicago"},
    "get-sum": {"a": 1, "b": 2},
    "gzip-file-as-resource": {"data": "data:text/plain,hi"},
    "simulate-research-query": {"topic": "python"},
    "trigger-long-running-operation": {"duration": 0.1},
    "trigger-sampling-request": {"prompt": "hi"},
    "trigger-url-elicitation": {"url": "http://127.0.0.1:1/"},
}

async def roots(context):
    return {"roots": []}

async def main():
    callbacks = {f"{name}_callback": roots for name in ("list_roots", "sampling", "elicitation")}
    async with Client(StdioServerParameters(command=command, args=args), **callbacks) as client:
        offered = [tool.name for tool in (await client.list_tools()).tools]

    binding = {"command": command, "args": args}
    app = await connect(binding, roots=["/srv/reports"], sampling=lambda request: "a sample")
    updates = app.watch_resource("demo://resource/dynamic/text/1")
    await anext(updates)
    options, texts = {"elicit": lambda question: {"action": "decline"}}, {}
    for name in app.tools:
        result = await app.call_tool(name, options, **ARGUMENTS.get(name, {}))
        texts[name] = None if result.is_error else result.text
    await asyncio.wait_for(anext(updates), 20)  # One of the tools has turned updates on.
    print(json.dumps([offered, texts]))

asyncio.run(main())
"""


def test_every_tool_that_server_everything_offers_the_sdk_can_be_called(tmp_path):
    modules = node_packages("@modelcontextprotocol/server-everything@2026.8.31")
    server = [node(), modules / "@modelcontextprotocol/server-everything/dist/index.js"]
    confined = loopback_only(sys.executable, "-c", EVERY_TOOL, *server)
    offered, texts = json.loads(subprocess.check_output(confined, env=clean_environment(tmp_path)))
    assert sorted(offered) == sorted(name for name in texts if texts[name] is not None)
    assert "file:///srv/reports" in texts["get-roots-list"]
    assert "a sample" in texts["trigger-sampling-request"]
