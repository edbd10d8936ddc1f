"""A server's live lists, and comparing the tools in them with tools read from source."""

import json
import subprocess
import threading

from holon_source import list_server
from holon_types.model.contract import Contract

_WORDS = {"title", "description", "default", "examples", "$defs", "discriminator"}
_MAPS = {"properties", "patternProperties"}
_SCHEMAS = {"items", "additionalProperties", "propertyNames", "not", "contentSchema"}
_LISTS = {"anyOf", "oneOf", "allOf", "prefixItems"}


def read_source(path, **options):
    """What `holon_source` lists, as a contract."""
    listing = list_server(path, **options)
    return Contract.from_json(listing, listing["identity"])


def import_source(path, **options):
    return read_source(path, imports=True, **options)


def live_list(command, method="tools/list", *, timeout=180, **options):
    """What a stdio server answers, asked in plain JSON-RPC so that none of our code is involved."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, encoding="utf-8", **pipes, **options) as server:
        watchdog = threading.Timer(timeout, server.kill)
        watchdog.start()

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(number, method, **params):
            send(id=number, method=method, params=params)
            for line in server.stdout:
                if line.startswith("{") and (reply := json.loads(line)).get("id") == number:
                    return reply["result"]
            raise RuntimeError(f"the server ended before it answered {method}")

        try:
            client = {"name": "listing", "version": "1"}
            ask(1, "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
            send(method="notifications/initialized")
            return ask(2, method)
        finally:
            watchdog.cancel()
            server.kill()


def shape(tool):
    """All that a tool's two schemas demand of a value, with references expanded."""
    inputs, outputs = tool["inputSchema"], tool.get("outputSchema")
    return {
        "input": _demands(inputs, inputs, ()),
        "output": outputs and _demands(outputs, outputs, ()),
    }


def difference(ours, theirs):
    """The first place where two shapes differ, if any."""
    if ours == theirs:
        return None
    path = []
    while isinstance(ours, dict) and isinstance(theirs, dict):
        path.append(next(k for k in ours | theirs if ours.get(k, ...) != theirs.get(k, ...)))
        ours, theirs = ours.get(path[-1], ...), theirs.get(path[-1], ...)
    return f"{'.'.join(path)} is {str(ours)[:200]}, but live it is {str(theirs)[:200]}"


def _demands(schema, root, trail):
    if not isinstance(schema, dict):
        return {} if schema is True else schema
    if "$ref" in schema:
        reference, target = schema["$ref"], root
        if reference in trail:
            return "recursive"
        for part in reference.split("/")[1:]:
            target = target[part]
        siblings = {key: value for key, value in schema.items() if key != "$ref"}
        return _demands(target | siblings, root, (*trail, reference))
    found = {}
    for key, value in schema.items():
        if key in _MAPS:
            value = {name: _demands(each, root, trail) for name, each in value.items()}
        elif key in _LISTS:
            value = [_demands(each, root, trail) for each in value]
        elif key in _SCHEMAS:
            value = _demands(value, root, trail)
        if key in ("required", "enum", "anyOf"):
            value = sorted(value, key=lambda each: json.dumps(each, sort_keys=True))
        says_nothing = key in ("required", "additionalProperties", "properties") and value in (
            {},
            [],
        )
        if key not in _WORDS and not key.startswith("x-") and not says_nothing:
            found[key] = value
    return found
