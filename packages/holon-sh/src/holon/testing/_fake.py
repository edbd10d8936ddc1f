"""Putting something else in a dependency's place, and recording what it is asked."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

from mcp.server import MCPServer, Server

from holon._schema.spelling import hint
from holon.binding._caller import UNKNOWN, Named, current_caller
from holon.client._apps import App
from holon.client._binding.offers import OFFERS
from holon.client._binding.target import target_of
from holon.client._call.call import Sender
from holon.client._call.request import Request
from holon.client._call.watch import sender_for
from holon.client._catalog import AppSpec
from holon.client._dependency import Dependency, stand_ins
from holon.context import get_context
from holon.testing._functions import FunctionSender


class _Asked(NamedTuple):
    name: str
    """The tool, the prompt or the resource's URI."""
    arguments: dict[str, Any]


class RecordedCall(_Asked):
    """A call that passed the contract's checks. It is the pair of its name and JSON arguments."""

    caller: object = None
    """The key given to `as_caller`, or else the signed-in `Principal`, or else `None`."""
    _binding: Mapping[str, Any] | Exception = MappingProxyType({})

    @property
    def binding(self) -> Mapping[str, Any]:
        """The binding that the real call would have used. Raises what finding it raised."""
        if isinstance(self._binding, Exception):
            raise self._binding
        return self._binding


@dataclass(frozen=True)
class Fake:
    """What `fake` yields."""

    calls: list[RecordedCall] = field(default_factory=list)
    """Oldest first. A call counts once, however many questions it took."""


@contextmanager
def fake(
    app: object,
    server: MCPServer[Any] | Server[Any] | Mapping[str, Callable[..., Any]] | None = None,
    /,
    **tools: Callable[..., Any],
) -> Iterator[Fake]:
    """Inside the block, send every call to this dependency to a server object or to functions.

    It holds for the whole process, for `apps` and `sync_apps` alike, whatever their bindings.
    Arguments and results are checked against the contract as usual.

    Args:
        app: The dependency, such as `apps.orders`.
        server: A server to call in process, or functions by their tools' wire names.
        tools: Functions by their tools' method names. Each takes the arguments as keywords.

    Raises:
        TypeError: `app` is no dependency, a tool's stand-in is no function, or there are both
            a server and functions.
        ValueError: The contract has no tool of one of these names.
    """
    if not isinstance(app, App):
        raise TypeError(f"fake takes a dependency, such as apps.orders; got {app!r}")
    spec = app._spec
    stand_in = _StandIn(spec, server, tools)
    stand_ins.setdefault(spec.alias, []).append(stand_in)
    try:
        yield stand_in.record
    finally:
        stand_ins[spec.alias].remove(stand_in)


class _StandIn:
    def __init__(self, spec: AppSpec, server: object, tools: Mapping[str, Any]) -> None:
        self.record = Fake()
        self._specs = {tool.name: tool for tool in spec.tools or ()}
        self._target = None
        if server is None or isinstance(server, Mapping):
            self._functions = _by_wire_name(spec, server or {}, tools)
        elif tools:
            raise TypeError("fake takes a server or functions, not both")
        else:
            self._target = target_of(spec.alias, {"server": server})

    def __call__(self, request: Request, dependency: Dependency) -> Sender:
        call = _recorded(request, dependency)
        self.record.calls.append(call)
        if self._target is not None:
            real = {} if isinstance(call._binding, Exception) else call._binding
            binding = {key: real[key] for key in OFFERS if key in real}
            return sender_for(target_of(request.app, {**binding, **self._target.binding}), request)
        function = self._functions.get(request.name) if request.method == "tools/call" else None
        if function is None:
            raise AssertionError(f"{request.label} was called, but its fake has no such function")
        return FunctionSender(function, self._specs.get(request.name), request)


def _recorded(request: Request, dependency: Dependency) -> RecordedCall:
    call = RecordedCall(request.name, deepcopy(request.arguments or {}))
    caller = current_caller()
    if caller is not UNKNOWN:
        call.caller = caller.key if isinstance(caller, Named) else get_context().principal
    try:
        call._binding = dependency.binding()
    except Exception as error:  # A test that doesn't look at bindings need not set them up.
        call._binding = error
    return call


def _by_wire_name(
    spec: AppSpec, by_name: Mapping[str, Any], by_method: Mapping[str, Any]
) -> dict[str, Callable[..., Any]]:
    methods = {tool.method: tool.name for tool in spec.tools or ()}
    functions = {**by_name, **{methods.get(key, key): value for key, value in by_method.items()}}
    for name, function in functions.items():
        if spec.tools is not None and name not in methods.values():
            raise ValueError(f"{spec.alias} has no tool {name!r} to fake{hint(name, methods)}")
        if not callable(function):
            raise TypeError(
                f"{spec.alias}.{name}: a fake is a function, such as lambda **_: output"
            )
    return functions
