"""Source files as syntax trees."""

from __future__ import annotations

import ast
import contextlib
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path

from holon_source.errors import SourceError

_MAX_BYTES = 2_000_000
"""Parsing can't be interrupted, so one file must fit in what the time limit leaves over."""
_NEWER_SYNTAX = (
    ((3, 12), re.compile(r"""^\s*type \w+(\[.*\])? *=|\b(def|class) \w+\[|\bf["'].*\{""")),
    ((3, 13), re.compile(r"\b(def|class|type) \w+\[[^\]]*=")),
    ((3, 14), re.compile(r"""^\s*except\*? [\w.]+, *[\w.]+|\bt["']""")),
)
_warning_filters = threading.RLock()


class UnreadableSource(SourceError):
    def __init__(self, file: str, line: int, reason: str) -> None:
        super().__init__(f"{file}:{line}: {reason}")
        self.file, self.line, self.reason = file, line, reason


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Silence warnings about the server's code. The filters are global, hence the lock."""
    with _warning_filters, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def parse(path: Path, label: str) -> ast.Module:
    """Parse a file in whatever encoding it declares.

    Raises:
        UnreadableSource: It can't be read, or isn't Python that this interpreter knows.
    """
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UnreadableSource(label, 1, "the file is too large to read")
        source = path.read_bytes()
        with quietly():
            return ast.parse(source, label)
    except OSError as error:
        raise UnreadableSource(label, 1, f"can't be read: {error.strerror}") from error
    except SyntaxError as error:
        reason = f"syntax error: {error.msg}{_advice(error)}"
        raise UnreadableSource(label, error.lineno or 1, reason) from error
    except ValueError as error:
        raise UnreadableSource(label, 1, f"not Python source: {error}") from error
    except (RecursionError, MemoryError) as error:
        raise UnreadableSource(label, 1, "the code is nested too deeply to read") from error


def parse_annotation(text: str) -> ast.expr | None:
    try:
        with quietly():
            return ast.parse(f"(\n{text}\n)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _advice(error: SyntaxError) -> str:
    for version, pattern in reversed(_NEWER_SYNTAX):
        is_f_string = version == (3, 12) and error.msg.startswith("f-string")
        if sys.version_info < version and (is_f_string or pattern.search(error.text or "")):
            newer, ours = ("{}.{}".format(*each) for each in (version, sys.version_info))
            return f"; this looks like Python {newer} or later and holon is running on {ours}"
    return ""
