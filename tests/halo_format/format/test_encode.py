import pytest
from hypothesis import given

import halo_format as halo
from support.halo_peer import run_peer
from support.halo_values import json_values, orders

LARGE = {"text": "x" * 1100, "rows": orders(60), "n": 1}


def test_an_object_splits_just_past_1024_bytes():
    def summary(size):
        value = {"a": "x" * (size - 8)}
        assert len(halo.canonical_bytes(value)) == size
        return halo.encode(value, halo.MemoryStore())["envelope"]["view"]["summary"]

    assert (summary(1024), summary(1025)) == ("leaf: object with 1 keys", "1 branch: a")


def test_chunks_are_named_in_text_order_and_tuples_carve_as_lists():
    encoded = halo.encode(tuple(range(275)), halo.MemoryStore())
    assert encoded["envelope"]["view"]["summary"].startswith("11 branches: 0, 1, 10, 2")
    assert encoded == halo.encode(list(range(275)), halo.MemoryStore())


@given(json_values())
def test_the_built_in_rule_gives_what_asking_it_gives(value):
    rule = halo.make_auto_carve(array_threshold=2, inline_bytes=16)
    asked = halo.encode(value, halo.MemoryStore(), carve=lambda value, path: rule(value, path))
    assert halo.encode(value, halo.MemoryStore(), carve=rule) == asked


def test_a_custom_carve_sees_paths_and_may_give_a_summary():
    paths = []

    def carve(value, path):
        paths.append(path)
        if not isinstance(value, dict):
            return {"as": "leaf"}
        return {"as": "branch", "children": value, **({"summary": "inner"} if path else {})}

    store = halo.MemoryStore()
    encoded = halo.encode({"a": {"b": 1}}, store, carve=carve, summarize=lambda v, b: f"of {v}")
    assert paths == [[], ["a"], ["a", "b"]]
    assert encoded["envelope"]["view"]["summary"] == "of {'a': {'b': 1}}"
    assert halo.open_(encoded["envelope"], store).walk("a")["summary"] == "inner"


def test_extend_and_merge_refuse_a_leaf():
    store = halo.MemoryStore()
    leaf = halo.encode(1, store)["handle"]
    with pytest.raises(halo.WrongKind):
        halo.extend(leaf, "a", 1, store)
    with pytest.raises(halo.WrongKind):
        halo.merge([leaf], store)


def test_an_unknown_algorithm_is_a_value_error():
    with pytest.raises(ValueError, match="md5"):
        halo.encode(1, halo.MemoryStore(), alg="md5")


@pytest.mark.outside
def test_0_4_0_and_we_open_each_other_s_stores(tmp_path):
    store = halo.FileStore(tmp_path / "ours")
    ours = [halo.encode(LARGE, store)]
    ours.append(halo.extend(ours[0]["handle"], "more", orders(300), store))
    other = halo.encode({"n": 2, "z": "y" * 2000}, store)["handle"]
    ours += [halo.merge([ours[1]["handle"], other], store), halo.merge([], store)]
    ingested = halo.HaloSession(store).ingest("tool", {}, LARGE)["envelope"]
    theirs, fetched = run_peer(
        """
store = halo.FileStore(given["theirs"])
made = [halo.encode(given["value"], store)]
made.append(halo.extend(made[0]["handle"], "more", given["more"], store))
other = halo.encode({"n": 2, "z": "y" * 2000}, store)["handle"]
made += [halo.merge([made[1]["handle"], other], store), halo.merge([], store)]
ours = halo.FileStore(given["ours"])
result = made, [halo.open_(each, ours).fetch("text") for each in given["envelopes"]]
""",
        {
            "theirs": str(tmp_path / "theirs"),
            "ours": str(tmp_path / "ours"),
            "value": LARGE,
            "more": orders(300),
            "envelopes": [ours[0]["envelope"], ingested],
        },
    )
    assert theirs == ours
    assert fetched == [LARGE["text"]] * 2
    navigator = halo.open_(theirs[2]["envelope"], halo.FileStore(tmp_path / "theirs"))
    assert (navigator.fetch("n"), navigator.fetch("more.11")) == (2, orders(300)[275:])


@pytest.mark.outside
def test_gc_spares_a_tree_that_0_4_0_builds_from_a_session_s_nodes(tmp_path):
    value = {"a": "x" * 5000, "b": "y" * 5000}
    with halo.FileStore(tmp_path) as store:
        session = halo.HaloSession(store)
        id = session.ingest("tool", {}, value)["id"]
        code = "result = halo.encode(given[1], halo.FileStore(given[0]))['envelope']"
        envelope = run_peer(code, [str(tmp_path), value])
        session.drop(id)
        assert store.gc().nodes == 2
        assert halo.open_(envelope, store).fetch("b") == value["b"]
