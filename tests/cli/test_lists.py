"""Lists of values in one run, --label, --no-floor, and a plugin that is named by its path."""

import csv
import io
import json
import shutil

import pytest

from planted import MS, ROUNDED, command, document, point, settings
from support import TEST_PLUGINS, points, wirebench, wirebench_json

BLOCK = ("--wait", "block")


def udp(*words, **options):
    return points(wirebench_json("run", "--transport", "udp", "--size", 128, "--count", 20,
                                 "--rounds", 1, *words, **options))


@pytest.mark.parametrize("words, endings", [
    (("--opt", "buffer=64k,4m"), ["/buffer=64k", "/buffer=4m"]),
    (("--opt", "udp.buffer=64k,4m"), ["/buffer=64k", "/buffer=4m"]),
    (("--wait", "yield,block"), ["/wait=yield", "/wait=block"]),
    (("--batch", "1,64"), ["/batch=1", "/batch=64"]),
    (("--rate", "1k,10k"), ["/rate=1000", "/rate=10000"]),
    (("--opt", "buffer=64k", "--wait", "block", "--batch", 64), [""]),
    (("--wait", "block,BLOCK", "--opt", "buffer=64k,65536"), [""]),
    (("--wait", "yield,block", "--batch", 64), ["/wait=yield", "/wait=block"])], ids=str)
def test_an_id_gains_a_part_only_for_what_varies(words, endings):
    found = udp("--bench", "stream", *words)
    assert list(found) == [f"udp_stream/128B{ending}" for ending in endings]
    assert {each["status"] for each in found.values()} == {"ok"}


def test_several_lists_give_every_combination_with_its_own_settings():
    found = udp("--bench", "stream", "--wait", "yield,block", "--batch", "1,8", "--opt",
                "buffer=64k,128k")
    assert len(found) == 8
    for name, each in found.items():
        used = each["settings"]
        assert set(name.split("/")[2:]) == {f"wait={used['wait']}", f"batch={used['batch']}",
                                            f"buffer={used['receive_buffer_bytes'] // 1024}k"}


def test_a_list_does_not_multiply_the_points_that_it_does_not_apply_to():
    assert list(udp("--bench", "rtt,stream", "--batch", "1,8", *BLOCK)) == [
        "udp_rtt/128B", "udp_stream/128B/batch=1", "udp_stream/128B/batch=8"]
    found = udp("--bench", "rtt", "--transport", "planted", "--opt", "delay_us=1,2", *BLOCK,
                env=settings(""))
    assert list(found) == ["udp_rtt/128B", "planted_rtt/128B/delay_us=1",
                           "planted_rtt/128B/delay_us=2"]


def test_each_value_reaches_the_transport():
    found = points(document("", "rtt", "--opt", "delay_us=20000,0", "--count", 5, *BLOCK))
    assert (found["planted_rtt/128B/delay_us=0"]["min_ns"] < 20 * MS * ROUNDED
            <= found["planted_rtt/128B/delay_us=20000"]["min_ns"])


def test_each_rate_and_each_wait_is_in_force():
    slow, fast = document("", "rtt", "--rate", "100,1k", "--duration", "100ms", *BLOCK)["results"]
    assert (slow["sent"], fast["sent"]) == (10, 100)
    spin, block = document("delay_us=10000", "rtt", "--wait", "spin,block", "--count",
                           10)["results"]
    assert spin["cpu_ns_per_message"] > 2 * block["cpu_ns_per_message"]


def test_the_values_take_turns_and_a_text_option_is_never_split(tmp_path):
    turns = tmp_path / "one,file"
    result = document("", "rtt", "--opt", "digit=1,2,3", "--opt", f"counter={turns}", "--count", 30,
                      *BLOCK, rounds=3)
    assert list(points(result)) == [f"planted_rtt/128B/digit={digit}" for digit in (1, 2, 3)]
    order = turns.read_text()
    assert [sorted(order[at:at + 3]) for at in range(0, len(order), 3)] == [["1", "2", "3"]] * 3


@pytest.mark.parametrize("words, cause", [
    (("--opt", "buffer=64k,lots"), "'lots'"), (("--wait", "spin,nap"), "'nap'"),
    (("--batch", "1,0"), "'0'"), (("--rate", "1k,fast"), "'fast'"),
    (("--batch", ",".join(map(str, range(1, 66)))), "64"), (("--label", "bare"), "KEY=VALUE"),
    (("--transport", "./absent.so"), "absent.so")], ids=lambda value: str(value)[:30])
def test_a_bad_value_is_named_before_anything_is_measured(words, cause):
    done = wirebench("run", "--transport", "udp", "--bench", "stream", *words, expect=2)
    assert cause in done.stderr and done.stdout == ""


@pytest.mark.parametrize("rate, rates, warned", [
    ("10,000", [10000], False), ("100,500", [100, 500], True), ("100,5k", [100, 5000], False)])
def test_a_comma_in_a_rate_is_a_list_unless_that_cannot_be_meant(rate, rates, warned):
    result = wirebench_json("run", "--transport", "udp", "--bench", "rtt", "--size", 128, "--rate",
                            rate, "--count", 2, "--rounds", 1, "--wait", "block")
    assert [point["requested_hz"] for point in result["results"]] == rates
    assert ("ambiguous" in [each["kind"] for each in result.get("warnings", [])]) == warned


def test_a_result_with_lists_works_as_a_baseline_in_compare_and_in_a_report(tmp_path):
    (tmp_path / "baselines").mkdir()
    old = tmp_path / "baselines/lists.json"
    stored = points(document("", "stream", "--opt", "digit=1,2", "--wait", "backoff,block",
                             "--count", 30, "--out", old, rounds=3))
    again = wirebench_json("run", "--baseline", "lists", "--absolute", "--out", "new.json",
                           cwd=tmp_path, env=settings("block_at=1,block_us=100000"), expect=1)
    assert len(stored) == 4 and list(points(again)) == list(stored)
    for name, each in points(again).items():
        for key in ("wait", "options"):
            assert each["settings"][key] == stored[name]["settings"][key]
    compared = wirebench_json("compare", old, tmp_path / "new.json", "--absolute", expect=1)
    for comparison in (again["comparison"], compared):
        assert ({name: each["verdict"] for name, each in points(comparison).items()}
                == dict.fromkeys(stored, "regressed"))
    rows = csv.DictReader(io.StringIO(wirebench("report", old, "--format", "csv").stdout))
    assert [row["id"] for row in rows] == list(stored)


def test_the_terminal_tells_the_values_apart():
    shown = command("run", "", "--bench", "rtt", "--opt", "digit=1,2", "--count", 10, "--rounds", 1,
                    *BLOCK).stdout
    assert "digit=1" in shown and "digit=2" in shown


@pytest.mark.parametrize("name, words", [("run", ("--bench", "rtt")), ("sweep", ("--rates", "1k"))])
def test_labels_are_stored_as_typed(name, words):
    labels = {"branch": "a=b,c", "note": "<b>é</b> \"x\"", "build": "007"}
    flags = [word for pair in labels.items() for word in ("--label", "=".join(pair))]
    done = command(name, "", *words, "--count", 10, "--rounds", 1, *BLOCK, "--json", *flags)
    assert json.loads(done.stdout)["labels"] == labels


@pytest.mark.parametrize("words", [("send",), ("rtt",), ("stream",), ("rtt", "--rate", "1k")],
                         ids=str)
def test_no_floor_leaves_the_floor_out(words):
    def floor_keys(*flags):
        found = point("slow_us=1000,slow_of_4=4", *words, "--count", 10, *flags)
        assert (found["status"], found["received"]) == ("ok", 10)
        return [key for holder in (found, *found["rounds"]) for key in holder
                if key.startswith("floor_")]

    assert "floor_p50_ns" in floor_keys() and floor_keys("--no-floor") == []


@pytest.mark.parametrize("path", ["./mine.so", "{folder}/mine.so", "../{name}/mine.so"])
def test_a_plugin_is_found_by_its_path(tmp_path, path):
    shutil.copy(TEST_PLUGINS / "planted.so", tmp_path / "mine.so")
    path = path.format(folder=tmp_path, name=tmp_path.name)
    (found,) = wirebench_json("run", "--transport", path, "--bench", "rtt", "--size", 128, "--opt",
                              "delay_us=2000", "--count", 5, "--rounds", 1, *BLOCK,
                              cwd=tmp_path)["results"]
    assert found["id"] == "planted_rtt/128B" and found["min_ns"] >= 2 * MS * ROUNDED
    assert found["plugin"] == str((tmp_path / "mine.so").resolve())


def test_a_file_that_is_no_plugin_is_named(tmp_path):
    (tmp_path / "notes.so").write_text("not a library\n")
    done = wirebench("run", "--transport", "./notes.so", cwd=tmp_path, expect=2)
    assert "notes.so" in done.stderr
