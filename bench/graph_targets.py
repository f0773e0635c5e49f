"""Fan-out and scenarios. All processes of either side share the same two CPUs."""

import contextlib
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from .model import Case, Figure, Group, Row, Target
from .ours import Json, Run, find_point, wirebench, with_peak_memory
from .peers import CYCLONE_CONFIG, PLUGIN_SETTINGS, received_rate
from .rig import COMMAND_SECONDS, LOOPBACK, Failure, Rig, started

MIB = 1 << 20
PACED_HZ = 100

# The totals of Mont Blanc: 20 nodes, 23 topics, 35 subscriptions and 1,263 deliveries a second.
ROBOT_NODES = 20
ROBOT_TOPICS = (  # how many, bytes, rate, subscribers
    (4, 40, 100, 1), (1, 32, 100, 4), (1, 32, 100, 2), (1, 250_000, 40, 2), (1, 1000, 40, 1),
    (2, 16_000, 10, 1), (5, 50, 10, 1), (1, 40, 10, 2), (1, 250_000, 5, 2), (1, 5000, 5, 3),
    (2, 500, 5, 2), (1, 100, 2, 2), (2, 100, 2, 1))


def write_robot(path: Path) -> Path:
    topics: Json = {}
    for count, size, rate, subscribers in ROBOT_TOPICS:
        for at in range(len(topics), len(topics) + count):
            topics[f"topic{at}"] = {
                "size": size, "rate": rate, "depth": 10, "deadline": f"{min(1000 // rate, 50)}ms",
                "from": f"node{at % ROBOT_NODES}",
                "to": [f"node{(at + 3 * step + 3) % ROBOT_NODES}" for step in range(subscribers)]}
    path.write_text(json.dumps({"topics": topics}))
    return path


def sound(document: Json) -> Json:
    for point in document["results"]:
        find_point(document, point["id"])
    for node in document["nodes"]:
        if node.get("reason"):
            raise Failure("{node} {reason}".format(**node))
    return document


def largest_node_mib(document: Json) -> float:
    return float(max(node["peak_rss_bytes"] for node in document["nodes"]) / MIB)


@dataclass(frozen=True)
class Robot:
    transport: str
    topology: Path | None

    def measure(self, rig: Rig) -> Json:
        return sound(wirebench(rig, "scenario",
                               self.topology or write_robot(rig.scratch / "robot.yaml"),
                               "--transport", self.transport, "--rounds", 1, "--duration", "2s"))


@dataclass(frozen=True)
class Paced:
    """One round over shm. `overhead_seconds` is all of the command but its timed part."""

    subscribers: int
    rate: int
    seconds: int

    def measure(self, rig: Rig) -> Json:
        start = time.monotonic()
        document = with_peak_memory(
            rig, rig.program("wirebench"), "run", "--bench", "fanout", "--transport", "shm",
            "--size", 64, "--subscribers", self.subscribers, "--rate", self.rate, "--rounds", 1,
            "--duration", self.seconds, "--cpus", "{},{}".format(*rig.cpus))
        return {**sound(document), "overhead_seconds": time.monotonic() - start - self.seconds}


@dataclass(frozen=True)
class DdsperfFanOut:
    """Samples of 1 MiB a second at each of four subscribers, on average."""

    settings: str = ""

    def measure(self, rig: Rig) -> float:
        program = ("taskset", "-c", "{},{}".format(*rig.cpus), "env",
                   f"CYCLONEDDS_URI={CYCLONE_CONFIG.format(LOOPBACK)}{self.settings}", "ddsperf")
        with contextlib.ExitStack() as stack:
            stack.enter_context(started(*program, "-D", 10, "pub", "size", MIB))
            readers = [stack.enter_context(started(*program, "-D", 2.1, "sub")) for _ in range(4)]
            outputs = [each.communicate(timeout=COMMAND_SECONDS)[0] for each in readers]
        return statistics.mean(received_rate(output, MIB) for output in outputs)


def publisher_cpu() -> Group:
    run = Run(f"--bench fanout --transport shm --size 1MiB --subscribers 1,8 --rate {PACED_HZ} "
              "--wait block", budget="--rounds 2 --duration 1s")

    def each_message_ns(subscribers: int) -> Figure:
        def read(document: Json) -> float:
            point = find_point(sound(document),
                               f"shm_fanout/1MiB/subscribers={subscribers}/rate={PACED_HZ}")
            if point["lost"]:
                raise Failure(f"{point['id']} lost {point['lost']} messages")
            [publisher] = [node for node in document["nodes"]
                           if (node["graph"], node["node"]) == (point["id"], *point["from"])]
            return float(1e7 * publisher["cpu_percent"] / PACED_HZ)
        return Figure(run, read)

    return Group([Row("shm_fanout 1 MiB to 8, publisher's CPU", "1 subscriber", Target(high=1.5),
                      "ns", [Case(each_message_ns(8), each_message_ns(1))],
                      f"For each message, at {PACED_HZ} Hz. All nodes block.")], 5)


def fan_out(transport: str, against: str, limit: float, settings: str, note: str) -> Group:
    ours = Run(f"--bench fanout --transport {transport} --size 1MiB --subscribers 4 --wait block",
               budget="--rounds 1 --duration 1s")
    return Group([Row(f"{transport}_fanout 1 MiB to 4", against, Target(low=limit), "/s",
                      [Case(ours.figure("messages_per_sec"), Figure(DdsperfFanOut(settings)))],
                      note, loopback_only=transport == "rtps")], 5)


def robot(topology: Path | None) -> Group:
    name = f"rtps_scenario, {topology.name if topology else 'like Mont Blanc'}"

    def case(entries: str, key: str, plus: int = 0) -> list[Case]:
        def total(document: Json) -> float:
            return float(plus + sum(entry[key] for entry in document[entries]))
        return [Case(Figure(Robot("rtps", topology), total),
                     Figure(Robot("cyclonedds", topology), total))]

    return Group([
        Row(f"{name}, CPU", "cyclonedds_scenario", Target(high=0.5), "%",
            case("nodes", "cpu_percent"), "The sum over all nodes."),
        Row(f"{name}, missed deadlines + 1", "cyclonedds_scenario", Target(high=1), "",
            case("results", "missed_deadline", 1), "The 1 gives a ratio when neither misses any."),
    ], 5)


def scale() -> list[Group]:
    crowd, usual, long = Paced(199, 10, 1), Paced(4, 1000, 1), Paced(4, 1000, 10)
    peaks: dict[str, Callable[[Json], float]] = {
        "largest node": largest_node_mib, "largest process": itemgetter("peak_mib")}
    return [Group([
        Row("shm_fanout, 200 nodes, start", "", Target(high=10), "s",
            [Case(Figure(crowd, itemgetter("overhead_seconds")))],
            "An upper bound: the whole command less its timed part, so it includes the end too."),
        Row("shm_fanout, 200 nodes, largest node", "", Target(high=4), "MiB",
            [Case(Figure(crowd, largest_node_mib))], "Peak resident size, with shared libraries."),
    ], 3), Group([
        Row("shm_fanout, peak memory, 10 times the duration", "the usual duration",
            Target(high=1.1), "MiB",
            [Case(Figure(long, read), Figure(usual, read), label)
             for label, read in peaks.items()]),
    ], 2)]


def groups(topology: Path | None) -> list[Group]:
    return [publisher_cpu(),
            fan_out("rtps", "ddsperf pub to 4", 3, "",
                    "ddsperf does more, and has its default settings. On loopback our batches "
                    "cross the kernel unsplit, which flatters us."),
            fan_out("cyclonedds", "ddsperf pub to 4, set alike", 0.85, PLUGIN_SETTINGS,
                    "The same library on both sides, with no multicast."),
            robot(topology), *scale()]
