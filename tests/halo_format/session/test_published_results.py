"""What Halo makes of the results that six published servers really give."""

import pytest

from halo_format import HaloSession
from halo_format.hosts import Gate
from support.halo_values import ask, refs_in
from support.published_results import collect, git

pytestmark = pytest.mark.outside

SHOWN = {
    "git log": "[].Message  string",
    "git diff": "a diff, ",
    "airports": "CSV  array[3376]",
    "ci log": 'error "[taskcluster:error] Aborting task..."',
    "earthquakes": ".features[].properties.mag  number  -0.8 to 6.4",
    "issues": "[].status  number",
    "replica sets": ".items[].spec.replicas  number",
    "manual": '### "Encoding"',
    "pyproject": "TOML  object",
    "source": 'function "lay_out"',
    "tree": "[].children[].name",
    "listing": "paths, ",
    "sqlite rows": "a Python literal  array of object",
    "duckdb rows": 'column "home_team"  string',
    "fetched csv": "CSV  array[3376]",
    "fetched json": "JSON  array[1870]",
    "fetched html": '## "Flags"',
    "snapshot": '# "Flags"',
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("published")


@pytest.fixture(scope="module")
def stored(folder):
    session, ids = HaloSession(), {}
    for label, call in collect(folder).items():
        Gate(session, threshold=2048).encode_result(call["tool"], call["arguments"], call["result"])
        ids[label] = session.maps()[-1].id
    return session, ids


@pytest.mark.parametrize("label", SHOWN)
def test_each_map_shows_fields_or_an_outline_and_its_refs_work(stored, label):
    session, ids = stored
    shown = session.shape_map(ids[label])
    assert SHOWN[label] in shown
    assert [ref for ref in refs_in(shown) if not ask(session, ref)["ok"]] == []


def test_a_log_and_a_diff_agree_with_git(stored, folder):
    session, ids = stored
    commits = session.value(f"data({ids['git log']})[].Commit")
    assert commits == git(folder, "log", "-60", "--format=%H").split()
    files = ask(session, f"SELECT added, removed, name FROM outline({ids['git diff']})")["rows"]
    counted = git(folder, "diff", "--numstat", "HEAD~8").splitlines()
    assert ["\t".join(map(str, each)) for each in files] == counted


def test_three_servers_copies_of_one_table_join(stored):
    session, ids = stored
    tables = (f"data({ids[label]})" for label in ("airports", "sqlite rows", "fetched csv"))
    sql = "SELECT count(*) FROM {} a JOIN {} b USING (iata) JOIN {} USING (iata)".format(*tables)
    assert ask(session, f"{sql} WHERE a.latitude = b.lat")["rows"] == [[3376]]
