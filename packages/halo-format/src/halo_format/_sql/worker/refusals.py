"""The queries that are refused by their form: DuckDB would give a plausible and wrong value."""

from collections.abc import Iterator
from typing import Any

from halo_format._sql.worker.tree import (
    Node,
    Refusal,
    arguments,
    constant,
    function_of,
    is_in_query,
    name_of,
    nodes,
    text_of,
)

_TABLE_FUNCTIONS = {"unnest", "range", "generate_series", "json_each", "json_tree"}
_LEFT_OUT = ("random", "uuid", "gen_random", "setseed", "sleep", "write_log", "json_serialize")
"""`next` must continue the same answer, and no query may leave a trace for the next."""
_INDEXING = {"list_extract", "list_element", "array_extract", "split_part"}
_SQLITE_TYPES = {"integer", "real", "text", "null", "array", "object", "true", "false"}


def refuse_mistakes(query: Node, tables: list[dict[str, Any]]) -> None:
    """Raises `Refusal`."""
    columns = {table["name"]: {*map(str.lower, table["types"])} for table in tables}
    for node in nodes(query):
        for fault in (*_reaches_out(node), *_mistakes(node), *_borrows_column(node, columns)):
            raise Refusal(fault)


def _reaches_out(node: Node) -> Iterator[str]:
    is_function = node.get("type") == "TABLE_FUNCTION"
    if is_function and function_of(node["function"]) not in _TABLE_FUNCTIONS:
        yield "SQL can only read this session's maps."
    if node.get("type") == "SHOW_REF" or function_of(node).startswith(_LEFT_OUT):
        yield f"{function_of(node) or 'DESCRIBE'} is left out."
    if node.get("type") == "OPERATOR_TRY":
        yield "TRY() would hide a wrong value: write try_cast or try_strptime."
    if node.get("sample"):
        yield "A random sample is left out: write LIMIT."


def _mistakes(node: Node) -> Iterator[str]:
    kind = node.get("type")
    if node.get("class") == "COMPARISON" and "DISTINCT" not in node["type"]:
        if _is_null(node["left"]) or _is_null(node["right"]):
            yield "Nothing equals NULL: write IS NULL or IS NOT NULL."
        is_type = function_of(node["left"]) in ("typeof", "json_type")
        if is_type and text_of(node["right"]) in _SQLITE_TYPES:
            yield "A column has one type. To find its numbers: try_cast(x AS DOUBLE) IS NOT NULL."
    if kind in ("CONJUNCTION_OR", "CONJUNCTION_AND"):
        lone = ("text", "integer", "number") if kind == "CONJUNCTION_OR" else ("text",)
        if any(constant(each)[0] in lone for each in node["children"]):
            yield "A value alone beside OR or AND tests nothing: write x IN ('a', 'b')."
    if kind in ("COMPARE_IN", "COMPARE_NOT_IN") and any(map(_is_null, node["children"])):
        yield "Nothing equals a NULL in a list: write x IS NULL or x IS NOT NULL beside it."
    is_indexed = kind == "ARRAY_EXTRACT" or function_of(node) in _INDEXING
    if is_indexed and ("integer", "0") in map(constant, arguments(node)[1:]):
        yield "In SQL a list counts from 1: its first item is tags[1]."
    if function_of(node) in ("min", "max") and len(arguments(node)) > 1:
        yield "For one of two values, write greatest(a, b) or least(a, b). For the top few, LIMIT."


def _is_null(node: Node) -> bool:
    return constant(node["child"] if node.get("class") == "CAST" else node)[0] == "null"


def _borrows_column(node: Node, columns: dict[str, set[str]]) -> Iterator[str]:
    """In `id IN (SELECT id FROM t)`, a table that has no `id` gets the outer row's."""
    inner = node["subquery"]["node"] if is_in_query(node) else {}
    table = inner.get("from_table") or {}
    if table.get("table_name") in columns and not table["column_name_alias"]:
        first = inner["select_list"][0]
        name = name_of(first) if len(first.get("column_names", ())) == 1 else ""
        if name and name.lower() not in columns[table["table_name"]]:
            yield f"The table in IN (SELECT {name} …) has no column {name}."
