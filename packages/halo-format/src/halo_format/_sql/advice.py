"""Where a JMESPath ref fails at something that is SQL's job, its hint shows the SQL."""

import re

from halo_format._errors import HaloError, LimitExceeded

_TABLE = r"(?:(?:data|csv|json)\([\w.]+\)|[A-Za-z_]\w*)(?:\.[A-Za-z_]\w*)*"
_FIRST_TABLE = re.compile(rf"\b({_TABLE})(?=\[|,|\)|\s*\|)")
_MEMBERSHIP = re.compile(
    rf"({_TABLE})\[\?\s*(!?)\s*contains\(({_TABLE})(?:\[\*?\]\.(\w+))?,\s*(\w+)\)"
)
_ARITHMETIC = re.compile(r"[\w)\]`]\s*[+/%]|[\w)\]`]\s*\*\s*[\w(`]|[\w)\]`]\s+-\s")
_OPERATION = re.compile(r"([A-Za-z_]\w*)\s*([-+*/%])\s*`?(\w+(?:\.\d+)?)\b(?![.(\[])")
_CALLS_ARITHMETIC = re.compile(r"\b(multiply|divide|add|subtract|round|median|percentile)\(")
_GROUPING = re.compile(r"\b(?:group_by|sum_by|avg_by)\(|\b(?:sum|avg)\([^()]*,")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")


def with_sql_advice(error: HaloError, ref: str) -> HaloError:
    sql = _sql_for(_QUOTED.sub("''", ref[:2000]), error)
    if sql is None:
        return error
    return type(error)(f"{str(error).partition(' Forms: ')[0].rstrip('.')}. Use SQL: {sql}")


def _sql_for(ref: str, error: HaloError) -> str | None:
    first = _FIRST_TABLE.search(ref)
    table = first[1].replace("csv(", "data(") if first else "m1.rows"
    if "not the map" in str(error):
        if member := _MEMBERSHIP.search(ref):
            rows, negation, others, field, key = member.groups()
            return (
                f"SELECT * FROM {rows} WHERE {key} {'NOT ' * bool(negation)}IN"
                f" (SELECT {field or 'value'} FROM {others})"
            )
        return f"SELECT * FROM {table} a JOIN m2.rows b ON a.id = b.id"
    if isinstance(error, LimitExceeded):
        return f"SELECT count(*) FROM {table}" if re.search(r"\b(csv|data)\(", ref) else None
    if _GROUPING.search(ref):
        keys = re.findall(r"&\s*([A-Za-z_]\w*)(?!\w*\()", ref) or ["status"]
        summed = re.search(r"\b(?:sum|avg)\(.*\]\.(\w+)\)", ref)
        amount = summed[1] if summed else keys[-1] if len(keys) > 1 else "total"
        return f"SELECT {keys[0]}, sum({amount}) FROM {table} GROUP BY {keys[0]}"
    if _ARITHMETIC.search(ref) or _CALLS_ARITHMETIC.search(ref):
        operation = _OPERATION.search(ref)
        computed = " ".join(operation.groups()) if operation else "sum(a) / sum(b)"
        return f"SELECT {computed} FROM {table}"
    return None
