"""Expressions and statements come out as they do in Python."""

import json
import sys

import pytest

from support.listings import shape

PROGRAMS = [
    "result = [n * 2 for n in range(5) if n % 2] + [*'ab']",
    "result = {k: v for k, v in zip('abc', (1, 2, 3)) if k != 'b'} | {'z': None}",
    "a, *b, c = 'w x y z'.split(); result = [a, b, c]",
    "result = [{'type': 1}.keys() == {'type'}, sorted({'a': 1, 'b': 2}.keys() - {'a'})]",
    "result = f'{1.5:.2f} {\"a\"!r} ' + '{} {name}'.format(1, name='n') + ', '.join(['a', 'b'])",
    "import re; result = re.sub(r'(?<!^)(?=[A-Z])', '_', 'getUserName').lower()",
    "result = [0 or 'a', 1 and 2, None or [], 1 < 2 < 3, 'a' not in ['b']]",
    "result = []\nfor n in range(9):\n  if n == 1: continue\n  if n == 3: break\n  "
    "result.append(n)\nelse: result.append('end')",
    "n, result = 3, []\nwhile n: n -= 1; result += [n]",
    "def count():\n  n = 0\n  def up():\n    nonlocal n\n    n += 1\n    return n\n  return up\n"
    "up = count(); result = [up(), up()]",
    "def f(a, /, b=2, *c, d, **e): return [a, b, list(c), d, e]\n"
    "result = f(1, *[3, 4], d=5, **{'x': 6})",
    "def f():\n  try: raise KeyError\n  except KeyError: return 'caught'\nresult = f()",
    "class A:\n  def f(self): return ['a']\n"
    "class B(A):\n  def f(self): return ['b', *super().f()]\n"
    "class C(A):\n  def f(self): return ['c', *super().f()]\n"
    "class D(B, C): pass\nresult = D().f()",
    "import enum\nclass E(enum.Enum):\n  A = enum.auto()\n  B = enum.auto()\n"
    "result = [[e.name, e.value] for e in E] + [E(2).name, E['A'].value, str(E.A)]",
    "import collections\nd = collections.defaultdict(list)\nd['a'].append(1)\n"
    "P = collections.namedtuple('P', 'x y')\nresult = [dict(d), list(P(1, y=2))]",
    "import typing as t\nresult = [a is type(None) for a in t.get_args(int | t.Optional[str])]",
    "import types, os\ndef f(): ...\nf.mark = 1\n"
    "result = [getattr(each, 'mark', 0) for each in (f, os, types.SimpleNamespace())]",
    "match 2:\n  case 1: result = 'one'\n  case 2 | 3: result = 'few'\n  case _: result = 'many'",
    "xs = iter('ab')\nmatch next(xs):\n  case 'b': result = 0\n  case other: result = other",
    "import inspect\nclass A:\n  n = 1\n  def f(self): ...\n"
    "result = [name for name, _ in inspect.getmembers(A(), inspect.ismethod)]",
    "import dataclasses as d\n@d.dataclass\nclass A:\n  n: int\n  m: int = 2\n"
    "result = vars(d.replace(A(1), m=3))",
    "import functools, inspect\ndef f(a, /, b=1, *c, d, **e): ...\n"
    "found = inspect.signature(functools.partial(f, 0)).parameters.values()\n"
    "result = [[p.name, p.default is p.empty, p.kind == p.KEYWORD_ONLY] for p in found]",
    "import inspect\nP = inspect.Parameter\none = P('a', P.KEYWORD_ONLY, default=1)\n"
    "made = inspect.Signature([one, one.replace(name='b')]).replace(return_annotation=int)\n"
    "result = [[p.name, p.default] for p in made.parameters.values()]",
    "import typing\nclass Row(typing.TypedDict):\n  a: int\nresult = Row({'b': 1}, a=2)",
    "class A: ...\nclass B(A): ...\n"
    "result = [c.__name__ for c in A.__subclasses__() + [B.__mro__[1]]]",
    "import inspect\ndef f():\n  'One.\\n\\n  Two.'\n"
    "result = [inspect.getdoc(f), inspect.getdoc(lambda: 0)]",
]


@pytest.mark.parametrize("program", PROGRAMS, ids=range(len(PROGRAMS)))
def test_agrees_with_python(read, program):
    names = {}
    exec(program, names)
    register = "\nimport json\nserver.add_tool(lambda: 0, 't', description=json.dumps(result))"
    contract = read(program + register)
    assert contract.gaps == ()
    assert contract.tools[0].description == json.dumps(names["result"])


def test_a_callback_may_edit_a_schema(read):
    contract = read("""
        def flatten(schema):
            schema["type"] = schema.pop("anyOf")[0]["type"]
        @server.tool()
        def f(a: Annotated[int | None, Field(json_schema_extra=flatten)]): ...
    """)
    assert contract.tools[0].input_schema["properties"] == {"a": {"type": "integer"}}


def test_a_subclass_may_filter_and_edit_its_list(read):
    contract = read("""
        class Picky(MCPServer):
            async def list_tools(self):
                tools = await super().list_tools()
                for tool in tools:
                    tool.input_schema["additionalProperties"] = False
                return [t for t in tools if t.name == "look" or os.getenv("ADMIN")]
        server = Picky()
        for name in ("look", "wipe"):
            server.add_tool(lambda: 0, name)
    """)
    found = [(t.name, t.condition, t.input_schema["additionalProperties"]) for t in contract.tools]
    assert [(name, bool(condition), extra) for name, condition, extra in found] == [
        ("look", False, False),
        ("wipe", True, False),
    ]


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("ids = iter('ab')\nserver.add_tool(f, next(ids))\nserver.add_tool(f, next(ids))", "ab"),
        ("ids = map(lambda n: n, 'ab')\nfor n in [*ids, 'c', *ids]: server.add_tool(f, n)", "abc"),
        (
            "def each():\n  global n\n  for n in 'ab': yield\n"
            "for _ in each(): server.add_tool(f, n)",
            "ab",
        ),
        (
            "import asyncio\nasync def add(): server.add_tool(f, n)\n"
            "n = 'x'; later = add(); n = 'a'; asyncio.run(later)",
            "a",
        ),
        ("server.add_tool(f, 'a')\nserver.run()\nserver.add_tool(f, 'b')", "a"),
        (
            "import contextlib\n@contextlib.asynccontextmanager\nasync def life(s):\n"
            "  s.add_tool(f, 'a')\n  yield\n  s.remove_tool('a')\n"
            "server = MCPServer('b', lifespan=life)",
            "a",
        ),
    ],
)
def test_things_happen_when_they_do_in_python(read, source, names):
    contract = read("def f(): ...\n" + source)
    assert ([tool.name for tool in contract.tools], contract.gaps) == ([*names], ())


def test_copies_are_copies_and_options_count(read):
    contract = read("""
        import copy, json
        one = Field(1, description=json.dumps({"b": 1, "a": 2}, sort_keys=False))
        two = copy.copy(one)
        two.description = "Two."
        @server.tool()
        def f(a: int = one, b: int = two): ...
    """)
    properties = contract.tools[0].input_schema["properties"].values()
    assert [each["description"] for each in properties] == ['{"b": 1, "a": 2}', "Two."]


@pytest.mark.parametrize(
    ("version", "expected"),
    [("3.10.4", {}), ("3.12.1", {"new": None}), (None, {"new": "sys.version_info >= (3, 12)"})],
)
def test_the_python_is_that_of_the_environment_or_else_a_condition(read, write, version, expected):
    if version:
        write({".venv/pyvenv.cfg": f"version_info = {version}"})
    contract = read("""
        import sys
        server.add_tool(lambda: 0, "old")
        if sys.version_info >= (3, 12):
            server.add_tool(lambda: 0, "new")
    """)
    assert {tool.name: tool.condition for tool in contract.tools} == {"old": None, **expected}


@pytest.mark.parametrize("head", ["class M(BaseModel)", "@dataclasses.dataclass\nclass M"])
@pytest.mark.parametrize(
    ("options", "types"),
    [
        ("mode='before', json_schema_input_type=int | str", ["integer", "string"]),
        ("mode='plain'", [None]),
        ("mode='wrap'", ["integer"]),
        ("", ["integer"]),
    ],
)
def test_a_validator_may_widen_what_is_accepted(read, head, options, types):
    contract = read(
        f"import dataclasses, pydantic\n{head}:\n  a: int\n"
        f"  @pydantic.field_validator('a', {options})\n  @classmethod\n  def check(cls, v): ...\n"
        "@server.tool()\ndef f(m: M): ..."
    )
    schema = contract.tools[0].input_schema["$defs"]["M"]["properties"]["a"]
    assert [each.get("type") for each in schema.get("anyOf", [schema])] == types
    assert contract.gaps == ()


def test_fastmcp_takes_a_string_for_a_description_only_at_the_top(read):
    contract = read("""
        from fastmcp import FastMCP
        server = FastMCP("fast")
        @server.tool
        def f(a: Annotated[int, "Top."], b: Annotated[int | str, "Inner."] | None): ...
    """)
    a, b = contract.tools[0].input_schema["properties"].values()
    assert a == {"type": "integer", "description": "Top."}
    assert b == {"anyOf": [{"type": "integer"}, {"type": "string"}, {"type": "null"}]}


@pytest.mark.skipif(sys.version_info < (3, 12), reason="type parameters came with Python 3.12")
def test_type_parameters(read):
    contract = read("""
        type Pair[T] = tuple[T, T]
        class Page[T: int](BaseModel):
            items: list[T]
        @server.tool()
        def f(pair: Pair[str], page: Page[bool], bare: Page): ...
    """)
    given = shape(contract.tools[0].to_json())["input"]["properties"]
    assert given["pair"]["prefixItems"] == [{"type": "string"}] * 2
    items = [given[name]["properties"]["items"]["items"] for name in ("page", "bare")]
    assert (items, contract.gaps) == ([{"type": "boolean"}, {"type": "integer"}], ())
