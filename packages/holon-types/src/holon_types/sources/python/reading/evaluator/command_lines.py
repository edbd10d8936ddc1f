"""Command-line options: each is a setting, with the default that its declaration gives."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .values import Function, Names, Native, Record, Unknown, Value, name_of, origin_of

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
    declared = function.defaults.get(parameter, Unknown(parameter))
    return (
        declared.argument(0, "default", None) if name_of(declared) == "typer.Option" else declared
    )


def new_parser(machine: Machine, args: list[Value], keywords: Names) -> Record:
    """An `argparse.ArgumentParser`, whose groups and subcommands share one set of options."""
    parser = Record("argparse.ArgumentParser", machine.place)
    options: Names = {}

    def add(args: list[Value], keywords: Names) -> None:
        name = keywords.get("dest") or _destination(tuple(args))
        action = keywords.get("action")
        default = keywords.get("default", _FLAGS.get(action) if isinstance(action, str) else None)
        is_option = any(isinstance(arg, str) and arg.startswith("-") for arg in args)
        is_given = keywords.get("required") is True or not is_option
        if isinstance(name, str) and ("default" in keywords or not is_given):
            if isinstance(default, str) and "type" in keywords:
                default = machine.call(keywords["type"], default)
            options[name] = machine.setting(f"--{name.replace('_', '-')}", default)

    def parse(args: list[Value], keywords: Names) -> Record:
        return Record("argparse.Namespace", machine.place, (), dict(options))

    parser.attributes = {
        "add_argument": Native(add),
        "set_defaults": Native(
            lambda args, given: options.update({name: Unknown(f"--{name}") for name in given})
        ),
        "parse_args": Native(parse),
        "parse_known_args": Native(lambda *given: (parse(*given), Unknown("other arguments"))),
        **dict.fromkeys(_SUBPARSERS, Native(lambda args, keywords: parser)),
    }
    return parser


def _destination(declarations: tuple[Value, ...]) -> str:
    names = [name.partition("/")[0] for name in declarations if isinstance(name, str)]
    names.sort(key=lambda name: (name.startswith("-"), not name.startswith("--")))
    return names[0].lstrip("-").replace("-", "_") if names else ""
