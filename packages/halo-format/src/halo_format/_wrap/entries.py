"""One server's entry in a host's config, put behind the proxy and taken out again.

A wrapped entry gains no key that a host might refuse, and nothing is kept elsewhere. What
unwrapping must know is in the proxy's `--was`, which the proxy itself ignores:

    command, args         it had a command, and an empty `args`
    url, type=http, ...   it had a URL: the keys that it had, and the values that were replaced
    proxy, name           it was a `halo proxy` already, and had its own `--name`
"""

import json
import os
import re
from dataclasses import replace
from typing import Any

from halo_format._wrap.hosts import Host
from halo_format._wrap.launch import Flags, Launch, flag, without
from halo_format._wrap.variables import HELD, MISLEADING, header_variable, is_held

Entry = dict[str, Any]

URL_KEYS = ("url", "serverUrl", "httpUrl")
TYPE_KEYS = ("type", "transport")
SHARING_FLAGS = ("--store", "--session", "--keep-days", "--keep-bytes")

_LOCAL_TYPES = ("stdio", "local")
_HTTP_TYPE = re.compile(r"sse|(streamable[-_]?)?http", re.IGNORECASE)


class LeftAlone(Exception):
    """The message completes "left alone, since ..."."""


def url_key_of(entry: Entry) -> str | None:
    return next((key for key in URL_KEYS if entry.get(key)), None)


def wrapped(entry: Entry, host: Host, program: list[str], flags: Flags) -> Entry:
    """The entry behind a shared proxy with these flags. Raises LeftAlone."""
    flags = {"--shared": ["--shared"]} | flags
    if url_key := url_key_of(entry):
        return _wrapped_url(entry, url_key, host, Launch(program, "proxy", flags))
    if launch := Launch.of(entry):
        return entry | _shared_proxy(launch, flags).members
    return _wrapped_command(entry, host, Launch(program, "proxy", flags))


def unwrapped(name: str, entry: Entry, host: Host, launch: Launch) -> Entry:
    """The entry as it was, with the edits that it has had since. Raises LeftAlone."""
    if "proxy" in launch.was:
        is_users_name = "name" in launch.was or launch.value("--name", name) != name
        added = ["--shared", "--was", *SHARING_FLAGS, *([] if is_users_name else ["--name"])]
        return entry | replace(launch, flags=without(launch.flags, *added)).members
    server = launch.rest[1:] if launch.rest[:1] == ["--"] else launch.rest
    if not server:
        raise LeftAlone("it names no server")
    is_url = str(server[0]).lower().startswith(("http://", "https://"))
    url_key = next((key for key in URL_KEYS if key in launch.was), "url" if is_url else None)
    if url_key:
        return _unwrapped_url(entry, url_key, server[0], host, launch)
    entry = entry | {"command": server[0], "args": server[1:]}
    if not entry["args"] and "args" not in launch.was:
        del entry["args"]
    if isinstance(env := entry.get("env"), dict):
        names = {each: each.removeprefix(HELD) for each in env if is_held(each)}
        entry["env"] = _renamed(env, names)
    return entry


def _wrapped_command(entry: Entry, host: Host, launch: Launch) -> Entry:
    command, args = entry.get("command"), entry.get("args", [])
    if not (isinstance(command, str) and command):
        raise LeftAlone("it has neither a URL nor a `command` that is a string")
    if not isinstance(args, list):
        raise LeftAlone("its `args` is not a list")
    if not args and _holds_arguments(command):
        raise LeftAlone("its `command` seems to hold arguments: move them to `args`")
    for key in TYPE_KEYS:
        if entry.get(key, "stdio") not in _LOCAL_TYPES:
            raise LeftAlone(f"it has a command, but its {key} is {json.dumps(entry[key])}")
    was = flag("--was", "command,args" if "args" in entry and not args else "command")
    launch = replace(launch, flags=launch.flags | was, rest=["--", command, *args])
    entry = _spliced(entry, "command", launch.members)
    if isinstance(env := entry.get("env"), dict):
        if any(map(is_held, env)):
            raise LeftAlone(f"its `env` already has a name with the proxy's prefix, {HELD}")
        misleading = set(MISLEADING).difference(host.ignored_variables)
        entry["env"] = _renamed(env, {n: HELD + n for n in env if n.upper() in misleading})
    return entry


def _holds_arguments(command: str) -> bool:
    """Some hosts split a command at its spaces, and the proxy does not. A path may have them."""
    first, space, _ = command.partition(" ")
    is_path = re.match(r"[/~$.]|\w:", first) and not os.path.isfile(os.path.expanduser(first))
    return bool(space and not is_path) or re.search(r" --?\w", command) is not None


def _wrapped_url(entry: Entry, url_key: str, host: Host, launch: Launch) -> Entry:
    url, headers, env = entry[url_key], entry.get(host.headers_key, {}), entry.get("env", {})
    types = {key: entry[key] for key in TYPE_KEYS if key in entry}
    for key, kind in types.items():
        if not (isinstance(kind, str) and _HTTP_TYPE.fullmatch(kind)):
            raise LeftAlone(f"the proxy does not speak its {key}, {json.dumps(kind)}")
    if not (isinstance(url, str) and url.lower().startswith(("http://", "https://", "${"))):
        raise LeftAlone("its URL is not http:// or https://")
    for key in ("command", "args", *URL_KEYS, *host.local_keys):
        if key in entry and key != url_key:
            raise LeftAlone(f"it has both `{url_key}` and `{key}`")
    if not (_holds_text(headers) and isinstance(env, dict)):
        raise LeftAlone(f"its `{host.headers_key}` or `env` is not an object of strings")
    # A host expands its variables in `env` as it did in the headers, and `ps` does not show them.
    moved = {header_variable(name): value for name, value in headers.items()}
    if len(env | moved) < len(env) + len(headers):
        raise LeftAlone("two of its headers would be in one variable")

    had = [note for note, key in (("headers", host.headers_key), ("env", "env")) if key in entry]
    was = ",".join([url_key, *(f"{key}={kind}" for key, kind in types.items()), *had])
    flags = launch.flags | flag("--env-header", *headers) | flag("--was", was)
    entry = _spliced(entry, url_key, replace(launch, flags=flags, rest=["--", url]).members)
    entry = _spliced(entry, host.headers_key, {} if "env" in entry else {"env": {}})
    return entry | dict.fromkeys(types, "stdio") | ({"env": env | moved} if had else {})


def _unwrapped_url(entry: Entry, url_key: str, url: str, host: Host, launch: Launch) -> Entry:
    env, headers = entry.get("env", {}), entry.get(host.headers_key, {})
    if not (isinstance(env, dict) and isinstance(headers, dict)):
        raise LeftAlone(f"its `{host.headers_key}` or `env` is not an object")
    if entry.get(url_key, url) != url:
        raise LeftAlone(f"it has been given a second `{url_key}`: remove one")
    names = {header_variable(name): name for name in launch.values("--env-header")}
    moved = {names[each]: value for each, value in env.items() if each in names}
    for name, value in headers.items():
        if header_variable(name) in names and env.get(header_variable(name), value) != value:
            raise LeftAlone(f"it has been given a second header {name}: remove one")
    env = {name: value for name, value in env.items() if name not in names}

    entry = _spliced(_spliced(entry, "args", {}), "command", {url_key: url})
    for key in TYPE_KEYS:
        if key in entry or key in launch.was:
            entry[key] = launch.was.get(key, "http")
    restored = {host.headers_key: moved | headers} if moved or "headers" in launch.was else {}
    kept = {"env": env} if env or "env" in launch.was else {}
    return _spliced(entry, "env", restored | kept) | restored


def check_nothing_is_lost(original: Entry, host: Host, launch: Launch) -> None:
    """What was added for the proxy's sake may have no place in the host's own entry for a URL."""
    if "proxy" not in launch.was and "--header" in launch.flags:
        raise LeftAlone("its --header would be lost")
    for key in host.local_keys:
        if url_key_of(original) and key in original:
            raise LeftAlone(f"the host takes no `{key}` beside a URL: remove it")


def _shared_proxy(launch: Launch, flags: Flags) -> Launch:
    """A proxy that the user wrote joins the others, and keeps its own options."""
    if not launch.is_direct:
        raise LeftAlone(
            f"it runs a proxy through {launch.program[0]}, which may not reach the store"
        )
    after_url = launch.rest if launch.rest[:1] != ["--"] else []
    names = {*launch.flags, *(str(word).partition("=")[0] for word in after_url)}
    if names.intersection(["--shared", *SHARING_FLAGS]):
        raise LeftAlone("it is a proxy with a store or session of its own")
    added = {name: flags[name] for name in ("--shared", "--name", *SHARING_FLAGS) if name in flags}
    added |= flag("--was", "proxy,name" if "--name" in names else "proxy")
    return replace(launch, flags=without(added, *names) | launch.flags)


def _spliced(entry: Entry, key: str, members: Entry) -> Entry:
    """The entry with these members in the place of one."""
    spliced: Entry = {}
    for name, value in entry.items():
        if name == key:
            spliced |= members
        elif name not in members or key not in entry:
            spliced[name] = value
    return spliced


def _renamed(env: Entry, names: dict[str, str]) -> Entry:
    if twice := env.keys() & names.values():
        raise LeftAlone(f"its `env` sets {min(twice)} in two ways: remove one")
    return {names.get(name, name): value for name, value in env.items()}


def _holds_text(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(each, str) for each in value.values())
