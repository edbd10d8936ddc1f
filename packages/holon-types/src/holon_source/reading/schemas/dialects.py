"""How each framework turns a signature into schemas."""

from __future__ import annotations

import inspect
import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import mcp.types
import pydantic
from mcp.server.mcpserver import Audio, Image
from mcp.server.mcpserver.exceptions import InvalidSignature
from mcp.server.mcpserver.tools import Tool
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from holon_source.listing import JsonObject

from .catalog import ToolResult

_CONTENT = (*typing.get_args(mcp.types.ContentBlock), Image, Audio)
_UNIONS = (typing.Union, types.UnionType)
_EMPTY = inspect.Signature.empty


@dataclass(frozen=True)
class Sdk:
    """The official SDK. Ours does the work; what 1.x does differently is arranged around it."""

    release: tuple[int, ...]

    def input_schema(self, parameters: Sequence[inspect.Parameter]) -> JsonObject:
        return Tool.from_function(_stub(parameters), structured_output=False).parameters

    def output_schema(self, returns: Any, structured: bool | None) -> JsonObject | None:
        if self.release < (1, 10) or structured is False:
            return None
        if self.release < (2,):
            bare = _unannotated(returns)
            if bare in (dict, list, tuple, set, frozenset, _EMPTY):
                return None
            # 1.x gives content blocks a schema, and wraps `typing.Dict` though not `dict`.
            structured = True
            if typing.get_origin(bare) is dict and not isinstance(bare, types.GenericAlias):
                returns = pydantic.create_model("Output", result=returns)
        try:
            tool = Tool.from_function(_stub((), returns), structured_output=structured)
        except (InvalidSignature, pydantic.PydanticSchemaGenerationError):
            return None
        if tool.output_schema and self.release < (2,):
            for schema in (tool.output_schema, *tool.output_schema.get("$defs", {}).values()):
                _as_in_sdk_1(schema)
        return tool.output_schema


@dataclass(frozen=True)
class FastMcp:
    release: tuple[int, ...]

    def input_schema(self, parameters: Sequence[inspect.Parameter]) -> JsonObject:
        schema = pydantic.TypeAdapter(_stub(parameters)).json_schema(schema_generator=_Untitled)
        return self._pruned(schema)

    def output_schema(self, returns: Any, structured: bool | None) -> JsonObject | None:
        if self.release < (2, 10) or returns in (_EMPTY, None, Any) or self._is_opaque(returns):
            return None
        arms = _arms(returns)
        if mcp.types.InputRequiredResult in arms:
            rest = tuple(arm for arm in arms if arm is not mcp.types.InputRequiredResult)
            return self.output_schema(typing.Union[rest], structured) if rest else None  # noqa: UP007
        try:
            schema = self._serialized(returns, returns)
            root = schema.get("$defs", {}).get(schema.get("$ref", "").rpartition("/")[2], schema)
            if root.get("type") == "object" or "properties" in root:
                return {**root, **{key: value for key, value in schema.items() if key != "$ref"}}
            schema = self._serialized(pydantic.create_model("Output", result=returns), returns)
        except pydantic.PydanticSchemaGenerationError:
            return None
        del schema["title"]
        return {**schema, "x-fastmcp-wrap-result": True}

    def _is_opaque(self, returns: Any) -> bool:
        opaque = (*_CONTENT, ToolResult)
        if self.release >= (4,):
            bare = _unannotated(returns)
            args = [arg for arg in typing.get_args(bare) if arg not in (Any, ...)]
            is_sequence = (typing.get_origin(bare) or bare) in (list, tuple, Sequence)
            is_fixed = typing.get_origin(bare) is tuple and ... not in typing.get_args(bare)
            if is_sequence and not args and not is_fixed:
                return True
            if mcp.types.CallToolResult in _arms(returns):
                return True
        return _mentions(returns, opaque) or (self.release >= (3,) and bytes in _arms(returns))

    def _serialized(self, real: Any, returns: Any) -> JsonObject:
        models = (arm for arm in _arms(returns) if hasattr(arm, "model_config"))
        config = getattr(next(models, None), "model_config", {})
        schema = pydantic.TypeAdapter(real).json_schema(
            mode="serialization",
            by_alias=self.release < (3,) or config.get("serialize_by_alias") is not False,
            schema_generator=_AliasesOnRequest if self.release >= (4,) else _Untitled,
        )
        return self._pruned(schema)

    def _pruned(self, schema: JsonObject) -> JsonObject:
        for each in (schema, *schema.get("$defs", {}).values()) if self.release < (3,) else ():
            if each.get("additionalProperties") is False:
                del each["additionalProperties"]
        return schema


Dialect = Sdk | FastMcp


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _AliasesOnRequest(_Untitled):
    """From fastmcp 4 on, a class's output uses aliases only if its own settings ask for them."""

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        return self._as_configured(super().model_schema, schema)

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> JsonSchemaValue:
        return self._as_configured(super().dataclass_schema, schema)

    def _as_configured(self, generate: Callable[[Any], JsonObject], schema: Any) -> JsonObject:
        outer, config = self.by_alias, schema.get("config", {})
        self.by_alias = bool(config.get("serialize_by_alias"))
        generated = generate(schema)
        self.by_alias = outer
        return generated


def _as_in_sdk_1(schema: JsonObject) -> None:
    """Turn the schema of one of our SDK's content classes into that of its 1.x namesake."""
    cls = getattr(mcp.types, schema.get("title", ""), None)
    names = {field.alias or name for name, field in getattr(cls, "model_fields", {}).items()}
    properties = schema.get("properties", {})
    if not names or names != set(properties):
        return
    schema["additionalProperties"] = True
    for newer in ("lastModified", "theme"):
        properties.pop(newer, None)
    if "uri" in properties:
        properties["uri"] |= {"format": "uri", "minLength": 1}
    if "type" in properties:
        schema["required"] = ["type", *schema.get("required", ())]


def _stub(parameters: Sequence[inspect.Parameter], returns: Any = _EMPTY) -> Any:
    def tool() -> None: ...

    hints = {parameter.name: parameter.annotation for parameter in parameters} | {"return": returns}
    tool.__annotations__ = {name: hint for name, hint in hints.items() if hint is not _EMPTY}
    vars(tool)["__signature__"] = inspect.Signature(parameters, return_annotation=returns)
    return tool


def _unannotated(real: Any) -> Any:
    return typing.get_args(real)[0] if typing.get_origin(real) is Annotated else real


def _arms(real: Any) -> list[Any]:
    real = _unannotated(real)
    if typing.get_origin(real) in _UNIONS:
        return [arm for arg in typing.get_args(real) for arm in _arms(arg)]
    return [real]


def _mentions(real: Any, kinds: tuple[type, ...]) -> bool:
    if args := typing.get_args(_unannotated(real)):
        return any(_mentions(arg, kinds) for arg in args)
    return isinstance(real := _unannotated(real), type) and issubclass(real, kinds)
