"""What users made with the first release still works. The files in tests/compat never change."""

import csv
import io
import json

import pytest

from support import SOURCE, points, run, wirebench, wirebench_json

COMPAT = SOURCE / "tests" / "compat"
BASELINE = COMPAT / "schema1.json"
STORED = points(json.loads(BASELINE.read_text()))


@pytest.fixture(scope="module")
def with_plugin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("abi1")
    run("cc", "-O2", "-shared", "-fPIC", COMPAT / "abi1" / "frozen.c", "-o", folder / "frozen.so")
    return {"WIREBENCH_PLUGIN_PATH": str(folder)}


def test_an_abi_1_plugin_keeps_the_contract(with_plugin):
    wirebench("check", "frozen", env=with_plugin)


def test_an_abi_1_plugin_is_given_its_settings_and_has_its_operations_called(with_plugin):
    measured = points(wirebench_json(
        "run", "--transport", "frozen", "--bench", "send,rtt,stream", "--size", "128,4KiB",
        "--wait", "block", "--batch", 4, "--opt", "label=old", "--opt", "bytes=3k",
        "--rounds", 1, "--count", 100, env=with_plugin))
    assert "the frozen reason" in measured["frozen_send/128B"]["reason"]
    assert "frozen cap" in measured["frozen_rtt/4KiB"]["reason"]
    point = measured["frozen_stream/128B"]
    assert point["settings"]["seen"] == "pattern 2, wait 3, batch 4, 128 B, one host, old"
    assert point["settings"]["seen_bytes"] == 3072 and point["received"] == 100
    assert all(point["counters"][name] > 0 for name in ("commits", "flushes", "releases"))


def test_an_abi_1_plugin_can_decline_a_point(with_plugin):
    [point] = wirebench_json("run", "--transport", "frozen", "--bench", "rtt", "--size", 128,
                             "--opt", "decline=yes", env=with_plugin)["results"]
    assert point["status"] == "skipped" and "asked to decline" in point["reason"]


def test_a_schema_1_baseline_is_measured_again_point_for_point_with_no_key_gone():
    # On another day and host, any verdict is right.
    document = wirebench_json("run", "--baseline", BASELINE.stem, "--baseline-dir", COMPAT,
                              expect=(0, 1, 4))
    fresh = points(document)
    assert fresh.keys() == STORED.keys()
    assert json.loads(BASELINE.read_text()).keys() <= document.keys()
    for id, stored in STORED.items():
        assert fresh[id]["status"] == stored["status"]
        assert stored.keys() - {"unsupported_percentiles"} <= fresh[id].keys()


def test_a_schema_1_baseline_passes_against_itself():
    comparison = wirebench_json("compare", BASELINE, BASELINE)
    assert {result["id"]: result["ratio"] for result in comparison["results"]} == {
        id: 1 for id, point in STORED.items() if point["status"] == "ok"}


def test_a_schema_1_baseline_is_reported_with_its_figures():
    table = wirebench("report", BASELINE, "--format", "csv").stdout
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(table))}
    assert rows.keys() == STORED.keys()
    assert float(rows["udp_rtt/128B"]["p50_ns"]) == STORED["udp_rtt/128B"]["p50_ns"]
    assert "udp_rtt" in wirebench("report", BASELINE, "--format", "html").stdout
