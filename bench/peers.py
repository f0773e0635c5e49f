"""Other people's programs, pinned as our ends are. Round trips are whole, in nanoseconds."""

import re
from dataclasses import dataclass

from .rig import LOOPBACK, Failure, Rig, Route, Words, run, started

SOCKPERF_PORT = 11111
UCX_PORT = 13337

CYCLONE_CONFIG = """<General><Interfaces><NetworkInterface name="{0.device}"/></Interfaces>
<AllowMulticast>false</AllowMulticast></General>
<Discovery><ParticipantIndex>auto</ParticipantIndex>
<Peers><Peer address="{0.near}"/><Peer address="{0.far}"/></Peers></Discovery>"""

# What plugins/cyclonedds/domain.c sets by default, where 4 MiB of socket buffer is granted.
PLUGIN_SETTINGS = """,<General><MaxMessageSize>65500B</MaxMessageSize>
<MaxRexmitMessageSize>65500B</MaxRexmitMessageSize><FragmentSize>65372B</FragmentSize></General>
<Internal><SocketReceiveBufferSize max="4MiB"/><SocketSendBufferSize max="4MiB"/>
<Watermarks><WhcHigh>4MiB</WhcHigh><WhcHighInit>4MiB</WhcHighInit></Watermarks></Internal>"""


def last_match(pattern: str, output: str, program: str) -> list[float]:
    matches = list(re.finditer(pattern, output, re.MULTILINE))
    if not matches:
        raise Failure(f"{program} printed no figure: {output.strip()[-300:]}")
    return [float(number) for number in matches[-1].groups()]


def sockperf(rig: Rig, route: Route, *client: object) -> str:
    common = ("-i", route.far, "-p", SOCKPERF_PORT, "--nonblocked")
    with started(*rig.far(route), "sockperf", "sr", *common):
        rig.await_port(route, SOCKPERF_PORT)
        return run(*rig.near(), "sockperf", *client, *common, "-m", 64, "-t", 1)


@dataclass(frozen=True)
class SockperfRoundTrip:
    def measure(self, rig: Rig) -> float:
        output = sockperf(rig, LOOPBACK, "pp", "--full-rtt")
        return 1000 * last_match(r"percentile 50\.000 = *([\d.]+)", output, "sockperf")[0]


@dataclass(frozen=True)
class SockperfRate:
    route: Route = LOOPBACK

    def measure(self, rig: Rig) -> float:
        return last_match(r"Message Rate is (\d+)", sockperf(rig, self.route, "tp"), "sockperf")[0]


def ucx(rig: Rig, test: str, count: int) -> list[float]:
    """Gives the median latency in microseconds, and the overall message rate."""
    with started(*rig.far(), "ucx_perftest", "-p", UCX_PORT, "-c", rig.cpus[1]):
        rig.await_port(LOOPBACK, UCX_PORT)
        output = run(*rig.near(), "ucx_perftest", LOOPBACK.far, "-p", UCX_PORT, "-c", rig.cpus[0],
                     "-t", test, "-x", "posix", "-d", "memory", "-s", 64, "-n", count, "-f", "-v")
    return last_match(r"^\d+,([\d.]+),.*,(\d+)$", output, "ucx_perftest")


@dataclass(frozen=True)
class UcxRoundTrip:
    def measure(self, rig: Rig) -> float:
        """Its median is of the last 2,048 exchanges, so a longer run would add nothing."""
        return 2 * 1000 * ucx(rig, "am_lat", 50_000)[0]


@dataclass(frozen=True)
class UcxRate:
    def measure(self, rig: Rig) -> float:
        return ucx(rig, "am_bw", 2_000_000)[1]


def ddsperf(rig: Rig, route: Route, printing: Words, other: Words, settings: str = "") -> str:
    """It prints once a second. The first holds discovery, so the second one is the figure."""
    program = ("env", f"CYCLONEDDS_URI={CYCLONE_CONFIG.format(route)}{settings}", "ddsperf")
    with started(*rig.far(route), *program, "-D", 10, *other):
        return run(*rig.near(), *program, "-D", 2.1, *printing)


@dataclass(frozen=True)
class DdsperfRoundTrip:
    mode: str

    def measure(self, rig: Rig) -> float:
        output = ddsperf(rig, LOOPBACK, ("ping", "size", 64, self.mode), ("pong", self.mode))
        return 2 * 1000 * last_match(r"\] 2\.\d+ .* 50% +([\d.]+)us", output, "ddsperf")[0]


def received_rate(output: str, payload_bytes: int) -> float:
    # Its kS/s has two decimals, which is too few at 1 MiB.
    lost, megabits = last_match(r"\] 2\.\d+ .* total \d+ lost (\d+) .*? ([\d.]+) Mb/s", output,
                                "ddsperf")
    if lost:
        raise Failure(f"ddsperf lost {lost:.0f} samples")
    return megabits * 1e6 / 8 / payload_bytes


@dataclass(frozen=True)
class DdsperfRate:
    payload_bytes: int
    route: Route = LOOPBACK
    settings: str = ""

    def measure(self, rig: Rig) -> float:
        output = ddsperf(rig, self.route, ("sub",), ("pub", "size", self.payload_bytes),
                         self.settings)
        return received_rate(output, self.payload_bytes)


@dataclass(frozen=True)
class ClockPair:
    def measure(self, rig: Rig) -> float:
        return float(run(*rig.near(), rig.build / "bench" / "clock_pair"))
