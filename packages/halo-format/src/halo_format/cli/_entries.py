"""One server's entry in a host's config, put behind the proxy and taken out again.

A wrapped entry gains no key that a host might refuse, and nothing is kept elsewhere. What
unwrapping must know is in the proxy's `--was`, which the proxy itself ignores:

    url, type=http, ...   the keys that the entry had, and the values that were replaced
    layout=2.LAYOUT       where and how `headers` was written, if it had to join an `env`
    args                  it had an empty `args`
    proxy                 it was a `halo proxy` already
    absent                it was not there at all: the entry of `halo serve`
"""

import contextlib
import itertools
import re
import sys
from dataclasses import dataclass, replace
from typing import Any

from halo_format import HaloError
from halo_format.cli._json_text import JsonText, laid_out, layout_of, written
from halo_format.cli._program import MODULE, halo_command
from halo_format.cli._server import header_variable, require_sdk

Flags = dict[str, list[str]]
"""Each flag with its words, as in `{"--store": ["--store", "halo.db"]}`."""

URL_KEYS = ("url", "serverUrl", "httpUrl")
TYPE_KEYS = ("type", "transport")
SHARING_FLAGS = ("--store", "--session", "--keep-days", "--keep-bytes")

_ADDED_FLAGS = ("--shared", "--name", "--was", *SHARING_FLAGS)
_SWITCHES = ("--shared", "--by-reference")
_LOCAL_TYPES = ("stdio", "local")
_HTTP_TYPE = re.compile(r"sse|(streamable[-_]?)?http", re.IGNORECASE)
_HOSTS_SIGN_IN = ("oauth", "auth", "authProviderType", "headersHelper")
_HALO = re.compile(rf"(.*[/\\])?halo(\.exe)?|{re.escape(MODULE)}", re.IGNORECASE)


class CannotWrap(Exception):
    """The message completes "left alone, since ..."."""


@dataclass(frozen=True)
class Launch:
    """The words with which an entry starts `halo proxy` or `halo serve`, up to the server's."""

    program: list[str]
    verb: str
    flags: Flags

    @classmethod
    def of(cls, entry: Any) -> "Launch | None":
        own = _own_words(entry)
        for at, verb in enumerate(own[1:], 1):
            if verb in ("proxy", "serve") and _HALO.fullmatch(own[at - 1]):
                return cls(own[:at], verb, _flags(own[at + 1 :]))
        return None

    @property
    def args(self) -> list[str]:
        return [*self.program[1:], self.verb, *(w for words in self.flags.values() for w in words)]

    @property
    def is_wrapped(self) -> bool:
        return self.verb == "proxy" and "--shared" in self.flags

    @property
    def was(self) -> dict[str, str]:
        notes = [note for value in self.values("--was") for note in value.split(",")]
        return {key: value for key, _, value in (note.partition("=") for note in notes)}

    def values(self, name: str) -> list[str]:
        words = self.flags.get(name, [])
        return [word.removeprefix(f"{name}=") for word in words if word != name]


def flag(name: str, *values: object) -> Flags:
    """The flag once for each value. One that looks like a flag is joined to it."""
    texts = [str(value) for value in values if value is not None]
    words = [w for text in texts for w in ([f"{name}={text}"] if text[:1] == "-" else [name, text])]
    return {name: words} if words else {}


def wrap(entry: JsonText, name: str, flags: Flags) -> None:
    """Put the entry behind a shared proxy with these flags. One that is there already gets them.

    Raises:
        CannotWrap: The entry may be half edited, and is not to be used.
    """
    flags = {"--shared": ["--shared"], **flag("--name", name), **flags}
    launch = Launch.of(entry.value)
    if launch is not None:
        flags |= flag("--name", *launch.values("--name"))
        if launch.is_wrapped and "proxy" not in launch.was:
            relaunch(entry, launch, flags)
        else:
            _share_proxy(entry, launch, flags)
    elif not isinstance(entry.value, dict):
        raise CannotWrap("it is not an object")
    elif url_key := next((key for key in URL_KEYS if entry.value.get(key)), None):
        _wrap_url(entry, url_key, flags)
    else:
        _wrap_command(entry, flags)


def relaunch(entry: JsonText, launch: Launch, flags: Flags) -> None:
    """Give an entry of ours these flags, and the path that `halo` has now. It keeps the others."""
    _change(entry, launch, Launch(_program(entry.value), launch.verb, launch.flags | flags))


def unwrap(entry: JsonText, launch: Launch) -> None:
    """Raises CannotWrap."""
    if "proxy" in launch.was:
        flags = {name: words for name, words in launch.flags.items() if name not in _ADDED_FLAGS}
        return _change(entry, launch, replace(launch, flags=flags))
    args, count = entry.value["args"], len(launch.args)
    count += args[count : count + 1] == ["--"]
    if len(args) == count:
        raise CannotWrap("it names no server")
    if "--header" in launch.flags:
        raise CannotWrap("its --header would be lost")
    is_url = str(args[count]).lower().startswith(("http://", "https://"))
    url_key = next((key for key in URL_KEYS if key in launch.was), "url" if is_url else None)
    entry.replace(["command"], entry.source(["args", count]))
    for _ in range(count + 1):
        entry.remove(["args", 0])
    if not entry.value["args"] and "args" not in launch.was:
        entry.remove(["args"])
    if url_key is not None:
        entry.rename(["command"], url_key)
        for key in TYPE_KEYS:
            if key in entry.value:
                entry.replace([key], written(launch.was.get(key, "http")))
        _restore_headers(entry, launch)
    return None


def _wrap_command(entry: JsonText, flags: Flags) -> None:
    command, args = entry.value.get("command"), entry.value.get("args", [])
    if not (isinstance(command, str) and command):
        raise CannotWrap("it has neither a URL nor a `command` that is a string")
    if not isinstance(args, list):
        raise CannotWrap("its `args` is not a list")
    if not args and " " in command and not re.match(r"[/~$.]|\w:", command):
        raise CannotWrap("its `command` seems to hold arguments: move them to `args`")
    for key in TYPE_KEYS:
        if entry.value.get(key, "stdio") not in _LOCAL_TYPES:
            raise CannotWrap(f"it has a command, but its {key} is {written(entry.value[key])}")
    was = flag("--was", "args") if "args" in entry.value and not args else {}
    _put_proxy_first(entry, flags | was)


def _wrap_url(entry: JsonText, url_key: str, flags: Flags) -> None:
    members = entry.value
    url, headers = members[url_key], members.get("headers", {})
    types = {key: members[key] for key in TYPE_KEYS if key in members}
    for key, kind in types.items():
        if not (isinstance(kind, str) and _HTTP_TYPE.fullmatch(kind)):
            raise CannotWrap(f"the proxy does not speak its {key}, {written(kind)}")
    if not (isinstance(url, str) and url.lower().startswith(("http://", "https://", "${"))):
        raise CannotWrap("its URL is not http:// or https://")
    for key in ("command", "args", *URL_KEYS):
        if key in members and key != url_key:
            raise CannotWrap(f"it has both `{url_key}` and `{key}`")
    for key in _HOSTS_SIGN_IN:
        if members.get(key):
            raise CannotWrap(f"only the host can sign in as its `{key}` says")
    if not (_holds_text(headers) and isinstance(members.get("env", {}), dict)):
        raise CannotWrap("its `headers` or `env` is not an object of strings")
    if len(set(map(header_variable, headers))) < len(headers):
        raise CannotWrap("two of its headers have nearly the same name")
    try:
        require_sdk()
    except HaloError as error:
        raise CannotWrap(str(error)) from error

    for key in types:
        entry.replace([key], '"stdio"')
    layout = _headers_to_environment(entry)
    entry.rename([url_key], "command")
    had = [key for key in ("headers", "env") if key in members]
    was = ",".join([url_key, *(f"{key}={kind}" for key, kind in types.items()), *had, *layout])
    _put_proxy_first(entry, flags | flag("--env-header", *headers) | flag("--was", was))


def _share_proxy(entry: JsonText, launch: Launch, flags: Flags) -> None:
    """A proxy that the user wrote joins the others, and keeps its own options."""
    if len(launch.program) > 1 and launch.program[-1] != MODULE:
        raise CannotWrap(
            f"it runs a proxy through {launch.program[0]}, which may not reach the store"
        )
    names = {word.partition("=")[0] for word in _own_words(entry.value)}
    if not launch.is_wrapped and names.intersection(SHARING_FLAGS):
        raise CannotWrap("it is a proxy with a store or session of its own")
    added = {name: words for name, words in flags.items() if name in _ADDED_FLAGS}
    added |= flag("--was", "proxy")
    own = {name: words for name, words in launch.flags.items() if name not in added}
    _change(entry, launch, replace(launch, flags=added | own))


def _put_proxy_first(entry: JsonText, flags: Flags) -> None:
    launch = Launch(_program(entry.value), "proxy", flags)
    words = ", ".join([*map(written, launch.args), '"--"', entry.source(["command"])])
    entry.replace(["command"], written(launch.program[0]))
    if "args" in entry.value:
        entry.insert(["args"], words)
    else:
        entry.insert([], f'"args": [{words}]', after="command")


def _change(entry: JsonText, old: Launch, new: Launch) -> None:
    """Only the words that differ are touched, so the others keep their layout."""
    if old.program[0] != new.program[0]:
        entry.replace(["command"], written(new.program[0]))
    start = _common(old.args, new.args)
    end = _common(old.args[start:][::-1], new.args[start:][::-1])
    for _ in old.args[start : len(old.args) - end]:
        entry.remove(["args", start])
    if words := new.args[start : len(new.args) - end]:
        entry.insert(["args"], ", ".join(map(written, words)), after=start - 1 if start else None)


def _headers_to_environment(entry: JsonText) -> list[str]:
    """A host expands its variables there as it did in `headers`, and `ps` does not show them.

    Returns any note for `--was`.
    """
    headers = entry.value.get("headers")
    if headers is not None and "env" in entry.value:
        for name, value in headers.items():
            if header_variable(name) in entry.value["env"]:
                raise CannotWrap(f"its `env` has {header_variable(name)} already")
            entry.add(["env", header_variable(name)], value)
            entry.replace(["env", header_variable(name)], entry.source(["headers", name]))
        if cut := entry.cut("headers"):
            return [f"layout={cut[0]}.{layout_of(cut[1])}"]
        entry.remove(["headers"])
    elif headers is not None:
        for name in headers:
            entry.rename(["headers", name], header_variable(name))
        entry.rename(["headers"], "env")
    return []


def _restore_headers(entry: JsonText, launch: Launch) -> None:
    env = entry.value.get("env")
    names = {header_variable(name): name for name in launch.values("--env-header")}
    if not isinstance(env, dict) or not (names or "headers" in launch.was):
        return
    if "env" not in launch.was and env.keys() <= names.keys():
        for variable in env:
            entry.rename(["env", variable], names[variable])
        entry.rename(["env"], "headers")
    else:
        names = {variable: name for variable, name in names.items() if variable in env}
        pairs = [(written(name), entry.source(["env", each])) for each, name in names.items()]
        for variable in reversed(names):
            entry.remove(["env", variable])
        at, _, layout = launch.was.get("layout", "").partition(".")
        # It no longer fits if the entry was edited meanwhile.
        with contextlib.suppress(ValueError, IndexError):
            entry.paste(int(at), laid_out(layout, ['"headers"', *itertools.chain(*pairs)]))
        if "headers" not in entry.value:
            entry.add(["headers"], {name: env[variable] for variable, name in names.items()})


def _program(entry: dict[str, Any]) -> list[str]:
    """An entry's `env` is for its server, and must not give the proxy that server's libraries."""
    env, program = entry.get("env"), halo_command()
    if isinstance(env, dict) and env.keys() & {"PYTHONPATH", "PYTHONHOME"}:
        return [sys.executable, "-E", *(program[1:] or program)]
    return program


def _own_words(entry: Any) -> list[str]:
    """The command and its arguments, up to any `--`."""
    if not (isinstance(entry, dict) and isinstance(entry.get("args"), list)):
        return []
    words = map(str, (entry.get("command"), *entry["args"]))
    return list(itertools.takewhile(lambda word: word != "--", words))


def _flags(words: list[str]) -> Flags:
    """Those before the first word that is neither a flag nor a flag's value."""
    flags: Flags = {}
    while words and words[0].startswith("--"):
        length = 1 if words[0] in _SWITCHES or "=" in words[0] else 2
        flags.setdefault(words[0].partition("=")[0], []).extend(words[:length])
        words = words[length:]
    return flags


def _common(one: list[str], other: list[str]) -> int:
    pairs = list(zip(one, other, strict=False))
    return next((at for at, (word, twin) in enumerate(pairs) if word != twin), len(pairs))


def _holds_text(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(each, str) for each in value.values())
