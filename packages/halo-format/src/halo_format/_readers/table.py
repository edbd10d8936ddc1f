"""A table drawn with bars: Markdown's, or the boxes that database shells print."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from halo_format._readers.grid import Grid, Row, grid_of
from halo_format._readers.reading import Reading, Unreadable

_BARS = "|│┃║"
_JOINTS = "+┼┬┴├┤┌┐└┘╭╮╰╯╞╡╪╒╕╤╘╛╧╔╗╚╝╠╣╦╩╬┏┓┗┛┡┩╇┳╟╢╫"
_DASHES = "-=─━═"
_RULE_CHARACTERS = f"{_BARS}{_JOINTS}{_DASHES}: \t\r"
_ANY_RULE = re.compile(
    rf"[{_DASHES}]:? ?[{_BARS}{_JOINTS}] ?:?[{_DASHES}]|[{_BARS}{_JOINTS}] ?:?[{_DASHES}]{{2}}"
)
_BAR = re.compile(f"[{_BARS}]")
_UNESCAPED_BAR = re.compile(r"(?<!\\)\|")
_TYPE = re.compile(
    r"(?i)(varchar|text|str|u?(tiny|small|big|huge)?int(eger|\d*)|[iuf](8|16|32|64)|float|double"
    r"|real|decimal|numeric|number|bool(ean)?|date(time)?|time(stamp)?|interval|uuid|blob|json"
    r"|struct|map|list|enum)\b.*"
)
_SUMMARY = re.compile(r"\s*\d+ (rows|columns)\b")
_ELLIPSES = frozenset("·…⋮") | {"..."}


class _Drawn(NamedTuple):
    first: int
    lines: list[str]


def looks_like(text: str) -> bool:
    head = text[:1_000_000]
    return any(bar in head for bar in _BARS) and _ANY_RULE.search(head) is not None


def read(text: str, reading: Reading) -> Grid:
    """The largest table in the text."""
    tables = list(_tables(text.replace("\r\n", "\n").split("\n"), reading))
    if not tables:
        raise Unreadable("the text has no table with a rule beneath its header")
    table = max(tables, key=lambda each: len(each.lines))
    reading.share = sum(len(line) + 1 for line in table.lines) / len(text)
    if len(tables) > 1:
        others = [_lines_of(each) for each in tables if each is not table]
        reading.note(
            f"This is the largest of {len(tables)} tables, {_lines_of(table)}. For another, write"
            f" {' or '.join(f'data({each})' for each in others[:3])}."
        )
    return _grid(table.lines, reading)


def _lines_of(table: _Drawn) -> str:
    return f"lines(m1, {table.first}, {table.first + len(table.lines) - 1})"


def _is_rule(line: str) -> bool:
    return not line.strip(_RULE_CHARACTERS) and _ANY_RULE.search(line) is not None


def _tables(lines: list[str], reading: Reading) -> Iterator[_Drawn]:
    run: list[str] = []
    for number, line in enumerate([*lines, ""], reading.first_line):
        if not number % 1024:
            reading.spend(0)
        if _BAR.search(line) or _is_rule(line):
            run.append(line)
        elif run:
            rules = [_is_rule(each) for each in run[:5]]
            if False in rules and True in rules[rules.index(False) :]:
                yield _Drawn(number - len(run), run)
            run = []


def _grid(lines: list[str], reading: Reading) -> Grid:
    has_frame = _is_rule(lines[0])
    lines = lines[has_frame:]
    rule_at = next(at for at, line in enumerate(lines) if _is_rule(line))
    rule = lines[rule_at]
    is_markdown = not has_frame and not any(joint in rule for joint in _JOINTS)
    splitter = _Splitter(lines[0], is_markdown)
    headings, *more = map(splitter.cells, lines[:rule_at])
    for row in more:
        # DuckDB and Polars print each column's type beneath its name.
        if not all(_TYPE.fullmatch(cell) or cell == "---" for cell in row):
            headings = [f"{a} {b}".strip() for a, b in zip(headings, row, strict=False)]
    rows = []
    for at, line in enumerate(lines[rule_at + 1 :]):
        if not at % 1024:
            reading.spend(0)
        # In Markdown, a row of dashes is data.
        if not is_markdown and _is_rule(line) and not line.lstrip().startswith("| "):
            continue
        cells = splitter.cells(line)
        if len(cells) < len(headings) and _SUMMARY.match(cells[0]):
            continue
        if _ELLIPSES.issuperset(cells):
            reading.note("The table as printed leaves out some rows.")
            continue
        if len(cells) != len(headings):
            reading.note("Some rows have more or fewer cells than the header: check with lines().")
        rows.append(cells)
    if not is_markdown and sum(not row[0] for row in rows) and _has_rules_between_rows(lines):
        reading.note("A cell that takes several lines is read as several rows.")
    return grid_of(headings, rows, reading, "NULL")


def _has_rules_between_rows(lines: list[str]) -> bool:
    return sum(map(_is_rule, lines[:200])) > 3


class _Splitter:
    """Cuts a row where the header has its bars if it can, since a cell may hold a bar too."""

    def __init__(self, header: str, is_markdown: bool) -> None:
        self._is_markdown = is_markdown
        self._bars = [bar.start() for bar in _BAR.finditer(header)]
        self._has_edges = header.lstrip().startswith(tuple(_BARS))
        self._bar = _UNESCAPED_BAR if is_markdown else re.compile(re.escape(header[self._bars[-1]]))

    def cells(self, line: str) -> Row:
        cells = self._bar.split(line)
        if len(cells) > len(self._bars) + 1 and all(_BAR.match(line, at) for at in self._bars):
            edges = [-1, *self._bars, len(line)]
            cells = [line[start + 1 : stop] for start, stop in pairwise(edges)]
        cells = [cell.strip() for cell in cells]
        if self._has_edges and len(cells) > 1:
            cells = cells[not cells[0] : -1 if not cells[-1] else None] or [""]
        return [cell.replace("\\|", "|") for cell in cells] if self._is_markdown else cells
