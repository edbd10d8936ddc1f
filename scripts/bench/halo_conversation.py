"""Request bytes of a scripted ten-turn conversation: no Halo, halo-format-claude 0.4.0, and ours.

The real `anthropic` client talks to a scripted Messages API on loopback, which counts the bytes of
each request body. No model is involved: every tool call and ref is scripted.
"""

import collections
import csv
import io
import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from anthropic import Anthropic

ROOT = Path(__file__).resolve().parents[2]
PAYLOADS = ROOT.parent / "shared" / "data" / "payloads"
PEER = ("halo-format==0.4.0", "halo-format-claude==0.4.0", "anthropic==2.25.0")
sys.path.insert(0, str(ROOT / "tests"))

from support.messages_api import call, scripted_api  # noqa: E402

LOAD = {"name": "load", "description": "Load the data.", "input_schema": {"type": "object"}}


@dataclass
class Turn:
    file: str
    question: str
    ref: str
    """Ours; `$` stands for the map."""
    expected: Callable
    part: tuple = ()
    """The smallest part of the payload that holds the answer, for 0.4.0 to fetch."""


TURNS = [
    Turn(
        "airports.csv",
        "What is the airport with the code SFO called?",
        "csv($)[?iata=='SFO'].name",
        lambda text: [r["name"] for r in csv.DictReader(io.StringIO(text)) if r["iata"] == "SFO"],
    ),
    Turn(
        "budget.json",
        "What did the 101st account bring in 1999?",
        '$[100]."1999"',
        lambda rows: rows[100]["1999"],
        (100,),
    ),
    Turn(
        "ci-job.log",
        "Which lines say that the task was aborted?",
        "grep($, 'Task aborted')[].line",
        lambda text: [n for n, line in enumerate(text.split("\n"), 1) if "Task aborted" in line],
    ),
    Turn(
        "earthquakes.json",
        "Where was the strongest earthquake?",
        "max_by($.features, &properties.mag).properties.place",
        lambda feed: max(feed["features"], key=lambda f: f["properties"]["mag"])["properties"][
            "place"
        ],
        ("features",),
    ),
    Turn(
        "emoji.json",
        "How is the 901st emoji described?",
        "$[900].description",
        lambda rows: rows[900]["description"],
        (900,),
    ),
    Turn(
        "football.json",
        "How many matches has each division?",
        "count_by($, &division)",
        lambda rows: collections.Counter(row["division"] for row in rows),
    ),
    Turn(
        "github-issues-pages.json",
        "What status did the fourth request get?",
        "$[3].status",
        lambda rows: rows[3]["status"],
        (3,),
    ),
    Turn(
        "k8s-replicasets.json",
        "What are the replica sets called?",
        "$.items[].metadata.name",
        lambda listing: [item["metadata"]["name"] for item in listing["items"]],
        ("items",),
    ),
    Turn(
        "twilio-openapi.json",
        "Which version of the API is this?",
        "$.info.version",
        lambda document: document["info"]["version"],
        ("info", "version"),
    ),
    Turn(
        "us-10m.json",
        "How many points has arc 5000?",
        "length($.arcs[5000])",
        lambda topology: len(topology["arcs"][5000]),
        ("arcs", 5000),
    ),
]


def payload(file):
    text = (PAYLOADS / file).read_bytes().decode()
    return json.loads(text) if file.endswith(".json") else text


def converse(halo, turns, refs_for, later_requests=0):
    """Play (turn, value) pairs. Gives the size of each request, and the fetch replies."""
    plan, replies, messages = collections.deque(), [], []
    request = {"model": "scripted", "max_tokens": 1024, "tools": [LOAD]}
    if halo:
        request |= {"system": halo.guidance, "tools": [LOAD, halo.tool_def]}
    steps = [lambda seen: plan.popleft()] * (3 * len(turns) + later_requests)
    with (
        scripted_api(*steps) as (url, seen),
        Anthropic(base_url=url, api_key="dummy") as client,
    ):

        def exchange(content, answer):
            plan.append(answer)
            messages.append({"role": "user", "content": content})
            reply = client.messages.create(**request, messages=messages)
            messages.append({"role": "assistant", "content": reply.content})
            seen.turns[-1] = None
            return reply.content[0]

        def result(use, text):
            return [{"type": "tool_result", "tool_use_id": use.id, "content": text}]

        for number, (turn, value) in enumerate(turns, 1):
            use = exchange(turn.question, call("load"))
            if halo:
                content = result(use, shown := halo.encode_result("load", {}, value))
                if shown.startswith("[halo]"):
                    refs = refs_for(halo, turn, f"m{number}")
                    use = exchange(content, call("halo_fetch", refs=refs))
                    replies.append(halo.fetch(refs))
                    content = result(use, replies[-1])
            else:
                compact = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
                content = result(use, value if isinstance(value, str) else compact)
            exchange(content, "Here is the answer.")
        for _ in range(later_requests):
            exchange("Go on.", "Going on.")
    return seen.sizes, replies


def our_refs(halo, turn, id):
    return [turn.ref.replace("$", id)]


def peer_refs(halo, turn, id):
    """The fewest leaves that hold the answer, found at no cost."""

    def answer(ref):
        return json.loads(halo.fetch([ref]))[ref]

    def leaves(ref):
        fields = answer(ref).get("fields")
        return [ref] if fields is None else [leaf for f in fields for leaf in leaves(f["ref"])]

    # Its maps have no ref of their own, so a map that is one leaf is reached by its handle.
    envelope = halo.session.ingest("root", {"id": "probe"}, payload(turn.file))["envelope"]
    if not envelope["view"]["branches"]:
        return [envelope["root"]]
    if not turn.part:
        return [leaf for name in envelope["view"]["branches"] for leaf in leaves(f"{id}.{name}")]
    ref = id
    for step in turn.part:
        if ref == id or "fields" in answer(ref):
            ref += f".{step // 25 if isinstance(step, int) else step}"
    return leaves(ref)


def run_as_peer():
    from halo_format_claude.raw import create_raw_halo

    turns = [(turn, payload(turn.file)) for turn in TURNS]
    sizes, replies = converse(create_raw_halo(), turns, peer_refs)
    assert all(answer["ok"] for reply in replies for answer in json.loads(reply).values())
    print(json.dumps(sizes))


def break_even(later_requests):
    """The smallest result, in bytes, for which a map and one fetch cost less than the result."""
    from halo_format_claude.raw import create_raw_halo

    matches = payload("football.json")
    turn = Turn("", "How many matches has each division?", "count_by($, &division)", len)
    low, high = 1, 256
    while low < high:
        middle = (low + high) // 2
        plain, ours = (
            sum(converse(halo, [(turn, matches[:middle])], our_refs, later_requests)[0])
            for halo in (None, create_raw_halo(threshold=0))
        )
        low, high = (low, middle) if ours < plain else (middle + 1, high)
    return len(json.dumps(matches[:low], ensure_ascii=False, separators=(",", ":")).encode())


def read_whole(size, **settings):
    """Request bytes for a document that the model reads to its end, over those with no Halo."""
    from halo_format_claude.raw import create_raw_halo

    turn = Turn("", "What went on at the end of this job?", "$", len)
    turns = [(turn, payload("ci-job.log")[-size:])]
    plain, ours = (
        sum(converse(halo, turns, our_refs, later_requests=5)[0])
        for halo in (None, create_raw_halo(**settings))
    )
    return ours / plain


def main():
    from halo_format_claude.raw import create_raw_halo
    from support.programs import python_with

    # The client must not find this machine's own settings or credentials.
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        del os.environ[name]
    if not PAYLOADS.is_dir():
        sys.exit("This benchmark needs the public test data in ../shared/data.")
    turns = [(turn, payload(turn.file)) for turn in TURNS]
    ours, replies = converse(create_raw_halo(), turns, our_refs)
    for (turn, value), reply in zip(turns, replies, strict=True):
        [answer] = json.loads(reply).values()
        assert answer == {"ok": True, "value": turn.expected(value)}, (turn.file, answer)
        assert answer["value"], turn.file
    plain, _ = converse(None, turns, None)
    peer = json.loads(subprocess.check_output([python_with(*PEER), "-I", __file__, "--peer"]))

    print("| Ten turns | Requests | Request bytes | Last request | Fewer than with no Halo |")
    print("|---|--:|--:|--:|--:|")
    for name, sizes in {"No Halo": plain, "halo-format-claude 0.4.0": peer, "Halo": ours}.items():
        saving = 1 - sum(sizes) / sum(plain)
        print(f"| {name} | {len(sizes)} | {sum(sizes):,} | {sizes[-1]:,} | {saving:.1%} |")
    print("\nEach of our ten answers equals one computed from the payload. 0.4.0 is scripted to")
    print("fetch only the leaves that hold each answer, in one call, with no search for them.\n")

    print("| Requests after the answer | Halo pays for one result from |")
    print("|--:|--:|")
    for later_requests in (0, 5, 20):
        print(f"| {later_requests} | {break_even(later_requests):,} bytes |")
    print("\nThat counts the tool definition, the guidance, and the request that the fetch adds.")

    print("\n| A text that is read whole | With a map | Shown whole |\n|--:|--:|--:|")
    for size in (2_400, 8_000, 15_000):
        ratios = read_whole(size, text_threshold=0), read_whole(size)
        print(f"| {size:,} bytes | {ratios[0]:.2f}x | {ratios[1]:.2f}x |")
    print("\nRequest bytes over those with no Halo, with five requests after the answer.")
    print("What a text that is shown whole still costs is the tool definition and the guidance.")


if __name__ == "__main__":
    run_as_peer() if sys.argv[1:] == ["--peer"] else main()
