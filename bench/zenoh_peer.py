"""The plugin `zenoh` beside a minimal program on the same library, with the same settings."""

from dataclasses import dataclass

from .model import Case, Figure, Group, Row, Target
from .ours import Run
from .rig import LOOPBACK, Failure, Rig, run, started

PORT = 7447


@dataclass(frozen=True)
class Minimal:
    near: str
    far: str
    payload_bytes: int
    delivery: str = "channel"

    def measure(self, rig: Rig) -> float:
        program = rig.build / "bench" / "zenoh_minimal"
        if not program.exists():
            raise Failure("Zenoh is not installed; scripts/fetch-zenoh gets it")
        with started(*rig.far(), program, self.far, self.payload_bytes, "channel"):
            rig.await_port(LOOPBACK, PORT)
            return float(run(*rig.near(), program, self.near, self.payload_bytes, self.delivery))


def zenoh() -> list[Group]:
    def ours(bench: str, size: int, key: str) -> Figure:
        return Run(f"--bench {bench} --transport zenoh --size {size} --wait block --no-floor "
                   "--opt tuning=defaults").figure(key)

    def stream(size: int, delivery: str = "channel") -> list[Case]:
        return [Case(ours("stream", size, "messages_per_sec"),
                     Figure(Minimal("sub", "pub", size, delivery)))]

    peer = "a minimal Zenoh program"
    note = "Both take messages in their own thread; the program does so through Zenoh's channel."
    return [Group([
        Row("zenoh_rtt 64 B", peer, Target(high=1.17), "ns",
            [Case(ours("rtt", 64, "p50_ns"), Figure(Minimal("ping", "pong", 64)))], note),
        Row("zenoh_stream 64 B", peer, Target(low=0.85), "/s", stream(64), note),
        Row("zenoh_stream 1 MiB", peer, Target(low=0.85), "/s", stream(1 << 20), note),
        Row("zenoh_stream 64 B", "the same, by callback", None, "/s", stream(64, "callback"),
            "The program does less: it only counts, in Zenoh's own thread."),
    ], 5)]
