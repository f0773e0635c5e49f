"""`wirebench ab` on real processes. The margins are so wide that no load on the host spans them."""

import json
import shlex
import shutil
import signal

import pytest

from support import (SOURCE, TEST_PLUGINS, WIREBENCH, namespace, points, run, started, wait_until,
                     wirebench, wirebench_json)

PLAIN = shlex.quote(str(WIREBENCH))
SLOW = shlex.join(["env", f"LD_PRELOAD={TEST_PLUGINS / 'slow_uds_fs.so'}", "SLOW_PERCENT=3000",
                   "ASAN_OPTIONS=verify_asan_link_order=0", str(WIREBENCH)])
CRASHING = shlex.join(["env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-f", "-o", "/dev/null",
                       "-e", "inject=bind:signal=KILL", str(WIREBENCH)])
SELECT = ("--bench", "send", "--transport", "udp,uds_fs", "--size", "128", "--threshold", 200)


def ab(old, new, *flags, **options):
    return wirebench_json("ab", "--old", old, "--new", new, *SELECT, *flags, **options)


def test_identical_builds_pass(tmp_path):
    verdicts = ab(PLAIN, PLAIN, "--out", tmp_path / "ab.json")
    assert verdicts["verdict"] == "pass" and len(verdicts["results"]) == 2
    for result in verdicts["results"]:
        assert result["ratio_low"] <= result["ratio"] <= result["ratio_high"] <= 3
        assert result["pairs"] >= 8
    assert json.loads((tmp_path / "ab.json").read_text()) == verdicts


def test_a_planted_slowdown_exits_1_and_only_its_point_is_blamed_first():
    rows = wirebench("ab", "--old", PLAIN, "--new", SLOW, *SELECT, expect=1).stdout.splitlines()
    assert rows[1].startswith("uds_fs_send/128B") and " regressed " in rows[1]
    assert rows[2].startswith("udp_send/128B") and rows[2].endswith(" pass")


def test_a_speed_up_is_an_improvement():
    assert points(ab(SLOW, PLAIN))["uds_fs_send/128B"]["verdict"] == "improved"


@pytest.mark.parametrize("limit, most", [(("--rounds", 3), 3), (("--budget", "1us"), 1)])
def test_too_few_pairs_are_inconclusive(limit, most):
    verdicts = ab(PLAIN, SLOW, *limit, expect=4)
    for result in verdicts["results"]:
        assert result["pairs"] <= most and "too few" in result["reason"]


@pytest.mark.parametrize("old, new, exit_code, counts, side", [
    (PLAIN, CRASHING, 1, (0, 7), "new"), (CRASHING, PLAIN, 4, (7, 0), "old"),
    (CRASHING, CRASHING, 4, (4, 4), "new")], ids=["new", "old", "both"])
def test_a_crash_is_a_regression_only_on_the_new_side_alone(old, new, exit_code, counts, side):
    [result] = wirebench_json("ab", "--old", old, "--new", new, "--bench", "send", "--transport",
                              "udp", "--size", 128, expect=exit_code)["results"]
    assert (result["old_invalid_rounds"], result["new_invalid_rounds"]) == counts
    assert result["ratio"] is None and f"failed on the {side} side" in result["reason"]


def test_one_lost_packet_is_repeated_and_blames_nobody():
    with namespace() as inside:
        run(*inside, "nft", "add table ip loss; add chain ip loss in { type filter hook input "
            "priority 0; }; add rule ip loss in ip protocol udp numgen inc mod 2000000000 100 drop")
        result = points(ab(PLAIN, PLAIN, prefix=inside))["udp_send/128B"]
    assert result["verdict"] == "pass" and result["pairs"] >= 8
    assert result["old_invalid_rounds"] + result["new_invalid_rounds"] == 1


def ab_planted(old, new, *flags, folders=(TEST_PLUGINS, TEST_PLUGINS), **options):
    old, new = (shlex.join(["env", f"WIREBENCH_PLUGIN_PATH={folder}", f"PLANTED={planted}",
                            str(WIREBENCH)]) for folder, planted in zip(folders, (old, new)))
    return wirebench_json("ab", "--old", old, "--new", new, "--transport", "planted", "--bench",
                          "send", "--size", 128, "--threshold", 200, *flags, **options)


def test_a_new_side_that_always_loses_a_message_has_regressed():
    """Each loss is a wait of seconds, and the higher risk needs fewer of them."""
    [result] = ab_planted("", "drop_at=5", "--risk", 25, expect=1)["results"]
    assert (result["old_invalid_rounds"], result["new_invalid_rounds"]) == (0, 4)
    assert result["ratio"] is None and "invalid on the new side" in result["reason"]


def test_a_planted_delay_is_a_regression():
    [result] = ab_planted("", "cpu_us=500", expect=1)["results"]
    assert result["new_ns"] >= 500_000 and result["new_invalid_rounds"] == 0


def test_a_plugin_file_is_a_side_and_the_default_selection(tmp_path):
    for folder in "v 1", "v2":
        (tmp_path / folder).mkdir()
        shutil.copy(TEST_PLUGINS / "planted.so", tmp_path / folder / "mine.so")
    words = ("ab", "--old", "v 1/mine.so", "--bench", "send", "--size", 32, "--count", 20,
             "--threshold", 200)
    verdicts = wirebench_json(*words, "--new", "env PLANTED=cpu_us=500 v2/mine.so", cwd=tmp_path,
                              expect=1)
    assert list(points(verdicts)) == ["planted_send/32B"]
    for more, cause in ((("--new", "v3/mine.so"), "--new: cannot load the plugin v3/mine.so"),
                        (("--new", "v2/mine.so", "--transport", "udp"), "leaves out the plugin")):
        assert cause in wirebench(*words, *more, cwd=tmp_path, expect=2).stderr


def test_two_python_plugins_match_whatever_their_files_are_called(tmp_path):
    for name in "before.py", "after.py":
        shutil.copy(SOURCE / "examples/python/datagrams.py", tmp_path / name)
    verdicts = wirebench_json("ab", "--old", "before.py", "--new", "after.py", "--bench", "rtt",
                              "--size", 32, "--count", 20, "--rounds", 1, cwd=tmp_path, expect=4)
    assert [(each["id"], each["pairs"]) for each in verdicts["results"]] == [("before_rtt/32B", 1)]


def test_a_python_script_that_starts_a_wirebench_is_no_plugin(tmp_path):
    script = tmp_path / "start.py"
    script.write_text(f'#!/usr/bin/python3\nimport os, sys\nos.execv("{WIREBENCH}", sys.argv)\n')
    script.chmod(0o755)
    assert ab(script, PLAIN)["verdict"] == "pass"


def test_with_nothing_selected_it_measures_the_send_points():
    verdicts = wirebench_json("ab", "--old", PLAIN, "--new", PLAIN, "--budget", "1us", expect=4)
    assert {"udp_send/32B", "shm_send/4MiB"} <= set(points(verdicts))
    assert all("_send/" in name for name in points(verdicts))


def test_settle_takes_the_inconclusive_points_of_a_result(tmp_path):
    path = tmp_path / "result.json"
    result = wirebench_json("run", "--bench", "send,rtt", "--transport", "udp", "--size", 32,
                            "--wait", "block", "--quick", "--out", path)
    words = ("ab", "--old", PLAIN, "--new", PLAIN, "--settle", path, "--threshold", 1e5)
    assert "inconclusive point" in wirebench(*words, expect=2).stderr
    result["comparison"] = {"results": [{"id": "udp_send/32B", "verdict": "pass"},
                                        {"id": "udp_rtt/32B", "verdict": "inconclusive"}]}
    path.write_text(json.dumps(result))
    done = wirebench(*words, "--json", "--size", 128, "--wait", "spin", "--quick", "--count", 50)
    verdicts = json.loads(done.stdout)
    assert list(points(verdicts)) == ["udp_rtt/32B"]
    ignored = [warning["text"] for warning in verdicts["warnings"] if warning["kind"] == "ignored"]
    assert [text.split()[0] for text in ignored] == ["--size", "--wait", "--quick"]
    assert all(text in done.stderr for text in ignored)


def test_settle_loads_a_plugin_by_its_path(tmp_path):
    path = tmp_path / "result.json"
    plugin = ("--transport", shutil.copy(TEST_PLUGINS / "planted.so", tmp_path))
    result = wirebench_json("run", *plugin, "--bench", "rtt", "--size", 32, "--wait", "block",
                            "--quick")
    result["comparison"] = {"results": [{"id": "planted_rtt/32B", "verdict": "inconclusive"}]}
    path.write_text(json.dumps(result))
    verdicts = wirebench_json("ab", "--old", PLAIN, "--new", PLAIN, "--settle", path, *plugin,
                              "--threshold", 1e5, "--count", 50, env={"WIREBENCH_PLUGIN_PATH": ""})
    assert list(points(verdicts)) == ["planted_rtt/32B"]
    assert "ignored" not in [warning["kind"] for warning in verdicts["warnings"]]


def test_a_command_is_split_into_words_but_never_given_to_a_shell(tmp_path):
    copy = shutil.copy(WIREBENCH, tmp_path / "my $HOME bench")
    assert ab(f'env A=$(touch\\ made) "{copy}"', PLAIN, cwd=tmp_path)["verdict"] == "pass"
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("words, cause", [
    (("--old", PLAIN), "both --old and --new"),
    (("--old", "", "--new", PLAIN), "--old"),
    (("--old", PLAIN, "--new", "/no/such/wirebench"), "--new"),
    (("--old", "true", "--new", PLAIN), "--old"),
    (("--old", f"LD_LIBRARY_PATH=old {PLAIN}", "--new", PLAIN), "'env NAME=value wirebench'"),
    (("--old", PLAIN, "--new", PLAIN, "--transport", "udp", "--size", "1MiB"), "no selected point"),
])
def test_what_cannot_be_compared_exits_2_with_the_cause(words, cause):
    assert cause in wirebench("ab", *words, expect=2).stderr


def test_an_interrupted_comparison_gives_no_verdict_and_leaves_nothing(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("ab")
    with started(WIREBENCH, "ab", "--old", PLAIN, "--new", PLAIN, *SELECT, "--duration", "10s",
                 env={"TMPDIR": str(scratch)}) as process:
        wait_until(lambda: list(scratch.iterdir()), "a round")
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "" and process.returncode == 3
    assert not list(scratch.iterdir())
