"""Ways in which an operand's values don't suit what a query does with them. Each gives hints."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from halo_format._query.compare import NUMERAL
from halo_format._sql.columns import Column, without_commas
from halo_format._values.names import preview

_FIGURE = re.compile(r"[-+]?[$€£]? ?[0-9][0-9,]*(\.[0-9]+(,[0-9]+)?)? ?[%A-Za-z€]{0,3}")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ISO_TIME = re.compile(
    r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d[\d:.]* ?(Z|[-+]\d\d:\d\d)?)?|\d\d:\d\d[\d:.]*"
)
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_OTHER_DATE = re.compile(
    rf"\d\d?[/.-]\d\d?[/.-]\d{{4}}|(\w{{3}},? )?({_MONTH} +\d\d?\b|\d\d?[ /-]{_MONTH}\b)"
)
_SAMPLE = 200


class Operand(NamedTuple):
    name: str
    """As the query wrote it."""
    column: Column

    def texts(self) -> list[str]:
        return list(islice(filter(None, self.column.values), _SAMPLE))


class Literal(NamedTuple):
    text: str
    is_text: bool


def when_added(operand: Operand) -> Iterator[str]:
    if operand.column.has_big_integers:
        yield f"{operand.name} has integers past 64 bits: they order as text, and add as floats."


def when_mixed(operand: Operand) -> Iterator[str]:
    name, column = operand
    if {"number", "string"} <= column.kinds:
        yield (
            f"{name} mixes numbers with text such as {preview(column.example('string'), 30)}."
            f" Text is above any number, and equals none: filter by typeof({name})."
        )


def when_ordered(operand: Operand, *, against_number: bool = False) -> Iterator[str]:
    yield from when_added(operand)
    if operand.column.kinds != {"string"} or not (texts := operand.texts()):
        return
    name, example = operand.name, preview(texts[0], 40)
    figures = [text for text in texts if _FIGURE.fullmatch(text)]
    is_uneven = len({len(re.split(r"[^-+$€£0-9,]", each)[0]) for each in figures}) > 1
    with_comma = next((each for each in figures if "," in each), "")
    if against_number or (is_uneven and 2 * len(figures) > len(texts)):
        yield (
            f"{name} is text, such as {example}, so '9' is above '10'. To order by size, write"
            f" CAST({without_commas(name, with_comma)} AS REAL)."
        )
    elif all(map(_OTHER_DATE.match, texts)):
        yield f"{name} is text, such as {example}, so it is not ordered by time."


def when_equated(operand: Operand, literal: Literal) -> Iterator[str]:
    name, column = operand
    if len(column.kinds) > 1 and NUMERAL.fullmatch(literal.text):
        other_form = float(literal.text) if literal.is_text else literal.text
        if other_form in column.values:
            yield f"{name} mixes numbers with text, and {literal.text} equals only its own kind."
    if column.kinds != {"string"} or not (texts := operand.texts()):
        return
    is_found = literal.text in column.values
    if not literal.is_text and not (column.is_declared and is_found):
        yield f"{name} is text, such as {preview(texts[0], 30)}: compare it with 'text'."
    elif not literal.text and not is_found and None in column.values:
        yield f"An empty {name} is NULL: write IS NULL."
    elif not is_found:
        bare = literal.text.strip().casefold()
        for near in (t for t in dict.fromkeys(column.values) if t and t.strip().casefold() == bare):
            yield f"Nothing is equal, but {preview(near, 40)} differs only in case or spaces."
            return


def when_compared_with_text(operand: Operand, text: str) -> Iterator[str]:
    name, column = operand
    if column.kinds == {"boolean"}:
        yield f"{name} is true or false, not text: write {name} = true."
    elif column.kinds == {"number"} and not (column.is_declared and NUMERAL.fullmatch(text)):
        yield f"{name} is a number, and is compared with the text {preview(text, 30)}."
    elif column.kinds == {"array"} and not text.startswith("["):
        yield f"{name} is an array: write 'x' IN (SELECT value FROM json_each({name}))."
    elif column.kinds == {"object"} and not text.startswith("{"):
        yield f"{name} is an object: compare one of its members, as in {name}->>'$.name'."


def when_day_is_included(operand: Operand, text: str) -> Iterator[str]:
    """`at <= '2024-02-01'` leaves out all that day's times."""
    name, column = operand
    if _DAY.fullmatch(text) and column.kinds == {"string"}:
        later = (each for each in column.values if each and each > text and each.startswith(text))
        for time in islice(later, 1):
            yield f"{preview(time, 40)} is above '{text}': to compare days, write date({name})."


def when_read_as_time(operand: Operand, *, is_from_epoch: bool) -> Iterator[str]:
    name, first = operand.name, next(filter(None, operand.column.values), None)
    if isinstance(first, str) and not _ISO_TIME.fullmatch(first):
        if not (is_from_epoch and NUMERAL.fullmatch(first)):
            yield f"Date functions give NULL for {preview(first, 40)}, which is not ISO 8601."
    elif isinstance(first, int | float) and first > (1e11 if is_from_epoch else 1e8):
        seconds = name + ("" if first < 1e11 else "/1000")
        yield f"{name} counts from 1970: write datetime({seconds}, 'unixepoch')."


def when_measured(operand: Operand) -> Iterator[str]:
    if operand.column.kinds == {"array"}:
        yield f"length counts characters. For items, write json_array_length({operand.name})."


def when_never_found(operand: Operand) -> Iterator[str]:
    if operand.column.values == [None]:
        yield f"{operand.name} is NULL in every row that was read: check the path."
