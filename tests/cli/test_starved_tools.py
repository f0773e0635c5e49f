"""roundtrip-1us, smoke and ddsperf say when they were kept from running."""

import contextlib
import os

import pytest
from cgroups import cpu_quota
from echo import echo, kept_all_warnings, ping, ping_json, warned
from support import WIREBENCH, namespace, started, wirebench

CPUS = sorted(os.sched_getaffinity(0))


def roundtrip(prefix):
    with echo() as address:
        return ping_json(address, "--rate", 100, "--samples", 50, "--timeout", 30, prefix=prefix)


def smoke(prefix):
    return kept_all_warnings(wirebench("smoke", "--count", "30k", "--backpressure", "--json",
                                       "--cpus", f"{CPUS[0]},{CPUS[-1]}", prefix=prefix))


def ddsperf(prefix):
    with namespace() as inside, started(*inside, WIREBENCH, "ddsperf", "sub", "--duration", 100,
                                        "--timeout", 30):
        # Unlike `ip netns exec`, nsenter leaves the control groups mounted.
        return kept_all_warnings(wirebench(
            "ddsperf", "pub", "--wait", "spin", "--duration", "500ms", "--timeout", 30, "--json",
            prefix=(*prefix, "nsenter", f"--net=/run/netns/{inside[-1]}")))


@pytest.mark.parametrize("tool", [roundtrip, smoke, ddsperf])
def test_a_cpu_quota_is_warned_of(tool):
    with cpu_quota(10) as limited:
        result = tool(limited)
    assert result["cpu_throttled_ns"] > 0 and "quota" in warned(result, "cpu_throttled")


def test_a_limit_that_is_missed_under_a_quota_is_inconclusive():
    with cpu_quota(10) as limited, echo() as address:
        done = ping(address, "--warmup", 0, "--rate", 100, "--samples", 50, "--timeout", 30,
                    "--max-p99", "1ns", "--json", prefix=limited, expect=4)
    assert kept_all_warnings(done)["gate"]["verdict"] == "inconclusive"
    assert "not under 1 ns, but the ping was kept from running" in done.stderr


@pytest.mark.parametrize("tool", [roundtrip, smoke, ddsperf])
def test_other_work_on_its_cpu_is_warned_of(tool):
    pinned = ("taskset", "-c", CPUS[0])
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(started(*pinned, "sh", "-c", "while :; do :; done"))
        result = tool(() if tool is smoke else pinned)
    # On a host with one CPU, or under a quota, that is what gets named.
    assert any(warned(result, kind) for kind in ("cpu_contended", "cpu_throttled")) or (
        tool is smoke and len(CPUS) == 1 and warned(result, "shared_cpu"))
