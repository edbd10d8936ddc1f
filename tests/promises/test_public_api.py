"""Programs written against a release keep working, so public names and signatures are pinned.

After adding to the API on purpose, run this file as a script to rewrite the pins. A line that the
diff removes or changes needs a reason why no program can break.
"""

import argparse
import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import pytest
from typing_extensions import is_typeddict

PINS = Path(__file__).with_name("public_api.txt")
MODULES = [
    *("holon.auth", "holon.binding", "holon.client", "holon.client.generated", "holon.context"),
    *("holon.testing", "holon.view", "halo_format", "halo_format.hosts"),
    *("halo_format_claude", "halo_format_claude.raw"),
]
PUBLIC_DUNDERS = {"__call__", "__enter__", "__getitem__", "__iter__", "__len__"}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith(("holon", "halo_format"))


def signature(function):
    """Names, kinds and plain defaults. Annotations print differently from Python to Python."""
    found = inspect.signature(function)
    parameters = [
        p.replace(annotation=p.empty, default=p.default if is_plain(p.default) else ...)
        for p in found.parameters.values()
    ]
    text = str(found.replace(parameters=parameters, return_annotation=found.empty))
    is_async = inspect.iscoroutinefunction(function)
    return text.replace("Ellipsis", "...") + " async" * is_async


def is_plain(value):
    return value is inspect.Parameter.empty or isinstance(value, str | int | float | None)


def describe_class(name, cls):
    if is_typeddict(cls):
        yield from (f"{name}[{key!r}]" for key in sorted(cls.__annotations__))
        return
    bases = [base.__name__ for base in cls.__mro__[1:] if issubclass(base, Exception)]
    yield f"{name} class " + " ".join(base for base in bases if not base.startswith("_"))
    members = {
        k: v for base in reversed(cls.__mro__) if is_ours(base) for k, v in vars(base).items()
    }
    if dataclasses.is_dataclass(cls):
        members |= dict.fromkeys(field.name for field in dataclasses.fields(cls))
    for key, member in sorted(members.items()):
        function = getattr(member, "__func__", member)
        if key == "__init__" and is_ours(function):
            yield f"{name}{signature(function)}"
        elif (key in PUBLIC_DUNDERS or not key.startswith("_")) and not key.startswith("model_"):
            yield f"{name}.{key}{signature(function) if inspect.isfunction(function) else ''}"


def describe_module(module_name):
    module = importlib.import_module(module_name)
    for key in sorted(module.__all__):
        name, thing = f"{module_name}.{key}", getattr(module, key)
        if inspect.isclass(thing) and is_ours(thing):
            yield from describe_class(name, thing)
        else:
            yield name + (signature(thing) if inspect.isfunction(thing) else "")


def describe_holon_command():
    from holon_types.cli import types

    for name, command in sorted(types.commands.items()):
        flags = sorted(flag for option in command.params for flag in option.opts if flag[0] == "-")
        yield from (f"holon types {name} {flag}" for flag in flags)


def describe_halo_command():
    from halo_format.cli._main import _parser

    [commands] = [a for a in _parser()._actions if isinstance(a, argparse._SubParsersAction)]
    for name, command in sorted(commands.choices.items()):
        flags = sorted(set(re.findall(r"(?<![\w-])--[a-z][\w-]*", command.format_usage())))
        yield from (f"halo {name} {flag}" for flag in flags)


def public_api():
    lines = [line for module in MODULES for line in describe_module(module)]
    return [line.rstrip() for line in [*lines, *describe_holon_command(), *describe_halo_command()]]


@pytest.mark.parametrize("direction", ["removed or changed", "added without a pin"])
def test_the_public_api_is_as_pinned(direction):
    pinned, actual = set(PINS.read_text(encoding="utf-8").splitlines()), set(public_api())
    assert sorted(pinned - actual if direction == "removed or changed" else actual - pinned) == []


if __name__ == "__main__":
    PINS.write_text("\n".join(public_api()) + "\n", encoding="utf-8", newline="\n")
