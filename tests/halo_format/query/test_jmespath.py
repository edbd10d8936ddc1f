"""What `halo_format._query.internals` takes from jmespath's insides."""

import inspect
import re
from pathlib import Path

import jmespath.ast
import pytest

import halo_format
from halo_format._query import internals

TREES = {
    "a.b.c": "subexpression(field:a field:b field:c)",
    "a[0] | @": "pipe(index_expression(field:a index:0) current)",
    "a[1:]": "projection(index_expression(field:a slice:slice(1, None, None)) identity)",
    "a[].b": "projection(flatten(field:a) field:b)",
    "a.*.b": "value_projection(field:a field:b)",
    "a[?b != `1`].c": "filter_projection(field:a field:c comparator:ne(field:b literal:1))",
    "!a || b && c": "or_expression(not_expression(field:a) and_expression(field:b field:c))",
    "f(&a, 'b')": "function_expression:f(expref(field:a) literal:b)",
    "[{k: a}]": "multi_select_list(multi_select_dict(key_val_pair:k(field:a)))",
}


def written(node):
    value = "" if node.value is None else f":{node.value}"
    children = f"({' '.join(map(written, node.children))})" if node.children else ""
    return node.type + value + children


def test_each_construct_has_the_tree_that_halo_evaluates():
    assert {text: written(internals.syntax_tree(text)) for text in TREES} == TREES
    signs = ["==", "!=", "<", "<=", ">", ">="]
    names = [internals.syntax_tree(f"a {sign} b").value for sign in signs]
    assert names == ["eq", "ne", "lt", "lte", "gt", "gte"]


def test_there_is_no_other_construct():
    makers = {name for name, _ in inspect.getmembers(jmespath.ast, inspect.isfunction)}
    shown = set(re.findall(r"\w+", " ".join(TREES.values())))
    assert makers - shown == {"current_node"}  # It makes `current`.


@pytest.mark.parametrize(("text", "token"), [("a in b", "in"), ("a.", "")])
def test_a_syntax_error_names_its_token(text, token):
    with pytest.raises(internals.Unparsable) as caught:
        internals.syntax_tree(text)
    assert (caught.value.token or "") == token


def test_the_standard_functions_are_listed_and_say_what_they_take():
    assert " ".join(sorted(internals.STANDARD_FUNCTIONS)) == (
        "abs avg ceil contains ends_with floor join keys length map max max_by merge min min_by"
        " not_null reverse sort sort_by starts_with sum to_array to_number to_string type values"
    )
    assert internals.call_standard("sum", [[1, 2]]) == 3
    with pytest.raises(internals.WrongArgument) as caught:
        internals.call_standard("sum", [[1, "2"]])
    assert (caught.value.value, caught.value.expected) == ("2", ["array-number"])
    with pytest.raises(ValueError, match="Expected 1 argument"):
        internals.call_standard("sum", [])


def test_no_other_module_imports_jmespath():
    imports = re.compile(r"^\s*(from|import) jmespath", re.MULTILINE)
    modules = Path(halo_format.__file__).parent.rglob("*.py")
    users = [path.name for path in modules if imports.search(path.read_text("utf-8"))]
    assert users == ["internals.py"]
