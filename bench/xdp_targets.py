"""`xdp` against the kernel's UDP, on veth."""

from .model import Case, Group, Row, Target
from .ours import Run
from .rig import VETH

PASSES = 9
NOTE = "Copy mode on veth, which needs root. No network card was timed."


def against_udp(flags: str, key: str, udp_flags: str = "") -> Case:
    common = f"{flags} --size 64 --wait spin --no-floor"
    return Case(Run(f"--transport xdp {common}", VETH).figure(key),
                Run(f"--transport udp {common} {udp_flags}", VETH).figure(key))


def groups() -> list[Group]:
    return [Group([
        Row("xdp_rtt 64 B, veth", "udp_rtt, veth", Target(high=0.65), "ns",
            [against_udp("--bench rtt", "p50_ns")], NOTE),
        Row("xdp_stream 64 B --batch 32, veth", "udp_stream, no offload, veth", Target(low=2), "/s",
            [against_udp("--bench stream --batch 32", "messages_per_sec", "--opt offload=off")],
            NOTE),
    ], PASSES)]
