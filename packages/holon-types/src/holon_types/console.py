"""What the user sees. A server's words never reach the terminal as control codes."""

from __future__ import annotations

import contextlib
import logging
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.progress import Progress


def one_line(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(text.splitlines()))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def say(text: str) -> None:
    click.echo(one_line(text))


def output(text: str) -> None:
    """Data, such as a tool's result. A pipe gets it unchanged, and in UTF-8."""
    if sys.stdout.isatty():
        lines = text.expandtabs().removesuffix("\n").split("\n")
        click.echo("\n".join(map(one_line, lines)))
    else:
        click.echo(text.encode("utf-8", "backslashreplace"), nl=not text.endswith("\n"))


def note(text: str) -> None:
    _labelled("note", "blue", text)


def warn(text: str) -> None:
    _labelled("warning", "yellow", text)


def error(text: str) -> None:
    _labelled("error", "red", text)


class Task:
    """Something slow. Off a terminal it shows only its first report."""

    def __init__(self, label: str, display: Progress | None) -> None:
        self._label = one_line(label)
        self._shown = (display, display.add_task(self._label, total=1)) if display else None
        self._has_reported = False

    def report(self, text: str) -> None:
        if self._shown:
            self._shown[0].update(self._shown[1], description=f"{self._label}: {one_line(text)}")
        elif not self._has_reported:
            note(f"{self._label}: {text}")
        self._has_reported = True

    def finish(self) -> None:
        if self._shown:
            self._shown[0].update(self._shown[1], description=self._label, completed=1)


@contextlib.contextmanager
def progress(labels: Sequence[str]) -> Iterator[list[Task]]:
    """A task for each label, with a spinner on a terminal."""
    if not sys.stderr.isatty():
        yield [Task(label, None) for label in labels]
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (
        SpinnerColumn(finished_text="✓"),
        TextColumn("{task.description}", markup=False),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        yield [Task(label, display) for label in labels]


@contextlib.contextmanager
def showing_logs() -> Iterator[None]:
    """Show the runtime's warnings, and no other log.

    The SDK logs tracebacks for the failures that we report in one line.
    """
    handler = _Warnings(logging.WARNING)
    logging.getLogger().addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)


class _Warnings(logging.Handler):
    def __init__(self, level: int) -> None:
        super().__init__(level)
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.partition(".")[0] != "holon":
            return
        text = record.getMessage()
        if server := record.name.partition("holon.server.")[2]:
            text = f"{server} logs: {text.removeprefix(f'{server}: ')}"
        if text not in self._seen:
            self._seen.add(text)
            warn(text)


def _labelled(label: str, colour: str, text: str) -> None:
    click.echo(f"{click.style(f'{label}:', fg=colour, bold=True)} {one_line(text)}", err=True)
