"""The emulated link, measured by programs that are not ours."""

import json
import math
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from .model import Case, Figure, Group, Row, Target
from .peers import last_match
from .rig import Failure, Rig, run

FAR = "10.201.0.2"
DELAYS_US = (100, 1_000, 5_000, 25_000, 300_000)
RATES_MBIT = (1, 10, 54, 200)
MTU = 1500
PAYLOADS = {"UDP": MTU - 28, "TCP": MTU - 52}
LOSS_PINGS = 20_000
NORMAL_95 = 1.96


def over(rig: Rig, link: str, *words: object) -> str:
    return run(rig.program("wirebench"), "link", link, *words)


@dataclass(frozen=True)
class DelayError:
    """One way, as a share of what is allowed: 2%, or 200 us where that is more."""

    delay_us: int

    def measure(self, rig: Rig) -> float:
        output = over(rig, f"delay={self.delay_us}us", "--", "ping", "-c", 50, "-i", 0.02, FAR)
        times_ms = [float(time) for time in re.findall(r"time=([\d.]+) ms", output)]
        if not times_ms:
            raise Failure(f"ping printed no figure: {output[-300:]}")
        # ping gives three digits for each packet, and microseconds only in its summary.
        round_trip_ms = (statistics.median(times_ms) if self.delay_us < 5_000
                         else last_match(r"= [\d.]+/([\d.]+)/", output, "ping")[0])
        return abs(500 * round_trip_ms - self.delay_us) / max(0.02 * self.delay_us, 200)


@dataclass(frozen=True)
class RateError:
    """In percent. UDP is sent a fifth faster than the link, and the receiver's count is taken."""

    mbit: int
    protocol: str

    def measure(self, rig: Rig) -> float:
        payload = PAYLOADS[self.protocol]
        buffer = min(2 << 20, *(int(Path(f"/proc/sys/net/core/{name}").read_text())
                                for name in ("rmem_max", "wmem_max")))
        if self.protocol == "UDP":
            queue, flags = "100ms", f"-u -l {payload} -b {1.2 * self.mbit}M -w {buffer}"
        else:
            # The window fits the queue, so no repair holds data back. BBR would pause to probe.
            queue, flags = "10000", f"-C reno -w {min(buffer, self.mbit << 15)}"
        output = over(rig, f"rate={self.mbit}M,delay=1ms,queue={queue}",
                      "--far", "iperf3 -s -1 -J > /dev/null", "--",
                      "iperf3", "-c", FAR, "-t", 4, "-J", "--get-server-output", *flags.split())
        try:
            intervals = json.loads(output)["server_output_json"]["intervals"]
            steady = [each["sum"] for each in intervals[1:4]]
        except (ValueError, KeyError) as error:
            raise Failure(f"iperf3 printed no figure: {output[-300:]}") from error
        bits = 8 * sum(each["bytes"] for each in steady) * MTU / payload
        seconds = sum(each["seconds"] for each in steady)
        return float(100 * abs(bits / seconds / (1e6 * self.mbit) - 1))


@dataclass(frozen=True)
class LossError:
    """In standard deviations of the binomial distribution. Only the way out loses."""

    percent: float

    def measure(self, rig: Rig) -> float:
        output = over(rig, f"loss={self.percent}%:0", "--",
                      "ping", "-q", "-c", LOSS_PINGS, "-f", "-l", 3, "-W", 0.1, FAR)
        sent, received = last_match(r"(\d+) packets transmitted, (\d+) received", output, "ping")
        chance = self.percent / 100
        return abs(sent - received - sent * chance) / math.sqrt(sent * chance * (1 - chance))


def groups() -> list[Group]:
    return [Group([
        Row("--link delay, error by ping over that allowed", "", Target(high=1), "",
            [Case(Figure(DelayError(us)), label=f"{us / 1000:g} ms") for us in DELAYS_US],
            "2% of the delay is allowed, or 200 us where that is more."),
    ], 3), Group([
        Row(f"--link rate, error by iperf3 over {protocol}", "", Target(high=3), "%",
            [Case(Figure(RateError(mbit, protocol)), label=f"{mbit} Mbit/s")
             for mbit in RATES_MBIT], "The headers are added to what iperf3 counts.")
        for protocol in PAYLOADS
    ], 1), Group([
        Row("--link loss, error by ping in standard deviations", "", Target(high=NORMAL_95), "",
            [Case(Figure(LossError(percent)), label=f"{percent:g}%") for percent in (0.1, 1, 10)],
            f"Of {LOSS_PINGS:,} packets. The limit is the 95% binomial interval."),
    ], 1, fixed=True)]
