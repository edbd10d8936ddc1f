"""The statement that SQLite is given: refs become names, and silent mistakes become loud."""

from halo_format._sql.columns import LARGEST_INTEGER, Column
from halo_format._sql.scope import Scope
from halo_format._sql.statement import Statement
from halo_format._sql.tokens import Token, quoted

AS_NUMBER, FOR_CAST = "halo_number", "halo_for_cast"
_TAKE_NUMBERS = {
    "SUM", "TOTAL", "AVG", "MEDIAN", "PERCENTILE", "PERCENTILE_CONT", "PERCENTILE_DISC", "ROUND",
    "ABS",
}  # fmt: skip
_NUMBER_TYPES = ("INT", "BIGINT", "REAL", "FLOAT", "DOUBLE", "NUMERIC", "DECIMAL")


def for_sqlite(statement: Statement, scope: Scope) -> str:
    """Documents are bound as `?1`, `?2`, … in the order of `scope.documents`."""
    pieces = [_spelled(statement, at, scope) for at in range(len(statement.tokens))]
    for at, token in enumerate(statement.tokens):
        if token.ref in scope.documents:
            span = statement.first_argument(at - 2)
            pieces[at : span.stop] = [""] * len(span)
            pieces[at] = f"?{list(scope.documents).index(token.ref) + 1}"

    def wrap(span: range, function: str) -> None:
        if span and statement[span.start].word != "*":
            pieces[span.start] = f"{function}({pieces[span.start]}"
            pieces[span.stop - 1] += ")"

    # SQLite takes the text '1,200' for the number 1.
    for call in statement.calls(*_TAKE_NUMBERS):
        if not _is_column_of_numbers(statement, span := statement.first_argument(call), scope):
            wrap(span, AS_NUMBER)
    for call in statement.calls("CAST"):
        span = statement.first_argument(call)
        if statement[span.stop + 1].word.startswith(_NUMBER_TYPES):
            wrap(span, FOR_CAST)

    # SQLite would name a column after our spelling of it.
    for select in statement.selects:
        for item in select.items:
            if item.span and item.alias is None and (name := _name(statement, item.span, scope)):
                pieces[item.span.stop - 1] += f" AS {quoted(name)}"
    return " ".join(pieces)


def _spelled(statement: Statement, at: int, scope: Scope) -> str:
    token = statement[at]
    if token.kind == "table":
        return quoted(scope.name_of(scope.tables[token.text]))
    if token.kind == "name" and not statement.is_call(at):
        return _column(token, scope)
    if token.word == "/" and not rounds_down(statement, at):
        return "* 1.0 /"
    if token.kind == "number" and token.text.isdecimal() and int(token.text) > LARGEST_INTEGER:
        # As the text that a column holds such integers as, and not as a float.
        is_compared = statement[at - 1].word in ("=", "==", "!=", "<>", "(", ",")
        return f"'{token.text}'" if is_compared else token.text
    return token.text


def rounds_down(statement: Statement, at: int) -> bool:
    """Whether this `/` is that of `year / 10 * 10`, which only whole division gives a meaning."""
    times = at + 2 + (statement[at + 2].word == ")")
    divisor = statement[at + 1].text
    return divisor.isdecimal() and statement.words[times : times + 2] == ["*", divisor]


def _column(token: Token, scope: Scope) -> str:
    use = scope.use(token)
    inner = scope.inner_name(use.name)
    if use.table is None and not use.keys:
        qualifiers = token.parts[:-1]
        return token.text if inner == use.name else ".".join(map(quoted, [*qualifiers, inner]))
    name = "*" if token.text.endswith(".*") else quoted(inner)
    name = name if use.table is None else f"{quoted(use.table)}.{name}"
    return f"({name} ->> {_text(json_path(use.keys))})" if use.keys else name


def json_path(keys: list[str]) -> str:
    return "$" + "".join(f".{key}" if key.isidentifier() else f'."{key}"' for key in keys)


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _is_column_of_numbers(statement: Statement, span: range, scope: Scope) -> bool:
    if len(span) != 1 or statement[span.start].kind != "name":
        return False
    use = scope.use(statement[span.start])
    column = use.column if len(statement.selects) > 1 else _only_meaning(use.name, scope)
    return column is not None and not use.keys and column.declared_type == "NUMERIC"


def _only_meaning(name: str, scope: Scope) -> Column | None:
    """With no subquery, an aggregate's argument is a table's column, whatever the aliases."""
    columns = [c for table in scope.tables.values() for c in table.columns if c.name == name]
    return columns[0] if len(columns) == 1 else None


def _name(statement: Statement, span: range, scope: Scope) -> str | None:
    token = statement[span.start]
    if len(span) > 1:
        return statement.source(span)
    return token.parts[-1] if token.kind == "name" and scope.use(token).keys else None
