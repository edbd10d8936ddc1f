"""Command-line options: each is a setting, with the default that its declaration gives."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .objects import Function, Native, Record, name_of
from .unknowns import Unknown, origin_of, setting
from .values import Names, Value

if TYPE_CHECKING:
    from .machine import Machine

_LIBRARIES = ("click.", "typer.", "cyclopts.", "rich_click.", "asyncclick.")
_FLAGS = {"store_true": False, "store_false": True}
_SUBPARSERS = ("add_argument_group", "add_mutually_exclusive_group", "add_parser", "add_subparsers")


def is_command(function: Function) -> bool:
    """Whether a command-line library calls it, with arguments that we can't know."""
    return any(origin_of(mark).startswith(_LIBRARIES) for mark in function.marks)


def default_of(function: Function, parameter: str) -> Value:
    """What a parameter gets when nothing is given for it."""
    for mark in function.marks:
        if name_of(mark) == "click.option" and _destination(mark.args) == parameter:
            return mark.attributes.get("default", False if "is_flag" in mark.attributes else None)
    given = function.defaults.get(parameter, Unknown(parameter))
    return given.argument(0, "default", None) if name_of(given) == "typer.Option" else given


def new_parser(machine: Machine, *_: Value, **__: Value) -> Record:
    """An `argparse.ArgumentParser`, whose groups and subcommands share one set of options."""
    parser = Record("argparse.ArgumentParser", machine.place)
    options: Names = {}

    def add(*args: Value, dest: Value = None, action: Value = None, **given: Value) -> None:
        name = dest or _destination(args)
        default = given.get("default", _FLAGS.get(action) if isinstance(action, str) else None)
        is_option = any(isinstance(arg, str) and arg.startswith("-") for arg in args)
        is_given = given.get("required") is True or not is_option
        if isinstance(name, str) and ("default" in given or not is_given):
            if isinstance(default, str) and "type" in given:
                default = machine.call(given["type"], default)
            options[name] = setting(f"--{name.replace('_', '-')}", default)

    def parse(*_: Value, **__: Value) -> Record:
        return Record("argparse.Namespace", machine.place, (), dict(options))

    parser.attributes = {
        "add_argument": Native(add),
        "set_defaults": Native(lambda **new: options.update({k: Unknown(f"--{k}") for k in new})),
        "parse_args": Native(parse),
        "parse_known_args": Native(lambda *_, **__: (parse(), Unknown("other arguments"))),
        **dict.fromkeys(_SUBPARSERS, Native(lambda *_, **__: parser)),
    }
    return parser


def _destination(declarations: tuple[Value, ...]) -> str:
    names = [name.partition("/")[0] for name in declarations if isinstance(name, str)]
    names.sort(key=lambda name: (name.startswith("-"), not name.startswith("--")))
    return names[0].lstrip("-").replace("-", "_") if names else ""
