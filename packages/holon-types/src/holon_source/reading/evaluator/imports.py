"""Imports: the server's own modules are evaluated, once each, and all others stay names."""

from __future__ import annotations

import ast
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..parsing import UnreadableSource, parse
from . import files
from .branches import Frame, Raised
from .budget import Stalled
from .objects import External, Function, Module
from .unknowns import Conditions, Failure, Maybe, Unknown, likeliest, origin_of
from .values import MISSING, Place, Value

if TYPE_CHECKING:
    from .machine import Machine

_Import = ast.Import | ast.ImportFrom
_ALWAYS_THERE = {"mcp", "mcp_types", "fastmcp", "pydantic", "typing_extensions", "anyio"}


class Importer:
    def __init__(self, machine: Machine) -> None:
        self.modules: dict[Path, Module] = {}
        self.unreadable: list[UnreadableSource] = []
        self._machine, self._project = machine, machine.project
        self._extra_roots: list[Path] = []
        self._conditional: dict[Module, tuple[Conditions, list[Maybe]]] = {}

    def load(self, path: Path) -> Module:
        """The module in a file or folder, evaluated after the packages that hold it."""
        path = path / "__init__.py" if (path / "__init__.py").is_file() else path
        folder = path.parent if path.name == "__init__.py" else path if path.is_dir() else None
        above = (folder or path).parent
        parent = None
        if path not in self.modules and self._project.is_package(above):
            parent = self.load(above)
        if module := self.modules.get(path):
            self._relax(module)
            return module
        name = self._project.module_name(folder or path)
        module = self.modules[path] = Module(name, path, self._project.label(path), folder)
        self._evaluate(module)
        if parent:
            parent.attributes.setdefault(name.rpartition(".")[2], module)
        return module

    def by_name(self, name: str) -> Value:
        """A module by its absolute name, or `MISSING` if its package is ours and lacks it."""
        first, *rest = name.split(".")
        path = self._project.find(first, self._extra_roots)
        return self._descend(path, rest) if path else External(name)

    def _relative(self, name: str, level: int, anchor: Module) -> Value:
        folder = anchor.folder or anchor.path.parent
        for _ in range(level - 1):
            folder = folder.parent
        parts, is_inside = name.split(".") if name else [], folder.is_relative_to(self._project.top)
        found = self._descend(folder, parts) if is_inside else MISSING
        return self._require("." * level + name, found)

    def member(self, module: Module, name: str) -> Value:
        if name in module.attributes:
            return module.attributes[name]
        if name == "__dict__":
            return module.attributes
        if module.folder and (path := self._project.child(module.folder, name)):
            return self.load(path)
        if isinstance(lazy := module.attributes.get("__getattr__"), Function):
            with contextlib.suppress(Raised):
                return self._machine.call(lazy, name)
        return MISSING

    def add_root(self, path: Value) -> None:
        if folder := files.locate(self._machine, likeliest(path)):
            self._extra_roots.append(folder)

    def imported(self, node: _Import, by: Module) -> Iterator[tuple[str, Value]]:
        """Each name that a statement binds, and its value."""
        if isinstance(node, ast.Import):
            for alias in node.names:
                module, first = self.dynamically(alias.name), alias.name.partition(".")[0]
                yield alias.asname or first, module if alias.asname else self.by_name(first)
            return
        name, names = node.module or "", {a.asname or a.name: a.name for a in node.names}
        by.defers_annotations |= name == "__future__" and "annotations" in names
        source = self._relative(name, node.level, by) if node.level else self.dynamically(name)
        if names.pop("*", None):
            by.is_open |= not isinstance(source, Module) or source.is_open
            held = source.attributes if isinstance(source, Module) else {}
            public = held.get("__all__", [each for each in held if not each.startswith("_")])
            names = {n: n for _, n in self._machine.items(public) if isinstance(n, str)}
        for local, member in names.items():
            value = self._machine.attribute(source, member)
            if isinstance(value, Module):
                self._relax(value)
            yield local, Unknown(member) if isinstance(value, Failure) else value

    def optional_package(self, block: list[ast.stmt]) -> str | None:
        """The first package that a block imports and that may not be installed."""
        for first in (name.partition(".")[0] for name in _imported_by(block)):
            is_there = first in _ALWAYS_THERE or first in sys.stdlib_module_names
            if not is_there and not self._project.find(first, self._extra_roots):
                return first
        return None

    def fails(self, block: list[ast.stmt]) -> bool:
        """Whether a block imports from a generation of the SDK that the server doesn't have."""
        return any(map(self._project.lacks, _imported_by(block)))

    def dynamically(self, name: Value, package: Value = None) -> Value:
        """`importlib.import_module`."""
        if name is None:
            raise Raised("TypeError")
        if not isinstance(name, str):
            self._machine.lose(f"the module imported here depends on {origin_of(name)}")
            return Unknown("an imported module")
        if not name.startswith("."):
            return self._require(name, self.by_name(name))
        anchor = self.by_name(package) if isinstance(package, str) else None
        if not isinstance(anchor, Module):
            return self.dynamically(package if isinstance(package, Unknown) else Unknown(name))
        return self._relative(name.lstrip("."), len(name) - len(name.lstrip(".")), anchor)

    @contextlib.contextmanager
    def top_level(self, place: Place) -> Iterator[None]:
        """Evaluate something at the top level, where a failure must not cost what follows it."""
        machine, started_at = self._machine, self._machine.budget.steps
        machine.frames.append(Frame(depth=len(machine.branches.active)))
        machine.place = place
        try:
            with machine.branches.under():
                yield
        except Raised as error:
            if error.kind != "SystemExit":
                machine.lose(f"this seems to raise {error.kind}", place)
        except (Stalled, RecursionError) as error:
            if isinstance(error, Stalled) and not machine.budget.is_to_blame(started_at):
                raise
            machine.budget.progress()
            machine.lose("this is too long or too deep to read", place)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # Source can combine values in more ways than the stand-ins foresee.
            machine.lose(f"this can't be followed ({type(error).__name__})")
        finally:
            machine.frames.pop()

    def _descend(self, path: Path, parts: list[str]) -> Value:
        for part in parts:
            if (child := self._project.child(path, part)) is None:
                return MISSING
            path = child
        return self.load(path)

    def _require(self, name: str, module: Value) -> Value:
        if module is not MISSING:
            return module
        # Build tools write a version module, so a checkout is whole without it.
        if not name.rstrip("_").endswith("version"):
            self._machine.gap(f"{name} is not in the source; whatever it defines is missing")
        return Unknown(name)

    def _evaluate(self, module: Module) -> None:
        machine = self._machine
        module.attributes.update(
            __name__=module.name,
            __package__=module.name if module.folder else module.name.rpartition(".")[0],
            __file__=str(files.virtual(machine, module.path)),
        )
        if module.folder:
            module.attributes["__path__"] = [str(files.virtual(machine, module.folder))]
        if module.path == module.folder:
            return
        machine.budget.file = module.label
        try:
            if self._project.is_led_astray(module.path):
                reason = "a link to a hidden file or out of the project is not followed"
                raise UnreadableSource(module.label, 1, reason)
            module.tree = parse(module.path, module.label)
        except UnreadableSource as error:
            module.is_open = True
            self.unreadable.append(error)
            machine.gap(
                f"{error.reason}; what the file defines is missing", Place(error.file, error.line)
            )
            return
        module.attributes["__doc__"] = ast.get_docstring(module.tree, clean=False)
        machine.budget.progress()
        place, first = machine.place, len(machine.branches.maybes)
        with machine.branches.for_good():
            for node in module.tree.body:
                with self.top_level(module.scope.place(node)):
                    machine.within(module.scope).execute([node])
        machine.place = place
        if conditions := tuple(machine.branches.active):
            self._conditional[module] = (conditions, machine.branches.maybes[first:])

    def _relax(self, module: Module) -> None:
        """What a module did is no longer conditional once it is imported on another path too."""
        conditions, effects = self._conditional.get(module, ((), []))
        if lifted := [c for c in conditions if c not in self._machine.branches.active]:
            self._conditional[module] = (tuple(c for c in conditions if c not in lifted), effects)
            for effect in effects:
                effect.conditions = tuple(c for c in effect.conditions if c not in lifted)


def _imported_by(block: list[ast.stmt]) -> Iterator[str]:
    for node in block:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
