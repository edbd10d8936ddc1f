"""The outside types that have a real counterpart here."""

from __future__ import annotations

import builtins
import collections
import collections.abc
import datetime
import decimal
import fractions
import ipaddress
import pathlib
import re
import typing
import uuid
import zoneinfo
from typing import Annotated, Any

import annotated_types
import mcp.types
import pydantic
import pydantic.alias_generators
import pydantic.json_schema
import typing_extensions
from mcp.server.mcpserver import Audio, Image


class Injected:
    """Stands for a parameter that the framework fills in."""


class ToolResult:
    """Stands for fastmcp's whole result."""


class File(Image):
    """Stands for fastmcp's file content."""


def _names(module: Any, names: str, package: str | None = None) -> dict[str, Any]:
    return {f"{package or module.__name__}.{n}": getattr(module, n) for n in names.split()}


def _text_in(format: str) -> Any:
    return Annotated[str, pydantic.WithJsonSchema({"type": "string", "format": format})]


_ABSTRACT = """AsyncGenerator AsyncIterable AsyncIterator Awaitable Collection Generator Hashable
    Iterable Iterator Mapping MutableMapping MutableSequence MutableSet Sequence Set"""
_PYDANTIC_TYPES = """AmqpDsn AnyHttpUrl AnyUrl AnyWebsocketUrl AwareDatetime Base64Bytes Base64Str
    Base64UrlBytes Base64UrlStr BaseModel ByteSize DirectoryPath FilePath FileUrl FiniteFloat FtpUrl
    FutureDate FutureDatetime HttpUrl IPvAnyAddress IPvAnyInterface IPvAnyNetwork Json JsonValue
    MongoDsn MySQLDsn NaiveDatetime NegativeFloat NegativeInt NewPath NonNegativeFloat
    NonNegativeInt NonPositiveFloat NonPositiveInt OnErrorOmit PastDate PastDatetime PositiveFloat
    PositiveInt PostgresDsn RedisDsn SecretBytes SecretStr SerializeAsAny SkipValidation StrictBool
    StrictBytes StrictFloat StrictInt StrictStr UUID1 UUID3 UUID4 UUID5 WebsocketUrl"""

TYPES: dict[str, Any] = {
    **_names(builtins, "bool bytes complex dict float frozenset int list object set str tuple"),
    **_names(typing, f"{_ABSTRACT} AbstractSet Any Counter DefaultDict Deque Dict FrozenSet List"),
    **_names(typing, "NoReturn Optional OrderedDict Pattern Text Tuple Union"),
    **_names(typing_extensions, "NotRequired ReadOnly Required", "typing"),
    **_names(collections, "Counter OrderedDict defaultdict deque"),
    **_names(collections.abc, _ABSTRACT, "collections.abc"),
    **_names(datetime, "date datetime time timedelta"),
    **_names(ipaddress, "IPv4Address IPv4Interface IPv4Network"),
    **_names(ipaddress, "IPv6Address IPv6Interface IPv6Network"),
    **_names(pathlib, "Path PurePath PurePosixPath PureWindowsPath"),
    **_names(pydantic, _PYDANTIC_TYPES),
    **_names(pydantic.json_schema, "SkipJsonSchema", "pydantic"),
    **_names(decimal, "Decimal"),
    **_names(fractions, "Fraction"),
    **_names(re, "Pattern"),
    **_names(uuid, "UUID"),
    **_names(zoneinfo, "ZoneInfo"),
    **{f"mcp.{n}": v for n, v in vars(mcp.types).items() if n[0].isupper() and not n.isupper()},
    "mcp.Content": mcp.types.ContentBlock,
    "typing.LiteralString": str,
    "types.UnionType": typing.Union,
    "builtins.NoneType": type(None),
    # The real ones need the email-validator package.
    "pydantic.EmailStr": _text_in("email"),
    "pydantic.NameEmail": _text_in("name-email"),
    **dict.fromkeys(("mcp.Context", "fastmcp.Context"), Injected),
    **dict.fromkeys(("mcp.Image", "fastmcp.Image"), Image),
    **dict.fromkeys(("mcp.Audio", "fastmcp.Audio"), Audio),
    "fastmcp.File": File,
    "fastmcp.ToolResult": ToolResult,
}
TYPES = {name: kind for name, kind in TYPES.items() if not isinstance(kind, str)}

CONSTRAINED = _names(pydantic, "conbytes condecimal confloat conint conlist conset constr")
"""Functions that make a type."""

METADATA: dict[str, Any] = {
    **_names(annotated_types, "Ge Gt Interval Le Len Lt MaxLen MinLen MultipleOf"),
    **_names(pydantic, "AfterValidator AliasChoices AliasPath AllowInfNan BeforeValidator"),
    **_names(pydantic, "Discriminator PlainSerializer PlainValidator Strict StringConstraints Tag"),
    **_names(pydantic, "UrlConstraints WithJsonSchema WrapSerializer WrapValidator"),
    **_names(pydantic.json_schema, "Examples SkipJsonSchema", "pydantic"),
}
"""Classes whose objects go into `Annotated` or `Field`."""

ALIAS_GENERATORS = {
    f"pydantic.{name}": getattr(pydantic.alias_generators, name)
    for name in ("to_camel", "to_pascal", "to_snake")
}
