"""How often a model answers a real question with one fetch.

    uv run scripts/bench/halo_model.py COMMAND [ARGUMENT...]

COMMAND is any program that reads a prompt on standard input and prints a model's reply. It is run
twice. First the model sees the fetch tool's description, the maps and the questions, and chooses
refs. Then it also sees what each fetch gave, and answers. It never sees the data.
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from halo_model_parts.questions import about_data, about_text

from halo_format import HaloSession
from halo_format.hosts import GUIDANCE, Gate
from support.published_results import collect

CHOOSE = """\
Each question gets one call of halo_fetch, and no second. Reply with only a JSON object that gives \
each question's refs, as in {"1": ["ref"], "2": ["ref", "ref"]}."""
ANSWER = """\
Reply with only a JSON object that gives each question's answer: a number, a string or a list, as \
in {"1": 7, "2": "text"}. Give null where the fetch did not tell you."""


def ask(command, prompt):
    reply = subprocess.run(
        command, input=prompt, stdout=subprocess.PIPE, encoding="utf-8", check=True
    )
    return json.loads(reply.stdout[reply.stdout.index("{") : reply.stdout.rindex("}") + 1])


def is_right(given, expected):
    if isinstance(expected, float) and isinstance(given, int | float):
        return math.isclose(given, expected, rel_tol=1e-3)
    return given == expected or str(given) == expected


def main(command):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        calls = collect(folder)
        questions = dict(enumerate([*about_data(folder), *about_text(folder)], 1))
    gate, ids = Gate(HaloSession(), threshold=2048), {}
    for label, call in calls.items():
        gate.encode_result(call["tool"], call["arguments"], call["result"])
        ids[label] = gate.session.maps()[-1].id

    maps = "\n\n".join(gate.session.shape_map(id) for id in ids.values())
    listed = "\n".join(
        f"{n}. ({', '.join(ids[label] for label in labels.split(', '))}) {question}"
        for n, (labels, question, _) in questions.items()
    )
    opening = (
        f"{GUIDANCE}\n\n# The tool halo_fetch\n{gate.description}\n\n# Tool results\n{maps}\n\n"
        f"# Questions\n{listed}\n\n"
    )
    refs = ask(command, opening + CHOOSE)
    replies = {n: gate.fetch(refs.get(str(n), [])) for n in questions}
    fetched = "\n".join(f"{n}. {reply}" for n, reply in replies.items())
    answers = ask(command, f"{opening}# What your fetches gave\n{fetched}\n\n{ANSWER}")

    right = [n for n, each in questions.items() if is_right(answers.get(str(n)), each[2])]
    for n, (_, question, expected) in questions.items():
        if n not in right:
            print(f"{n}. {question}\n   expected {expected!r}, got {answers.get(str(n))!r}")
            print(f"   {replies[n][:600]}")
    results = [each for reply in replies.values() for each in json.loads(reply).values()]
    print("| Right in one fetch | About data | About text | Refs | In SQL | Failed | Reply bytes |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    print(
        f"| {len(right)} of {len(questions)} | {sum(n <= 15 for n in right)} of 15"
        f" | {sum(n > 15 for n in right)} of 15 | {len(results)}"
        f" | {sum('columns' in each for each in results)} |"
        f" {sum(not each['ok'] for each in results)}"
        f" | {sum(len(reply.encode()) for reply in replies.values()):,} |"
    )


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
