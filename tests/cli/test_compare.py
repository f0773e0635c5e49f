"""`wirebench compare`: verdicts on fixed numbers, and files as users save them."""

import json
import re

import pytest

from support import points, wirebench

ID = "udp_send/32B"
STEADY = (0.99, 1, 1, 1, 1.01)
WIDE = (0.7, 0.9, 1, 1.1, 1.4)
EXITS = {"improved": 0, "pass": 0, "regressed": 1, "inconclusive": 4}


def point(ns, floor=1000, spread=STEADY, id=ID, **more):
    return {"id": id, "transport": "udp", "status": "ok", "p50_ns": ns, "floor_p50_ns": floor,
            "rounds": [{"p50_ns": round(ns * factor)} for factor in spread],
            "settings": {"wait": "spin", "batch": 1, "options": {"gso": "off"}}, **more}


def stream(rate):
    return {"id": "udp_stream/32B", "status": "ok", "messages_per_sec": rate,
            "rounds": [{"messages_per_sec": rate * factor} for factor in STEADY]}


def without_figure(status, id=ID):
    return {"id": id, "status": status, "reason": "12 were lost"}


def document(*results, **more):
    return {"schema": 1, "host": {"name": "lab", "cpu": "Xeon", "kernel": "6.1"},
            "build": {"optimised": True}, "results": results, **more}


@pytest.fixture
def compare(tmp_path):
    """Takes each side as a point, a document or the bytes of a file."""
    def run(old, new, *flags, expect=None):
        paths = tmp_path / "old.json", tmp_path / "new.json"
        for path, side in zip(paths, (old, new)):
            if isinstance(side, dict):
                side = json.dumps(document(side) if "id" in side else side).encode()
            path.write_bytes(side)
        return wirebench("compare", *paths, *flags, expect=expect)
    return run


@pytest.fixture
def judge(compare):
    def run(old, new, *flags):
        done = compare(old, new, "--json", *flags)
        verdicts = json.loads(done.stdout)
        assert done.returncode == EXITS[verdicts["verdict"]]
        return verdicts
    return run


@pytest.mark.parametrize("new, verdict, reason", [
    (point(1050), "pass", ""),
    (point(700), "improved", ""),
    (point(1150), "regressed", "15.0% worse"),
    (point(1105), "inconclusive", "could explain"),
    (point(1300, floor=1300), "inconclusive", "floors 30% slower"),
    (point(2000, floor=1300), "regressed", "100.0% worse"),
    (point(1010, floor=1300), "pass", ""),
    (point(1010, floor=800), "inconclusive", "could hide a regression: floors 25% faster"),
    (point(800, floor=800), "pass", ""),
    (point(1300, spread=WIDE), "inconclusive", "scatter 28%"),
    (point(1010, spread=WIDE), "inconclusive", "could hide"),
    (point(2000, spread=WIDE), "regressed", "worse"),
    (point(2000, spread=(1,)), "inconclusive", "single round"),
    (point(1010, spread=STEADY * 2 + (9,)), "pass", ""),
])
def test_a_verdict_allows_for_the_floors_and_the_scatter(judge, new, verdict, reason):
    verdicts = judge(point(1000), new)
    [result] = verdicts["results"]
    assert verdicts["verdict"] == result["verdict"] == verdict
    assert result["ratio"] == pytest.approx(new["p50_ns"] / 1000)
    assert reason in result.get("reason", "")


def test_a_floor_that_does_other_work_is_not_taken_for_a_change_of_the_host(judge):
    old = {**point(1000), "floor": "two slots"}
    for ns, floor, verdict in (1010, 500, "pass"), (1300, 1300, "regressed"):
        verdicts = judge(old, {**point(ns, floor), "floor": "one line"})
        assert verdicts["verdict"] == verdict
        assert any("different work" in note for note in verdicts["notes"])


def test_the_other_floors_speak_for_a_point_whose_own_held_still(judge):
    old = [point(1000, id=name) for name in "abc"]
    new = [point(1400, id="a"), point(1400, 1400, id="b"), point(1400, 1400, id="c")]
    assert points(judge(document(*old), document(*new)))["a"]["verdict"] == "inconclusive"


def test_scatter_that_the_floors_share_is_not_counted_twice(judge):
    def swinging(ns, floor):
        return point(ns, floor, rounds=[
            {"p50_ns": ns * factor, "floor_p50_ns": floor * factor} for factor in WIDE])

    assert judge(swinging(1000, 900), swinging(1010, 900))["verdict"] == "pass"
    assert judge(swinging(1000, 900), swinging(1200, 900))["verdict"] == "regressed"
    assert judge(swinging(1000, 900), swinging(1200, 1080))["verdict"] == "inconclusive"


def test_a_figure_that_its_two_fast_rounds_dominate_raises_no_alarm(judge):
    lucky = point(1000, spread=(0.93, 0.96, 1.64, 1.83, 1.84, 1.85, 1.94))
    assert judge(lucky, point(1750))["verdict"] == "inconclusive"


def test_more_points_and_a_lower_risk_widen_the_interval(judge):
    old, new = point(1000), point(1500, spread=(0.9, 1, 1.1))
    others = [point(1000, id=f"other{at}") for at in range(30)]
    assert judge(old, new)["verdict"] == "regressed"
    assert judge(old, new, "--risk", "0.2%")["verdict"] == "inconclusive"
    assert judge(document(old, *others), document(new, *others))["verdict"] == "inconclusive"


def test_too_few_rounds_name_a_number_that_settles_it(judge):
    def verdict(rounds):
        spread = (0.85, 1 / 0.85) * (rounds // 2)
        return judge(point(1000, spread=spread), point(1400, spread=spread))["results"][0]

    few = verdict(2)
    needed = int(re.search(r"about (\d+) rounds", few["reason"])[1])
    assert few["verdict"] == "inconclusive" and needed < 20
    assert verdict(needed + needed % 2)["verdict"] == "regressed"


def test_steady_rounds_far_above_their_floor_prove_little_on_an_unsteady_host(judge):
    def ring_verdict(host):
        others = [point(1000, spread=host, id=f"other{at}") for at in range(9)]
        return points(judge(document(point(1900, 800), *others),
                            document(point(3200, 800), *others)))[ID]["verdict"]

    assert (ring_verdict(STEADY), ring_verdict(WIDE)) == ("regressed", "inconclusive")


@pytest.mark.parametrize("kind", ["cpu_throttled", "cpu_contended"])
def test_a_starved_cpu_on_either_side_gives_no_verdict(judge, kind):
    starved = point(2000, warnings=[{"kind": kind, "text": "it waited 80% of the time"}])
    for old, new, side in (point(1000), starved, "new"), (starved, point(2010), "old"):
        [result] = judge(old, new)["results"]
        assert result["verdict"] == "inconclusive"
        assert f"the {side} run" in result["reason"] and "waited 80%" in result["reason"]
    assert judge(point(1000), starved, "--absolute")["verdict"] == "regressed"
    assert judge(starved, {**starved, "p50_ns": 2400})["verdict"] == "regressed"


def test_the_warnings_of_both_runs_and_of_the_comparison_are_said_and_kept(compare):
    old, new = (document(point(1000), warnings=[{"kind": kind, "text": text}])
                for kind, text in (("shared_cpu", "one CPU"), ("cold_start", "slow at first")))
    done = compare(old, new, "--json", "--absolute", "--risk", 1, expect=0)
    kept = json.loads(done.stdout)["warnings"]
    assert kept[:2] == [{"kind": "shared_cpu", "text": "in the old run: one CPU"},
                        {"kind": "cold_start", "text": "in the new run: slow at first"}]
    assert any("--risk is ignored" in warning["text"] for warning in kept)
    assert all(warning["text"] in done.stderr for warning in kept)


@pytest.mark.parametrize("received, lost, flags, verdict", [
    (4999, 1, (), "inconclusive"), (4999, 1, ("--absolute",), "regressed"),
    (0, 5000, (), "regressed"), (5000, 0, (), "regressed")])
def test_one_loss_may_be_an_accident_but_damage_or_total_loss_is_not(
        judge, received, lost, flags, verdict):
    invalid = {**without_figure("invalid"), "sent": 5000, "received": received, "lost": lost}
    assert judge(point(1000), invalid, *flags)["verdict"] == verdict


def test_a_stored_interval_stands_in_for_missing_rounds(judge):
    old = point(1000, spread=())
    assert judge(old, point(1200, spread=()))["verdict"] == "regressed"
    assert judge(old, point(1200, spread=(), p50_low_ns=900))["verdict"] == "inconclusive"


def test_a_noisy_result_passes_against_itself(judge):
    assert judge(point(1000, spread=WIDE), point(1000, spread=WIDE))["verdict"] == "pass"


@pytest.mark.parametrize("ns, floor, verdict", [
    (1050, 1000, "pass"), (1200, 1000, "regressed"), (1200, 1200, "inconclusive")])
def test_a_figure_edited_in_a_copy_is_judged_as_written(judge, ns, floor, verdict):
    verdicts = judge(point(1000, spread=WIDE), point(1000, floor, WIDE, p50_ns=ns))
    assert verdicts["verdict"] == verdict and "after an edit" in verdicts["notes"][0]


@pytest.mark.parametrize("ns, flags, verdict", [
    (1100, (), "pass"), (1101, (), "regressed"), (1200, ("--threshold", "25%"), "pass"),
    (1060, ("--threshold", "5"), "regressed")])
def test_absolute_applies_the_plain_rule(judge, ns, flags, verdict):
    assert judge(point(1000), point(ns, 2000, WIDE), "--absolute", *flags)["verdict"] == verdict


def test_lower_throughput_is_worse(judge):
    slower = judge(stream(1e6), stream(5e5))
    assert slower["verdict"] == "regressed" and slower["results"][0]["ratio"] == pytest.approx(2)
    assert judge(stream(1e6), stream(2e6))["verdict"] == "improved"


def test_a_stream_with_a_latency_goes_by_throughput_unless_it_is_paced(judge):
    def both(rate, **more):
        return point(1000, spread=(), bench="stream", messages_per_sec=rate, **more)

    assert judge(both(1e6), both(5e5))["verdict"] == "regressed"
    assert judge(both(1e6), both(5e5, floor=2000))["verdict"] == "inconclusive"
    paced = both(1e3, requested_hz=1e3)
    assert judge(paced, {**paced, "p50_ns": 2000})["verdict"] == "regressed"


@pytest.mark.parametrize("flags", [(), ("--absolute",)])
@pytest.mark.parametrize("status", ["missing", "invalid", "failed", "skipped"])
def test_a_point_that_lost_its_figure_does_not_pass(judge, status, flags):
    kept = point(1000, id="kept")
    new = [kept] if status == "missing" else [kept, without_figure(status)]
    verdicts = judge(document(kept, point(1000)), document(*new), *flags)
    worst = verdicts["results"][0]
    assert (verdicts["verdict"], worst["id"], worst["ratio"]) == ("regressed", ID, None)
    assert status in worst["reason"]


def test_new_and_skipped_points_are_not_judged_but_a_new_invalid_one_does_not_pass(judge):
    old = point(1000), without_figure("skipped", "big")
    verdicts = judge(document(*old), document(*old, point(5, id="added")))
    assert verdicts["verdict"] == "pass" and list(points(verdicts)) == [ID]
    assert "added is new" in verdicts["notes"][0]
    broken = document(*old, without_figure("invalid", "added"))
    assert judge(document(*old), broken)["verdict"] == "inconclusive"


@pytest.mark.parametrize("old, new", [
    (point(1000), point(1000, id="other")), (document(), document()),
    (without_figure("skipped"), without_figure("skipped"))])
def test_no_common_point_does_not_pass(compare, old, new):
    assert "no measured point in common" in compare(old, new, expect=2).stderr


def with_settings(**settings):
    return point(1000, settings={**point(1000)["settings"], **settings})


def on_host(**facts):
    return document(point(1000), host={**document()["host"], **facts})


@pytest.mark.parametrize("new, verdict, note", [
    (with_settings(wait="block"), "inconclusive", "wait was spin and is block"),
    (with_settings(options={"gso": "on"}), "inconclusive", "gso was off and is on"),
    (on_host(cpu="EPYC"), "inconclusive", "host cpu was Xeon and is EPYC"),
    (on_host(name="desk"), "inconclusive", "host name was lab and is desk"),
    (document(point(1000), build={"optimised": False}), "inconclusive", "optimised was true"),
    (with_settings(library_version="2"), "pass", "library_version was not set and is 2"),
    (with_settings(options={"gso": "off", "gro": "on"}), "pass", "gro was not set"),
    (on_host(kernel="6.6"), "pass", "kernel was 6.1 and is 6.6"),
    (on_host(tuning={"state": "on"}), "pass", "tuning state"),
])
def test_a_different_setting_or_host_is_always_named(judge, compare, new, verdict, note):
    assert judge(point(1000), new)["verdict"] == verdict
    assert note in compare(point(1000), new, "--absolute", expect=0).stdout


def test_the_table_has_the_worst_first_and_points_to_ab(compare):
    names = {"fine": 1000, "unsure": 1105, "bad": 1500, "worst": 3000, "better": 500}
    old = document(*(point(1000, id=name) for name in names))
    new = document(*(point(ns, id=name) for name, ns in names.items()))
    rows = compare(old, new, expect=1).stdout.splitlines()
    assert [row.split()[0] for row in rows[1:6]] == ["worst", "bad", "unsure", "fine", "better"]
    assert "2 regressed, 1 inconclusive, 1 pass, 1 improved" in rows[-1]
    assert "wirebench ab" in compare(point(1000), point(1105), expect=4).stdout


CLEAN = json.dumps(document(point(5180, spread=WIDE)), indent=2).encode()


@pytest.mark.parametrize("saved", [
    CLEAN.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + CLEAN, b"\n" + CLEAN + b"\n\n",
    json.dumps(json.loads(CLEAN, parse_int=float), sort_keys=True).encode()])
def test_a_file_saved_another_way_reads_the_same(judge, saved):
    assert judge(CLEAN, saved) == judge(saved, CLEAN) == judge(CLEAN, CLEAN)


@pytest.mark.parametrize("bad, cause", [
    (b"", "empty"), (b"\r\n", "empty"), (CLEAN[:len(CLEAN) // 2], "truncated"),
    (CLEAN[:CLEAN.index(b"udp_send") + 3], "truncated"),
    (CLEAN.replace(b": true", b": tr\0").split(b"\0")[0], "truncated"),
    (b"id,p50_ns\n", "not valid JSON"), (CLEAN.decode().encode("utf-16"), "UTF-8"),
    (b"[1]", "not a wirebench result"), (b'{"benchmarks": []}', "not a wirebench result"),
    (document(schema=2), "newer wirebench"), (document(point(1), point(1)), "appears twice"),
    (point(0), "no usable p50_ns"), (point(-5), "no usable p50_ns"),
    (point(1, p50_ns="fast"), "no usable p50_ns"), (point(1, status="fine"), "status"),
    (point(1, spread=(1,) * 1001), "limit of 1000 rounds"), (point(1, lost=3), "lost messages"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_file_exits_2_with_its_name_and_the_cause(compare, bad, cause):
    for sides, name in ((bad, CLEAN), "old.json"), ((CLEAN, bad), "new.json"):
        done = compare(*sides, "--json", expect=2)
        assert name in done.stderr and cause in done.stderr and not done.stdout


def test_a_missing_file_or_bad_usage_exits_2(tmp_path):
    assert "No such file" in wirebench("compare", tmp_path / "a", tmp_path / "b", expect=2).stderr
    assert "two result files" in wirebench("compare", "a", expect=2).stderr
    assert "--risk" in wirebench("compare", "a", "b", "--risk=0", expect=2).stderr
    assert "--threshold" in wirebench("compare", "a", "b", "--threshold=-1", expect=2).stderr
