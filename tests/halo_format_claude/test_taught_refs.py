"""The refs in the fetch tool's description and the Skill."""

import json
import re
from pathlib import Path

import pytest

import halo_format_claude
from halo_format import HaloSession
from halo_format_claude.raw import create_raw_halo
from support.halo_results import log


def taught_refs():
    skill = next(Path(halo_format_claude.__file__).parent.rglob("SKILL.md")).read_text("utf-8")
    for line in skill.splitlines():
        if line.startswith("| "):
            spans = (span for _, span in re.findall(r"(`+)(.+?)\1(?!`)", line))
            yield from (span for span in spans if re.search(r"\bm\d", span))
    for line in create_raw_halo().tool_def["description"].splitlines():
        if line.startswith("- "):
            yield line.partition(": ")[2]


@pytest.mark.parametrize("refs", list(taught_refs()))
def test_every_ref_that_the_model_is_taught_works(refs):
    row = {"id": "A7", "name": "Ann", "status": "open", "total": 101, "city": "Oslo"}
    data = {"total": 1, "odd key": 1, "rows": [row] * 121, "versions": {"5.4.2": 1}}
    session = HaloSession()
    table = "id,total\n" + "A7,101\n" * 200
    if refs.startswith("lines(m1"):
        refs, data = refs.replace("m1.body", "m3"), table
    for value in (data, log(9_000), json.dumps({"id": 1, "rows": [row]}), table, data):
        session.ingest("t", {}, value, parse=False)
    assert [answer for answer in session.fetch(refs).values() if not answer["ok"]] == []
