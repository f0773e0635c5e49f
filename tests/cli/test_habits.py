"""What people type by habit: help, slips, bare transports, ranges and the last result."""

import csv
import json
import re

import pytest
from support import ROUNDTRIP, points, run, wirebench, wirebench_json

BRIEF = ("--bench", "send", "--rounds", 1, "--count", 50, "--no-floor")
COMMANDS = re.findall(r"^  ([a-z]+)  ", wirebench("--help").stdout, re.MULTILINE)
assert "run" in COMMANDS


@pytest.mark.parametrize("command", [(), *((name,) for name in COMMANDS)], ids=" ".join)
def test_every_way_to_ask_gives_the_help_with_two_examples_first(command):
    text = wirebench(*command, "--help").stdout
    for words in (("help", *command), (*command, "-h"), (*command, "-?")):
        assert wirebench(*words).stdout == text
    assert re.match(r"Examples:(\n  (sudo )?wirebench .*){2}$", text.split("\n\n")[1])


def test_the_common_flags_come_first_and_once():
    text = wirebench("run", "-h").stdout
    first = text.split("\n\n")[2]
    assert first.startswith(" Common flags:") and "--size" in first and "--window" not in first
    assert text.count("--size=") == 1 and "--window=" in text
    assert "Examples:" in run(ROUNDTRIP, "-h").stdout


@pytest.mark.parametrize("typed, said", [
    ("swep", "did you mean sweep?"), ("help REPROT", "did you mean report?"),
    ("run zmq", "did you mean zeromq?"), ("run --transport cyclone", "did you mean cyclonedds?"),
    ("run uds", "did you mean uds_fs or uds_abstract?"),
    ("run --rouds 3", "did you mean --rounds?"), ("run --sizes=64", "did you mean --size?"),
    ("run -size 64", "did you mean --size?"), ("run --bench strem", "did you mean stream?"),
    ("run udp --opt bufer=1m", "did you mean buffer?"), ("run rtt", "write --bench rtt"),
    ("run --size 64 128", "commas"), ("run --size 1k..32", "smaller size first"),
    ("run --size 33..100", "no size of the axis"), ("run --size 32..big", "'big'")])
def test_a_slip_is_answered_with_what_was_meant(typed, said):
    assert said in wirebench(*typed.split(), expect=2).stderr


@pytest.mark.parametrize("typed", ["qqqq", "run qqqq", "run --qqqq"])
def test_nothing_is_suggested_for_what_is_near_nothing(typed):
    said = wirebench(*typed.split(), expect=2).stderr
    assert "qqqq" in said and "did you mean" not in said


def test_a_value_that_looks_like_a_mistyped_flag_is_a_value():
    result = wirebench_json("run", "shm", "--size", 32, *BRIEF, "--label", "--rouds=3")
    assert result["labels"] == {"--rouds": "3"}


@pytest.mark.parametrize("sizes, expected", [
    ("32..1k", ["32B", "128B", "1KiB"]), (" 100 .. 2KiB ,64", ["128B", "1KiB", "64B"]),
    ("..128", ["32B", "128B"]), ("1M..", ["1MiB", "4MiB"])])
def test_a_range_gives_the_sizes_of_the_axis_within_it(sizes, expected):
    found = points(wirebench_json("run", "shm", "--size", sizes, *BRIEF))
    assert set(found) == {f"shm_send/{size}" for size in expected}


def test_bare_words_are_transports():
    found = points(wirebench_json("run", "UDP", "--size", 32, *BRIEF, "shm,uds_fs"))
    assert set(found) == {"udp_send/32B", "shm_send/32B", "uds_fs_send/32B"}
    swept = wirebench_json("sweep", "shm", "--rates", 1000, "--duration", "20ms", "--rounds", 1,
                           "--no-floor", "--wait", "block")
    assert {point["transport"] for point in swept["results"]} == {"shm"}


@pytest.mark.parametrize("command, flag", [("sweep", "--rate="), ("scenario", "--bench=")])
def test_a_help_leaves_out_the_flags_that_its_command_has_no_use_for(command, flag):
    assert flag in wirebench("help", "run").stdout
    assert flag not in wirebench("help", command).stdout


@pytest.mark.parametrize("variable, below", [("XDG_STATE_HOME", "wirebench"),
                                             ("HOME", ".local/state/wirebench")])
def test_report_opens_the_last_result(tmp_path, variable, below):
    env = {"XDG_STATE_HOME": "", variable: str(tmp_path / "a b")}
    assert "measure first" in wirebench("report", env=env, expect=2).stderr
    wirebench("run", "udp", "--size", 32, *BRIEF, env=env)
    printed = wirebench_json("run", "shm", "--size", 32, *BRIEF, env=env)
    wirebench("run", "qqqq", env=env, expect=2)
    assert json.loads((tmp_path / "a b" / below / "run.json").read_text()) == printed
    table = wirebench("report", "--format", "csv", env=env).stdout
    assert "shm_send/32B" in table and "udp_send" not in table


def test_report_opens_the_last_smoke(tmp_path):
    env = {"XDG_STATE_HOME": str(tmp_path)}
    printed = wirebench_json("smoke", "--count", 100, "--backpressure", env=env)
    [row] = csv.DictReader(wirebench("report", "--format", "csv", env=env).stdout.splitlines())
    assert (row["id"], row["status"], row["received"]) == ("pulse_smoke/64B", "ok", "100")
    assert float(row["messages_per_sec"]) == printed["throughput_pulses_per_sec"]
    assert row["p50_ns"] == ""

    def page_with(other, *flags):
        files = [tmp_path / "first.json", tmp_path / "second.json"]
        files[0].write_text(json.dumps(printed))
        files[1].write_text(json.dumps({**printed, **other, "throughput_pulses_per_sec": 1}))
        return wirebench("report", *files, *flags, "--format", "md", "--out", "-").stdout

    assert "regressed" not in page_with({}) and "regressed" in page_with({}, "--compare")
    assert "pulse (count=900)" in page_with({"pulses_sent": 900, "pulses_received": 900})

    lossy = tmp_path / "lossy.json"
    lossy.write_text(json.dumps({**printed, "pulses_received": 93, "valid": False}))
    [row] = csv.DictReader(wirebench("report", lossy, "--format", "csv").stdout.splitlines())
    assert (row["status"], row["lost"]) == ("invalid", "7")
    assert row["messages_per_sec"] == ""


def test_a_state_folder_that_cannot_be_written_costs_only_a_warning(tmp_path):
    (tmp_path / "file").touch()
    done = wirebench("run", "shm", "--size", 32, *BRIEF, "--out", tmp_path / "out.json",
                     env={"XDG_STATE_HOME": str(tmp_path / "file")})
    stored = json.loads((tmp_path / "out.json").read_text())
    assert "is not kept" in done.stderr and "shm_send/32B" in points(stored)
    assert "not_kept" in [warning["kind"] for warning in stored["warnings"]]
