"""Every use that Halo makes of something that jmespath does not publish.

jmespath publishes only `search`, which needs the whole value in memory and keeps no budget. Halo
reads from a store as it goes, so it takes jmespath's syntax tree and its standard functions, and
evaluates the rest itself. If they changed, refs would fail or answer wrongly. So `pyproject.toml`
allows one minor version, and `tests/halo_format/query/test_jmespath.py` fails on a change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions

_STANDARD: Any = Functions()

STANDARD_FUNCTIONS = frozenset[str](_STANDARD.FUNCTION_TABLE)


@dataclass(frozen=True)
class Node:
    """One construct of an expression. The test of this module shows every type."""

    type: str
    value: Any = None
    """A name, a literal, an index or a `slice`."""
    children: Sequence["Node"] = ()


class Unparsable(Exception):
    def __init__(self, token: object) -> None:
        self.token = token
        """What was unexpected. It is false if the expression ended too soon."""


class WrongArgument(Exception):
    def __init__(self, value: Any, expected: list[str]) -> None:
        self.value, self.expected = value, expected


def syntax_tree(expression: str) -> Node:
    """Raises `Unparsable`."""
    try:
        return _node(jmespath.compile(expression).parsed)
    except JMESPathError as error:
        raise Unparsable(getattr(error, "token_value", None)) from None


def _node(parsed: Any) -> Node:
    if parsed["type"] == "slice":
        return Node("slice", slice(*parsed["children"]))
    return Node(parsed["type"], parsed.get("value"), [*map(_node, parsed["children"])])


def call_standard(name: str, arguments: list[Any]) -> Any:
    """Raises `WrongArgument` for one of the wrong type, and `ValueError` for any other fault."""
    try:
        return _STANDARD.call_function(name, arguments)
    except JMESPathTypeError as error:
        raise WrongArgument(error.current_value, [*map(str, error.expected_types)]) from None
    except (ArithmeticError, TypeError) as error:
        raise ValueError(str(error)) from None
