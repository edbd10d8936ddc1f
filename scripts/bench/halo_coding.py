"""Real coding outputs, replayed through the Claude Code CLI with and without Halo's plugin.

The model is a script. It needs either all of an output or the lines that match a regex, and asks
again only if it was not shown them: with Halo by a fetch, and without by the cheapest command on a
saved copy. Bytes are those of the tool results that it is sent. It needs git, make and cc.
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from halo_coding_parts.outputs import WHOLE, captured

from support.claude_cli import claude_code, isolated
from support.claude_plugin import FETCH, configure, halo_claude, write
from support.data import ROOT
from support.halo_results import answers, map_id
from support.messages_api import call

LONGEST_SHOWN = 29_000


def model(name, needed, status, output):
    """Yields its calls, and is sent each result."""
    shown = yield call("Bash", command=f"cat {name}; exit {status}")
    lines = [line.strip() for line in output.splitlines() if re.search(needed or "", line)]
    if all(line in shown or json.dumps(line, ensure_ascii=False)[1:-1] in shown for line in lines):
        return
    if "[halo] map" in shown[:40]:
        ref = map_id(shown) if needed is WHOLE else f"grep({map_id(shown)}, '{needed}')"
        while ref:
            [answer] = answers((yield call(FETCH, refs=[ref])))
            assert answer["ok"], answer
            ref = answer.get("next")
    elif needed is WHOLE:
        for start in range(1, len(output.encode()), LONGEST_SHOWN):
            yield call("Bash", command=f"tail -c +{start} {name} | head -c {LONGEST_SHOWN}")
    else:
        yield call("Bash", command=f"grep -nP -- {shlex.quote(needed)} {name}")


def replayed(cases):
    """For each case, the bytes of each result."""
    sizes = [[] for _ in cases]

    def conversation():
        seen = yield
        for number, (_, *case) in enumerate(cases):
            calls, result = model(f"{number}.txt", *case), None
            try:
                while True:
                    seen = yield calls.send(result)
                    [result] = seen.texts(len(seen.turns) - 2)
                    sizes[number].append(len(result.encode()))
            except StopIteration:
                pass
        yield "Done."

    script = conversation()
    next(script)
    claude_code(*[script.send] * 10 * len(cases))
    return sizes


def both_ways():
    cases = json.loads(Path("cases.json").read_bytes())
    for number, case in enumerate(cases):
        write(f"{number}.txt", case[-1])
    configure(permissions={"allow": ["Bash"]})
    without = replayed(cases)
    halo_claude("install")
    with_halo = replayed(cases)
    stats = subprocess.check_output([Path(sys.executable).with_name("halo"), "stats", "--json"])
    return without, with_halo, json.loads(stats)["total"]["saved"]


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = list(captured(ROOT, folder / "checkout"))
        write(folder / "work/cases.json", cases)
        without, with_halo, claimed = isolated(both_ways, folder)
    print("| Command | Status | Output | Needs | Without: bytes, turns | With Halo |")
    print("|---|--:|--:|---|--:|--:|")
    for (command, needed, status, output), *ways in zip(cases, without, with_halo, strict=True):
        costs = " | ".join(f"{sum(sizes):,}, {len(sizes)}" for sizes in ways)
        need = "all" if needed is WHOLE else "lines"
        print(f"| `{command[:50]}` | {status} | {len(output.encode()):,} | {need} | {costs} |")
    before, after = (sum(map(sum, way)) for way in (without, with_halo))
    turns = [sum(map(len, way)) for way in (without, with_halo)]
    worst = max(sum(a) - sum(b) for a, b in zip(with_halo, without, strict=True))
    print(f"\nWithout Halo {before:,} bytes in {turns[0]} turns; with it {after:,} in {turns[1]}.")
    print(f"The worst case costs {worst:,} bytes more.")
    saved = before - after
    print(f"Saved: {saved:,}. `halo stats` says {claimed:,}, which is {claimed / saved:.2f}x.")


if __name__ == "__main__":
    main()
