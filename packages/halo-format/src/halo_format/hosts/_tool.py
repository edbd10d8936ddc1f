"""What a model is told: the fetch tool's name, description and schema, and the guidance.

These texts are part of every request, so they are short, and constant so that prompts cache.
"""

from typing import Any

FETCH_TOOL = "halo_fetch"

# Some hosts show nothing but the tool's description, so it must be enough by itself.
FETCH_DESCRIPTION = """\
Read from a large tool result that was replaced by a `[halo] map "m1"`. Each ref is a JMESPath \
expression whose root is a map id. Ask for the answer, not the data, and put all refs in one call.
- Field or item: m1.total, m1.rows[0].name, m1."odd key"
- Slice, filter, pick: m1.rows[0:20], m1.rows[?status=='open' && total>`100`].{id: id, total: total}
- Compute: length(m1.rows), sum(m1.rows[].total), count_by(m1.rows, &status), \
unique(m1.rows[].city), sort_by(m1.rows, &total)[-5:], keys(m1)
- Search text or JSON: grep(m1, 'regex'), m1.rows[?matches(name, 'regex')]
- Text: lines(m1, `100`, `140`), chars(m1, `0`, `500`), json(m1.body).id, csv(m1)[0:5]
A large array or object answers with its sub-refs. A cut answer has `next`, a ref that continues \
it. A failed ref has a `hint`."""

GUIDANCE = """\
A large tool result arrives as a `[halo] map`: its shape and previews, not its data. The whole \
result is stored. Use halo_fetch to read what you need, and let a query do the filtering, counting \
and sorting. Previews are cut, so fetch a value before you rely on it or quote it. Don't call the \
original tool again just to see the same data."""

REFERENCE_GUIDANCE = """\
To hand stored data to another tool without reading it, write {"$halo": "m1.body"} in place of any \
argument's value. Any ref works; to_string(m1.rows) gives JSON text."""


def fetch_schema() -> dict[str, Any]:
    """A new copy of the fetch tool's input schema."""
    return {
        "type": "object",
        "properties": {"refs": {"type": "array", "items": {"type": "string"}}},
        "required": ["refs"],
    }
