"""Imports a server and lists it in memory. `importing` runs this in the server's environment.

So it stands alone: it needs Python 3.10, and whichever of mcp 1.x, mcp 2.x and fastmcp is there.
"""

from __future__ import annotations

import ast
import asyncio
import contextlib
import gc
import importlib
import importlib.machinery
import importlib.util
import inspect
import json
import os
import runpy
import sys
import traceback
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, NoReturn

_SERVER_CLASSES = (
    ("fastmcp", "FastMCP"),
    ("mcp.server.mcpserver", "MCPServer"),
    ("mcp.server.fastmcp", "FastMCP"),
    ("mcp.server.lowlevel", "Server"),
)
_SERVING = (
    *("run", "run_async", "run_stdio_async", "run_http_async", "run_sse_async"),
    "run_streamable_http_async",
)
_LISTS = {
    "tools": "list_tools",
    "prompts": "list_prompts",
    "resources": "list_resources",
    "resourceTemplates": "list_resource_templates",
}
_FACTORIES = ("create_server", "build_server", "make_server", "get_server", "create_mcp")
_USAGE_ERROR = 2
_MAX_PAGES = 1000


class Failure(Exception):
    """Our own account of why there is nothing to list."""


class Child:
    def __init__(self, request: dict[str, Any]) -> None:
        self._request = request
        self._classes = tuple(filter(None, (_optional(*name) for name in _SERVER_CLASSES)))
        self._originals: list[tuple[Any, str, Any]] = []

    def run(self) -> NoReturn:
        try:
            self._list(self._find())
        except BaseException as error:
            self._fail(error)

    def _find(self) -> Any:
        """The server, unless it gets listed on the way by being told to serve."""
        request = self._request
        if not self._classes:
            raise Failure("neither mcp nor fastmcp is installed there")
        sys.path[:0] = request["first_paths"]
        sys.path += request["last_paths"]
        sys.argv = [request["file"]]
        self._intercept_serving()
        is_program = request["module"].rpartition(".")[2] == "__main__"
        module = None if is_program else self._import()
        if not request["needs_start"] and (server := self._named(module)):
            return server
        try:
            self._start_with_arguments(module)
        except (Exception, SystemExit) as error:
            if not request["factory"] and getattr(error, "code", 1) not in (0, None):
                raise
        if request["factory"]:
            made = _finished(_lookup(*request["factory"])())
            if isinstance(made, self._classes):
                return made
        return self._named(module) or self._made(module) or self._only_one_alive()

    def _import(self) -> Any:
        name, file = self._request["module"], self._request["file"]
        if file.endswith(".py") and "." not in Path(file).stem and name not in sys.modules:
            return importlib.import_module(name)
        # No import statement could name this file.
        loader = importlib.machinery.SourceFileLoader("_server", file)
        spec = importlib.util.spec_from_file_location(loader.name, file, loader=loader)
        assert spec
        module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
        self._request["module"], self._request["variable"] = loader.name, None
        return module

    def _start_with_arguments(self, module: Any) -> None:
        """Start the program; if it answers with its usage, try the words that mean "serve"."""
        for words in ([], ["stdio"], ["serve"]):
            sys.argv[1:] = words
            try:
                return self._start(module)
            except SystemExit as error:
                if error.code != _USAGE_ERROR:
                    raise
        raise Failure("it needs arguments; give its whole command as stdio:COMMAND ARGS instead")

    def _start(self, module: Any) -> None:
        request = self._request
        source = Path(request["file"]).read_bytes()
        if request["function"]:
            _finished(_lookup(request["module"], request["function"])())
        elif b"__main__" in source or module is None:
            self._run_main_block(module, source)
        elif callable(getattr(module, "main", None)):
            _finished(module.main())

    def _run_main_block(self, module: Any, source: bytes) -> None:
        """Run the `__main__` block alone, so that nothing above it is registered twice."""
        if module is None:
            name = self._request["module"]
            if "." in name:
                runpy.run_module(name, run_name="__main__")
            else:
                runpy.run_path(self._request["file"], run_name="__main__")
            return
        for node in ast.parse(source).body:
            if isinstance(node, ast.If) and "__main__" in ast.unparse(node.test):
                block = ast.Module(node.body, [])
                exec(compile(block, self._request["file"], "exec"), vars(module))

    def _named(self, module: Any) -> Any:
        if self._request["variable"]:
            with contextlib.suppress(AttributeError):
                if isinstance(server := _lookup(*self._request["variable"]), self._classes):
                    return server
        values = vars(module).values() if module else ()
        return _only({id(v): v for v in values if self._is_server(v)}.values(), "its module")

    def _made(self, module: Any) -> Any:
        factory = next(filter(None, (getattr(module, name, None) for name in _FACTORIES)), None)
        made = factory and _finished(factory())
        return made if self._is_server(made) else None

    def _only_one_alive(self) -> Any:
        alive = [each for each in gc.get_objects() if self._is_server(each)]
        inner = {id(_low_level(each)) for each in alive if _low_level(each) is not each}
        if server := _only([each for each in alive if id(each) not in inner], "the program"):
            return server
        raise Failure("it makes no MCPServer, FastMCP or low-level Server")

    def _is_server(self, value: Any) -> bool:
        return issubclass(type(value), self._classes)

    def _intercept_serving(self) -> None:
        async def serve(server: Any, *args: Any, **keywords: Any) -> NoReturn:
            await self._list_and_exit(server)

        async def serve_http(*args: Any, **keywords: Any) -> NoReturn:
            try:
                server = self._named(sys.modules.get(self._request["module"]))
                server = server or self._only_one_alive()
            except Failure as error:
                self._fail(error)
            await self._list_and_exit(server)

        targets = [(cls, name, serve) for cls in self._classes for name in _SERVING]
        targets.append((_optional("uvicorn", "Server"), "serve", serve_http))
        for cls, name, replacement in targets:
            if inspect.iscoroutinefunction(original := getattr(cls, name, None)):
                self._originals.append((cls, name, original))
                setattr(cls, name, replacement)

    def _list(self, server: Any) -> NoReturn:
        asyncio.run(self._list_and_exit(server))

    async def _list_and_exit(self, server: Any) -> NoReturn:
        for cls, name, original in self._originals:
            setattr(cls, name, original)
        try:
            async with _connected(server) as session:
                contract = {key: await _every_page(session, key) for key in _LISTS}
                inner = _low_level(server)
                identity = {"name": server.name, "version": getattr(inner, "version", None)}
                self._exit({"identity": identity, "contract": contract})
        except BaseException as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> NoReturn:
        while inner := getattr(error, "exceptions", None):
            error = inner[0]
        if isinstance(error, SystemExit):
            self._exit({"error": f"it exited with {error.code!r}"})
        cause = str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
        roots = tuple(self._request["last_paths"])
        own = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(roots)]
        if own and not isinstance(error, Failure):
            cause += f" ({Path(own[-1].filename).name}:{own[-1].lineno})"
        self._exit({"error": cause, "quiet": False})

    def _exit(self, reply: dict[str, Any]) -> NoReturn:
        Path(self._request["reply"]).write_text(json.dumps(reply), encoding="utf-8")
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        # The server's threads and clean-up could keep the process alive.
        os._exit(0)


@contextlib.asynccontextmanager
async def _connected(server: Any) -> AsyncIterator[Any]:
    fastmcp = sys.modules.get("fastmcp")
    if fastmcp and isinstance(server, fastmcp.FastMCP):
        async with fastmcp.Client(server) as client:
            yield client.session
    elif client_class := _optional("mcp", "Client"):
        async with client_class(server) as client:
            yield client.session
    else:
        connect = _lookup("mcp.shared.memory", "create_connected_server_and_client_session")
        async with connect(_low_level(server)) as session:
            yield session


async def _every_page(session: Any, key: str) -> list[Any]:
    found: list[Any] = []
    options: dict[str, Any] = {}
    method = getattr(session, _LISTS[key])
    for _ in range(_MAX_PAGES):
        try:
            result = await method(**options)
        except Exception as error:
            if getattr(getattr(error, "error", None), "code", None) == -32601:
                return []
            raise
        page = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        found += page[key]
        if (cursor := page.get("nextCursor")) is None:
            return found
        options = {"cursor": cursor}
        if "params" in inspect.signature(method).parameters:
            options = {"params": _lookup("mcp.types", "PaginatedRequestParams")(cursor=cursor)}
    raise Failure(f"its {key} go on for more than {_MAX_PAGES} pages")


def _low_level(server: Any) -> Any:
    return getattr(server, "_lowlevel_server", None) or getattr(server, "_mcp_server", server)


def _only(servers: Any, where: str) -> Any:
    found = list(servers)
    if len(found) > 1:
        names = ", ".join(sorted(str(server.name) for server in found))
        raise Failure(f"{where} holds several servers ({names}); name a file that imports only one")
    return found[0] if found else None


def _finished(result: Any) -> Any:
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def _lookup(module: str, name: str) -> Any:
    value = importlib.import_module(module)
    for part in name.split("."):
        value = getattr(value, part)
    return value


def _optional(module: str, name: str) -> Any:
    try:
        return _lookup(module, name)
    except (ImportError, AttributeError):
        return None


if __name__ == "__main__":
    Child(json.loads(sys.argv[2])).run()
