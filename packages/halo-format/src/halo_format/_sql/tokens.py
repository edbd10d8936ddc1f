"""Cutting SQL into tokens. Where a table belongs, a whole ref is one token."""

import re
from dataclasses import dataclass, field

from halo_format._errors import InvalidRef
from halo_format._values.names import clip

_PART = r"""[^\W\d][\w$]*|"(?:[^"]|"")*"|`[^`]*`"""
_SPACE = re.compile(r"(?:\s+|--[^\n]*|/\*.*?\*/)*", re.DOTALL)
_TOKEN = re.compile(
    rf"""(?P<text>[xX]?'(?:[^']|'')*')
  | (?P<name>(?:{_PART})(?:\.(?:{_PART}|\*))*|\[[^\]]*\])
  | (?P<number>0[xX][0-9a-fA-F]+|(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
  | (?P<mark>->>?|\|\||<[<=>]?|>[>=]?|[!=]=|[-+*/%=(),;&|~.])""",
    re.VERBOSE,
)
_PARTS = re.compile(rf"{_PART}|\*|\[[^\]]*\]")
_REF_PIECE = re.compile(
    r"""(?P<quoted>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`)
  | (?P<opens>[(\[{]) | (?P<closes>[)\]}]) | (?P<pipe>\s*\|(?!\|)\s*)
  | (?P<ends>[\s,;]|--|/\*) | .""",
    re.VERBOSE | re.DOTALL,
)
_DEFINED = re.compile(
    rf"({_PART})\s*(?:\([^()]*\))?\s*\bAS\s*(?:NOT\s+)?(?:MATERIALIZED\s*)?\(", re.IGNORECASE
)
_NO_REF = re.compile(r"\(|(?:SELECT|WITH|VALUES|json_each|json_tree)\b", re.IGNORECASE)
_MAY_BE_REF = re.compile(r'(?:[^\W\d]|")[^,]')
_READS_JSON = frozenset(
    ["json_each", "json_tree", "json_extract", "json_array_length", "json_type"]
)
AFTER_TABLES = frozenset(
    ["WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT"]
)


@dataclass
class Token:
    kind: str
    """`name`, `text`, `number`, `mark`, or `table` for a ref."""
    text: str
    start: int
    depth: int = 0
    parts: list[str] = field(default_factory=list)
    """A name's parts between dots, without their quotes."""
    ref: str = ""
    """Where a function takes JSON: the whole argument from here, in case it is a ref."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def word(self) -> str:
        """A keyword or mark as it is compared. Text and quoted names keep their quotes."""
        return "" if self.kind == "table" else self.text.upper()


def tokenise(sql: str) -> list[Token]:
    """Raises `InvalidRef`."""
    defined = {unquoted(name).lower() for name in _DEFINED.findall(sql)}
    tokens: list[Token] = []
    clauses = [""]
    """At each depth of parentheses, the clause that we are in."""
    expects_table = False
    at = 0
    while (at := _skip_space(sql, at)) < len(sql):
        token = _table(sql, at, defined) if expects_table else None
        token = token or _token(sql, at)
        before = [each.word for each in tokens[-2:]]
        if before[-1:] == ["("] and before[0].lower() in _READS_JSON and _MAY_BE_REF.match(sql, at):
            token.ref = sql[at : _end_of_ref(sql, at)]
        word, was_expected = token.word, expects_table
        if word == ")" and len(clauses) > 1:
            clauses.pop()
        token.depth = len(clauses) - 1
        is_from = word == "FROM" and clauses[-1] == "SELECT" and before[-1:] != ["DISTINCT"]
        ends_tables = word in AFTER_TABLES and clauses[-1] == "FROM"
        if is_from or ends_tables or word in ("SELECT", "VALUES"):
            clauses[-1] = word
        expects_table = is_from or (word in ("JOIN", ",") and clauses[-1] == "FROM")
        if word == "(":
            clauses.append("FROM" if was_expected else "")
            expects_table = was_expected
        tokens.append(token)
        at = token.end
        if token.ref and not _is_sql_name(token.ref):
            # It has brackets or a filter, which SQL's tokens cannot hold.
            tokens[-1] = Token("name", token.ref, token.start, token.depth, [token.ref], token.ref)
            at = tokens[-1].end
    return tokens


def unquoted(part: str) -> str:
    if part.startswith('"'):
        return part[1:-1].replace('""', '"')
    return part[1:-1] if part.startswith(("`", "[")) else part


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "\ufffd") + '"'


def _is_sql_name(ref: str) -> bool:
    """Whether to leave the argument in SQL's own tokens, as a column or a call may need."""
    outside_quotes = re.sub(r"""'[^']*'|"[^"]*\"""", "", ref)
    return "[" not in outside_quotes and not outside_quotes.startswith(("data(", "pages(", "csv("))


def _skip_space(sql: str, at: int) -> int:
    space = _SPACE.match(sql, at)
    return space.end() if space else at


def _token(sql: str, at: int) -> Token:
    if not (match := _TOKEN.match(sql, at)):
        fault = "Unclosed quote" if sql[at] in "\"'`" else "SQLite has no such syntax"
        advice = " Write CAST(x AS REAL)." if sql.startswith("::", at) else ""
        raise InvalidRef(f"{fault} at {clip(sql[at:], 20)!r}.{advice}")
    token = Token(str(match.lastgroup), match[0], at)
    if token.kind == "name":
        token.parts = [unquoted(part) for part in _PARTS.findall(token.text)]
        if token.word.startswith("HALO_") and sql[token.end :].lstrip().startswith("("):
            raise InvalidRef(f"There is no function {clip(token.text, 60)}.")
    return token


def _table(sql: str, at: int, defined: set[str]) -> Token | None:
    if _NO_REF.match(sql, at):
        return None
    ref = sql[at : _end_of_ref(sql, at)]
    return Token("table", ref, at) if ref and unquoted(ref).lower() not in defined else None


def _end_of_ref(sql: str, start: int) -> int:
    depth = 0
    for piece in _REF_PIECE.finditer(sql, start):
        if not depth and piece.lastgroup in ("closes", "ends"):
            return piece.start()
        depth += (piece.lastgroup == "opens") - (piece.lastgroup == "closes")
    return len(sql)
