"""Thirty questions about published servers' results, each answered here in plain Python or by git.

A question is the labels of the results that it is about, its wording, and its answer.
"""

import ast
import csv
import json
import re
import statistics
import tomllib
from collections import Counter
from datetime import UTC, datetime

from support.data import DATA
from support.published_results import git


def payload(name):
    text = (DATA / "payloads" / name).read_text(encoding="utf-8")
    return json.loads(text) if name.endswith(".json") else text


def commonest(values):
    return Counter(values).most_common(1)[0][0]


def about_data(folder):
    airports = list(csv.DictReader(payload("airports.csv").splitlines()))
    by_state = Counter(row["state"] for row in airports)
    yield (
        "airports",
        "Which three states have the most airports, most first?",
        [state for state, _ in by_state.most_common(3)],
    )
    texan = [float(row["latitude"]) for row in airports if row["state"] == "TX"]
    yield (
        "sqlite rows",
        "What is the median latitude of airports in Texas?",
        statistics.median(texan),
    )
    cities = Counter((row["city"], row["state"]) for row in airports if row["city"] != "NA")
    yield (
        "fetched csv",
        "How many cities (a city and state; leave out the city 'NA') have at least three airports?",
        sum(count >= 3 for count in cities.values()),
    )

    features = payload("earthquakes.json")["features"]
    quakes = [each["properties"] for each in features]
    days = (datetime.fromtimestamp(each["time"] / 1000, UTC).date().isoformat() for each in quakes)
    yield (
        "earthquakes",
        "On which UTC day (YYYY-MM-DD) were there the most events?",
        commonest(days),
    )
    deep = [each for each in features if each["geometry"]["coordinates"][2] > 100]
    yield (
        "earthquakes",
        "What is the mean magnitude of events deeper than 100 km (the third coordinate)?",
        statistics.mean(each["properties"]["mag"] for each in deep),
    )
    yield (
        "earthquakes",
        "What percentage of the 'ak' network's events have the status 'reviewed'?",
        100 * statistics.mean(q["status"] == "reviewed" for q in quakes if q["net"] == "ak"),
    )
    north = max(float(row["latitude"]) for row in airports if row["state"] == "WA")
    yield (
        "earthquakes, sqlite rows",
        "How many events lie north of the northernmost airport in the state WA?",
        sum(each["geometry"]["coordinates"][1] > north for each in features),
    )

    games = payload("football.json")[:250]
    goals = Counter()
    for game in games:
        goals.update({game["home_team"]: game["home_score"], game["away_team"]: game["away_score"]})
    yield (
        "duckdb rows",
        "Which team scored the most goals, home and away?",
        goals.most_common(1)[0][0],
    )
    yield (
        "duckdb rows",
        "How many games in the Deutsche Bundesliga were draws?",
        sum(g["home_score"] == g["away_score"] for g in games if "Deutsche" in g["division"]),
    )

    emoji = payload("emoji.json")
    tags = [tag for each in emoji for tag in each["tags"]]
    yield "fetched json", "How many distinct tags are there?", len(set(tags))
    yield (
        "fetched json",
        "How many emoji with skin tones came with iOS 13 or later?",
        sum(float(each["ios_version"]) >= 13 for each in emoji if each.get("skin_tones")),
    )

    sets = payload("k8s-replicasets.json")["items"]
    containers = [each["spec"]["template"]["spec"]["containers"] for each in sets]
    yield (
        "replica sets",
        "How many distinct container images (not init containers) do the replica sets use?",
        len({container["image"] for each in containers for container in each}),
    )
    yield (
        "replica sets",
        "Name the replica sets that have no ready replica, in alphabetical order.",
        sorted(
            each["metadata"]["name"] for each in sets if not each["status"].get("readyReplicas")
        ),
    )
    calls = payload("github-issues-pages.json")
    yield (
        "issues",
        "How many issues did the GET requests return in all?",
        sum(len(call["response"]) for call in calls if call["method"] == "get"),
    )
    files = git(folder, "ls-files", "packages").split()
    yield "tree", "How many files are named __init__.py?", sum("/__init__.py" in f for f in files)


def about_text(folder):
    subjects = git(folder, "log", "-60", "--format=%s").splitlines()
    yield (
        "git log",
        "How many commit messages start with the word 'Close'?",
        sum(each.startswith("Close ") for each in subjects),
    )
    found = git(folder, "log", "-60", "--format=%H", "--grep=^Refuse store URLs").strip()
    yield "git log", "Give the full hash of the commit about refusing store URLs.", found

    changes = [line.split("\t") for line in git(folder, "diff", "--numstat", "HEAD~8").splitlines()]
    most = max(changes, key=lambda each: int(each[0]))
    yield "git diff", "Which file gains the most lines?", most[2]
    yield (
        "git diff",
        "How many lines are removed from files under packages/?",
        sum(int(removed) for _, removed, name in changes if name.startswith("packages/")),
    )

    log = payload("ci-job.log")
    yield "ci log", "Why was the task aborted? Quote the reason only.", "max run time exceeded"
    yield (
        "ci log",
        "How many distinct packages was a wheel created for ('Created wheel for NAME:')?",
        len(set(re.findall(r"Created wheel for (\S+):", log))),
    )
    minutes = re.findall(r"(?m)^\[task \S+T(\d\d:\d\d)", log)
    yield (
        "ci log",
        "In which minute (HH:MM) were the most '[task' lines logged?",
        commonest(minutes),
    )

    def source(name):
        return (folder / "repository" / name).read_text(encoding="utf-8")

    tree = ast.parse(source("packages/halo-format/src/halo_format/_values/layout.py"))
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    longest = max(functions, key=lambda node: node.end_lineno - node.lineno)
    yield "source", "Which function or method has the most lines?", longest.name
    yield "source", "What is the value of _RECORD_BYTES?", 4096
    yield "manual", "How long does a Redis Cluster take to ingest 10 MB, in ms?", 282.1
    yield "manual", "Which payload has the lowest speed-up for `encode`?", "airports.csv"
    contracts = tomllib.loads(source("pyproject.toml"))["tool"]["importlinter"]["contracts"]
    yield (
        "pyproject",
        "How many import-linter contracts are of the type 'forbidden'?",
        sum(each["type"] == "forbidden" for each in contracts),
    )
    tests = git(folder, "ls-files", "tests/halo_format").split()
    yield (
        "listing",
        "How many files named test_*.py are under tests/halo_format/, at any depth?",
        sum(bool(re.search(r"/test_[^/]*\.py$", name)) for name in tests),
    )
    shown = payload("emoji.json")[::4]
    yield (
        "snapshot",
        "How many paragraphs are under the heading 'Objects'?",
        sum(each["category"] == "Objects" for each in shown),
    )
    yield (
        "fetched html",
        "Which iOS version is named most often?",
        commonest(each["ios_version"] for each in shown),
    )
