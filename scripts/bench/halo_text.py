"""What reading a text costs, in CPU time: in its map, and whole at 1 and 10 MB.

Give names of formats to run only those.
"""

import json
import sys
import time

from halo_format import HaloError, HaloSession

DATA, OUTLINE = "length(data(m1))", "length(outline(m1))"
WORDS = "the quick order was sent to a depot near the river"
TIME = "2024-01-05T10:00:00Z"

# Each is a text's opening, its repeated part with `@` for a number, its end, and a ref.
TEXTS = {
    "CSV": ("id,city,note\n", f"@,Oslo,{WORDS}\n", "", DATA),
    "JSON Lines": ("", json.dumps({"id": "n@", "level": "info", "msg": WORDS}) + "\n", "", DATA),
    "JSON in prose": ("Found: [", json.dumps({"id": "n@", "note": WORDS}) + ",", "{}]", DATA),
    "Python": ("[", f"{{'id': @, 'note': '{WORDS}'}}, ", "{}]", DATA),
    "YAML": ("", f"- id: @\n  note: {WORDS}\n", "", DATA),
    "TOML": ("", f"[[row]]\nid = @\nnote = '{WORDS}'\n", "", DATA),
    "XML": ("<rows>", f"<row><id>@</id><note>{WORDS}</note></row>\n", "</rows>", DATA),
    "Drawn table": ("| id | note |\n|---|---|\n", f"| @ | {WORDS} |\n", "", DATA),
    "Columns": (f"{'NOTE':54}ID\n", f"{WORDS:54}@\n", "", DATA),
    "Blocks": ("", f"Id: @\nNote: {WORDS}\n\n", "", DATA),
    "Git log": ("", f"commit abc1234@\nAuthor: Ada\n\n    {WORDS}\n\n", "", DATA),
    "Diagnostics": ("", f"src/a@.c:@:1: warning: {WORDS}\n", "", DATA),
    "Search hits": ("", f"src/a@.c:@:{WORDS}\n", "", DATA),
    "logfmt": ("", f'ts={TIME} level=info id=@ msg="{WORDS}"\n', "", DATA),
    "Access log": (
        "",
        f'10.0.0.1 - - [05/Jan/2024:10:00:00 +0000] "GET /a/@ HTTP/1.1" 200 @ "-" "{WORDS}"\n',
        "",
        DATA,
    ),
    "ls -l": ("", "-rw-r--r-- 1 ada ada @ Jan  5 10:00 a-file-of-some-kind-@.txt\n", "", DATA),
    "Log": ("", f"{TIME} INFO {WORDS} @\n" * 30 + f"{TIME} ERROR lost @\n", "", OUTLINE),
    "Errors only": ("", f"{TIME} ERROR {WORDS} @\n", "", OUTLINE),
    "Markdown": ("", f"## Part @\n\n{WORDS * 6}\n\n- {WORDS}\n- {WORDS}\n\n", "", OUTLINE),
    "Diff": ("", f"--- a/@\n+++ b/@\n@@@@ -1 +1 @@@@\n-{WORDS * 3}\n+{WORDS * 3}\n", "", OUTLINE),
    "Source code": ("", f"def f@(a):\n    b = '{WORDS}'\n    return a + b\n\n", "", OUTLINE),
    "Paths": ("", "/home/ada/project/src/part@/a-file-of-some-kind.py\n", "", OUTLINE),
    "search()": ("", f"{WORDS * 6} @\n\n", "", "search(m1, 'depots by rivers')"),
}


def seconds(work, *arguments):
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def measure(name, megabytes):
    """What the map adds to storing the text, and what the ref takes, or `None` if it is refused."""
    opening, part, closing, ref = TEXTS[name]
    count = int(megabytes * 0.98e6 / len(part.replace("@@", "@").replace("@", "100000")))
    parts = (
        "@".join(p.replace("@", str(n)) for p in part.split("@@"))
        for n in range(100_000, 100_000 + count)
    )
    text, session = opening + "".join(parts) + closing, HaloSession()
    # In an array, a text is stored alike but not looked into.
    floor = seconds(HaloSession().ingest, "tool", {}, [text] + [""] * 9)
    added = max(seconds(session.ingest, "tool", {}, text) - floor, 0)
    try:
        return added, seconds(session.value, ref)
    except HaloError:
        return added, None


if __name__ == "__main__":
    print(
        "| Text | Map, 1 MB | Map, 10 MB | Read, 1 MB | Read, 10 MB | Ratio |\n|---|" + "--:|" * 5
    )
    for name in sys.argv[1:] or TEXTS:
        measure(name, 0.01)
        (small_map, small), (large_map, large) = measure(name, 1), measure(name, 10)
        read = f"{large:.2f} | {large / small:.0f}x" if large else "refused |"
        print(f"| {name} | {small_map:.2f} | {large_map:.2f} | {small:.2f} | {read} |", flush=True)
