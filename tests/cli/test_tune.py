"""`wirebench tune`, which here changes only a made-up /sys and /proc."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from cgroups import cpu_quota
from support import WIREBENCH, run, started, wait_until, wirebench, wirebench_json

CPU = "sys/devices/system/cpu"
GOVERNORS = [f"{CPU}/cpu{number}/cpufreq/scaling_governor" for number in (0, 1, 10)]
CLOCK = "sys/devices/system/clocksource/clocksource0/current_clocksource"
SWAPPINESS = "proc/sys/vm/swappiness"
RECORD = "run/wirebench-tune.json"
HOST = {
    GOVERNORS[0]: "schedutil\n",
    GOVERNORS[1]: "powersave\n",
    GOVERNORS[2]: "performance\n",
    f"{CPU}/intel_pstate/no_turbo": "0\n",
    SWAPPINESS: "37",
    "proc/sys/net/core/rmem_max": "212992\n",
    "proc/sys/net/core/wmem_max": "134217728\n",
    "proc/sys/net/unix/max_dgram_qlen": "10\n",
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def snapshot(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def tune(root, action, *flags, **options):
    return wirebench_json("tune", action, "--root", root, *flags, **options)


@pytest.fixture
def root(tmp_path):
    return write(tmp_path / "a [host]", HOST)


def test_on_sets_each_knob_and_never_lowers_a_limit(root):
    assert tune(root, "on")["tuning"] == {
        "state": "on", "governor": "performance", "no_turbo": "1", "swappiness": "0",
        "rmem_max": str(32 << 20), "wmem_max": "134217728", "max_dgram_qlen": "1024"}
    assert (root / GOVERNORS[1]).read_text() == "performance\n"


@pytest.mark.parametrize("times", [1, 2])
def test_off_restores_the_tree_byte_for_byte(root, times):
    before = snapshot(root)
    for _ in range(times):
        tune(root, "on")
    assert snapshot(root) != before
    assert tune(root, "off")["tuning"]["state"] == "off"
    assert snapshot(root) == before


def test_racing_ons_record_the_hosts_own_values(root):
    before = snapshot(root)
    command = (WIREBENCH, "tune", "on", "--root", root)
    with started(*command) as first, started(*command) as second:
        assert (first.wait(60), second.wait(60)) == (0, 0)
    tune(root, "off")
    assert snapshot(root) == before


def test_off_restores_after_on_is_killed_half_way(root):
    before = snapshot(root)
    wirebench("tune", "on", "--root", root, expect=(-9, 137), prefix=(
        "strace", "-o", os.devnull, "-P", root / SWAPPINESS, "-e", "inject=write:signal=KILL"))
    assert (root / GOVERNORS[0]).read_text() == "performance\n"
    assert tune(root, "status")["tuning"]["state"] == "partial"
    tune(root, "off")
    assert snapshot(root) == before


def test_a_refused_knob_is_named_and_stays_recorded_until_it_is_restored(root):
    before = snapshot(root)
    tune(root, "on")
    done = wirebench("tune", "off", "--root", root, expect=3,
                     env={"LSAN_OPTIONS": "detect_leaks=0"},
                     prefix=("strace", "-o", os.devnull, "-P", root / SWAPPINESS,
                             "-e", "inject=write:error=EBUSY"))
    assert "swappiness: Device or resource busy" in done.stderr
    assert (root / GOVERNORS[0]).read_text() == "schedutil\n"
    tune(root, "off")
    assert snapshot(root) == before


def test_a_cpu_that_comes_online_later_does_not_spoil_a_shared_governor(root):
    tune(root, "on")
    (root / CPU / "cpu2").mkdir()
    (root / CPU / "cpu2/cpufreq").symlink_to("../cpu1/cpufreq")
    tune(root, "on")
    tune(root, "off")
    assert (root / GOVERNORS[1]).read_text() == "powersave\n"


def test_a_knob_that_the_host_lacks_is_reported_and_no_failure(tmp_path):
    changes = tune(write(tmp_path, {SWAPPINESS: "60\n"}), "on")["changes"]
    outcomes = {change["name"]: change["outcome"] for change in changes}
    assert outcomes.pop("swappiness") == "changed"
    assert outcomes["governor"] == "absent" and set(outcomes.values()) == {"absent"}


def test_a_dry_run_and_an_idle_off_change_nothing(root):
    before = snapshot(root)
    assert "would change" in wirebench("tune", "ON", "--dry-run", "--root", root).stdout
    assert "nothing to restore" in wirebench("tune", "off", "--root", root).stdout
    assert snapshot(root) == before
    tune(root, "on")
    tuned = snapshot(root)
    tune(root, "off", "--dry-run")
    assert snapshot(root) == tuned


@pytest.mark.parametrize("action", ["on", "off"])
@pytest.mark.parametrize("record", [
    "", '{"saved": [', json.dumps({"saved": [{"path": "/etc/motd", "content": "x"}]})])
def test_a_damaged_record_stops_everything(root, action, record):
    before = snapshot(write(root, {RECORD: record, "etc/motd": "hello"}))
    assert "damaged" in wirebench("tune", action, "--root", root, expect=2).stderr
    assert snapshot(root) == before


def test_without_root_it_says_so_and_status_still_works():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        root = write(folder / "host", HOST)
        (root / SWAPPINESS).chmod(0o444)
        program = shutil.copy(WIREBENCH, folder)
        nobody = {"user": 65534} if os.geteuid() == 0 else {}
        before = snapshot(root)
        assert "needs root" in run(program, "tune", "on", "--root", root, expect=2, **nobody).stderr
        assert snapshot(root) == before
        assert "Tuning is off" in run(program, "tune", "status", "--root", root, **nobody).stdout


def checks(root, **options):
    return {check["name"]: check for check in tune(root, "status", **options)["checks"]}


def test_status_names_each_disturbance_with_a_remedy(root):
    found = checks(write(root, {
        f"{CPU}/cpu0/topology/thread_siblings_list": "0,8\n", f"{CPU}/isolated": "\n",
        CLOCK: "hpet\n", "proc/stat": "cpu  100 0 50 800 0 0 0 50 70 0\n"}))
    for name, value, remedy in [
            ("governor", "mixed", "tune on"), ("smt", "on: CPUs 0,8 share a core", "nosmt"),
            ("isolated_cpus", "none", "isolcpus"), ("preempt_rt", "no", "PREEMPT_RT"),
            ("clock_source", "hpet", "tsc"), ("steal_time", "5.00% since boot", "wirebench ab")]:
        assert found[name]["disturbs"] and found[name]["value"] == value
        assert remedy in found[name]["advice"]
    assert "gaps in" in found["jitter"]["value"]


def test_status_finds_no_fault_with_a_quiet_tuned_host(root):
    tune(root, "on")
    found = checks(write(root, {
        f"{CPU}/smt/active": "0\n", f"{CPU}/isolated": "2-3\n", CLOCK: "tsc\n",
        "proc/sys/kernel/version": "#1 SMP PREEMPT_RT Debian\n",
        "proc/stat": "cpu  100 0 50 800 0 0 0 0 0 0\n"}))
    assert {name for name, check in found.items() if check["disturbs"]} <= {"jitter"}


def test_a_short_unix_queue_is_recorded_but_is_no_disturbance(root):
    tune(root, "on")
    write(root, {"proc/sys/net/unix/max_dgram_qlen": "10\n"})
    assert checks(root)["max_dgram_qlen"] == {
        "name": "max_dgram_qlen", "value": "10", "disturbs": False}
    tuning = tune(root, "status")["tuning"]
    assert (tuning["state"], tuning["max_dgram_qlen"]) == ("on", "10")


@pytest.mark.parametrize("runtime_us, value", [
    (950000, "50.0 ms in every 1.00 s"), (-1, "off"), (1000000, "off")])
def test_status_names_the_stall_that_real_time_priority_brings(root, runtime_us, value):
    found = checks(write(root, {"proc/sys/kernel/sched_rt_runtime_us": f"{runtime_us}\n",
                                "proc/sys/kernel/sched_rt_period_us": "1000000\n"}))
    assert found["rt_throttling"]["value"] == value
    assert ("sched_rt_runtime_us" in found["rt_throttling"].get("advice", "")) == (value != "off")


@pytest.mark.parametrize("active", [
    {f"{CPU}/amd_pstate/status": "active\n"},
    {f"{CPU}/cpu0/cpufreq/scaling_driver": "amd-pstate-epp\n"}])
def test_a_boost_with_no_switch_leaves_tuning_partial(root, active):
    shutil.rmtree(root / CPU / "intel_pstate")
    assert tune(write(root, active), "status")["tuning"]["state"] == "off"
    done = wirebench("tune", "on", "--root", root)
    assert "Tuning is partial" in done.stdout and "boost stays on" in done.stderr
    assert "amd_pstate=passive" in checks(root)["boost"]["advice"]
    (root / RECORD).unlink()
    assert tune(root, "status")["tuning"]["state"] == "partial"
    assert tune(write(root, {f"{CPU}/cpufreq/boost": "1\n"}), "on")["tuning"]["state"] == "on"


@pytest.mark.parametrize("limit, value, disturbs", [
    ("max", "none", False), ("200000", "200% of one CPU", True),
    ("800000", "800% of one CPU", False)])
def test_a_quota_disturbs_when_two_spinning_ends_would_use_it_up(root, limit, value, disturbs):
    found = checks(write(root, {
        "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": f"{limit} 100000\n",
        "proc/self/mountinfo": "30 23 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n"}))
    assert (found["cpu_quota"]["value"], found["cpu_quota"]["disturbs"]) == (value, disturbs)
    assert found["throttled_time"]["value"] == "none"


def test_a_real_quota_shows_in_status_and_in_a_result():
    # A busy host may give it less than the quota, so it spins until it has been throttled.
    spin = ("/usr/bin/python3", "-Sc", "import time\nwhile time.process_time() < 0.05: pass")
    with cpu_quota(10) as limited:
        wait_until(lambda: run(*limited, *spin) and
                   checks("/", prefix=limited)["throttled_time"]["disturbs"], "throttling")
        assert checks("/", prefix=limited)["cpu_quota"]["value"] == "10% of one CPU"
    with cpu_quota(75) as limited:
        document = wirebench_json("run", "--transport", "null", "--bench", "send", "--size", 32,
                                  "--count", 1000, "--rounds", 1, prefix=limited)
    assert document["host"]["cpu_quota_percent"] == 75


@pytest.mark.parametrize("words, cause", [
    ((), "name one action"), (("up",), "up"), (("status", "--root", ""), "not a folder")])
def test_bad_usage_names_the_cause(words, cause):
    assert cause in wirebench("tune", *words, expect=2).stderr
