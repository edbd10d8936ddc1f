"""Refs that are valid JMESPath, and by their very form do not ask what was meant."""

from collections.abc import Iterator

from halo_format._query.internals import Node

_PROJECTIONS = ("projection", "filter_projection", "value_projection")
_LOGIC = ("or_expression", "and_expression")


def mistakes_in(node: Node) -> Iterator[str]:
    children = node.children
    function = node.value if node.type == "function_expression" else None
    if node.type == "filter_projection" and _has_constant_operand(children[2]):
        yield "A value alone beside || or && tests nothing: write [?a=='x' || a=='y']."
    elif node.type == "expref" and children[0].type == "literal":
        yield "&'name' is the same text for every item: write &name, or &\"odd name\"."
    elif function == "matches" and [each.type == "literal" for each in children] == [
        True,
        False,
    ]:
        yield "The regex comes second: write matches(name, 'regex')."
    elif function == "length" and children and _gives_lists(children[0]):
        yield (
            "This counts lists, one an item, even empty ones. To count what is in them, add []."
            " To count the lists, write … | length(@)."
        )
    for child in children:
        yield from mistakes_in(child)


def reads_from_end(node: Node) -> bool:
    """Whether it has a `reverse`, or an index or a slice that counts from the end."""
    if node.type == "function_expression" and node.value == "reverse":
        return True
    if node.type == "slice":
        return min(node.value.start or 0, node.value.step or 0) < 0
    return node.value < 0 if node.type == "index" else any(map(reads_from_end, node.children))


def _has_constant_operand(node: Node) -> bool:
    if node.type == "comparator":
        # In `a == (b || 'none')` the constant is a default. First, it hides what follows.
        return any(
            each.type in _LOGIC and _first_operand(each).type == "literal" for each in node.children
        )
    return node.type in _LOGIC and any(
        child.type == "literal" or _has_constant_operand(child) for child in node.children
    )


def _first_operand(node: Node) -> Node:
    return _first_operand(node.children[0]) if node.type in _LOGIC else node


def _gives_lists(node: Node) -> bool:
    """Whether it is a projection within a projection, as `rows[].items[?n>1]` is."""
    if node.type not in _PROJECTIONS:
        return False
    inner = node.children[1]
    while inner.type == "subexpression":
        inner = inner.children[-1]
    return inner.type in _PROJECTIONS
