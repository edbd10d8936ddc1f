"""Telling a call's arguments from its options, in either form.

keywords:  tool({"timeout": 5.0}, id="A7")
mapping:   tool({"id": "A7"}, timeout=5.0)
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from pydantic import BaseModel

from holon._schema.spelling import hint
from holon.client._check.parameters import Parameters
from holon.client._errors import CallFormError
from holon.client._options import OPTIONS

Reading = tuple[Mapping[str, Any] | BaseModel, Mapping[str, Any]]
"""A call's arguments, and its options."""


@dataclass(frozen=True)
class Signature:
    """One way in to a tool: `tools.<tool>(...)` or `call_tool(name, ...)`."""

    label: str
    opening: str
    """The call as written, up to its first mapping."""
    parameters: Parameters
    renamed: Mapping[str, str]
    style: str

    def read(self, positional: tuple[Any, ...], keywords: dict[str, Any]) -> Reading:
        """Pick the form that the call fits; the project's style decides if it fits both.

        An argument that is merely undeclared is left for the contract to refuse.

        Raises:
            CallFormError: The call fits neither form.
        """
        if not positional and OPTIONS.keys().isdisjoint(keywords):
            return self._wire_names(keywords), {}
        if len(positional) > 1:
            raise self._neither(f"it takes one positional mapping, got {len(positional)} values")
        first = positional[0] if positional and positional[0] is not None else {}
        if is_dataclass(first) and not isinstance(first, type):
            first = {field.name: getattr(first, field.name) for field in fields(first)}
        if isinstance(first, BaseModel):
            if problem := option_problem(keywords):
                raise self._neither(problem)
            return first, keywords
        if not isinstance(first, Mapping):
            raise self._neither(f"a positional {type(first).__name__} is not a mapping")

        readings = [(self._wire_names(keywords), first), (first, keywords)]
        if self.style == "mapping":
            readings.reverse()
        possible = [pair for pair in readings if option_problem(pair[1]) is None]
        fitting = [pair for pair in possible if all(map(self.parameters.accepts, pair[0]))]
        if fitting:
            complete = (pair for pair in fitting if self.parameters.required <= pair[0].keys())
            return next(complete, fitting[0])
        for arguments, options in possible:
            if all(self.parameters.accepts(name) for name in arguments if name in OPTIONS):
                return arguments, options
        raise self._neither(self._why_neither(first, keywords))

    def _why_neither(self, first: Mapping[str, Any], keywords: Mapping[str, Any]) -> str:
        def holds_arguments(given: Mapping[str, Any]) -> bool:
            return any(self.renamed.get(name, name) in self.parameters.names for name in given)

        if holds_arguments(first) and holds_arguments(keywords):
            return "its arguments are split between the mapping and the keywords"
        in_first = holds_arguments(first) or (not holds_arguments(keywords) and len(keywords) == 0)
        arguments, options = (first, keywords) if in_first else (keywords, first)
        if problem := option_problem(options):
            return problem
        stray = next(n for n in arguments if n in OPTIONS and not self.parameters.accepts(n))
        return option_problem({stray: arguments[stray]}) or (
            f"the option {stray!r} is among the arguments"
        )

    def _wire_names(self, keywords: dict[str, Any]) -> dict[str, Any]:
        if not self.renamed:
            return keywords
        arguments: dict[str, Any] = {}
        for keyword, value in keywords.items():
            name = self.renamed.get(keyword, keyword)
            if name in arguments:
                raise self._neither(f"{name!r} is given under both of its names")
            arguments[name] = value
        return arguments

    def _neither(self, problem: str) -> CallFormError:
        name = next((name for name in self.parameters.names if name not in OPTIONS), "argument")
        keyword = next((key for key, wire in self.renamed.items() if wire == name), name)
        as_keyword = f"{keyword}=..." if keyword.isidentifier() else f"**{{{name!r}: ...}}"
        return CallFormError(
            f"{self.label}: {problem}\nWrite the call in one of two forms:\n"
            f"  {self.opening}{{'timeout': 5.0}}, {as_keyword})  # options, then keywords\n"
            f"  {self.opening}{{{name!r}: ...}}, timeout=5.0)  # one mapping, then options"
        )


def option_problem(options: Mapping[str, Any]) -> str | None:
    """Why these are not the options of a call, if they aren't."""
    for name, value in options.items():
        if name not in OPTIONS:
            return f"{name!r} is not an option{hint(name, OPTIONS)}"
        is_right, wanted = OPTIONS[name]
        if value is not None and not is_right(value):
            got = repr(value) if isinstance(value, int | float) else f"a {type(value).__name__}"
            return f"the option {name!r} must be {wanted} or None, got {got}"
    return None
