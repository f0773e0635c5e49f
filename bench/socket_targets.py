"""`tcp` against its floor, and what the options of the socket transports give or cost."""

from .model import Case, Figure, Group, Row, Target
from .ours import Json, Run

AXIS = ("32B", "128B", "1KiB", "4KiB", "16KiB", "64KiB", "256KiB", "1MiB", "4MiB")
PASSES = 5


def cost_ns(point: Json) -> float:
    return float(1e9 / point["messages_per_sec"] if point["bench"] == "stream" else point["p50_ns"])


def floor_ns(point: Json) -> float:
    """The floor that makes the ratio the median of the rounds' own."""
    return cost_ns(point) / float(point["floor_ratio"])


def tcp_against_floor(bench: str) -> Row:
    run = Run(f"--bench {bench} --transport tcp", budget="--rounds 7 --duration 84ms")
    ids = {size: f"tcp_{bench}/{size}" for size in AXIS}
    return Row(f"tcp_{bench} 32 B to 4 MiB", "its floor", Target(high=1.15), "ns",
               [Case(run.figure(cost_ns, id), run.figure(floor_ns, id), size)
                for size, id in ids.items()])


def option_rows(bench: str, option: str, default: str, value: str, wait: str, note: str
                ) -> list[Row]:
    """One run has both values, so their rounds take turns. A ratio above 1 is a loss."""
    run = Run(f"--bench {bench} --transport udp,tcp --size 64 --wait {wait} --no-floor "
              f"--opt {option}={default},{value}", budget="--rounds 3 --duration 60ms")

    def figure(transport: str, chosen: str) -> Figure:
        return run.figure(cost_ns, f"{transport}_{bench}/64B/{option}={chosen}")

    return [Row(f"time of {transport}_{bench} 64 B, {wait}, {option}={value}",
                f"{option}={default}", None, "ns",
                [Case(figure(transport, value), figure(transport, default))], note)
            for transport in ("udp", "tcp")]


def groups() -> list[Group]:
    loss = "These are times, so above 1 the option is a loss."
    return [Group([tcp_against_floor("rtt"), tcp_against_floor("stream")], PASSES), Group([
        *option_rows("rtt", "io", "plain", "uring", "spin", loss),
        *option_rows("rtt", "io", "plain", "uring", "block", loss),
        *option_rows("stream", "io", "plain", "uring", "spin", loss),
        *option_rows("rtt", "busy_poll_us", "0", "50", "block",
                     "Loopback has no receive queue to poll, and no network card was timed."),
        *option_rows("rtt", "timestamps", "off", "kernel", "spin", loss),
    ], PASSES)]
