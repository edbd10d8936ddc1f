"""What the user sees. A server's words never reach the terminal as control codes."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence

import click


def one_line(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(text.splitlines()))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def say(text: str) -> None:
    click.echo(one_line(text))


def note(text: str) -> None:
    _labelled("note", "blue", text)


def warn(text: str) -> None:
    _labelled("warning", "yellow", text)


def error(text: str) -> None:
    _labelled("error", "red", text)


@contextlib.contextmanager
def progress(labels: Sequence[str]) -> Iterator[Callable[[int], None]]:
    """A spinner for each label, on a terminal only. Yields the function that ends one."""
    if not sys.stderr.isatty():
        yield lambda index: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (
        SpinnerColumn(finished_text="✓"),
        TextColumn("{task.description}", markup=False),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        tasks = [display.add_task(one_line(label), total=1) for label in labels]
        yield lambda index: display.advance(tasks[index])


def _labelled(label: str, colour: str, text: str) -> None:
    click.echo(f"{click.style(f'{label}:', fg=colour, bold=True)} {one_line(text)}", err=True)
