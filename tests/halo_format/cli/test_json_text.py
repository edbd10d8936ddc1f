import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from halo_format.cli._json_text import JsonText

TRICKY = st.sampled_from(["", "a", "//", "/* */", ",]", '"', "\\", "é\n"])
VALUES = st.recursive(
    st.none() | st.integers() | TRICKY,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3),
    max_leaves=8,
)
LAYOUTS = st.sampled_from([{}, {"indent": 2}, {"indent": "\t"}, {"separators": (",", ":")}])


@given(VALUES, VALUES, LAYOUTS, st.sampled_from(["\n", "\r\n"]))
def test_remove_undoes_add_and_insert_to_the_byte(old, new, layout, newline):
    text = json.dumps({"in": old}, **layout).replace("\n", newline)
    document = JsonText(text)
    if isinstance(old, list):
        document.add(["in", len(old)], new)
        document.insert(["in"], "7")
        assert document.value == {"in": [7, *old, new]}
        document.remove(["in", 0])
        document.remove(["in", len(old)])
    else:
        path = ["in", "new"] if isinstance(old, dict) else ["new"]
        document.add(path, new)
        assert json.loads(document.source(path)) == new
        document.remove(path)
    assert document.text == text


@pytest.mark.parametrize(
    ("text", "index", "left"),
    [
        ("[1, // one\n 2]", 1, "[1 // one\n ]"),
        ("[1 /* a, b */, 2]", 0, "[ /* a, b */2]"),
        ("[1, 2,]", 1, "[1,]"),
        ("[1,]", 0, "[]"),
        ("[1, /* kept */]", 0, "[ /* kept */]"),
    ],
)
def test_removing_keeps_comments_and_leaves_valid_text(text, index, left):
    document = JsonText(text)
    document.remove([index])
    assert document.text == left


def test_an_error_has_its_place_in_the_text_as_written():
    with pytest.raises(json.JSONDecodeError, match="line 3 column 7"):
        JsonText('{/* one\n two */\n "a": oops}')
    with pytest.raises(json.JSONDecodeError):
        JsonText("[,]")
