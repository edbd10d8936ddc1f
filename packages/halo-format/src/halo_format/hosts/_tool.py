"""What a model is told: the fetch tool's name, description and schema, and the guidance.

These texts are part of every request, so they are short, and constant so that prompts cache.
"""

from typing import Any

FETCH_TOOL = "halo_fetch"

# Some hosts show nothing but the tool's description, so it must be enough by itself.
FETCH_DESCRIPTION = """\
Read from a large tool result that was replaced by a `[halo] map`; write its id for m1 below. \
Ask for the answer, not the data, and put all refs in one call. A ref is SQL or a JMESPath path.
- DuckDB SQL to filter, count, group, join or compute. Any ref to an array is a table: \
SELECT status, sum(total) FROM m1.rows r JOIN data(m2) USING (id) GROUP BY 1. What the map calls \
a decimal, date or instant (UTC) has that type: don't parse it. Nested: user.login, unnest(tags). \
Objects as rows: json_each(m1), json_tree(m1). A text is a table (line, text); {columns, rows} \
has its column names. regexp_extract(text, 'id=(\\d+)') gives the group or null.
- Paths: m1.rows[0].name, m1."odd key", m1.rows[0:20], keys(m1)
- data(m1): the data in a text (CSV, YAML, XML, TOML, JSON, Python, a table, a log, lint \
output). If it guesses wrong, data(m1, 'csv').
- Text: grep(m1, 'regex', 2) with 2 lines of context (also searches JSON), search(m1, 'some \
words') for the best matches, lines(m1, 100, 140), chars(m1, 0, 500), text(m1) for the exact \
text. outline(m1) has headings, definitions, a diff's files or a log's errors as rows (kind, \
name, level, line, last_line, count, added, removed); alike(m1, 120) each error like that line's.
- pages(m1.items): that array from every page of a listing.
A cut answer has `next`, a ref that continues it. Heed any `hint`."""

GUIDANCE = """\
A large tool result is stored, and arrives as a `[halo] map` of its shape. Use halo_fetch to read \
what you need, and let SQL filter, count and join. Previews are cut, so fetch a value before you \
rely on it or quote it. Don't call the original tool again just to see the same data."""

REFERENCE_GUIDANCE = """\
To hand stored data to another tool without reading it, write {"$halo": "m1.body"} in place of any \
argument's value. Any ref works; text(m1) gives a result's exact text."""


def fetch_schema() -> dict[str, Any]:
    """A new copy of the fetch tool's input schema."""
    return {
        "type": "object",
        "properties": {"refs": {"type": "array", "items": {"type": "string"}}},
        "required": ["refs"],
    }
