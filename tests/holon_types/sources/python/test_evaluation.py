"""Expressions and statements come out as they do in Python."""

import json

import pytest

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
