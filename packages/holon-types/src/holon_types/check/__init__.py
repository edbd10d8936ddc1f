"""`holon types check`: mypy over the project, and the set-up faults that mypy can't see."""

from __future__ import annotations

import sys

import click

from holon_types import console
from holon_types.check import mypy, wheel
from holon_types.check.calls import Call, calls_in
from holon_types.check.environment import Environment
from holon_types.errors import InputError
from holon_types.files import read_text, shown
from holon_types.project.layout import Project

_OPTIONS = {"timeout", "elicit", "input_responses", "request_state", "meta", "progress"}


def check(project: Project) -> bool:
    """Print mypy's report. True if it found no error."""
    if not project.module.is_file():
        raise InputError(f"{shown(project.module)} is missing; run `holon types generate`")
    environment = Environment.of(project)
    report = mypy.run(project, environment, colour=sys.stdout.isatty())
    click.echo(report.text, nl=False)
    style = _generated_style(project)
    for file in dict.fromkeys(error.file for error in report.errors):
        lines = {error.line for error in report.errors if error.file == file}
        for call in calls_in(project.root, file):
            if _is_other_form(call, style) and not lines.isdisjoint(call.lines):
                other = "mapping" if style == "keywords" else "keywords"
                console.note(
                    f"{file}:{call.lines[0]} is in the {other} form, which runs, but the types "
                    f'describe the {style} form; set call-style = "{other}" under [tool.holon] '
                    "in pyproject.toml to switch"
                )
                break
    if problem := wheel.omission(project):
        console.warn(problem)
    return report.passed


def _is_other_form(call: Call, style: str) -> bool:
    in_mapping, in_keywords = call.mapping.keys() - _OPTIONS, call.keywords.keys() - _OPTIONS
    return bool(in_mapping and not in_keywords) if style == "keywords" else bool(in_keywords)


def _generated_style(project: Project) -> str:
    return "mapping" if '\n    call_style="mapping",' in read_text(project.module) else "keywords"
