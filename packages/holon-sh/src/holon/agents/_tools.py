import re
from collections.abc import Callable, Coroutine, Iterable, Mapping
from contextlib import suppress
from functools import partial
from inspect import Parameter, Signature, cleandoc
from typing import Annotated, Any

from mcp.types import TextContent, Tool
from pydantic import BaseModel
from pydantic_core import MISSING

from holon._schema.spelling import hint, identifiers, unused
from holon.agents._shown import Schemas
from holon.client import ArgumentError, Options, ToolCallError, ToolSuccess
from holon.client._apps import App
from holon.client._catalog import ToolSpec
from holon.client._check.signature import option_problem
from holon.client._help import Hints, arguments_of, describe

AgentTool = Callable[..., Coroutine[Any, Any, Any]]

# LangChain drops an argument of one of these names, or takes it for its own.
_TAKEN = {"args", "callbacks", "cls", "config", "kwargs", "run_manager", "runtime", "self"}
_HEADING = re.compile(r"^\w[\w -]*:(?= *$| .*\n[ \t]+\S)", re.MULTILINE)
_UNDERLINE = re.compile(r"^ *-{3,} *$", re.MULTILINE)


def tools(
    app: object,
    *,
    only: Iterable[str] | None = None,
    read_only: bool = False,
    prefix: str = "",
    options: Options | None = None,
) -> list[AgentTool]:
    """An async function for each tool, whose parameters show a model the server's own schemas.

    A tool's failure and a wrong argument are returned as text, for the model to act on. Other
    errors are raised.

    Args:
        app: The dependency, such as `apps.orders`.
        only: The tools to give, by their methods' or their own names.
        read_only: Give only the tools that the server marks as read-only.
        prefix: Put before each function's name, to tell two servers' tools apart.
        options: The options of every call, such as `timeout` and `elicit`.

    Raises:
        TypeError: `app` is no dependency, `only` is one string, or an option is wrong.
        ValueError: It has no contract, or `only` names a tool that it lacks or `read_only` bars.
    """
    if not isinstance(app, App):
        raise TypeError(f"tools takes a dependency, such as apps.orders; got {app!r}")
    if isinstance(only, str):
        raise TypeError(f"only must be a list: write only={[only]!r}")
    problem = option_problem(options or {})
    if problem:
        raise TypeError(problem)
    alias, specs = app._spec.alias, app._spec.tools
    if specs is None:
        raise ValueError(f"{alias} has no contract, so its tools are not known")
    if only is None:
        chosen = [spec for spec in specs if spec.read_only or not read_only]
    else:
        by_name = {spec.name: spec for spec in specs} | {spec.method: spec for spec in specs}
        chosen = [_named(alias, name, by_name, read_only) for name in only]
    return [_function(app, spec, prefix, options or {}) for spec in chosen]


def definition(tool: Callable[..., Any]) -> Tool:
    """The MCP definition of a method such as `apps.orders.tools.lookup`, or of one of `tools`.

    Raises:
        TypeError: It is neither.
    """
    spec = getattr(tool, "__holon__", None)
    if not isinstance(spec, ToolSpec):
        raise TypeError(f"definition takes a tool, such as apps.orders.tools.lookup; got {tool!r}")
    return Tool.model_validate(spec.definition())


def _named(alias: str, name: str, by_name: Mapping[str, ToolSpec], read_only: bool) -> ToolSpec:
    if name not in by_name:
        raise ValueError(f"{alias} has no tool {name!r}{hint(name, by_name)}")
    if read_only and not by_name[name].read_only:
        raise ValueError(f"{alias}.{name} is not marked read-only")
    return by_name[name]


def _function(app: App, spec: ToolSpec, prefix: str, options: Options) -> AgentTool:
    dependency = app._dependency
    schema, arguments = arguments_of(spec)
    keywords = _keywords(argument.name for argument in arguments)
    hints, schemas = Hints(schema, nested=True), Schemas(schema)
    parameters = [
        Parameter(
            keywords[argument.name],
            Parameter.KEYWORD_ONLY,
            default=argument.default,
            annotation=Annotated[
                hints.of(argument.schema, argument.name), schemas.shown(argument.schema)
            ],
        )
        for argument in arguments
    ]
    wire_names = {keyword: name for name, keyword in keywords.items()}
    defaults = {argument.name: argument.default for argument in arguments}

    async def function(**given: Any) -> Any:
        values = {wire_names.get(k, k): value for k, value in given.items() if value is not MISSING}
        try:
            values = _as_meant(values, defaults, partial(dependency.check_arguments, spec.name))
            return _for_the_model(await dependency.tool_with(spec.name, values, options).run())
        except (ArgumentError, ToolCallError) as error:
            return f"Error: {error}"

    doc = _as_prose(spec.definition().get("description", "")) or f"Call the tool {spec.name}."
    describe(function, spec, Signature(parameters, return_annotation=Any), doc)
    function.__name__ = function.__qualname__ = prefix + spec.method
    return function


def _as_meant(
    values: dict[str, Any], defaults: dict[str, Any], check: Callable[[dict[str, Any]], None]
) -> dict[str, Any]:
    """The values, less each that the schema refuses and that stands for "left out".

    Models write null for that, and frameworks fill in a default, even one that doesn't fit.
    """
    with suppress(ArgumentError):
        check(values)
        return values
    meant = {
        name: value
        for name, value in values.items()
        if defaults.get(name) is Parameter.empty or value not in (None, defaults.get(name))
    }
    for name, value in values.items():
        if name not in meant:
            with suppress(ArgumentError):
                check({**meant, name: value})
                meant[name] = value
    return meant


def _for_the_model(output: Any) -> Any:
    if not isinstance(output, ToolSuccess):
        return output
    if not output.content and output.structured_content is not None:
        return output.structured_content
    if all(isinstance(block, TextContent) for block in output.content):
        return output.text
    return output.model_dump(mode="json", by_alias=True, exclude_none=True)["content"]


def _as_prose(description: str) -> str:
    """Frameworks cut a docstring's sections out of it, so headings are put as Markdown has them."""
    text = _HEADING.sub(r"**\g<0>**", cleandoc(description).strip())
    return _UNDERLINE.sub(lambda line: line[0].replace("-", "="), text)


def _keywords(names: Iterable[str]) -> dict[str, str]:
    """Each argument's Python name, changed again if a framework's pydantic model can't have it."""
    keywords = identifiers(names)
    for name, keyword in keywords.items():
        if keyword.startswith("_"):
            keywords[name] = unused(f"arg{keyword}", keywords.values())
        elif keyword in _TAKEN or (keyword.startswith("model_") and hasattr(BaseModel, keyword)):
            keywords[name] = unused(f"{keyword}_", keywords.values())
    return keywords
