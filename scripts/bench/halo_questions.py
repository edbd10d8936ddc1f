"""How many bytes a model reads to answer a question: the shape map, and one fetch.

The refs are scripted, not chosen by a model. Each answer is checked against plain Python.
"""

import csv
import io
import json
import re
import statistics
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from halo_format import HaloSession, json_text
from support.data import DATA


def top_five(items, key):
    return sorted(items, key=key)[-5:]


def matching_lines(text, pattern):
    lines = enumerate(text.split("\n"), 1)
    return [{"line": n, "text": line.rstrip("\r")} for n, line in lines if re.search(pattern, line)]


def airports(text):
    rows = list(csv.DictReader(io.StringIO(text)))
    yield "row", "csv(m1)[?iata=='SFO']", [row for row in rows if row["iata"] == "SFO"]
    yield "count", "length(csv(m1)[?state=='TX'])", sum(row["state"] == "TX" for row in rows)
    north = [row["name"] for row in top_five(rows, lambda row: float(row["latitude"]))]
    yield "top five", "sort_by(csv(m1), &to_number(latitude))[-5:].name", north
    yield "grep", "grep(m1, 'Zanesville')", matching_lines(text, "Zanesville")


def budget(rows):
    yield "field", 'm1[120]."Account name"', rows[120]["Account name"]
    years = [row["2010"] for row in rows if row["Account code"] == 800415]
    yield "row", 'm1[?"Account code"==800415]."2010"', years
    counts = Counter(row["Source category name"] for row in rows)
    yield "count", 'count_by(m1, &"Source category name")', counts
    yield "sum", 'sum(m1[]."Agency code")', sum(row["Agency code"] for row in rows)


def ci_job(text):
    yield "grep", "grep(m1, 'taskcluster:error')", matching_lines(text, "taskcluster:error")
    warnings = len(matching_lines(text, "(?i)warning"))
    yield "count", "length(unique(grep(m1, '(?i)warning')[].line))", warnings
    yield "field", "lines(m1, 1000, 1002)", text.splitlines()[999:1002]


def earthquakes(feed):
    quakes = [each["properties"] for each in feed["features"]]
    yield "field", "m1.metadata.title", feed["metadata"]["title"]
    found = [each for each in feed["features"] if each["id"] == "ci37868143"]
    yield "row", "m1.features[?id=='ci37868143']", found
    yield "count", "count_by(m1.features, &properties.net)", Counter(q["net"] for q in quakes)
    yield "sum", "sum(m1.features[].properties.sig)", sum(q["sig"] for q in quakes)
    strongest = [[q["mag"], q["place"]] for q in top_five(quakes, lambda q: q["mag"])]
    yield "top five", "sort_by(m1.features[].properties, &mag)[-5:].[mag, place]", strongest


def emoji(rows):
    found = [row for row in rows if "rocket" in row["aliases"]]
    yield "row", "m1[?contains(aliases, 'rocket')]", found
    yield "count", "count_by(m1, &category)", Counter(row["category"] for row in rows)
    tagged = [row["emoji"] for row in top_five(rows, lambda row: len(row["tags"]))]
    yield "top five", "sort_by(m1, &length(tags))[-5:].emoji", tagged
    named = [
        {"ref": f"m1[{at}].description", "value": row["description"]}
        for at, row in enumerate(rows)
        if "polar b" in row["description"]
    ]
    yield "grep", "grep(m1, 'polar b')", named


def football(games):
    played = [game for game in games if game["home_score"] is not None]
    yield "field", "m1[4000].home_team", games[4000]["home_team"]
    found = [g for g in games if (g["date"], g["home_team"]) == ("2013-07-20", "FK Austria Wien")]
    yield "row", "m1[?date=='2013-07-20' && home_team=='FK Austria Wien']", found
    yield "count", "count_by(m1, &division)", Counter(game["division"] for game in games)
    yield "sum", "sum(m1[].home_score)", sum(game["home_score"] for game in played)
    best = top_five(played, lambda game: game["home_score"])
    yield "top five", "sort_by(m1[?home_score!=null], &home_score)[-5:]", best


def github(calls):
    yield "field", "m1[0].response.full_name", calls[0]["response"]["full_name"]
    yield "row", "m1[?status==204].path", [each["path"] for each in calls if each["status"] == 204]
    yield "count", "count_by(m1, &method)", Counter(each["method"] for each in calls)


def kubernetes(listing):
    sets = listing["items"]
    yield "field", "m1.items[3].metadata.name", sets[3]["metadata"]["name"]
    running = [each["metadata"]["name"] for each in sets if each["spec"]["replicas"] == 1]
    yield "row", "m1.items[?spec.replicas==1].metadata.name", running
    yield "sum", "sum(m1.items[].spec.replicas)", sum(each["spec"]["replicas"] for each in sets)


def twilio(api):
    paths = api["paths"]
    operation = paths["/2010-04-01/Accounts.json"]["post"]["operationId"]
    yield "field", 'm1.paths."/2010-04-01/Accounts.json".post.operationId', operation
    yield "count", "length(m1.paths.*.delete)", sum("delete" in each for each in paths.values())
    queues = sorted(path for path in paths if "Queues" in path)
    yield "grep", "keys(m1.paths)[?matches(@, 'Queues')]", queues


def topology(atlas):
    counties = atlas["objects"]["counties"]["geometries"]
    yield "field", "m1.transform.scale", atlas["transform"]["scale"]
    found = [each for each in counties if each["id"] == 6075]
    yield "row", "m1.objects.counties.geometries[?id==6075]", found
    yield "sum", "sum(map(&length(@), m1.arcs))", sum(map(len, atlas["arcs"]))
    yield "top five", "sort(map(&length(@), m1.arcs))[-5:]", sorted(map(len, atlas["arcs"]))[-5:]


QUESTIONS = {
    "airports.csv": airports,
    "budget.json": budget,
    "ci-job.log": ci_job,
    "earthquakes.json": earthquakes,
    "emoji.json": emoji,
    "football.json": football,
    "github-issues-pages.json": github,
    "k8s-replicasets.json": kubernetes,
    "twilio-openapi.json": twilio,
    "us-10m.json": topology,
}


def main():
    print("| Payload | Bytes | Question | Ref | Map | Fetch | Share |")
    print("|---|--:|---|---|--:|--:|--:|")
    shares = []
    for name, questions in QUESTIONS.items():
        text = (DATA / "payloads" / name).read_bytes().decode()
        value = json.loads(text) if name.endswith(".json") else text
        size = len((text if value is text else json_text(value)).encode())
        session = HaloSession()
        shown = len(session.shape_map(session.ingest("tool", {}, text)["id"]).encode())
        for kind, ref, expected in questions(value):
            reply = session.fetch([ref])
            assert expected, f"{ref} asks about nothing"
            assert reply[ref].get("value") == expected and "next" not in reply[ref], reply
            fetched = len(json_text(reply).encode())
            shares.append((shown + fetched) / size)
            print(
                f"| {name} | {size:,} | {kind} | `{ref}` | {shown:,} | {fetched:,}"
                f" | {shares[-1]:.2%} |"
            )
    print(
        f"\nAll {len(shares)} were right in one fetch. Map plus fetch is a median of"
        f" {statistics.median(shares):.2%} of the payload, and at most {max(shares):.2%}."
        " A JSON payload is measured without whitespace."
        " The refs were scripted, not chosen by a model."
    )


if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit("This needs the public test data (../shared/data).")
    main()
