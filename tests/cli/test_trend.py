"""`wirebench trend`. tests/unit/test_trend.c has the statistics."""

import json
import random
import shutil

import pytest

import planted
from documents import HOSTILE, bare_point, document, latency, save, stream
from support import SOURCE, wirebench, wirebench_json

RELEASED = SOURCE / "tests/compat/release-0.1.0"


def on_day(day, *results, **fields):
    return document(*results, **{"date": f"2031-03-{day + 1:02}T04:05:06Z",
                                 "labels": {"commit": f"c{day}", "branch": "main"}, **fields})


def stepped(days=20, at=12):
    """`udp` takes a quarter longer from that day, and its floor does not."""
    def slower(day):
        return 1.25 if day >= at else 1

    return [on_day(day, latency("udp", 128, 4000 * slower(day) + day % 3, floor_ratio=slower(day)),
                   latency("shm", 128, 300 + day % 2)) for day in range(days)]


def store(folder, results):
    return save(folder, **{f"day{day}": result for day, result in enumerate(results)})


def warnings(output):
    return "\n".join(planted.warned(output, "left_out"))


def test_a_step_is_named_by_its_place_in_time_whatever_the_order_of_the_files(tmp_path):
    files = store(tmp_path, stepped())
    output = wirebench_json("trend", *random.Random(1).sample(files, len(files)))
    assert output["files"] == list(map(str, files)) and not warnings(output)
    [change] = output["changes"]
    assert (change["id"], change["index"], change["file"]) == ("udp_rtt/128B", 12, str(files[12]))
    assert (change["kind"], change["cause"], change["commit"]) == ("step", "code", "c12")
    assert change["labels"]["branch"] == "main" and change["previous"]["commit"] == "c11"
    assert change["ratio"] == pytest.approx(1.25, abs=0.001)
    assert (change["before_ns"], change["after_ns"]) == pytest.approx((4000, 5000), abs=3)
    assert wirebench_json("trend", tmp_path) == output
    assert not wirebench_json("trend", tmp_path, "--threshold", "30%")["changes"]


def test_the_text_has_the_commits_and_labels(tmp_path):
    store(tmp_path, stepped())
    *_, run, change = wirebench("trend", tmp_path).stdout.splitlines()
    assert run.split() == ["2031-03-13T04:05:06Z", str(tmp_path / "day12.json"), "commit=c12",
                           "branch=main"]
    assert " ".join(change.split()) == (
        "udp_rtt/128B step 25.0% slower 4.00 us 5.00 us +0.0% code after c11")
    assert "No step or drift of 30%" in wirebench("trend", tmp_path, "--threshold", 30).stdout


def test_less_throughput_is_a_ratio_above_one_and_a_floor_that_follows_means_the_host(tmp_path):
    store(tmp_path, [on_day(day, stream("udp", 128, 1e6 if day < 8 else 5e5)) for day in range(16)])
    [change] = wirebench_json("trend", tmp_path)["changes"]
    assert (change["index"], change["cause"]) == (8, "host")
    assert (change["ratio"], change["floor_ratio"]) == pytest.approx((2, 2))


def test_the_paired_ratio_shows_a_step_that_a_restless_host_hides_in_the_medians(tmp_path):
    chance = random.Random(1)
    results = []
    for day in range(30):
        step = 1.1 if day >= 15 else 1
        point = latency("udp", 128, 4000 * step * chance.uniform(1, 1.5), floor_ratio=step)
        results.append(on_day(day, {**point, "floor_p50_ns": 4000 * chance.uniform(1, 1.5)}))
    store(tmp_path, results)
    [change] = wirebench_json("trend", tmp_path)["changes"]
    assert (change["index"], change["cause"]) == (15, "code")
    assert change["ratio"] == pytest.approx(1.1)


@pytest.mark.parametrize("ns, floor_ratio, causes", [
    (200, 1, ["unknown"]), (400, 2, []), (600, 3, ["unknown"])])
def test_a_floor_that_does_other_work_names_no_cause(tmp_path, ns, floor_ratio, causes):
    old = latency("shm", 64, 400, floor_ratio=1, floor="two slots")
    new = latency("shm", 64, ns, floor_ratio=floor_ratio, floor="one line")
    store(tmp_path, [on_day(day, old if day < 8 else new) for day in range(16)])
    assert [each["cause"] for each in wirebench_json("trend", tmp_path)["changes"]] == causes


def test_a_drift_of_one_percent_a_day_is_found(tmp_path):
    store(tmp_path, [on_day(day, latency("udp", 128, 4000 * 1.01**day, floor_ratio=1.01**day))
                     for day in range(30)])
    [change] = wirebench_json("trend", tmp_path)["changes"]
    assert (change["kind"], change["cause"]) == ("drift", "code")
    assert (change["index"], change["until"]["index"]) == (0, 29)
    assert change["ratio"] == pytest.approx(1.01**29)


@pytest.mark.parametrize("change, variant", [
    (lambda run: run["results"][0]["settings"].update(wait="block"), "wait=block"),
    (lambda run: run["results"][0]["settings"].update(wait="newer"), "wait=newer"),
    (lambda run: run["results"][0]["settings"].update(options={"buffer": "4MiB"}), "buffer=4MiB"),
    (lambda run: run["results"][0].update(requested_hz=1000), "rate="),
    (lambda run: run["host"].update(name="lab-8"), "host=lab-8"),
    (lambda run: run.update(peer_host={"name": "far"}), "peer host=far"),
    (lambda run: run["build"].update(sanitised=True), "build=sanitised")])
def test_results_that_did_different_work_are_never_joined(tmp_path, change, variant):
    results = stepped()
    for result in results[12:]:
        change(result)
    store(tmp_path, results)
    output = wirebench_json("trend", tmp_path)
    assert not output["changes"] and "separate series" in warnings(output)
    early, late = (series for series in output["series"] if series["id"] == "udp_rtt/128B")
    assert (early["count"], late["count"]) == (12, 8) and variant in late["variant"]


def test_runners_with_a_new_name_each_day_can_be_joined_but_not_other_cpus(tmp_path):
    results = stepped()
    for day, result in enumerate(results):
        result["host"] = {**result["host"], "name": f"runner-{day}"}
    results[3]["host"]["cpu"] = "another"
    files = store(tmp_path, results)
    apart = wirebench_json("trend", tmp_path)
    assert not apart["changes"] and "--any-host-name" in warnings(apart)
    joined = wirebench_json("trend", tmp_path, "--any-host-name")
    assert [change["index"] for change in joined["changes"]] == [12]
    assert sorted(series["count"] for series in joined["series"]) == [1, 1, 19, 19]
    report = ("report", *files, "--format", "md", "--out", "-")
    assert "+25" in wirebench(*report, "--any-host-name").stdout
    assert "+25" not in wirebench(*report).stdout


def test_gaps_copies_and_other_files_do_not_move_the_step(tmp_path):
    results = stepped()
    results[3]["results"][0] = bare_point("udp", "rtt", 128, "invalid", reason="12 were lost")
    del results[11]["results"][0]
    results[12]["date"] = "2031-03-11T23:30:00.25-05:00"  # after day 11 only in UTC
    results[14]["results"][0]["settings"].update(rounds=21)
    files = store(tmp_path, results)
    files[15].write_bytes(b"\xef\xbb\xbf" + json.dumps(results[15], indent=1).encode()
                          .replace(b"\n", b"\r\n"))
    shutil.copy(files[2], tmp_path / "latest.JSON")
    shutil.copy(RELEASED / "ab.json", tmp_path)
    save(tmp_path, undated={**results[0], "date": "last week"})
    (tmp_path / "notes.txt").write_text("no result")
    output = wirebench_json("trend", tmp_path)
    [change] = output["changes"]
    assert (change["index"], change["previous"]["index"], len(output["files"])) == (12, 10, 20)
    assert [series["count"] for series in output["series"]] == [18, 20]
    for name in "day3.json", "latest.JSON", "ab.json", "undated.json":
        assert name in warnings(output)


@pytest.mark.parametrize("text", [*HOSTILE[2:7:2], '\\"}],{"id":"x\\', "\x1b[2J\ta"])
def test_any_text_in_a_result_stays_text(tmp_path, text):
    results = stepped()
    for result in results:
        result["labels"] = {"commit": text}
        result["results"][0] = {text: [{text: text}], **result["results"][0], "id": text}
    store(tmp_path, results)
    [change] = wirebench_json("trend", tmp_path)["changes"]
    assert (change["id"], change["commit"], change["index"]) == (text, text, 12)
    shown = wirebench("trend", tmp_path).stdout
    assert "\x1b" not in shown and shown.count("\n") == 5


def test_the_results_of_the_first_release_are_read():
    files = [RELEASED / name for name in ("run.json", "sweep.json", "run-invalid.json")]
    output = wirebench_json("trend", *files)
    stored = [json.loads(file.read_text()) for file in files]
    assert {series["id"] for series in output["series"]} == {
        point["id"] for result in stored for point in result["results"]
        if point["status"] == "ok"}
    assert "fewer than 6 results" in warnings(output)


@pytest.mark.parametrize("damage, cause", [
    (lambda text: text[:text.index('"floor_p50_ns"', text.index('"rounds"'))], "truncated"),
    (lambda text: text.replace('"status": "ok"', '"status": ok'), "not valid JSON"),
    (lambda text: text.replace('"schema": 1', '"schema": 2'), "newer wirebench"),
    (lambda text: "", "empty")])
def test_a_bad_file_is_named(tmp_path, damage, cause):
    file = store(tmp_path, stepped(3))[1]
    file.write_text(damage(file.read_text()))
    done = wirebench("trend", tmp_path, expect=2)
    assert cause in done.stderr and str(file) in done.stderr and not done.stdout


def test_nothing_to_read_is_refused(tmp_path):
    for words, cause in (((), "name the result files"), ((tmp_path,), "no .json file"),
                         ((tmp_path / "gone.json",), "gone.json"),
                         ((RELEASED / "ab.json",), "no file has"),
                         ((tmp_path, "--threshold", 0), "0.1 or more")):
        assert cause in wirebench("trend", *words, expect=2).stderr


def test_a_delay_that_is_planted_in_real_runs_is_found(tmp_path):
    """The threshold is so high that a loaded machine makes no step of its own. Several runs
    fall in one second, so the labels tell them apart and the files' names keep their order."""
    for at in range(24):
        planted.command("run", f"delay_us={1000 if at < 12 else 50000}", "--bench", "rtt", "--wait",
                        "block", "--rounds", 1, "--count", 3, "--no-floor", "--label", f"run={at}",
                        "--out", tmp_path / f"{at:02}.json")
    steps = wirebench_json("trend", tmp_path, "--threshold", 500)["changes"]
    assert [abs(step["index"] - 12) <= 2 and step["ratio"] > 3 for step in steps] == [True]


def test_an_interrupted_point_is_left_out(tmp_path):
    store(tmp_path, [on_day(day, latency("udp", 128, 4000) if day < 8 else
                            latency("udp", 128, 8000, interrupted=True)) for day in range(16)])
    output = wirebench_json("trend", tmp_path)
    assert not output["changes"] and "udp_rtt/128B in" in warnings(output)
