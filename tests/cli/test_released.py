"""Each command still gives what it gave in release 0.1.0, and reads what that release wrote."""

import csv
import fcntl
import io
import json
import os
import re
import shlex
import shutil

import pytest

from replay import replay
from support import (ROUNDTRIP, SANITISED, SOURCE, WIREBENCH, points, run, wirebench,
                     wirebench_json)

COMMIT = "94315c67a2e2"
FROZEN = SOURCE / "tests" / "compat" / "release-0.1.0"
COMMANDS = json.loads((FROZEN / "commands.json").read_text())
RESULTS = [name for name, entry in COMMANDS.items()
           if entry["command"].split()[1] in ("run", "sweep", "interop")]
ROUNDTRIPS = ["roundtrip.json", "roundtrip-paced.json"]

# The places, as `shape` writes them, that a right result may lack or hold null in.
UP_TO_CHANCE = re.compile("|".join([
    r"\]\.floor_ratio",  # not given when the floor was beaten or fell behind
    r"\]\.unsupported_percentiles.*",  # a round that has a duration has no fixed count
    r"\]\.highest_hz",  # a busy host may hold no rate
    r"checks\[[^]]*\]\.advice",  # given only for what disturbs on this host
    r"host\.(virtualisation|clock_source|socket_limits\.\w+|tuning\.(?!state)\w+)",  # by machine
]).join("()") + "$")


def frozen(name):
    return json.loads((FROZEN / name).read_text())


def shape(node, place=""):
    """The JSON type at every place. An item of a list goes by its name, where it has one."""
    if isinstance(node, dict):
        parts = [(f"{place}.{key}", value) for key, value in node.items()]
    elif isinstance(node, list):
        parts = [(f"{place}[{name_of(item)}]", item) for item in node]
    else:
        parts = []
    found = {(place, "number" if type(node) in (int, float) else type(node).__name__)}
    return found.union(*(shape(value, inner) for inner, value in parts))


def name_of(item):
    keys = ("id", "name", "check", "percentile") if isinstance(item, dict) else ()
    return next((item[key] for key in keys if key in item), "")


def statuses(document):
    return {point["id"]: point.get("status") for point in document["results"]}


def rows(table):
    return list(csv.DictReader(io.StringIO(table)))


@pytest.fixture
def today(tmp_path):
    folder = shutil.copytree(FROZEN, tmp_path / "release")
    return lambda name, entry: replay(name, entry, WIREBENCH.parent, folder)


@pytest.mark.parametrize("name", [name for name in COMMANDS if name.endswith(".json")])
def test_a_command_gives_the_same_ids_keys_types_and_exit_code(today, name):
    entry = COMMANDS[name]
    if SANITISED:  # Such a build refuses to save a baseline.
        entry = {**entry, "command": entry["command"].replace("--save-baseline saved",
                                                              f"--out {name}")}
    stored, fresh = frozen(name), json.loads(today(name, entry))
    gone = shape(stored) - shape(fresh)
    assert not sorted(item for item in gone if not UP_TO_CHANCE.search(item[0]))
    if name in (*RESULTS, "ab.json", "compare.json"):
        assert statuses(fresh) == statuses(stored)
    if name in ROUNDTRIPS:
        assert fresh["id"] == stored["id"]


def test_the_csv_of_a_result_keeps_every_cell_in_its_column(today):
    stored = rows((FROZEN / "report.csv").read_text())
    fresh = rows(today("report.csv", COMMANDS["report.csv"]))
    assert list(fresh[0])[:len(stored[0])] == list(stored[0])
    assert [{key: row[key] for key in stored[0]} for row in fresh] == stored


def test_the_github_and_bencher_series_keep_their_names_units_and_values(today):
    def series(entries):
        return [(entry["name"], entry["unit"], entry["value"]) for entry in entries]
    github, bencher = (json.loads(today(name, COMMANDS[name]))
                       for name in ("report-github.json", "report-bencher.json"))
    assert series(github) == series(frozen("report-github.json"))
    for id, measures in frozen("report-bencher.json").items():
        assert measures.items() <= bencher[id].items()


def test_a_histogram_log_has_the_same_heading_and_opens_in_report(today, tmp_path):
    stored = (FROZEN / "roundtrip.hlog").read_text().splitlines()
    fresh = today("roundtrip.hlog", COMMANDS["roundtrip.hlog"]).splitlines()
    assert fresh[0] == stored[0] and stored[2] in fresh
    for folder in (FROZEN, tmp_path / "release"):
        [row] = rows(wirebench("report", folder / "roundtrip.hlog", "--format", "csv").stdout)
        assert row["n"] == "100"


@pytest.mark.parametrize("name", RESULTS + ROUNDTRIPS)
def test_a_stored_result_is_reported_whole_in_every_format(name):
    stored = frozen(name)
    stored = points(stored) if name in RESULTS else {stored["id"]: stored}
    measured = {id: point for id, point in stored.items() if point["status"] == "ok"}
    text = {form: wirebench("report", FROZEN / name, "--format", form, "--out", "-").stdout
            for form in ("csv", "github", "bencher", "html", "md")}

    table = {row["id"]: row for row in rows(text["csv"])}
    assert table.keys() == stored.keys()
    for id, point in stored.items():
        for key in ("status", "reason", "sent", "lost", "p50_ns", "p99_ns", "messages_per_sec"):
            if key in point:
                assert type(point[key])(table[id][key]) == pytest.approx(point[key], abs=1e-3)
        for form in ("html", "md"):
            assert point["transport"] in text[form]
            assert point.get("reason", "").rpartition("`")[2] in text[form]
    assert {entry["name"] for entry in json.loads(text["github"])} == measured.keys()
    assert json.loads(text["bencher"]).keys() == measured.keys()


@pytest.mark.parametrize("form", ["html", "md"])
@pytest.mark.parametrize("name", ["ab.json", "compare.json"])
def test_stored_verdicts_are_reported(name, form):
    text = wirebench("report", FROZEN / name, "--format", form, "--out", "-").stdout
    assert [id for id in points(frozen(name)) if id in text] == list(points(frozen(name)))


@pytest.mark.parametrize("name", [name for name in RESULTS if name != "run-invalid.json"])
def test_a_stored_result_equals_itself_in_compare(name):
    stored = frozen(name)["results"]
    done = wirebench("compare", FROZEN / name, FROZEN / name, "--json", expect=None)
    verdicts = json.loads(done.stdout)
    assert {result["id"]: result["ratio"] for result in verdicts["results"]} == {
        point["id"]: 1 for point in stored if point["status"] == "ok"}
    # A few rounds that disagree may be too little evidence, even against themselves.
    assert (done.returncode, verdicts["verdict"]) in ((0, "pass"), (4, "inconclusive"))


@pytest.mark.parametrize("name", [name for name in RESULTS if name not in (
    "run-invalid.json", "run-interrupted.json", "baselines/saved.json")])
def test_a_stored_result_is_measured_again_as_a_baseline(today, name):
    launch = "".join(COMMANDS[name]["command"].partition(" --launch")[1:])
    command = f"wirebench run --baseline {name.removesuffix('.json')} --baseline-dir . --json"
    # On another day and host, any verdict is right.
    fresh = points(json.loads(today("again", {"command": command + launch, "exit": [0, 1, 4]})))
    measured = {id: point for id, point in points(frozen(name)).items() if point["status"] == "ok"}
    assert {id for id, point in fresh.items() if point["status"] == "ok"} == measured.keys()
    for id, point in measured.items():
        for key in ("wait", "batch", "window", "rounds", "count", "duration_ns"):
            assert fresh[id]["settings"].get(key) == point["settings"].get(key), (id, key)
        assert point["settings"]["options"].items() <= fresh[id]["settings"]["options"].items()


def test_options_that_came_after_the_release_leave_its_points_comparable(today, tmp_path):
    older = frozen("run.json")
    newer = json.loads(today("run.json", COMMANDS["run.json"]))
    older.update(host=newer["host"], build=newer["build"])
    for name, document in (("old", older), ("new", newer)):
        (tmp_path / name).write_text(json.dumps(document))
    judged = points(wirebench_json("compare", tmp_path / "old", tmp_path / "new", expect=(0, 1, 4)))
    for id in ("udp_rtt/4KiB", "tcp_rtt/4KiB"):
        assert "io" in points(newer)[id]["settings"]["options"]
        assert not re.search("not comparable.* (io|busy_poll_us|timestamps|congestion) ",
                             judged[id].get("reason", "")), judged[id]


@pytest.mark.parametrize("path", sorted((FROZEN / "help").iterdir()), ids=lambda path: path.stem)
def test_every_flag_is_still_there_and_takes_a_value_if_it_did(path):
    def flags(text):
        starts = re.findall(r"^ {2,6}((?:-\S+, )*-\S+)", text, re.MULTILINE)
        return {re.match(r"[^=]*=?", flag)[0] for start in starts for flag in start.split(", ")}
    program = {"wirebench": [WIREBENCH], "roundtrip-1us": [ROUNDTRIP]}.get(
        path.stem, [WIREBENCH, path.stem])
    released = flags(path.read_text())
    assert "--help" in released
    # One that the help no longer shows must still get past the parser, whatever its value.
    for flag in released - flags(run(*program, "--help").stdout):
        errors = run(*program, flag.replace("=", "=1"), "--help", expect=None).stderr
        assert not re.search("unrecognized|invalid option|unknown|ambiguous|argument", errors)


@pytest.fixture(scope="module")
def released():
    """The release, built once from git for all builds of this source."""
    if run("git", "-C", SOURCE, "cat-file", "-e", COMMIT, expect=None).returncode != 0:
        assert "CI" not in os.environ, f"CI needs a clone that has commit {COMMIT}"
        pytest.skip(f"needs a git clone that has commit {COMMIT}")
    folder = SOURCE / "build" / "checks" / FROZEN.name
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / "build" / "bin" / "wirebench"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            run("git", "-C", SOURCE, "archive", "-o", folder / "source.tar", COMMIT)
            run("tar", "-xf", "source.tar", cwd=folder)
            run("cmake", "-B", "build", "-G", "Ninja", "-DWB_PLUGINS=OFF", "-DWB_LTO=OFF",
                "-DCMAKE_C_FLAGS_RELEASE=-Og -DNDEBUG", cwd=folder)
            run("cmake", "--build", "build", "--target", "wirebench", cwd=folder, timeout=900)
    return program


@pytest.mark.parametrize("driver", ["today", "released"])
def test_ab_of_either_build_judges_today_against_the_release(released, driver):
    verdicts = json.loads(run(
        {"today": WIREBENCH, "released": released}[driver], "ab", "--json",
        "--old", shlex.quote(str(released)), "--new", shlex.quote(str(WIREBENCH)),
        "--transport", "udp,tcp,shm", "--bench", "send,rtt,stream", "--size", 128,
        "--wait", "block", "--count", 50, "--threshold", 1e7, "--budget", "100s").stdout)
    assert {id: result["verdict"] in ("pass", "improved")
            for id, result in points(verdicts).items()} == {
        f"{name}_{bench}/128B": True for name in ("udp", "tcp", "shm")
        for bench in ("send", "rtt", "stream")}
    assert COMMIT.startswith(verdicts["old_build"]["commit"])
    assert verdicts["new_build"] == wirebench_json(
        "run", "--transport", "null", "--bench", "send", "--size", 32, "--rounds", 1, "--count",
        100)["build"]
