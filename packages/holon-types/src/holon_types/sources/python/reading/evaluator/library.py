"""The parts of the standard library that servers use to put themselves together."""

from __future__ import annotations

import inspect
import json
import posixpath
import sys
import textwrap
from collections.abc import Callable
from functools import cache, partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from . import (
    builtin,
    calls,
    command_lines,
    containers,
    definitions,
    files,
    instances,
    iterators,
    signatures,
    texts,
)
from .data import DefaultDict, NotPlain, compute, lift
from .operators import PIPE
from .values import (
    MISSING,
    Applied,
    Bound,
    Class,
    Condition,
    Deferred,
    External,
    Function,
    Instance,
    Module,
    Names,
    Native,
    Record,
    Unknown,
    Value,
    either,
    likeliest,
    name_of,
    options_of,
    origin_of,
)

if TYPE_CHECKING:
    from .machine import Machine

# Decorators whose presence matters later, or that are known to keep a signature.
DECORATORS = {
    *("builtins.classmethod", "builtins.property", "builtins.staticmethod", "abc.abstractmethod"),
    *("contextlib.asynccontextmanager", "contextlib.contextmanager", "dataclasses.dataclass"),
    *("enum.unique", "functools.cache", "functools.cached_property", "functools.lru_cache"),
    *("functools.total_ordering", "typing.deprecated", "typing.final", "typing.override"),
    *("pydantic.computed_field", "pydantic.dataclass", "pydantic.field_serializer"),
    *("pydantic.field_validator", "pydantic.model_serializer", "pydantic.model_validator"),
    *("pydantic.validate_call", "pydantic.with_config", "warnings.deprecated"),
    "click.option",
}
_RECORDS = {
    *("contextlib.suppress", "dataclasses.field", "enum.auto", "re.compile"),
    *("datetime.date", "datetime.datetime", "datetime.time", "datetime.timedelta"),
    *("decimal.Decimal", "typer.Option", "uuid.UUID"),
}
_RECORD_PACKAGES = ("annotated_types.", "fastmcp.", "mcp.", "pydantic.", "types.", "typing.")
_ANY, _UNION = External("typing.Any"), External("typing.Union")
_NAMED_TUPLE, _NONE_TYPE = External("typing.NamedTuple"), External("builtins.NoneType")
_CONSTANTS = {
    "typing.TYPE_CHECKING": False,
    "types.NoneType": _NONE_TYPE,
    "os.sep": "/",
    "os.path.sep": "/",
    "inspect.Signature.empty": signatures.EMPTY,
    "inspect._empty": signatures.EMPTY,
}
_LOADERS = (
    "importlib.util.module_from_spec",
    "importlib.reload",
    "runpy.run_module",
    "runpy.run_path",
)
_INDENTS = (None, "\t", *range(17))
_MAX_OPTIONS_TEXT = 200
_WRAPPED = ("__name__", "__qualname__", "__doc__", "__module__", "__annotations__")


def attribute(machine: Machine, owner: External, name: str) -> Value:
    if name == "__name__":
        return owner.path.rpartition(".")[2]
    found = External(f"{owner.path}.{name}"[:300])
    if found == PIPE and _is_314(machine):
        return _UNION
    if found.path == "sys.version_info":
        if release := machine.project.python:
            return (*release, "final", 0)
        ours, other = Condition.pair("Python is holon's", "Python is another", likely=True)
        return either([((ours,), tuple(sys.version_info)), ((other,), Unknown(found.path))])
    return _CONSTANTS.get(found.name, found)


def call(machine: Machine, callee: External, args: list[Value], keywords: Names) -> Value:
    name = callee.name
    if handler := _functions().get(name):
        return handler(machine, args, keywords)
    if (result := machine.frameworks.call(callee, args, keywords)) is not MISSING:
        return result
    record = Record(name, machine.place, tuple(args), keywords)
    if name in DECORATORS:
        is_applied = args and isinstance(likeliest(args[0]), Function | Class)
        return definitions.mark(likeliest(args[0]), record) if is_applied else record
    is_class = name.rpartition(".")[2][:1].isupper() or name.startswith("pydantic.con")
    if name in _RECORDS or (is_class and name.startswith(_RECORD_PACKAGES)):
        calls.hand_over(machine, callee, [*args, *keywords.values()])
        return record
    return MISSING


def call_record(record: Record, args: list[Value]) -> Value:
    if record.name in DECORATORS and args:
        return definitions.mark(likeliest(args[0]), record)
    return args[0] if record.name == "typing.NewType" and args else MISSING


def _getenv(machine: Machine, key: Value, default: Value = None) -> Value:
    if not isinstance(key, str):
        return machine.setting("an environment variable", default)
    return machine.setting(f"${key}", machine.environment.get(key, default))


def _update_wrapper(machine: Machine, wrapper: Value, wrapped: Value) -> Value:
    source = likeliest(wrapped)
    holder = source.function if isinstance(source, Bound) else source
    if isinstance(wrapper, Function | Instance | Bound):
        if isinstance(holder, Function):
            wrapper.attributes.update(holder.attributes)
        wrapper.attributes.update({name: machine.attribute(source, name) for name in _WRAPPED})
        wrapper.attributes["__wrapped__"] = source
    return wrapper


def _wraps(machine: Machine, wrapped: Value) -> Value:
    return Native(lambda args, _: _update_wrapper(machine, args[0] if args else None, wrapped))


def _run(machine: Machine, function: Value, /, *args: Value, **keywords: Value) -> Value:
    return iterators.awaited(machine.call(function, *args, keywords=keywords))


def _import_module(machine: Machine, name: Value, package: Value = None) -> Value:
    load = partial(machine.importer.dynamically, package=likeliest(package))
    return machine.branches.choose([(c, partial(load, each)) for c, each in options_of(name)])


def _default_dict(machine: Machine, factory: Value = None, source: Value = ()) -> Value:
    result = machine.branches.born(DefaultDict())
    result.factory = factory
    containers.update(machine, result, source)
    return result


def _modules(machine: Machine, path: Value, prefix: Value = "") -> Value:
    cls = definitions.new_class("ModuleInfo", machine.scope, machine.place, [_NAMED_TUPLE])
    cls.annotations = dict.fromkeys(("module_finder", "name", "ispkg"))
    found = []
    for _, entry in machine.items(path):
        folder = files.real(machine, entry)
        if folder is None or not isinstance(prefix, str):
            return Unknown("the modules of a package")
        for child in sorted(folder.glob("[!.]*")):
            is_package = (child / "__init__.py").is_file()
            if is_package or (child.suffix == ".py" and child.stem != "__init__"):
                parts = (Unknown("a finder"), prefix + child.stem, is_package)
                found.append(Instance(cls, dict(zip(cls.annotations, parts, strict=True))))
    return iterators.iterate(machine, found)


def _members(machine: Machine, owner: Value, predicate: Value = None) -> Value:
    names = builtin.names_in(likeliest(owner))
    if isinstance(names, Unknown):
        return names
    pairs = [(name, machine.attribute(owner, name)) for name in names]
    if predicate is None:
        return pairs

    def test(args: list[Value], keywords: Names) -> Value:
        # What a module imported from elsewhere is not what such a search is after.
        is_outside = isinstance(args[0][1], External | Unknown)
        return not is_outside and machine.call(predicate, args[0][1])

    return machine.entries(iterators.filtered(machine, Native(test), pairs))


def _type_parts(machine: Machine, value: Value) -> tuple[Value, Value]:
    """A type's origin and arguments, in the normal form that `typing` keeps."""
    if isinstance(value, Unknown | Deferred):
        return Unknown(origin_of(value)), Unknown(origin_of(value))
    if not isinstance(value, Applied):
        return None, ()
    name = name_of(value)
    if name in ("typing.Dict", "typing.List", "typing.Set", "typing.Tuple"):
        return External(name.replace("typing", "builtins").lower()), value.args
    if name not in ("typing.Optional", "typing.Union", PIPE.name):
        return value.origin, value.args
    arms: list[Value] = []
    for arm in (*value.args, *((None,) if name == "typing.Optional" else ())):
        origin, inner = _type_parts(machine, arm)
        arms += inner if origin in (_UNION, PIPE) else [_NONE_TYPE if arm is None else arm]
    # `|` makes its own kind of union, unless an operand is from `typing`. 3.14 has only one kind.
    is_typing = any(name_of(a).startswith("typing.") for a in (value, *value.args) if a != _ANY)
    return _UNION if is_typing or _is_314(machine) else PIPE, tuple(dict.fromkeys(arms))


def _is_314(machine: Machine) -> bool:
    return (machine.project.python or sys.version_info[:2]) >= (3, 14)


def _functional_class(
    base: str, machine: Machine, name: Value, spec: Value, **options: Value
) -> Value:
    """`Enum("Colour", ...)`, `TypedDict("Row", {...})` and `NamedTuple("Pair", [...])`."""
    if isinstance(spec, str):
        spec = spec.replace(",", " ").split()
    if isinstance(spec, list | tuple) and all(isinstance(entry, str) for entry in spec):
        blank = Record("enum.auto", machine.place) if base in definitions.ENUMS else _ANY
        spec = dict.fromkeys(spec, blank)
    found = containers.pairs(machine, spec)
    if not isinstance(name, str) or any(c or not isinstance(pair[0], str) for c, pair in found):
        return Unknown(f"{base}(...)")
    bases = [options.pop("type")] if "type" in options else []
    cls = definitions.new_class(name, machine.scope, machine.place, [*bases, External(base)])
    cls.keywords = options
    if base in definitions.ENUMS:
        cls.attributes.update(pair for _, pair in found)
        definitions.make_members(cls)
    else:
        cls.annotations = dict(pair for _, pair in found)
    return cls


def _load_json(machine: Machine, text: Value) -> Value:
    return containers.copy(machine, compute(json.loads, [text], {}), {})


def _is_coroutine_function(value: Value) -> bool:
    function = value.function if isinstance(value, Bound) else value
    return isinstance(function, Function) and type(function.node).__name__ == "AsyncFunctionDef"


def _version(machine: Machine, distribution: Value) -> Value:
    version = machine.project.version_of(distribution) if isinstance(distribution, str) else None
    return version or Unknown("an installed version")


def _dumps(value: Value, **options: Value) -> str:
    if len(str(options)) > _MAX_OPTIONS_TEXT or options.get("indent") not in _INDENTS:
        raise NotPlain
    return json.dumps(value, **options)


@cache
def _functions() -> dict[str, builtin.Handler]:
    def first(machine: Machine, value: Value = None, /, *_: Value, **__: Value) -> Value:
        return iterators.awaited(value)

    def as_dict(machine: Machine, args: list[Value], keywords: Names) -> Value:
        return machine.call(External("builtins.dict"), *args, keywords=keywords)

    adapted: dict[str, Callable[..., Value]] = {
        "anyio.run": lambda machine, *args, **options: _run(machine, *args),
        "anyio.to_thread.run_sync": lambda machine, *args, **options: _run(machine, *args),
        "asyncio.create_task": first,
        "asyncio.run": first,
        "asyncio.to_thread": _run,
        "collections.defaultdict": _default_dict,
        "collections.namedtuple": partial(_functional_class, "typing.NamedTuple"),
        "copy.copy": lambda machine, value: containers.copy(machine, value),
        "copy.deepcopy": lambda machine, value: containers.copy(machine, value, {}),
        "dataclasses.replace": instances.replace,
        "functools.partial": lambda m, function, /, *args, **named: Bound(function, args, named),
        "functools.update_wrapper": _update_wrapper,
        "functools.wraps": _wraps,
        "importlib.import_module": _import_module,
        **dict.fromkeys(_LOADERS, lambda m, *_, **__: m.importer.dynamically(Unknown("a path"))),
        "importlib.metadata.version": _version,
        "inspect.getdoc": lambda m, owner: lift(
            lambda doc: doc and compute(inspect.cleandoc, [doc], {}), m.attribute(owner, "__doc__")
        ),
        "inspect.getmembers": _members,
        "json.load": lambda m, file: _load_json(m, m.call(m.attribute(file, "read"))),
        "json.loads": _load_json,
        "os.environ.get": _getenv,
        "os.environ.setdefault": lambda machine, key, value: (
            _getenv(machine, key, machine.environment.setdefault(key, value))
            if isinstance(key, str)
            else MISSING
        ),
        "os.getenv": _getenv,
        "pkgutil.iter_modules": _modules,
        "sys.path.append": lambda machine, path: machine.importer.add_root(path),
        "sys.path.insert": lambda machine, at, path: machine.importer.add_root(path),
        "types.MappingProxyType": first,
        "typing.cast": lambda machine, kind, value: value,
        "typing.get_args": lambda machine, value: lift(
            lambda each: _type_parts(machine, each)[1], value
        ),
        "typing.get_origin": lambda machine, value: lift(
            lambda each: _type_parts(machine, each)[0], value
        ),
        **{
            base: partial(_functional_class, base)
            for base in (*definitions.ENUMS, "typing.TypedDict", "typing.NamedTuple")
        },
    }
    tests: dict[str, Callable[[Value], bool]] = {
        "asyncio.iscoroutinefunction": _is_coroutine_function,
        "inspect.isclass": lambda value: isinstance(value, Class),
        "inspect.iscoroutinefunction": _is_coroutine_function,
        "inspect.isfunction": lambda value: isinstance(value, Function),
        "inspect.ismethod": lambda value: isinstance(value, Bound),
        "inspect.ismodule": lambda value: isinstance(value, Module),
        "inspect.isroutine": lambda value: isinstance(value, Function | Bound),
    }
    pure: dict[str, Callable[..., Value]] = {
        "inspect.cleandoc": inspect.cleandoc,
        "json.dumps": _dumps,
        **texts.SEARCHES,
        "os.path.abspath": posixpath.normpath,
        "os.path.realpath": posixpath.normpath,
        "pathlib.Path": PurePosixPath,
        "textwrap.dedent": textwrap.dedent,
        **{
            f"os.path.{name}": getattr(posixpath, name)
            for name in ("basename", "dirname", "join", "normpath", "splitext")
        },
    }
    return {
        **builtin.FUNCTIONS,
        **files.FUNCTIONS,
        **{name: builtin.adapt(function) for name, function in adapted.items()},
        **{name: builtin.inspecting(test) for name, test in tests.items()},
        **{name: builtin.pure(function) for name, function in pure.items()},
        "argparse.ArgumentParser": command_lines.new_parser,
        "collections.OrderedDict": as_dict,
        "inspect.Parameter": signatures.new_parameter,
        "inspect.Signature": signatures.new_signature,
        "inspect.signature": signatures.inspect_signature,
        "os._exit": builtin.stop,
        "pydantic.ConfigDict": as_dict,
        "pydantic.SettingsConfigDict": as_dict,
        "sys.exit": builtin.stop,
    }
