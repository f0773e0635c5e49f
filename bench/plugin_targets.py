"""Rows which show that the plugins nng, mqtt, nats and ucx do not handicap their libraries."""

import contextlib
from dataclasses import dataclass

from .model import Case, Figure, Group, Row, Target
from .ours import Run
from .peers import UCX_PORT, last_match
from .rig import LOOPBACK, Failure, Rig, run, started

PORT = 11883
SHARE = 0.85
PASSES = 7
SIZES = {"64 B": 64, "64 KiB": 64 << 10}
BUDGET = "--rounds 1 --duration 300ms --warmup 20ms --no-floor"

# Each broker, with the settings of its plugin's `tuned`.
BROKERS = {
    "mqtt": ("mosquitto", f"listener {PORT} {LOOPBACK.far}\nallow_anonymous true\nuser root\n"
                          "set_tcp_nodelay true\nmax_queued_messages 20000\n"),
    "nats": ("nats-server", f"host: {LOOPBACK.far}\nport: {PORT}\n"),
}
WINDOWS = {"nng": 16384, "mqtt": 10000, "nats": 32768, "ucx": 256}


@dataclass(frozen=True)
class Minimal:
    """A program of bench/minimal. A broker shares the far end's CPU, as ours does."""

    library: str
    bench: str
    payload_bytes: int

    def measure(self, rig: Rig) -> float:
        program = rig.build / "bench" / f"minimal_{self.library}"
        window = min(WINDOWS[self.library], (16 << 20) // self.payload_bytes)
        words = (self.bench, PORT, self.payload_bytes, window)
        with contextlib.ExitStack() as stack:
            if self.library in BROKERS:
                broker, settings = BROKERS[self.library]
                (rig.scratch / "broker.conf").write_text(settings)
                # In a session of its own, like ours, since the scheduler shares time by session.
                stack.enter_context(started(*rig.far(), "setsid", broker, "-c",
                                            rig.scratch / "broker.conf"))
                rig.await_port(LOOPBACK, PORT)
            far = stack.enter_context(started(*rig.far(), program, "far", *words))
            assert far.stdout
            if (said := far.stdout.readline().strip()) != "joined":
                raise Failure(f"{program.name}: {said}")
            output = run(*rig.near(), program, "near", *words)
        return float(output)


@dataclass(frozen=True)
class UcxTagged:
    bench: str
    payload_bytes: int

    def measure(self, rig: Rig) -> float:
        program = ("env", "UCX_TLS=sm", "ucx_perftest", "-p", UCX_PORT)
        count = 300_000 if self.payload_bytes < 1024 else 10_000
        with started(*rig.far(), *program, "-c", rig.cpus[1]):
            rig.await_port(LOOPBACK, UCX_PORT)
            output = run(*rig.near(), *program, LOOPBACK.far, "-c", rig.cpus[0], "-t",
                         "tag_lat" if self.bench == "rtt" else "tag_bw", "-s", self.payload_bytes,
                         "-n", count, "-w", 1000, "-f", "-v")
        half_us, rate = last_match(r"^\d+,([\d.]+),.*,(\d+)$", output, "ucx_perftest")
        return 2 * 1000 * half_us if self.bench == "rtt" else rate


def row(name: str, bench: str, size: str, peer: Minimal | UcxTagged) -> Row:
    flags = {"ucx": "--wait spin", "nng": "--wait block --opt path=tcp"}.get(name, "--wait block")
    ours = Run(f"--bench {bench} --transport {name} --size {SIZES[size]} {flags}", budget=BUDGET)
    key, target, unit = (("p50_ns", Target(high=round(1 / SHARE, 2)), "ns") if bench == "rtt" else
                         ("messages_per_sec", Target(low=SHARE), "/s"))
    return Row(f"{name}_{bench} {size}",
               "a minimal program" if isinstance(peer, Minimal) else "ucx_perftest",
               target, unit, [Case(ours.figure(key), Figure(peer))],
               "The same library and settings on both sides. The peer neither stamps nor checks "
               "its messages.")


def rows(name: str, bench: str, size: str) -> list[Row]:
    minimal = row(name, bench, size, Minimal(name, bench, SIZES[size]))
    if name != "ucx":
        return [minimal]
    perftest = row(name, bench, size, UcxTagged(bench, SIZES[size]))
    return [perftest, minimal] if (bench, size) == ("rtt", "64 KiB") else [perftest]


def groups() -> list[Group]:
    return [Group(rows(name, bench, size), PASSES) for name in ("nng", "mqtt", "nats", "ucx")
            for bench in ("rtt", "stream") for size in SIZES]
