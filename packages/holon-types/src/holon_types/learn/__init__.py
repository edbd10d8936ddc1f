"""`holon types learn`: an output schema from saved results. It never calls a tool."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from pathlib import Path

from holon.tooling import Validator, schema_problem
from holon_types import console
from holon_types.codegen.text import identifier, identifiers
from holon_types.contract import Tool
from holon_types.errors import InputError
from holon_types.files import shown, write_text
from holon_types.generate import check_ours, render
from holon_types.learn.infer import infer, widen
from holon_types.learn.samples import read_samples
from holon_types.project.layout import Project
from holon_types.project.learned import learned_path, read_learned, write_learned
from holon_types.project.lock import Lock


def learn(project: Project, name: str, files: Sequence[Path], *, replace: bool) -> None:
    check_ours(project.module)
    lock = Lock.read(project.lock)
    alias, tool = _find(name, lock)
    if tool.output_schema is not None:
        raise InputError(
            f"{alias}.{tool.name} publishes an output schema; there is nothing to learn"
        )
    target = project.root / learned_path(alias, tool.name)
    known = None if replace or not target.exists() else read_learned(target)
    if known is not None and (problem := schema_problem(known)):
        raise InputError(f"{shown(target)}: {problem}; correct it, or use --replace")
    samples = read_samples(files, is_list=isinstance(known, dict) and known.get("type") == "array")
    values = [sample for _, sample in samples]
    try:
        schema = infer(values) if known is None else widen(known, values)
    except RecursionError as error:
        raise InputError("a sample is nested too deeply") from error
    if problem := schema_problem(schema):
        raise InputError(f"the samples give no usable schema: {problem}")
    validator = Validator(schema)
    for file, sample in samples:
        if misfit := validator.misfit(sample):
            raise InputError(
                f"{shown(file)}: {misfit.describe('the sample')}, by a rule in {shown(target)}; "
                "edit that file, or use --replace"
            )
    write_learned(target, schema)
    write_text(project.module, render(project, lock)[0])
    console.say(
        f"Learned {alias}.{tool.name} from {console.count(len(values), 'sample')}: {shown(target)}"
    )


def _find(name: str, lock: Lock) -> tuple[str, Tool]:
    if not lock.entries:
        raise InputError("holon.lock has no dependency; run `holon types generate` first")
    by_wire, by_method = {}, {}
    for alias, entry in lock.entries.items():
        tools = {tool.name: tool for tool in entry.contract.tools} if entry.contract else {}
        for wire, method in identifiers(tools).items():
            for prefix in (identifier(alias), alias):
                by_wire[f"{prefix}.{wire}"] = by_method[f"{prefix}.{method}"] = alias, tools[wire]
    if found := by_wire.get(name) or by_method.get(name):
        return found
    near = difflib.get_close_matches(name, by_wire, n=1)
    advice = (
        f"did you mean {near[0]}?" if near else f"write ALIAS.TOOL, for {', '.join(lock.entries)}"
    )
    raise InputError(f"holon.lock has no tool {name}; {advice}")
