"""The sentences at the top of a report, and what a report must not claim."""

import json

import pytest

from documents import bare_point, document, full_run, latency, report, save, stream, sweep
from report_cases import history, timed, two_hosts, with_plugins
from support import wirebench
from test_report import markdown, table_under, text_of
from topics import robot


def summary(*words):
    """Its headings and paragraphs."""
    page = markdown(*words)
    texts = [text_of(each).strip() for each in page]
    tags = [each.tag for each in page] + ["h2"]
    start = texts.index("Summary") + 1
    return texts[start:tags.index("h2", start)]


def few(point, rounds=3):
    return {**point, "rounds": point["rounds"][:rounds]}


STARVED = {"warnings": [{"kind": "cpu_contended", "text": "crowded"}]}


@pytest.mark.parametrize("rival, answer, margin", [
    (latency("tcp", 32, 1500), "udp is the fastest at 32 B.", "50% slower, beyond the noise."),
    (latency("tcp", 32, 1100, spread=0.5), "udp and tcp tie at 32 B.", "within the noise."),
    (few(latency("tcp", 32, 1005)), "udp and tcp had too few rounds", "which may be noise."),
    (few(latency("tcp", 32, 9000), 1), "udp and tcp had too few rounds", "which may be noise."),
    (latency("tcp", 32, 9000, **STARVED), "udp and tcp had too little CPU", "lacked CPU time.")])
def test_a_winner_is_named_only_when_the_rounds_show_it(tmp_path, rival, answer, margin):
    said = summary(*save(tmp_path, result=document(latency("udp", 32, 1000), rival)))
    assert said[:2] == ["Round trip", "one host, wait spin"]
    assert said[2].startswith(answer) and said[3].endswith(margin)
    assert ("carry warnings: cpu_contended (tcp at 32 B)" in said[-2]) == ("warnings" in rival)


def test_the_answer_says_where_the_lead_changes_and_who_leads_on_a_network(tmp_path):
    times = {"shm": (100, 200, 9000), "udp": (1000, 2000, 3000), "tcp": (2000, 2001, 4000)}
    said = summary(*save(tmp_path, result=document(*(
        latency(name, size, ns) for name in times
        for size, ns in zip((32, 128, 1024), times[name])))))
    assert said[2] == "shm is the fastest from 32 B to 128 B; udp is the fastest at 1 KiB."
    assert said[-1] == ("Among those that use UDP or TCP: udp is the fastest at 32 B; udp and tcp "
                        "tie at 128 B; udp is the fastest at 1 KiB.")


def test_a_small_difference_between_two_runs_is_no_win(tmp_path):
    points = latency("udp", 32, 1000), latency("tcp", 32, 1060)
    assert "udp is the fastest at 32 B." in summary(*save(tmp_path, both=document(*points)))
    said = summary(*save(tmp_path, a=document(points[0]), b=document(points[1])))
    assert "udp and tcp tie at 32 B." in said and "from different runs" in said[-1]


def test_each_link_has_its_own_ranking(tmp_path):
    said = summary(*save(tmp_path, result=document(*(
        latency(name, 32, ns, id=f"{name}_rtt/32B/link={link}", settings={"link": link})
        for link, name, ns in (("delay=1ms", "udp", 2e6), ("delay=1ms", "tcp", 3e6),
                               ("delay=5ms", "udp", 15e6), ("delay=5ms", "tcp", 11e6))))))
    assert said[1:3] == ["one host, link delay=1ms", "udp is the fastest at 32 B."]
    assert said[3].endswith("Those are medians; their p99 are 4.00 ms and 6.00 ms.")
    assert said[5:7] == ["one host, link delay=5ms", "tcp is the fastest at 32 B."]


@pytest.mark.parametrize("tcp_high, answer", [
    (20000, "udp holds p99 under 50.0 µs at the highest rate: 50.0 k/s."),
    (55000, "udp holds p99 under 50.0 µs at 50.0 k/s; tcp may do as well.")])
def test_a_sweep_wins_only_at_a_rate_that_the_others_miss(tmp_path, tcp_high, answer):
    result = sweep("udp", "tcp")
    result["sweeps"][1].update(highest_hz=10000, highest_high_hz=tcp_high)
    assert summary(*save(tmp_path, load=result))[2] == answer


def test_a_scenario_answers_with_its_deadlines_and_never_ranks_a_lossy_topic(tmp_path):
    said = summary(*save(tmp_path, robot=robot()))
    assert said[2] == ("shm delivered everything in time; tcp missed 10.2% of its deliveries "
                       "(6.67% lost).")
    assert "Warning: Not ranked: tcp on camera (lost messages)." in said


def test_points_that_were_not_run_are_not_measured_and_compare_keeps_its_rule(tmp_path):
    paths = save(tmp_path, full=document(*(latency(name, 32, 1000) for name in "abc")),
                 part=document(latency("a", 32, 1000), bare_point("b", "rtt", 32, "skipped")))
    assert summary(*paths)[2:4] == ["No point regressed, of 1 judged at a threshold of 10%.",
                                    "2 points were not measured in the new run."]
    assert table_under(markdown(*paths), "Points that were not judged") == [
        ["b_rtt/32B", "not measured"], ["c_rtt/32B", "not measured"]]
    assert "2 regressed" in wirebench("compare", *paths, expect=1).stdout


def test_a_point_that_failed_in_the_new_run_has_still_regressed(tmp_path):
    paths = save(tmp_path, old=document(latency("a", 32, 1000)),
                 new=document(bare_point("a", "rtt", 32, "failed", reason="crashed")))
    assert summary(*paths)[2] == "a_rtt/32B (no figure to compare) regressed."


@pytest.mark.parametrize("other", [
    document(latency("udp", 32, 9000), host={"name": "other"}), two_hosts(latency("udp", 32, 9000)),
    document(latency("udp", 32, 9000, settings={"wait": "block", "batch": 1}))])
def test_different_work_is_judged_only_on_request(tmp_path, other):
    paths = save(tmp_path, a=document(latency("udp", 32, 1000)), b=other)
    page = report("md", *paths)
    assert "b.json is not judged against a.json" in page and "Verdict" not in page
    for flag in "--compare", "--threshold=20":
        assert "b.json against a.json: inconclusive" in report("md", *paths, flag)


def test_files_with_no_point_in_common_get_no_verdict(tmp_path):
    paths = save(tmp_path, a=document(latency("udp", 32, 1000)), b=document(stream("udp", 32, 1e6)))
    assert "Old against new" not in report("md", *paths)
    assert "no two results share a measured point" in report("md", *paths, "--compare")


def test_path_wait_and_hosts_stand_beside_each_name(tmp_path):
    paths = save(tmp_path, near=document(*with_plugins()), far=two_hosts(*with_plugins()))
    page = markdown(*paths)
    for title, hosts in (("Round trip", "one host, near"),
                         ("Round trip from lab-7 to base", "two hosts, far")):
        assert [row[0] for row in table_under(page, "By size", title)] == [
            f"{name}, {hosts}.json of 2031-02-03)" for name in (
                "rtps (yardstick, spin, path=udp", "tcp (spin", "zeromq (block, path=ipc")]
    assert '"name":"zeromq (block, path=ipc, two hosts)"' in report("html", *paths)


def test_each_figure_stands_with_its_own_run(tmp_path):
    old = document(latency("udp", 32, 1000), latency("udp", 128, 2000), date="2020-01-01T00:00:00Z",
                   build={"commit": "0ld0ld0", "optimised": True})
    page = markdown(*save(tmp_path, old=old, new=document(latency("udp", 32, 1100))))
    facts = [text_of(item) for item in page.find("ul")]
    assert facts[:2] == ["old.json: 2020-01-01T00:00:00Z", "new.json: 2031-02-03T04:05:06Z"]
    assert not [fact for fact in facts[2:] if "2031" in fact or "abc1234" in fact]
    assert table_under(page, "By size")[0][1:] == [
        "1.10 µs (1.25×; new.json of 2031-02-03)", "2.00 µs (1.25×; old.json of 2020-01-01)"]


def test_a_ratio_that_is_not_the_figure_over_the_floor_says_why(tmp_path):
    page = markdown(*save(tmp_path, result=document(
        latency("udp", 32, 1000), latency("udp", 128, 1000, floor_p50_ns=500))))
    assert [row[4:6] for row in table_under(page, "Every point")] == [
        ["800 ns", "1.25×"], ["500 ns", "1.25× (2.00× by division)"]]
    assert "divides each round by the floor of that same round" in text_of(page)


def test_cpu_and_memory_stand_side_by_side_with_a_daemons_share(tmp_path):
    page = markdown(*save(tmp_path, result=document(
        latency("udp", 32, 1000, peak_rss_bytes=4 << 20),
        latency("mqtt", 32, 9000, peak_rss_bytes=8 << 20, cpu_percent=60, cpu_ns_per_message=5000,
                service_cpu_percent=30, service_peak_rss_bytes=20 << 20))))
    assert [row[1:] for row in table_under(page, "CPU and memory")] == [
        ["1.00 µs", "199%", "4.00 MiB"],
        ["5.00 µs", "60% (+ 30% daemon)", "8.00 MiB (+ 20.0 MiB daemon)"]]


def test_a_history_is_ordered_by_date_and_names_the_commit_of_a_step(tmp_path):
    paths = sorted(save(tmp_path, **history(30, 17, ("udp", "tcp"))), reverse=True)
    assert summary(*paths)[2] == ("udp_rtt/128B became 30% slower at commit c000011 (run17.json of "
                                  "2031-01-18); the likely cause is the code.")
    page = markdown(*paths)
    [step] = table_under(page, "Steps and drifts")
    assert step[3:5] == ["c000011", "branch=main, commit=c000011"]
    assert [row[0] for row in table_under(page, "Every run")] == [
        f"run{at}.json" for at in range(30)]
    assert text_of(page).count("run29.json against run28.json: pass") == 1


@pytest.mark.parametrize("runs, answer", [(4, "4 runs are too few"), (12, "No step or drift")])
def test_a_history_without_a_step_claims_none(tmp_path, runs, answer):
    assert summary(*save(tmp_path, **history(runs, runs)))[2].startswith(answer)


def test_a_history_may_hold_more_points_than_one_report_keeps_whole(tmp_path):
    runs = history(150, 100, [f"t{at}" for at in range(2)])
    for run in runs.values():
        run["results"] += [bare_point(f"s{at}", "rtt", 32, "skipped") for at in range(70)]
    assert summary(*save(tmp_path, **runs))[1] == "150 runs, 2 series"


def test_spikes_are_told_with_their_causes(tmp_path):
    paths = save(tmp_path, result=document(timed("udp")))
    assert ("The worst spike of udp_rtt/128B took 4.00 ms, at 0.500 s. Its likely cause: "
            "preempted.") in summary(*paths)
    assert [row[1:5] for row in table_under(markdown(*paths), "The worst spikes")] == [
        ["0.500 s", "4.00 ms", "20", "preempted (responder)"],
        ["1.500 s", "90.0 µs", "–", "page fault"]]


def test_the_parts_of_a_trip_are_told(tmp_path):
    parts = {"trips": "median", "n": 9, "trip_ns": 1000, "sender_ns": 200, "wire_ns": 100,
             "receiver_ns": 700}
    paths = save(tmp_path, result=document(latency("udp", 32, 1000, trip_parts=[parts])))
    assert summary(*paths)[-1].endswith(
        "20% in the sender, 10% on the wire and 70% in the receiver.")
    assert table_under(markdown(*paths), "Summary", "Round trip", "Parts of a trip")[0][3:] == [
        "1.00 µs", "200 ns (20%)", "100 ns (10%)", "700 ns (70%)"]


@pytest.mark.parametrize("gated, sentence", [
    (True, "a (p99 from 1.00 µs to 3.00 µs) regressed."),
    (False, "Warning: Clearly worse, but not gated: a (p99 from 1.00 µs to 3.00 µs).")])
def test_a_worse_tail_is_in_the_answer_gated_or_not(tmp_path, gated, sentence):
    verdict = "regressed" if gated else "pass"
    p99 = {"verdict": "regressed", "gated": gated, "ratio": 3, "ratio_low": 2.5, "ratio_high": 3.5,
           "old": 1000, "new": 3000, "unit": "ns", "threshold_percent": 10}
    metrics = {"p50": {"verdict": "pass", "gated": True, "ratio": 1}, "p99": p99}
    assert sentence in summary(*save(tmp_path, verdicts={
        "verdict": verdict,
        "results": [{"id": "a", "verdict": verdict, "ratio": 1, "metrics": metrics}]}))


def test_an_interrupted_point_is_marked_wherever_it_stands(tmp_path):
    paths = save(tmp_path, result=document(
        latency("udp", 32, 1000, interrupted=True), latency("tcp", 32, 2000), interrupted=True))
    assert "Warning: These figures carry warnings: interrupted (udp at 32 B)." in summary(*paths)
    for section in "By size", "Every point":
        rows = table_under(markdown(*paths), section)
        assert ["interrupted" in "".join(row) for row in rows] == [True, False]


def test_a_title_is_text_and_is_refused_where_it_has_no_place(tmp_path):
    [path] = save(tmp_path, result=full_run())
    assert text_of(markdown(path, "--title", "A <b>*test*").find("h1")) == "A <b>*test*"
    assert "<title>A &#60;b&#62;</title>" in report("html", path, "--title", "A <b>")
    for words, cause in ((["--title", " "], "1 to 200"),
                         (["--title", "x", "--format", "csv"], "only to the formats")):
        assert cause in wirebench("report", path, *words, expect=2).stderr
    done = wirebench("report", path, "--threshold", 5, "--format", "github")
    assert "--threshold applies only" in done.stderr and json.loads(done.stdout)
