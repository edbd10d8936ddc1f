"""Values for Halo's tests, and a reader that gets all of a value as a model would."""

import json

from hypothesis import strategies as st

SAFE_INTEGERS = st.integers(-(2**53) + 1, 2**53 - 1)
FLOATS = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(
    [0.0, -0.0, 1.0, 1e15, 1e16, 1.2345678901234567e18, 1e20, 1e21, 1e-5, 9e-6, 1e-6, 1e-7]
)
AWKWARD = [
    '"',
    "\\",
    ".0",
    ",",
    ":",
    "1e+16",
    "\n",
    "\uffff",
    "\U0001f600",
    "中",
    ".",
    "a",
    "0",
    "`",
]
TEXT = st.text(max_size=6) | st.lists(st.sampled_from(AWKWARD), max_size=4).map("".join)


def json_values(integers=SAFE_INTEGERS, max_leaves=25):
    return st.recursive(
        st.none() | st.booleans() | integers | FLOATS | TEXT,
        lambda inner: st.lists(inner, max_size=8) | st.dictionaries(TEXT, inner, max_size=8),
        max_leaves=max_leaves,
    )


def orders(count):
    statuses = ["open", "paid", "sent"]
    return [
        {"id": n, "name": f"order {n}", "status": statuses[n % 3], "total": n * 1.5}
        for n in range(count)
    ]


def ask(session, ref):
    """One ref's answer, from a reply that is within the bound however it is serialised."""
    reply = session.fetch([ref])
    assert len(json.dumps(reply)) <= 32_000
    [answer] = reply.values()
    return answer


def pages(session, ref):
    while ref is not None:
        answer = ask(session, ref)
        assert answer["ok"], (ref, answer)
        yield answer
        ref = answer.get("next")


def refs_in(shape_map):
    """Every ref that a shape map shows."""
    for line in shape_map.split("\n")[1:]:
        rest = line.removeprefix("  ")
        if rest.startswith("… "):
            yield rest.partition("not shown: ")[2]
            continue
        is_quoted, at = False, 0
        while is_quoted or not rest.startswith("  ", at):
            is_quoted ^= rest[at] == '"'
            at += 2 if is_quoted and rest[at] == "\\" else 1
        yield rest[:at]
