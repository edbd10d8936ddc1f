"""Telling which format a text is in, and reading it."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from halo_format._errors import HaloError, InvalidRef, LimitExceeded
from halo_format._readers import csv
from halo_format._readers.grid import Grid
from halo_format._readers.known import FORMATS, NAMES, SYNONYMS, Format
from halo_format._readers.reading import MOST_OF_IT, Reading, Spend, Unreadable
from halo_format._readers.regions import Region, regions_of
from halo_format._values.names import preview

_SAMPLE = 200_000
# Where a text fails as one of these documents, what a looser format finds may be a piece of it.
_DOCUMENTS = ("xml", "toml", "yaml")
_FOUND_IN_ANYTHING = ("csv", "json")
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


def find_data(text: str, spend: Spend, subject: str) -> Found:
    """The data in the text that the ref `subject` gives, in the first format that fits it.

    Raises:
        Unreadable: None does.
    """
    return _first_fit(text, _Attempts(subject, spend).whole_or_start)


def glance(text: str, spend: Spend) -> Found | None:
    """What `find_data` will give, if that is sure and soon known. Its value is plain."""
    with contextlib.suppress(HaloError):
        return _first_fit(text, _Attempts("", spend).glance)
    return None


def read_as(
    text: str, name: str, spend: Spend, header: int | None = None, subject: str = "m1"
) -> Found:
    """The data in a text of this format, or with this delimiter.

    Raises:
        InvalidRef: There is no such format.
        Unreadable: The text is not in it.
    """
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
    # The header's line is counted in the whole text.
    regions = list(regions_of(text))[0 if header is None else -1 :]
    likely = [(each, at) for each in formats for at in regions if each.reader.looks_like(at.text)]
    faults: dict[Format, str] = {}
    for each, region in dict.fromkeys([*likely, *((each, regions[-1]) for each in formats)]):
        try:
            return _Attempts(subject, spend).whole(each, region, read)
        except Unreadable as error:
            faults.setdefault(each, str(error))
    raise Unreadable(f"It cannot be read so: {faults[formats[0]]}. Try grep or lines.")


def _first_fit(text: str, read: Callable[[Format, Region], Found]) -> Found:
    """A table or JSON that is a small part of the text counts only if nothing else fits."""
    faults: dict[str, str] = {}
    minor: list[Found] = []
    for region in regions_of(text):
        for each in (each for each in FORMATS if each.reader.looks_like(region.text)):
            try:
                found = read(each, region)
            except Unreadable as error:
                faults.setdefault(each.name, f"As {each.title}, {error}.")
                continue
            if each.name in _FOUND_IN_ANYTHING:
                found.reading.notes.extend(faults[name] for name in _DOCUMENTS if name in faults)
            if found.share >= MOST_OF_IT or each.name not in _FOUND_IN_PARTS:
                return found
            minor.append(found)
    if minor and faults.keys().isdisjoint(_DOCUMENTS):
        return max(minor, key=lambda found: found.share)
    raise Unreadable(
        " ".join(["No data was found in the text.", *list(faults.values())[:1]])
        + f" Try outline, grep or lines, or name its format, as in data(m1, 'csv'): {NAMES}."
    )


@dataclass(frozen=True)
class _Attempts:
    """The ways to read a region in one format. Each raises `Unreadable`."""

    subject: str
    spend: Spend

    def whole(
        self, each: Format, region: Region, read: Callable[[str, Reading], Any] | None = None
    ) -> Found:
        reading = Reading(self.spend, subject=self.subject, first_line=region.first_line)
        self.spend(0)
        try:
            value = (read or each.reader.read)(region.text, reading)
        except RecursionError:
            raise Unreadable("the text is nested too deeply") from None
        return Found(each.title, value, reading, region.share * reading.share)

    def start(self, each: Format, region: Region) -> Found:
        if not (start := each.start_of(region.text, _SAMPLE)):
            raise LimitExceeded("the text's first line is too long")
        return replace(self.whole(each, replace(region, text=start)), is_sample=True)

    def whole_or_start(self, each: Format, region: Region) -> Found:
        """A map that judged a text by its start has promised that it can be read."""
        try:
            return self.whole(each, region)
        except Unreadable as error:
            if not each.checked < len(region.text) <= each.sampled:
                raise
            try:
                found = self.start(each, region)
            except (Unreadable, LimitExceeded):
                raise error from None
            found.reading.note(
                f"This is only the start of the data, since {error}. Mind that counts are short."
            )
            return found

    def glance(self, each: Format, region: Region) -> Found:
        if len(region.text) > max(each.checked, each.sampled):
            raise LimitExceeded("the text is too long")
        found = (self.whole if len(region.text) <= each.checked else self.start)(each, region)
        value = found.value
        return replace(found, value=value.objects() if isinstance(value, Grid) else value)
