"""--gate: p99, CPU time, memory and missed deadlines, in made-up results and in planted ones."""

import json
import shlex

import pytest

import planted
from documents import document, latency, report, save, stream
from support import SOURCE, WIREBENCH, points, wirebench
from test_schema import validate
from topics import topic

MIB = 1 << 20
EXITS = {"improved": 0, "pass": 0, "regressed": 1, "inconclusive": 4}
TIMELINE = {"settings": {"wait": "spin", "batch": 1, "timeline_ns": 10**8}}
WORSE = {"p99": {"p99_ns": 300_000}, "cpu": {"cpu_ns_per_message": 2000},
         "memory": {"peak_rss_bytes": 108 * MIB}}


def point(ns=1000, **fields):
    """Two of different `ns` are two measurements, so their scatter counts."""
    return latency("udp", 128, ns, **{"peak_rss_bytes": 4 * MIB, **fields})


@pytest.fixture
def judge(tmp_path):
    def run(old, new, *flags):
        sides = [document(*side) if isinstance(side, list) else document(side)
                 for side in (old, new)]
        done = wirebench("compare", *save(tmp_path, old=sides[0], new=sides[1]), "--json", *flags,
                         expect=None)
        verdicts = json.loads(done.stdout)
        assert done.returncode == EXITS[verdicts["verdict"]]
        validate(verdicts, "comparison")
        return verdicts
    return run


def only(verdicts):
    [result] = verdicts["results"]
    return result


@pytest.mark.parametrize("metric, ratio", [("p99", 150), ("cpu", 2), ("memory", 27)])
def test_a_worse_metric_is_always_judged_but_decides_only_when_gated(judge, metric, ratio):
    old, new = point(), point(1001, **WORSE[metric])
    ungated = only(judge(old, new))
    assert ungated["verdict"] == "pass"
    assert {name: each["verdict"] for name, each in ungated["metrics"].items()} == {
        "p50": "pass", "p99": "pass", "cpu": "pass", "memory": "pass", metric: "regressed"}
    assert ungated["metrics"][metric]["ratio"] == pytest.approx(ratio)
    gated = only(judge(old, new, "--gate", f"p50,{metric}"))
    assert gated["verdict"] == "regressed" and gated["reason"].startswith(f"{metric}: ")
    assert judge(old, new, "--gate", f"{metric}=20000")["verdict"] == "pass"
    assert judge(old, new, "--gate", metric, "--threshold", 20000)["gate"] == {metric: 20000}


def test_a_change_that_is_not_gated_is_printed_in_every_form(tmp_path):
    files = save(tmp_path, old=document(point()), new=document(point(1001, **WORSE["memory"])))
    table = wirebench("compare", *files).stdout
    [row] = [line for line in table.splitlines() if " of udp_rtt/128B" in line]
    assert row.split()[0] == "memory" and "108 MiB" in row and "regressed" in row
    assert "memory at 1 point" in wirebench("compare", *files, "--json").stderr
    (tmp_path / "verdicts.json").write_text(wirebench("compare", *files, "--json").stdout)
    page = report("md", tmp_path / "verdicts.json")
    assert "108 MiB" in page.partition("not gated")[2]


def test_the_gated_metrics_share_the_risk(judge):
    def low(gate):
        return only(judge(point(spread=0.1), point(1001, spread=0.1), "--gate", gate))["ratio_low"]
    assert low("p50,p99,cpu,memory") < low("p50,p99") < low("p50")


def test_a_daemon_counts_in_cpu_time_and_memory(judge):
    old = point(cpu_percent=50, service_cpu_percent=50, service_peak_rss_bytes=4 * MIB)
    new = point(1001, cpu_percent=50, service_cpu_percent=150, service_peak_rss_bytes=20 * MIB)
    metrics = only(judge(old, new))["metrics"]
    assert (metrics["cpu"]["ratio"], metrics["memory"]["ratio"]) == (2, 3)


def test_the_scatter_of_a_metric_is_that_of_its_own_rounds(judge):
    def with_tails(ns, tails):
        made = point(ns, p99_ns=tails[1])
        made["rounds"] = [{**each, "p99_ns": tail} for each, tail in zip(made["rounds"], tails)]
        return made
    old = with_tails(1000, (1990, 2000, 2010))
    assert judge(old, with_tails(1001, (2990, 3000, 3010)), "--gate", "p99")["verdict"] == (
        "regressed")
    assert judge(old, with_tails(1001, (1500, 3000, 6000)), "--gate", "p99")["verdict"] == (
        "inconclusive")


@pytest.mark.parametrize("gate, old, new, reason", [
    ("memory", {"peak_rss_bytes": 0}, {}, "the old side did not record"),
    ("cpu", {}, {"cpu_ns_per_message": 0}, "the new side did not record"),
    ("memory", {}, {"service_peak_rss_bytes": 99 * MIB}, "only one side counted a daemon"),
    ("cpu", {}, {**TIMELINE, **WORSE["cpu"]}, "--timeline"),
    ("memory", TIMELINE, {}, "--timeline"),
    ("p99", {}, {"unsupported_percentiles": ["p99_ns"], "p99_ns": 9e6}, "too few samples"),
    ("cpu", {"requested_hz": 1000}, {"requested_hz": 1000}, "--wait block")])
def test_a_gated_metric_without_evidence_is_inconclusive(judge, gate, old, new, reason):
    sides = point(**old), point(1001, **new)
    result = only(judge(*sides, "--gate", f"p50,{gate}"))
    assert result["verdict"] == "inconclusive" and reason in result["reason"]
    assert judge(*sides)["verdict"] == "pass"


def test_a_result_of_release_0_1_0_is_judged_though_its_rounds_lack_the_figures(judge):
    stored = json.loads((SOURCE / "tests" / "compat" / "release-0.1.0" / "run.json").read_text())
    old = points(stored)["udp_rtt/4KiB"]
    result = only(judge(old, {**old, "peak_rss_bytes": 2 * old["peak_rss_bytes"]}, "--gate",
                        "cpu,memory"))
    assert result["reason"].startswith("memory: 100.0% worse")
    assert result["metrics"]["cpu"]["verdict"] == "pass"


def test_a_bench_that_has_no_such_figure_passes_only_beside_one_that_has(judge):
    flow = stream("udp", 128, 1e6)
    alone = judge(flow, flow, "--gate", "p99")
    assert alone["verdict"] == "inconclusive" and "p99" not in only(alone)["metrics"]
    assert "--gate p99" in planted.warned(alone, "ignored")[0]
    assert judge([flow, point()], [flow, point()], "--gate", "p99")["verdict"] == "pass"


@pytest.mark.parametrize("gate", ["p50,p99", "memory,missed"])
def test_nothing_passes_while_a_gated_metric_was_judged_at_no_point(judge, gate):
    flow = stream("udp", 128, 1e6, peak_rss_bytes=4 * MIB)
    faster = stream("udp", 128, 2e6, peak_rss_bytes=4 * MIB)
    for new in (flow, faster):
        result = only(judge(flow, new, "--absolute", "--gate", gate))
        assert result["verdict"] == "inconclusive" and gate.split(",")[1] in result["reason"]
    assert judge(faster, flow, "--absolute", "--gate", "p50,p99")["verdict"] == "regressed"


def test_ab_does_not_pass_cpu_time_on_send_points_unless_it_only_settles_them(tmp_path):
    flags = ("--gate", "p50,cpu", "--threshold", 1e9)
    assert "cpu" in only(ab("", "--bench", "send", *flags, expect=4))["reason"]
    stored = planted.document("", "send", "--count", 30)
    stored["comparison"] = {
        "verdict": "inconclusive", "method": "stored", "threshold_percent": 10,
        "results": [{"id": "planted_send/128B", "verdict": "inconclusive"}]}
    [path] = save(tmp_path, open=stored)
    assert ab("", "--settle", path, *flags)["verdict"] == "pass"


def test_missed_deadlines_are_a_metric_with_a_threshold(judge):
    old, new = (topic("udp", "scan", "lidar", {"map": (0, late)}, ns=ns)
                for late, ns in ((100, 50000), (200, 500000)))
    missed = only(judge(old, new))["metrics"]["missed"]
    assert [missed[key] for key in ("verdict", "ratio", "old", "new")] == ["regressed", 2, 10, 20]
    assert judge(old, new, "--gate", "missed=150")["verdict"] == "pass"


def test_a_scenario_is_judged_by_the_cpu_time_of_its_whole_graph(judge):
    old, new = (topic("udp", "scan", "lidar", {"map": (0, 0)}, cpu_percent=cpu) for cpu in (10, 30))
    cpu = only(judge(old, new, "--gate", "cpu"))["metrics"]["cpu"]
    assert (cpu["verdict"], cpu["new"], cpu["unit"]) == ("regressed", 30, "percent")


def test_a_gate_may_be_typed_loosely(judge):
    assert judge(point(), point(), "--gate", "P99 = 25%, Cpu,", "--gate", "memory=0")["gate"] == {
        "p99": 25, "cpu": 10, "memory": 0}


@pytest.mark.parametrize("words, cause", [
    (("compare", "a", "b", "--gate", "p95"), "not one of p50|p99|cpu|memory|missed"),
    (("compare", "a", "b", "--gate", ""), "empty"),
    (("compare", "a", "b", "--gate", "p99:25"), "as p50,p99=25"),
    (("run", "--risk", 1), "needs --baseline"),
    (("compare", "a", "b", "--gate", "cpu=-1"), "not a percentage"),
    (("compare", "a", "b", "--gate", "cpu,cpu=5"), "named twice"),
    (("run", "--gate", "cpu"), "needs --baseline")])
def test_a_wrong_gate_exits_2_with_the_cause(words, cause):
    assert cause in wirebench(*words, expect=2).stderr


def ab(new, *flags, **options):
    """The thresholds are so wide that no load on the host spans them."""
    old, new = (shlex.join(["env", f"PLANTED={each}", str(WIREBENCH)]) for each in ("", new))
    return json.loads(planted.command("ab", "", "--old", old, "--new", new, "--wait", "block",
                                      "--risk", 25, "--json", *flags, **options).stdout)


def test_ab_finds_planted_memory_and_cpu_time():
    verdicts = ab(f"memory={128 * MIB},cpu_us=2000", "--bench", "rtt", "--count", 10, "--gate",
                  "memory=50,cpu=50", "--threshold", 1e9, expect=1)
    metrics = only(verdicts)["metrics"]
    assert metrics["memory"]["new"] >= 128 * MIB and metrics["memory"]["verdict"] == "regressed"
    assert metrics["cpu"]["new"] >= 2 * planted.MS and not metrics["p50"]["gated"]
    validate(verdicts, "comparison")


def test_ab_grows_its_rounds_until_they_show_a_planted_tail():
    """Rounds of ten messages, after their warm-up, never reach the first slow one."""
    verdicts = ab("tail_every=60,tail_us=10000", "--bench", "rtt", "--count", 10, "--gate",
                  "p99=50", "--budget", "10m", expect=1)
    assert only(verdicts)["metrics"]["p99"]["new"] >= 10 * planted.MS * planted.ROUNDED
    assert any("rounds grew" in note for note in verdicts["notes"])


def test_ab_names_the_budget_that_a_slow_rate_needs_for_p99():
    result = only(ab("", "--bench", "rtt", "--rate", 100, "--count", 2, "--gate", "p99", expect=4))
    assert "too few samples" in result["reason"] and "--budget" in result["reason"]


def test_a_baseline_gates_memory_and_each_round_records_its_own(tmp_path):
    flags = ("--baseline-dir", tmp_path, "--json")
    stored = planted.document("", "rtt", "--wait", "block", "--count", 30, rounds=3)
    stored["build"].update(optimised=True, sanitised=False)
    save(tmp_path, lab=stored)
    result = json.loads(planted.command(
        "run", f"memory={128 * MIB},cpu_us=500", "--baseline", "lab", "--gate", "memory=50",
        "--absolute", *flags, expect=1).stdout)
    assert only(result["comparison"])["reason"].startswith("memory: ")
    for each in points(result)["planted_rtt/128B"]["rounds"]:
        assert each["peak_rss_bytes"] >= 128 * MIB and each["cpu_ns"] >= 500_000 * each["sent"]


def test_a_tight_threshold_shortens_only_rounds_whose_length_was_not_given():
    """At this risk 20 pairs of one build give no verdict. A loaded host has no samples to spare."""
    def measure(*flags):
        verdicts = json.loads(planted.command(
            "ab", "", "--old", WIREBENCH, "--new", WIREBENCH, "--bench", "rtt", "--json",
            "--threshold", 0, "--risk", 0.001, "--rounds", 21, *flags, expect=4).stdout)
        cpu_ns = only(verdicts)["metrics"]["cpu"]["new"]
        idle = cpu_ns < 20_000 and not planted.warned(verdicts, "cpu_contended")
        return any("shortened" in note for note in verdicts["notes"]), idle
    assert not measure("--duration", "20ms")[0]
    assert any(shortened or not idle for shortened, idle in (measure() for _ in range(3)))
