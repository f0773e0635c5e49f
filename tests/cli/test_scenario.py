"""`wirebench scenario`: counts, slow readers, restarts, and the commands that judge its points."""

import json
import os

import pytest

from graphs import BUILT_IN, VENDORS, by_node, scenario, topic, topics_of, write_graph
from planted import MS, settings, warned, was_starved
from sandbox import sandbox
from support import SANITISED, SOURCE, wirebench


@pytest.fixture
def inside(tmp_path):
    with sandbox(tmp_path) as box:
        yield box.enter


def test_every_transport_delivers_all_that_is_due(tmp_path, inside):
    path = write_graph(tmp_path, nodes={"c": {"copies": 2}}, topics={
        "out": topic("a", ["b", "c"], size=1000), "back": topic(["b", "c"], "a", rate=50)})
    document = scenario(path, ",".join(BUILT_IN + VENDORS), "200ms", prefix=inside)
    for transport in BUILT_IN + VENDORS:
        counts = {name: (point["status"], point.get("published"), point.get("received"))
                  for name, point in topics_of(document, transport).items()}
        assert counts == {"out": ("ok", 20, 60), "back": ("ok", 30, 30)}, transport
        nodes = [node for node in document["nodes"] if node["transport"] == transport]
        assert {node["node"] for node in nodes if not node.get("service")} == {
            "a", "b", "c.1", "c.2"}
        assert len(nodes) == 4 + (transport == "iceoryx")
        assert all(node["peak_rss_bytes"] > 0 for node in nodes)


def test_a_topology_in_the_form_of_irobots_runs(tmp_path):
    end = {"topic_name": "t", "msg_type": "stamped1kb"}
    path = write_graph(tmp_path, nodes=[
        {"node_name": "a", "publishers": [{**end, "period_ms": 20}]},
        {"node_name": "b", "number": 2, "subscribers": [end]}])
    [point] = scenario(path, "shm", "200ms")["results"]
    assert (point["payload_bytes"], point["received"]) == (1044, 20)


@pytest.mark.parametrize("name, count", [("robot", 5), ("market-data", 4)])
def test_the_examples_run(name, count):
    path = SOURCE / "examples" / "scenarios" / f"{name}.yaml"
    results = scenario(path, "shm", "700ms")["results"]
    assert len(results) == count and all(point["received"] > 0 for point in results)


def beside_a_slow_reader(folder, **qos):
    path = write_graph(folder, nodes={"slow": {"work": "200ms"}},
                       topics={"t": topic("a", ["quick", "slow"], rate=200, size="1MiB", **qos)})
    [point] = scenario(path, "shm", "400ms")["results"]
    return point, by_node(point["subscribers"])


def test_a_slow_reliable_reader_shows_as_unsent_and_as_latency_at_the_others(tmp_path):
    point, readers = beside_a_slow_reader(tmp_path)
    assert point["published"] == 80 and point["unsent"] > 0
    assert readers["quick"]["lost"] == point["unsent"]
    assert readers["quick"]["max_ns"] > 100 * MS


def test_a_slow_best_effort_reader_holds_up_no_one(tmp_path):
    point, readers = beside_a_slow_reader(tmp_path, reliability="best_effort", depth=2)
    assert point["unsent"] == 0 and readers["slow"]["lost"] >= 70
    assert readers["quick"]["received"] > readers["slow"]["received"] or was_starved(
        {"results": [point]})


@pytest.mark.parametrize("transport, node", [("shm", "a"), ("rtps", "b"), ("tcp", "b")])
def test_a_restart_has_a_recovery_on_the_topics_that_it_touches(tmp_path, inside, transport, node):
    path = write_graph(tmp_path, events=[{"at": "100ms", "restart": node}],
                       topics={"hit": topic("a", "b"), "apart": topic("c", "d")})
    out = tmp_path / "result.json"
    hit, apart = scenario(path, transport, "1500ms", "--out", out, prefix=inside)["results"]
    assert hit["events"][0]["restart"] == node and hit["events"][0]["recovery_ns"] > 0
    assert "unrelated" not in hit["events"][0] and hit["received"] > 10
    assert apart["events"][0]["unrelated"] and apart["lost"] == 0
    page = wirebench("report", out, "--format", "md", "--out", "-").stdout
    assert page.count(f"restart {node}") == 1


def test_a_warning_that_all_topics_share_is_said_once(tmp_path):
    path = write_graph(tmp_path, topics={name: topic("a", "b") for name in "wxyz"})
    done = wirebench("scenario", path, "--transport", "uds_fs", "--duration", "50ms", "--rounds", 1)
    [line] = [line for line in done.stderr.splitlines() if "pair" in line]
    assert "uds_fs_scenario/w (and 3 more)" in line
    assert done.stdout.splitlines()[-1].startswith("uds_fs ")


def test_a_cpu_that_the_host_lacks_is_refused_with_its_line(tmp_path):
    path = tmp_path / "graph.yaml"
    cpu = max(os.sched_getaffinity(0))
    path.write_text("topics: {t: {size: 64, rate: 100, from: a, to: b}}\n"
                    f"nodes:\n  b: {{cpus: {cpu}-{cpu + 1}}}\n")
    assert f"graph.yaml:3: b asks for CPU {cpu + 1}" in wirebench("scenario", path, expect=2).stderr


def on_planted(command, planted, *words, duration="300ms", **options):
    return wirebench(command, *words, "--transport", "planted", "--duration", duration,
                     env=settings(planted), **options)


@pytest.mark.parametrize("planted, limit, code, said", [
    ("", 0, 0, ""), ("drop_every=10", 10, 0, ""), ("drop_every=10", 9, 1, "b missed 3 of 30"),
    ("", 1, 4, "needs 100 messages")])
def test_max_missed_is_a_gate(tmp_path, planted, limit, code, said):
    path = write_graph(tmp_path, topics={"t": topic("a", "b", deadline="30s")})
    assert said in on_planted("scenario", planted, path, "--rounds", 1, "--max-missed", limit,
                              expect=code).stderr


def test_a_baseline_and_compare_catch_a_slower_graph(tmp_path):
    path = write_graph(tmp_path, topics={"t": topic("a", "b", rate=200, deadline="30s")})
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    flags = (path, "--rounds", 7, "--baseline-dir", tmp_path)
    saving = ("--out", old) if SANITISED else ("--save-baseline", "old")
    on_planted("scenario", "delay_us=2000", *flags, *saving, duration="350ms")
    done = on_planted("scenario", "delay_us=100000", *flags, "--baseline", "old", "--out", new,
                      duration="350ms", expect=(1, 4))
    starved = any(was_starved(json.loads(each.read_text())) for each in (old, new))
    assert done.returncode == 1 or starved
    wirebench("compare", old, new, expect=done.returncode)
    for name in ("html", "md", "csv", "github", "bencher"):
        page = wirebench("report", new, "--format", name, "--out", "-").stdout
        assert "planted_scenario/t" in page, name


def test_a_transport_that_cannot_carry_a_topic_is_skipped_and_the_others_run(tmp_path):
    path = write_graph(tmp_path, topics={"t": topic("a", "b", size="1MB")})
    udp, shm = scenario(path, "udp,shm", "50ms")["results"]
    assert udp["status"] == "skipped" and shm["received"] == 5 and not warned(shm, "pairs")
