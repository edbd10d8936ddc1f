"""The host's two loopback origins: one for its own page and API, and one for the views.

Only the page can use the API. Each request needs a secret that the page gets in its URL's
fragment, which a browser shows neither to another site nor to a frame.
"""

import contextlib
import json
import secrets
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from mcp import Client, MCPError, types
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from holon.view._errors import HostError
from holon.view._host.calls import call
from holon.view._host.catalog import Json, View, on_the_wire, read_catalog, read_tools, read_view
from holon.view._host.connection import Connection
from holon.view._host.sandbox import Sandbox, with_probe
from holon.view._host.serving import listen, origin_of, serving

_STATIC = files("holon.view._host") / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_REPORT_KEYS = {
    "url": "blocked-uri",
    "directive": "effective-directive",
    "policy": "original-policy",
    "sample": "script-sample",
}
_LISTS: dict[str, Callable[..., Awaitable[Any]]] = {
    "resources/list": Client.list_resources,
    "resources/templates/list": Client.list_resource_templates,
    "prompts/list": Client.list_prompts,
}


@dataclass(frozen=True)
class _Opened:
    view: View
    sandbox: Sandbox
    origin: str
    violations: deque[Json] = field(default_factory=lambda: deque(maxlen=200))
    """What the browser has reported, and the page has not yet collected."""


@contextlib.asynccontextmanager
async def open_site(connection: Connection, port: int = 0) -> AsyncIterator["Site"]:
    with listen(port) as for_host, listen() as for_views:
        site = Site(connection, origin_of(for_host), origin_of(for_views))
        async with serving(site.host_app(), for_host), serving(site.view_app(), for_views):
            yield site


class Site:
    def __init__(self, connection: Connection, origin: str, view_origin: str) -> None:
        self.origin = origin
        self.view_origin = view_origin
        # Cookies ignore ports. Under another name a view is a third party, and browsers keep
        # the cookies of other local servers from it.
        self._third_party = view_origin.replace("127.0.0.1", "localhost")
        self._connection = connection
        self._secret = secrets.token_urlsafe(24)
        self._opened: dict[str, _Opened] = {}
        """The views that are showing, in any tab. Each page closes its own."""

    def url(self, page: str = "") -> str:
        return f"{self.origin}/{page}#{self._secret}"

    def host_app(self) -> Starlette:
        api = Route("/api/{action}", self._api, methods=["POST"])
        return Starlette(routes=[api, Route("/", self._static), Route("/{name}", self._static)])

    def view_app(self) -> Starlette:
        report = Route("/{name}/report", self._note_violation, methods=["POST"])
        return Starlette(routes=[Route("/{name}", self._view), report])

    async def _static(self, request: Request) -> Response:
        name = request.path_params.get("name", "preview.html")
        if not _is_for(request, self.origin) or name not in (f.name for f in _STATIC.iterdir()):
            return PlainTextResponse("Open the URL that holon-view printed.", 404)
        policy = (
            f"default-src 'self'; img-src data:; frame-src {self.view_origin} {self._third_party}; "
            "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
        )
        return _file(name, {"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer"})

    async def _view(self, request: Request) -> Response:
        name = request.path_params["name"]
        if name == "probe.js":
            return _file(name, {})
        opened = self._opened.get(name)
        if opened is None or not _is_for(request, opened.origin):
            return PlainTextResponse("A view has no server behind it.", 404)
        policy = f"{opened.sandbox.header}; report-uri {opened.origin}/{name}/report"
        return Response(
            with_probe(opened.view.html).encode("utf-8", "replace"),
            headers={**_HEADERS, "Content-Security-Policy": policy},
            media_type="text/html",
        )

    async def _note_violation(self, request: Request) -> Response:
        """The probe cannot see into a view's workers and nested frames, but the browser can."""
        with contextlib.suppress(KeyError, TypeError, ValueError, ClientDisconnect):
            opened = self._opened[request.path_params["name"]]
            report = (await request.json())["csp-report"]
            # Only the probe can tell whether a font is used.
            if report["effective-directive"] != "font-src":
                named = {key: report.get(theirs, "") for key, theirs in _REPORT_KEYS.items()}
                opened.violations.append({"kind": "violation", **named})
        return Response(status_code=204)

    async def _api(self, request: Request) -> Response:
        given = request.headers.get("authorization", "").encode()
        if not (
            _is_for(request, self.origin)
            and request.headers.get("origin", self.origin) == self.origin
            and secrets.compare_digest(given, f"Bearer {self._secret}".encode())
        ):
            return _error(types.INVALID_REQUEST, "Open the URL that holon-view printed.", 403)
        actions: dict[str, Callable[..., Awaitable[Any]]] = {
            "catalog": self._catalog,
            "status": self._status,
            "restart": self._connection.close,
            "open": self._open,
            "close": self._close,
            "version": self._version,
            "violations": self._violations,
            "explain": self._explain,
            "call": partial(call, self._connection),
            "relay": self._relay,
        }
        try:
            result = await actions[request.path_params["action"]](**await request.json())
        except MCPError as error:
            return _error(error.code, error.message, data=error.data)
        except HostError as error:
            return _error(types.INTERNAL_ERROR, str(error))
        except (KeyError, TypeError, ValueError) as error:
            return _error(types.INVALID_PARAMS, f"the request is malformed: {error!r}")
        return _json({"result": result})

    async def _catalog(self, known: str | None = None) -> Json | None:
        """The tools and views, unless they are still those of the version `known`."""
        catalog = await read_catalog(self._connection)
        version = catalog.version
        return None if version == known else {**asdict(catalog), "version": version}

    async def _status(self) -> Json:
        program = self._connection.program
        if program is None:
            return {"isOurs": False}
        death = program.death and asdict(program.death)
        return {"isOurs": True, "startedAt": program.started_at, "death": death}

    async def _open(self, uri: str, credentialless: bool = True) -> Json:
        """`credentialless` is whether the browser has frames of that kind, which get no cookies."""
        view = await read_view(self._connection, uri)
        origin = self.view_origin if credentialless else self._third_party
        sandbox, name = Sandbox.of(view), secrets.token_urlsafe(16)
        self._opened[name] = _Opened(view, sandbox, origin)
        return {
            "name": name,
            "url": f"{origin}/{name}",
            "version": view.version,
            "ui": view.ui,
            "policy": sandbox.header,
            "allow": sandbox.allow,
            "declared": sandbox.sources or {},
            "problems": [asdict(problem) for problem in sandbox.problems],
        }

    async def _close(self, name: str) -> None:
        self._opened.pop(name, None)

    async def _version(self, uri: str) -> str:
        return (await read_view(self._connection, uri)).version

    async def _violations(self, name: str) -> list[Json]:
        waiting = self._opened[name].violations
        return [waiting.popleft() for _ in range(len(waiting))]

    async def _explain(self, name: str, report: Json) -> list[Json]:
        opened = self._opened[name]
        return [asdict(problem) for problem in opened.sandbox.explain(dict(report), opened.origin)]

    async def _relay(self, method: str, params: Json) -> Json:
        """A request of the view's own, which may do only what a host lets a view do."""
        params = dict(params)
        request: Callable[[Client], Awaitable[Any]]
        if method in ("tools/call", "tools/list"):
            tools = await read_tools(self._connection)
            if method == "tools/list":
                return {"tools": [tool.definition for tool in tools if "app" in tool.visibility]}
            name = params["name"]
            if any(tool.name == name and "app" not in tool.visibility for tool in tools):
                message = f"the tool {name} is not visible to views"
                raise MCPError(types.INVALID_PARAMS, message, {"hiddenTool": name})
            request = partial(Client.call_tool, name=name, arguments=params.get("arguments"))
        elif method == "resources/read":
            request = partial(Client.read_resource, uri=params["uri"])
        elif method in _LISTS:
            request = partial(_LISTS[method], cursor=params.get("cursor"))
        else:
            raise MCPError(types.METHOD_NOT_FOUND, f"this host has no {method}")
        return on_the_wire(await self._connection.ask(request))


def _is_for(request: Request, origin: str) -> bool:
    """False for a site that has pointed its own name at 127.0.0.1."""
    return f"http://{request.headers.get('host')}" == origin


def _file(name: str, headers: dict[str, str]) -> Response:
    media_type = _TYPES[PurePath(name).suffix]
    return Response((_STATIC / name).read_bytes(), 200, _HEADERS | headers, media_type)


def _json(body: Json, status: int = 200) -> Response:
    # Escaped to ASCII, since a server's text may hold half of a surrogate pair.
    return Response(json.dumps(body), status, _HEADERS, "application/json")


def _error(code: int, message: str, status: int = 200, data: object = None) -> Response:
    details = {} if data is None else {"data": data}
    return _json({"error": {"code": code, "message": message, **details}}, status)
