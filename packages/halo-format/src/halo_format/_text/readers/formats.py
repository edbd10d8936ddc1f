"""Telling which format a text is in, and reading it. The choice is made here alone.

The formats of `known` are tried in order, on each region of the text. One claims the text only if
its start bears the format out (`looks_like`) and it can then be read. From there on the data is
read whole or is an error: damage never hands the text to a looser format. A table or JSON that is
a small part of the text counts only if nothing else fits.
"""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from halo_format._errors import HaloError, InvalidRef, LimitExceeded
from halo_format._text.readers import csv
from halo_format._text.readers.grid import Grid
from halo_format._text.readers.known import FORMATS, NAMES, SYNONYMS, Format
from halo_format._text.readers.printed import LEFT_OUT
from halo_format._text.readers.reading import (
    LEAST_SHARE,
    MOST_OF_IT,
    BreaksOff,
    Reading,
    Spend,
    Unreadable,
)
from halo_format._text.readers.regions import Region, regions_of
from halo_format._values.names import preview

_SAMPLE = 200_000
_BORNE_OUT = 300
"""A document that breaks off sooner may never have been one."""
_FOUND_IN_PARTS = ("table", "json")


@dataclass(frozen=True)
class Found:
    title: str
    value: Any
    """Plain, or a `Grid`, which may add to the reading's notes as its columns are read."""
    reading: Reading
    share: float
    """How much of the text it takes up."""
    is_sample: bool = False
    is_log: bool = False


def find_data(text: str, spend: Spend, subject: str, *, is_partial: bool = False) -> Found:
    """The data in the text that the ref `subject` gives, in the first format that fits it.

    Raises:
        Unreadable: None does.
        Damaged: Some of it can't be read.
    """
    return _first_fit(text, _Attempts(spend, subject=subject, is_partial=is_partial))


def glance(text: str, spend: Spend) -> Found | None:
    """What a partial `find_data` will give, if that is sure and soon known. Its value is plain."""
    with contextlib.suppress(HaloError):
        found = _first_fit(text, _Attempts(spend, is_glance=True, is_partial=True))
        if isinstance(found.value, Grid):
            found = replace(found, value=found.value.objects())
        damaged = len(found.reading.damaged_lines)
        if not damaged or (found.share >= MOST_OF_IT and damaged <= len(found.value)):
            return found
    return None


def read_as(
    text: str,
    name: str,
    spend: Spend,
    header: int | None = None,
    subject: str = "m1",
    *,
    is_partial: bool = False,
) -> Found:
    """The data in a text of this format, or with this delimiter.

    Raises:
        InvalidRef: There is no such format.
        Unreadable: The text is not in it.
        Damaged: Some of it can't be read.
    """
    options = f", {name!r}" + ("" if header is None else f", {header}")
    name = SYNONYMS.get(name.lower(), name.lower())
    delimiter = name if len(name) == 1 or name == r"\t" else None
    formats = [each for each in FORMATS if each.name == ("csv" if delimiter else name)]
    if not formats:
        raise InvalidRef(f"There is no format {preview(name, 30)}. Formats: {NAMES}.")
    read = None
    if formats[0].name == "csv":
        read = functools.partial(csv.read, delimiter=delimiter, header=header)
    elif header is not None:
        raise InvalidRef("Only CSV takes the line of its header, as in data(m1, 'csv', 3).")
    attempts = _Attempts(
        spend, subject=subject, is_named=True, is_partial=is_partial, options=options
    )
    # The header's line is counted in the whole text.
    regions = list(regions_of(text))[0 if header is None else -1 :]
    likely = [(each, at) for each in formats for at in regions if each.reader.looks_like(at.text)]
    for each, region in dict.fromkeys([*likely, *((each, regions[-1]) for each in formats)]):
        with contextlib.suppress(Unreadable):
            return attempts.read(each, region, read)
    found = attempts.before_the_break()
    if found is None:
        fault = attempts.faults[formats[0]]
        raise Unreadable(f"It cannot be read so: {fault}. Try grep or lines.")
    return found


def _first_fit(text: str, attempts: "_Attempts") -> Found:
    minor: list[Found] = []
    for region in regions_of(text):
        for each in (each for each in FORMATS if each.reader.looks_like(region.text)):
            with contextlib.suppress(Unreadable):
                found = attempts.read(each, region)
                if found.share >= MOST_OF_IT or each.name not in _FOUND_IN_PARTS:
                    return found
                minor.append(found)
    # Where a document breaks off, what a looser format finds may be a piece of it.
    if minor and not attempts.breaks:
        return max(minor, key=lambda found: found.share)
    if start := attempts.before_the_break():
        return start
    faults = [f"As {each.title}, {fault}." for each, fault in attempts.faults.items()]
    raise Unreadable(
        " ".join(["No data was found in the text.", *faults[:1]])
        + f" Try outline, grep or lines, or name its format, as in data(m1, 'csv'): {NAMES}."
    )


class _Attempts:
    """The attempts to read one text, and why they failed."""

    def __init__(self, spend: Spend, *, is_glance: bool = False, **asked: Any) -> None:
        """`asked` are the fields of `Reading` that the ref decides."""
        self._begin = functools.partial(Reading, spend, **asked)
        self._is_glance = is_glance
        self.faults: dict[Format, str] = {}
        self.breaks: list[tuple[Format, Region, BreaksOff]] = []

    def read(
        self, each: Format, region: Region, read: Callable[[str, Reading], Any] | None = None
    ) -> Found:
        """A glance judges a long text by its start. Raises `Unreadable`."""
        is_sample = self._is_glance and len(region.text) > each.checked
        if is_sample:
            start = each.start_of(region.text, _SAMPLE) if len(region.text) <= each.sampled else ""
            if not start:
                raise LimitExceeded("the text, or its first line, is too long")
            region = replace(region, text=start)
        reading = self._begin(first_line=region.first_line)
        reading.spend(0)
        try:
            value = (read or each.reader.read)(region.text, reading)
        except (Unreadable, RecursionError) as error:
            is_deep = isinstance(error, RecursionError)
            self.faults.setdefault(each, "the text is nested too deeply" if is_deep else str(error))
            if isinstance(error, BreaksOff):
                self.breaks.append((each, region, error))
            raise Unreadable from None
        share = region.share * reading.share
        if region.cut_at and share >= MOST_OF_IT:
            reading.damaged(region.cut_at, LEFT_OUT)
        return Found(each.title, value, reading, share, is_sample, each.is_log)

    def before_the_break(self) -> Found | None:
        """The start of a document that breaks off, if it has one. Raises `Damaged` if so."""
        for each, region, error in self.breaks[:1]:
            rest = region.text.split("\n", error.line - region.first_line)[-1]
            stop = len(region.text) - len(rest) + error.column
            start = each.start_of(region.text[:stop], stop)
            if len(start) < min(LEAST_SHARE * len(region.text), _BORNE_OUT):
                continue
            with contextlib.suppress(Unreadable):
                found = self.read(each, replace(region, text=start))
                if found.value and not isinstance(found.value, str):
                    last = region.first_line + start.rstrip().count("\n")
                    found.reading.damaged(
                        error.line, f"{error.problem}; it is sound up to line {last}"
                    )
                    return replace(found, share=region.share * len(start) / len(region.text))
        return None
