"""Made-up results of several runs, of two hosts and with timelines, for the tests of reports."""

import datetime
import random

from documents import document, latency, stream


def two_hosts(*results, **fields):
    return document(*results, peer_host={"name": "base", "cpu": "Model 3"}, **fields)


def with_plugins():
    return [latency("rtps", 128, 7000), latency("tcp", 128, 9000),
            latency("zeromq", 128, 40000, settings={"wait": "block", "path": "ipc"})]


def history(runs, step_at, transports=("udp",)):
    """By name, a run a day. From `step_at` on, the first transport takes 30% longer."""
    chance = random.Random(runs)
    made = {}
    for at in range(runs):
        points = []
        for name in transports:
            slower = 1.3 if at >= step_at and name == transports[0] else 1
            points.append(latency(name, 128, 5000 * slower * chance.uniform(0.99, 1.01),
                                  floor_ratio=1.25 * slower))
        day = datetime.date(2031, 1, 1) + datetime.timedelta(days=at)
        made[f"run{at}"] = document(*points, date=f"{day}T03:00:00Z",
                                    labels={"commit": f"c{at:06x}", "branch": "main"})
    return made


def timed(transport, intervals=200):
    """Most samples take 4 to 7 µs. It is preempted at 0.5 s, and has a page fault at 1.5 s."""
    chance = random.Random(transport)
    timeline = [{"t_ns": at * 10**7, "n": 1000, "lost": 0, "p50_ns": 5000, "p99_ns": 7000,
                 "max_ns": 9000, "first_bin": 48, "bins": [600, 300, 90, chance.randint(0, 9), 1]}
                for at in range(intervals)]
    spikes = [{"t_ns": 5 * 10**8, "latency_ns": 4e6, "cause": "preempted", "node": "responder",
               "samples": 20, "reason": "it waited 3.9 ms for its CPU"},
              {"t_ns": 15 * 10**8, "latency_ns": 9e4, "cause": "page_fault"}]
    return latency(transport, 128, 5000, interval_ns=10**7, timeline=timeline, spikes=spikes)


def huge():
    """Eighty transports at twelve sizes, on three benches."""
    return document(*(
        {key: value for key, value in point.items() if key != "histogram"}
        for at in range(80) for size in range(32, 416, 32)
        for point in (latency(f"transport_{at}", size, 1000 + 50 * at + size),
                      latency(f"transport_{at}", size, 300 + at, "send"),
                      stream(f"transport_{at}", size, 1e6 - at * size))))
