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

from . import builtin, calls, command_lines, containers, files, instances, iterators, signatures
from .data import NotPlain, compute, lift
from .definitions import make_members, mark, new_class
from .objects import (
    ENUMS,
    Applied,
    Bound,
    Class,
    Deferred,
    External,
    Function,
    Instance,
    Module,
    Native,
    Record,
    name_of,
)
from .operators import PIPE
from .texts import SEARCHES
from .unknowns import Unknown, likeliest, likely, options_of, origin_of, setting
from .values import MISSING, Arguments, DefaultDict, Names, Value, apply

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
    **dict.fromkeys(("os.sep", "os.path.sep"), "/"),
    **{f"inspect.{n}": signatures.EMPTY for n in ("_empty", "Parameter.empty", "Signature.empty")},
}
_LOADERS = {"importlib.util.module_from_spec", "importlib.reload"}
_LOADERS |= {"runpy.run_module", "runpy.run_path"}
_DICTS = ("collections.OrderedDict", "pydantic.ConfigDict", "pydantic.SettingsConfigDict")
_PATH_FUNCTIONS = ("basename", "dirname", "join", "normpath", "splitext")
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
        return likely(tuple(sys.version_info), "Python is holon's", "Python is another", found.path)
    return _CONSTANTS.get(found.name, found)


def call(machine: Machine, callee: External, args: Arguments, keywords: Names) -> Value:
    name = callee.name
    if handler := _functions().get(name):
        return apply(handler, [machine, *args], keywords)
    if (result := machine.frameworks.call(callee, args, keywords)) is not MISSING:
        return result
    record = Record(name, machine.place, args, keywords)
    if name in DECORATORS:
        is_applied = args and isinstance(likeliest(args[0]), Function | Class)
        return mark(likeliest(args[0]), record) if is_applied else record
    is_class = name.rpartition(".")[2][:1].isupper() or name.startswith("pydantic.con")
    if name in _RECORDS or (is_class and name.startswith(_RECORD_PACKAGES)):
        calls.hand_over(machine, callee, [*args, *keywords.values()])
        return record
    return MISSING


def _getenv(machine: Machine, key: Value, default: Value = None) -> Value:
    if not isinstance(key, str):
        return setting("an environment variable", default)
    return setting(f"${key}", machine.environment.get(key, default))


def _update_wrapper(machine: Machine, wrapper: Value, wrapped: Value) -> Value:
    source = likeliest(wrapped)
    holder = source.function if isinstance(source, Bound) else source
    if isinstance(wrapper, Function | Instance | Bound):
        if isinstance(holder, Function):
            wrapper.attributes.update(holder.attributes)
        wrapper.attributes.update({name: machine.attribute(source, name) for name in _WRAPPED})
        wrapper.attributes["__wrapped__"] = source
    return wrapper


def _run(machine: Machine, function: Value, /, *args: Value, **keywords: Value) -> Value:
    return iterators.awaited(machine.call(function, *args, keywords=keywords))


def _import_module(machine: Machine, name: Value, package: Value = None) -> Value:
    load = partial(machine.importer.dynamically, package=likeliest(package))
    return machine.branches.choose([(c, partial(load, each)) for c, each in options_of(name)])


def _default_dict(machine: Machine, factory: Value = None, source: Value = ()) -> Value:
    result = machine.branches.born(DefaultDict())
    result.factory = factory
    containers.extend(machine, result, source)
    return result


def _modules(machine: Machine, path: Value, prefix: Value = "") -> Value:
    cls = new_class("ModuleInfo", machine.scope, machine.place, [_NAMED_TUPLE])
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
    # What a module imported from elsewhere is not what such a search is after.
    own = [pair for pair in pairs if not isinstance(pair[1], External | Unknown)]
    test = Native(lambda pair: machine.call(predicate, pair[1]))
    return machine.entries(iterators.filtered(machine, test, own))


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


def _made_class(base: str, machine: Machine, name: Value, spec: Value, **options: Value) -> Value:
    """`Enum("Colour", ...)`, `TypedDict("Row", {...})` and `NamedTuple("Pair", [...])`."""
    if isinstance(spec, str):
        spec = spec.replace(",", " ").split()
    if isinstance(spec, list | tuple) and all(isinstance(entry, str) for entry in spec):
        blank = Record("enum.auto", machine.place) if base in ENUMS else _ANY
        spec = dict.fromkeys(spec, blank)
    found = containers.pairs(machine, spec)
    if not isinstance(name, str) or any(c or not isinstance(pair[0], str) for c, pair in found):
        return Unknown(f"{base}(...)")
    bases = [options.pop("type")] if "type" in options else []
    cls = new_class(name, machine.scope, machine.place, [*bases, External(base)])
    cls.keywords = options
    if base in ENUMS:
        cls.attributes.update(pair for _, pair in found)
        make_members(cls)
    else:
        cls.annotations = dict(pair for _, pair in found)
    return cls


def _load_json(machine: Machine, text: Value) -> Value:
    return containers.copy(machine, compute(json.loads, text), {})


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


def _set_default_variable(machine: Machine, key: Value, value: Value) -> Value:
    is_known = isinstance(key, str)
    return _getenv(machine, key, machine.environment.setdefault(key, value) if is_known else value)


def _docstring(machine: Machine, owner: Value) -> Value:
    doc = machine.attribute(owner, "__doc__")
    return compute(lambda text: text and inspect.cleandoc(text), doc)


def _first(machine: Machine, value: Value = None, /, *_: Value, **__: Value) -> Value:
    return iterators.awaited(value)


def _is_a(*kinds: type) -> Callable[..., Value]:
    return builtin.inspecting(lambda value: isinstance(value, kinds))


@cache
def _functions() -> dict[str, Callable[..., Value]]:
    """Each takes the machine, and then what the source passes."""
    pure: dict[str, Callable[..., Value]] = {
        "inspect.cleandoc": inspect.cleandoc,
        "json.dumps": _dumps,
        "pathlib.Path": PurePosixPath,
        "textwrap.dedent": textwrap.dedent,
        **SEARCHES,
        **dict.fromkeys(("os.path.abspath", "os.path.realpath"), posixpath.normpath),
        **{f"os.path.{name}": getattr(posixpath, name) for name in _PATH_FUNCTIONS},
    }
    return {
        **builtin.FUNCTIONS,
        **files.FUNCTIONS,
        **{name: builtin.pure(function) for name, function in pure.items()},
        **{b: partial(_made_class, b) for b in (*ENUMS, "typing.TypedDict", "typing.NamedTuple")},
        **dict.fromkeys(_LOADERS, lambda m, *_, **__: m.importer.dynamically(Unknown("a path"))),
        **dict.fromkeys(_DICTS, containers.to_dict),
        **dict.fromkeys(("anyio.run", "anyio.to_thread.run_sync"), lambda m, *a, **_: _run(m, *a)),
        **dict.fromkeys(("asyncio.create_task", "asyncio.run", "types.MappingProxyType"), _first),
        **dict.fromkeys(("os.environ.get", "os.getenv"), _getenv),
        **dict.fromkeys(("os._exit", "sys.exit"), builtin.stop),
        "argparse.ArgumentParser": command_lines.new_parser,
        "asyncio.iscoroutinefunction": builtin.inspecting(_is_coroutine_function),
        "asyncio.to_thread": _run,
        "collections.defaultdict": _default_dict,
        "collections.namedtuple": partial(_made_class, "typing.NamedTuple"),
        "copy.copy": containers.copy,
        "copy.deepcopy": lambda machine, value: containers.copy(machine, value, {}),
        "dataclasses.replace": instances.replace,
        "functools.partial": lambda m, function, /, *args, **named: Bound(function, args, named),
        "functools.update_wrapper": _update_wrapper,
        "functools.wraps": lambda m, wrapped: Native(partial(_update_wrapper, m, wrapped=wrapped)),
        "importlib.import_module": _import_module,
        "importlib.metadata.version": _version,
        "inspect.Parameter": lambda m, *a, **named: signatures.new_parameter(m.place, *a, **named),
        "inspect.Signature": lambda m, *a, **kw: signatures.new_signature(m, m.place, *a, **kw),
        "inspect.getdoc": _docstring,
        "inspect.getmembers": _members,
        "inspect.isclass": _is_a(Class),
        "inspect.iscoroutinefunction": builtin.inspecting(_is_coroutine_function),
        "inspect.isfunction": _is_a(Function),
        "inspect.ismethod": _is_a(Bound),
        "inspect.ismodule": _is_a(Module),
        "inspect.isroutine": _is_a(Function, Bound),
        "inspect.signature": signatures.inspect_signature,
        "json.load": lambda m, file: _load_json(m, m.call(m.attribute(file, "read"))),
        "json.loads": _load_json,
        "os.environ.setdefault": _set_default_variable,
        "pkgutil.iter_modules": _modules,
        "sys.path.append": lambda machine, path: machine.importer.add_root(path),
        "sys.path.insert": lambda machine, at, path: machine.importer.add_root(path),
        "typing.cast": lambda machine, kind, value: value,
        "typing.get_args": lambda m, value: lift(lambda each: _type_parts(m, each)[1], value),
        "typing.get_origin": lambda m, value: lift(lambda each: _type_parts(m, each)[0], value),
    }
