"""What each of our functions takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

_Method = TypeVar("_Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Signature:
    example: str
    kinds: tuple[str, ...]
    """Each argument's types; `&` is an expression, `*` anything, and a trailing `?` optional.

    `text` is a string, or a map whose exact text was kept.
    """
    reads_lazily: bool


SIGNATURES: dict[str, Signature] = {}


def function(example: str, *kinds: str, lazy: bool = False) -> Callable[[_Method], _Method]:
    """Offer a method, whose name ends in `_`, as a function of refs."""

    def register(method: _Method) -> _Method:
        SIGNATURES[method.__name__.rstrip("_")] = Signature(example, kinds, lazy)
        return method

    return register


def takes_expression(name: str, position: int) -> bool:
    kinds = SIGNATURES[name].kinds if name in SIGNATURES else ()
    return position < len(kinds) and kinds[position].startswith("&")
