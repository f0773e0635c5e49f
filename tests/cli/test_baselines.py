"""`run --save-baseline` and `run --baseline`."""

import json
import os
import shutil
import signal

import pytest

from support import (SANITISED, TEST_PLUGINS, WIREBENCH, filter_input, namespace, points, started,
                     wait_until, wirebench, wirebench_json)

SELECT = ("--bench", "send", "--transport", "udp,uds_fs", "--size", "128,1MiB")
# Without --absolute, a run that other tests kept from its CPU would be inconclusive.
LENIENT = ("--absolute", "--threshold", 1e6)
saves = pytest.mark.skipif(SANITISED, reason="a sanitised build saves no baseline")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def lab(tmp_path):
    return tmp_path / "baselines/lab.json"


def store(path, *flags):
    """A baseline that any build can make: a result, copied by hand."""
    path.parent.mkdir()
    return wirebench_json("run", *flags, "--out", path)


@saves
def test_a_baseline_may_hold_a_size_off_the_axis():
    wirebench("run", "--bench", "send", "--transport", "udp", "--size", 1500, "--quick",
              "--save-baseline", "lab")
    again = wirebench_json("run", "--baseline", "lab", *LENIENT)
    assert list(points(again["comparison"])) == ["udp_send/1500B"]


@saves
def test_a_saved_baseline_is_the_result_and_is_replaced_only_by_force(lab):
    result = wirebench_json("run", *SELECT, "--save-baseline", "lab")
    first = lab.read_text()
    assert json.loads(first) == result and first.endswith("}\n")
    assert "--force" in wirebench("run", *SELECT, "--save-baseline", "lab", expect=2).stderr
    assert lab.read_text() == first
    wirebench("run", *SELECT, "--save-baseline", "lab.json", "--force")
    assert lab.read_text() != first and os.listdir(lab.parent) == ["lab.json"]


@saves
def test_the_folder_is_made_as_deep_as_need_be(tmp_path):
    wirebench("run", *SELECT, "--save-baseline", "lab", "--baseline-dir", "a/b c/")
    assert (tmp_path / "a/b c/lab.json").is_file()


@saves
def test_a_run_with_an_invalid_point_is_not_saved(tmp_path):
    with namespace() as inside:
        filter_input(inside, "meta length > 16000 numgen inc mod 10 9 drop")
        done = wirebench("run", "--bench", "stream", "--transport", "udp", "--size", "16KiB",
                         "--rounds", 1, "--count", 30, "--save-baseline", "lab", prefix=inside,
                         expect=3)
    assert "lab.json is not saved: udp_stream/16KiB is invalid" in done.stderr
    assert not list(tmp_path.iterdir())


@saves
def test_an_interrupted_run_leaves_the_old_baseline(lab, tmp_path_factory):
    store(lab, *SELECT)
    before = lab.read_bytes()
    scratch = tmp_path_factory.mktemp("run")
    with started(WIREBENCH, "run", *SELECT, "--duration", "1m", "--save-baseline", "lab", "--force",
                 env={"TMPDIR": str(scratch)}) as process:
        wait_until(lambda: list(scratch.rglob("*")), "the run")
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
        assert process.returncode == 3
    assert lab.read_bytes() == before and os.listdir(lab.parent) == ["lab.json"]


def test_only_a_build_whose_figures_are_results_saves(lab):
    done = wirebench("run", *SELECT, "--save-baseline", "lab", expect=2 if SANITISED else 0)
    assert lab.exists() != SANITISED and ("cannot save a baseline" in done.stderr) == SANITISED


@pytest.mark.parametrize("flag", ["--save-baseline", "--baseline"])
@pytest.mark.parametrize("name", ["../lab", "/tmp/lab", "a/b", "..", "", "..\\lab", "x" * 300])
def test_a_name_cannot_leave_the_folder(tmp_path, flag, name):
    assert "cannot name a baseline" in wirebench("run", *SELECT, flag, name, expect=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_link_does_not_lead_a_baseline_out_of_its_folder(tmp_path, lab):
    lab.parent.mkdir()
    lab.symlink_to(tmp_path / "elsewhere")
    assert "link" in wirebench("run", *SELECT, "--save-baseline", "lab", "--force", expect=2).stderr
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize("words, cause", [
    (("--baseline", "lab"), "there is no baseline baselines/lab.json"),
    (("--baseline", "a", "--save-baseline", "b"), "not both"),
    (("--force",), "needs --save-baseline"),
    (("--threshold", 5), "need --baseline"),
    (("--save-baseline", "lab", "--baseline-dir", "/dev/null/x"), "cannot write"),
])
def test_what_cannot_work_is_refused_before_the_run(tmp_path, words, cause):
    done = wirebench("run", *words, expect=2)
    assert cause in done.stderr and not done.stdout and not list(tmp_path.iterdir())


def test_a_damaged_baseline_exits_2(lab):
    stored = store(lab, *SELECT)
    lab.write_text(json.dumps(stored)[:500])
    assert "truncated" in wirebench("run", "--baseline", "lab", expect=2).stderr
    stored["results"][0]["transport"] = "../plugin"
    lab.write_text(json.dumps(stored))
    assert "cannot repeat" in wirebench("run", "--baseline", "lab", expect=2).stderr


def test_a_baseline_is_measured_with_its_own_points_settings_and_cpus(lab, tmp_path):
    cpus = sorted(os.sched_getaffinity(0))
    stored = store(lab, "--bench", "send,rtt", "--transport", "udp", "--size", "32,1MiB", "--wait",
                   "block", "--opt", "buffer=256k", "--rounds", 3, "--count", 90,
                   "--cpus", f"{cpus[-1]},{cpus[0]}")
    done = wirebench("run", "--baseline", "lab", "--wait", "spin", *LENIENT, "--json",
                     "--out", "again.json")
    again = json.loads(done.stdout)
    assert [(point["id"], point["settings"]) for point in again["results"]] == [
        (point["id"], point["settings"]) for point in stored["results"]]
    assert set(points(again["comparison"])) == {"udp_send/32B", "udp_rtt/32B"}
    assert again["comparison"]["notes"] == [] and "--wait is ignored" in done.stderr
    assert json.loads((tmp_path / "again.json").read_text()) == again


def test_a_selection_chooses_among_the_baselines_points(lab):
    store(lab, *SELECT)
    result = wirebench_json("run", "--baseline", "lab", "--transport", "udp", *LENIENT)
    assert list(points(result["comparison"])) == ["udp_send/128B"]
    done = wirebench("run", "--baseline", "lab", "--bench", "rtt", expect=2)
    assert "no measured point in the selection" in done.stderr


def test_a_plugin_that_was_given_by_its_path_is_asked_for_and_not_called_regressed(lab):
    plugin = shutil.copy(TEST_PLUGINS / "planted.so", lab.parent.parent)
    store(lab, "--transport", plugin, "--bench", "rtt", "--size", 128, "--wait", "block", "--quick")
    unlisted = {"WIREBENCH_PLUGIN_PATH": ""}
    done = wirebench("run", "--baseline", "lab", env=unlisted, expect=2)
    assert f"{plugin}; name the file again with --transport" in done.stderr
    result = wirebench_json("run", "--baseline", "lab", "--transport", plugin, *LENIENT,
                            env=unlisted)
    assert list(points(result["comparison"])) == ["planted_rtt/128B"]


def test_a_folder_without_a_baseline_is_named_as_ignored():
    done = wirebench("run", *SELECT, "--quick", "--baseline-dir", "elsewhere")
    assert "--baseline-dir is ignored" in done.stderr


def test_a_planted_slowdown_exits_1(lab):
    store(lab, *SELECT)
    slow = {"LD_PRELOAD": str(TEST_PLUGINS / "slow_uds_fs.so"), "SLOW_PERCENT": "10000",
            "ASAN_OPTIONS": "verify_asan_link_order=0"}
    done = wirebench("run", "--baseline", "lab", "--absolute", "--threshold", 400, env=slow,
                     expect=1)
    assert [row.split()[0] for row in done.stdout.splitlines()
            if " regressed  " in row] == ["uds_fs_send/128B"]


def test_another_hosts_baseline_is_named_and_inconclusive(lab):
    stored = store(lab, *SELECT)
    stored["host"]["name"] = "far away"
    for point in stored["results"]:
        point["settings"]["cpus"] = "4000"
    lab.write_text(json.dumps(stored))
    done = wirebench("run", "--baseline", "lab", expect=4)
    assert "host name was far away" in done.stdout and "wirebench ab" in done.stdout


def test_a_transport_that_vanished_does_not_pass(lab):
    lab.write_text(json.dumps(store(lab, *SELECT)).replace("uds_fs", "gone"))
    result = wirebench_json("run", "--baseline", "lab", *LENIENT, expect=1)
    assert points(result["comparison"])["gone_send/128B"]["verdict"] == "regressed"
