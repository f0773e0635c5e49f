"""Every target, as groups of rows."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import itemgetter

from . import (link_targets, lossy_targets, plugin_targets, socket_targets, timeline_targets,
               xdp_targets)
from .model import Case, Figure, Group, Row, Target
from .ours import (DefaultRun, Json, Report, Roundtrip, Run, Smoke, Sweep, elapsed_ns_per_message,
                   find_point, lowest_floor_ratio, paired_floor_ns, worst_rate_error_percent)
from .peers import (PLUGIN_SETTINGS, ClockPair, DdsperfRate, DdsperfRoundTrip, SockperfRate,
                    SockperfRoundTrip, UcxRate, UcxRoundTrip)
from .rig import LOOPBACK, VETH, Route
from .zenoh_peer import zenoh

AXIS = ("32B", "128B", "1KiB", "4KiB", "16KiB", "64KiB", "256KiB", "1MiB", "4MiB")
MIB = 1 << 20
BRIEF = "--rounds 3 --duration 100ms"
NO_FLOOR = "--rounds 3 --duration 300ms --no-floor"
# The host can change its speed within a second, and short runs keep a pair close together.
SHORT = "--rounds 3 --duration 20ms"

# The peers that need seconds for one figure get fewer passes.
FEW, MANY = 5, 15


def at_most(limit: float) -> Target:
    return Target(high=limit)


def at_least(limit: float) -> Target:
    return Target(low=limit)


def loopback_only(row: Row) -> Row:
    return replace(row, loopback_only=True)


def round_trip(transport: str, wait: str = "spin", budget: str = NO_FLOOR) -> Figure:
    return Run(f"--bench rtt --transport {transport} --size 64 --wait {wait}",
               budget=budget).figure("p50_ns")


def rate(transport: str, flags: str, route: Route = LOOPBACK) -> Figure:
    return Run(f"--bench stream --transport {transport} {flags}", route,
               NO_FLOOR).figure("messages_per_sec")


def against_floor(run: Run, id: str = "", plus_ns: float = 0, label: str = "") -> Case:
    return Case(run.figure("p50_ns", id),
                run.figure(lambda point: paired_floor_ns(point) + plus_ns, id), label)


def sends(transport: str, sizes: Sequence[str], plus_ns: float = 0) -> list[Case]:
    run = Run(f"--bench send --transport {transport} --size {','.join(sizes)}",
              budget="--rounds 3 --duration 30ms")
    return [against_floor(run, f"{transport}_send/{size}", plus_ns, size) for size in sizes]


def mean_round_trip(run: Run, transport: str) -> Figure:
    return Figure(run, lambda document: statistics.geometric_mean(
        find_point(document, f"{transport}_rtt/{size}")["p50_ns"] for size in AXIS))


def shared_memory() -> list[Group]:
    ours = round_trip("shm", budget=f"{SHORT} --no-floor")
    small = Run("--bench rtt --transport shm --size 32", budget=SHORT)
    both = Run("--bench rtt --transport shm,ucx --wait spin",
               budget="--rounds 1 --duration 30ms --no-floor")
    return [Group([
        Row("shm_rtt 64 B", "UCX am_lat", at_most(0.70), "ns", [Case(ours, Figure(UcxRoundTrip()))],
            "UCX does less: its receiver reads only the first byte. Its median is of the last "
            "2,048 exchanges, and is doubled here."),
        Row("shm_rtt 64 B", "", at_most(1000), "ns", [Case(ours)]),
    ], 21), Group([
        Row("shm_rtt 32 B", "cache-line exchange", at_most(1.25), "ns", [against_floor(small)]),
    ], MANY), Group([
        Row("shm_rtt 32 B to 4 MiB, geometric mean", "ucx_rtt", at_most(0.70), "ns",
            [Case(mean_round_trip(both, "shm"), mean_round_trip(both, "ucx"))],
            "Equal work: the same loops write and check every byte for both."),
    ], FEW), Group([
        Row("shm_rtt 64 B", "iceoryx_rtt", at_most(0.20), "ns",
            [Case(ours, round_trip("iceoryx", budget=f"{SHORT} --no-floor"))],
            "iceoryx does more: it manages a pool of samples for many subscribers. Both poll."),
    ], FEW), Group([
        Row("shm_stream 64 B", "UCX am_bw", at_least(5), "/s",
            [Case(rate("shm", "--size 64"), Figure(UcxRate()))],
            "UCX does less: its receiver reads only the first byte."),
    ], MANY), Group([
        Row("shm_send 4 KiB to 4 MiB", "memcpy floor + 15 ns", at_most(1.10), "ns",
            sends("shm", AXIS[3:], 15)),
    ], FEW)]


def sockets() -> list[Group]:
    sockperf, udp = Figure(SockperfRoundTrip()), round_trip("udp")
    note = "Both poll. sockperf does less: it checks no payload, and reads the TSC for a clock."
    return [Group([
        Row("udp_rtt 64 B", "sockperf pp", at_most(1), "ns", [Case(udp, sockperf)], note),
        Row("roundtrip-1us 64 B", "sockperf pp", at_most(1), "ns",
            [Case(Figure(Roundtrip(50_000), itemgetter("p50_ns")), sockperf)], note),
    ], 7), Group([
        Row(f"{transport}_send", "its floor", at_most(1.05), "ns", sends(transport, AXIS[:count]))
        for transport, count in (("udp", 5), ("uds_fs", 5), ("uds_abstract", 5), ("pulse", 3))
    ], FEW)]


def bursts() -> list[Group]:
    plain, batched = Smoke("--count 200000"), Smoke("--count 200000 --batch 64")
    note = ("sockperf does less: it counts what it sent, whether or not that arrived, and its 64 B "
            "have no frame or CRC, where ours are 221 B on the wire. It does not batch.")
    flattered = " On loopback a batch crosses the kernel unsplit, which flatters us."
    return [Group([
        Row("smoke, valid runs of 20", "", at_least(19), "",
            [Case(Figure(plain, itemgetter("valid")))], summarise=sum),
        Row("smoke --batch 64, valid runs of 20", "", at_least(19), "",
            [Case(Figure(batched, itemgetter("valid")))], summarise=sum),
        Row("smoke --batch 64", "smoke", at_least(10), "/s",
            [Case(batched.rate(), Figure(plain, itemgetter("throughput_pulses_per_sec")))],
            loopback_only=True),
    ], 20, fixed=True), Group([
        Row("smoke --batch 64", "sockperf tp", at_least(15), "/s",
            [Case(batched.rate(), Figure(SockperfRate()))], note + flattered, loopback_only=True),
        Row("smoke --batch 64, no offload", "sockperf tp", None, "/s",
            [Case(Smoke(f"{batched.flags} --offload off").rate(), Figure(SockperfRate()))], note),
    ], FEW), Group([
        Row("pulse_stream 64 B --batch 64, veth", "sockperf tp, veth", None, "/s",
            [Case(rate("pulse", "--size 64 --batch 64", VETH), Figure(SockperfRate(VETH)))],
            f"{note} smoke stays on loopback, so the same frames go through `run` here."),
    ], FEW)]


MORE_WORK = ("ddsperf does more: it serialises a keyed type and keeps DDS's instance state and "
             "reader cache.")


def large_round_trips(options: str = "") -> list[Case]:
    sizes = AXIS[5:]
    run = Run(f"--bench rtt --transport rtps --size {','.join(sizes)} {options}",
              budget="--rounds 2 --duration 40ms")
    return [against_floor(run, f"rtps_rtt/{size}", label=size) for size in sizes]


def rtps_round_trips() -> list[Group]:
    both = Run("--bench rtt --transport rtps,udp --size 64", budget=f"{SHORT} --no-floor")
    floor = "The floor is TCP, which has 64 KiB segments on loopback."
    return [Group([
        Row("rtps_rtt 64 B", "udp_rtt", at_most(1.10), "ns",
            [Case(both.figure("p50_ns", "rtps_rtt/64B"), both.figure("p50_ns", "udp_rtt/64B"))]),
    ], 21), Group([
        Row("rtps_rtt 64 KiB to 4 MiB", "its floor", at_most(1.35), "ns", large_round_trips(),
            f"{floor} Our datagrams have 1,472 B, and cross the kernel unsplit in batches.",
            loopback_only=True),
        Row("rtps_rtt 64 KiB to 4 MiB, 65,500 B", "its floor", None, "ns",
            large_round_trips("--opt datagram=65500 --opt fragment=65408"),
            f"{floor} Here our datagrams are as long.", loopback_only=True),
    ], FEW), Group([
        Row("rtps_rtt 64 B --wait block", "ddsperf ping", at_most(0.80), "ns",
            [Case(round_trip("rtps", "block"), Figure(DdsperfRoundTrip("listener")))],
            f"{MORE_WORK} It answers in a listener, by default. Its median is doubled."),
    ], FEW), Group([
        Row("cyclonedds_rtt 64 B --wait block", "ddsperf ping waitset", Target(0.85, 1.15), "ns",
            [Case(round_trip("cyclonedds", "block"), Figure(DdsperfRoundTrip("waitset")))],
            "The same library on both sides: this shows whether our loops handicap a vendor."),
    ], FEW)]


def rtps_stream(name: str, flags: str, peer: DdsperfRate, limit: float | None, note: str) -> Row:
    return Row(f"rtps_stream {name}", "ddsperf pub" + (", veth" if peer.route == VETH else ""),
               at_least(limit) if limit else None, "/s",
               [Case(rate("rtps", f"--size {peer.payload_bytes} {flags}", peer.route),
                     Figure(peer))], note)


def rtps_streams() -> list[Group]:
    small, large = DdsperfRate(64), DdsperfRate(MIB)
    note = (f"{MORE_WORK} It has its default settings: no offload, and datagrams of up to 14,720 B "
            "where ours have 1,472 B.")
    unsplit = f"{note} On loopback our batches cross the kernel unsplit, which flatters us."
    packed = f"{note} Both pack small samples together."
    tenfold = ("Not like for like: a sample takes us 781 datagrams, each with a system call, and "
               "ddsperf about 80, which loopback carries whole. The next row evens that out.")
    split = f"{note} At this MTU the kernel cuts its datagrams into IP fragments."
    off = "--opt offload=off"
    return [Group([
        loopback_only(rtps_stream("64 B --batch 64", "--batch 64", small, 5, unsplit)),
        rtps_stream("64 B --batch 64, no offload", f"--batch 64 {off}", small, None, packed),
    ], FEW), Group([
        rtps_stream("64 B --batch 64, veth", "--batch 64", DdsperfRate(64, VETH), None, split),
    ], FEW), Group([
        loopback_only(rtps_stream("1 MiB", "", large, 4, unsplit)),
        rtps_stream("1 MiB, no offload", off, large, None, tenfold),
        rtps_stream("1 MiB, no offload, 14,720 B", f"{off} --opt datagram=14720", large, None,
                    f"{MORE_WORK} Both send datagrams of up to 14,720 B, with no offload."),
    ], FEW), Group([
        rtps_stream("1 MiB, veth", "", DdsperfRate(MIB, VETH), 3, split),
    ], FEW)]


def vendor_stream() -> list[Group]:
    ours = rate("cyclonedds", "--size 1MiB")
    return [Group([
        Row("cyclonedds_stream 1 MiB", "ddsperf pub", at_least(0.85), "/s",
            [Case(ours, Figure(DdsperfRate(MIB)))],
            "Our plugin sets larger datagrams, fragments and buffers than ddsperf's defaults, "
            "which flatters us. In the next row ddsperf has the same settings."),
        Row("cyclonedds_stream 1 MiB", "ddsperf pub, set alike", at_least(0.85), "/s",
            [Case(ours, Figure(DdsperfRate(MIB, settings=PLUGIN_SETTINGS)))]),
    ], FEW)]


def fragmentation() -> list[Group]:
    def one_reader(size: str) -> Run:
        return Run(f"--bench fragmented --size {size} --readers 1", budget=BRIEF)

    many = Run("--bench fragmented --size 1KiB,1MiB --readers 1,16,160", budget=BRIEF)

    def read(document: Json, size: str, readers: int, key: str = "p50_ns") -> float:
        return float(find_point(document, f"rtps_fragmented/{size}/readers={readers}")[key])

    def each_reader(size: str, readers: int) -> Figure:
        return Figure(many, lambda document: read(document, size, readers) / readers)

    def further_reader(document: Json) -> float:
        return (read(document, "1MiB", 16) - read(document, "1MiB", 1)) / 15

    copy = Figure(many, lambda document: read(document, "1MiB", 1, "floor_p50_ns"))
    udp = Run("--bench send --transport udp --size 32", budget=BRIEF).figure("p50_ns")
    return [Group([
        Row("rtps_fragmented 1 MiB", "one memcpy", at_most(1.25), "ns",
            [against_floor(one_reader("1MiB"))]),
        Row("rtps_fragmented 4 MiB", "one memcpy", at_most(1.5), "ns",
            [against_floor(one_reader("4MiB"))]),
        Row("rtps_fragmented 32 B", "udp_send", at_most(0.05), "ns",
            [Case(one_reader("32").figure("p50_ns"), udp)]),
        Row("rtps_fragmented 1 MiB, a further reader", "one memcpy", at_most(0.25), "ns",
            [Case(Figure(many, further_reader), copy)],
            "A further reader costs headers only. A copy for each would give 1 or more."),
        Row("rtps_fragmented per reader, 160 readers", "1 reader", at_most(1), "ns",
            [Case(each_reader(size, 160), each_reader(size, 1), size)
             for size in ("1KiB", "1MiB")]),
        Row("rtps_fragmented per reader, 160 readers", "16 readers", at_most(1.10), "ns",
            [Case(each_reader(size, 160), each_reader(size, 16), size)
             for size in ("1KiB", "1MiB")], "Linear growth gives 1 or less; 0.10 is for noise."),
    ], FEW)]


def floors() -> list[Group]:
    """Each point is a case, so that the row names the lowest. The last case takes any others."""
    ids = [f"{transport}_{bench}/{size}"
           for transport in ("udp", "uds_fs", "uds_abstract", "shm", "pulse", "rtps", "tcp")
           for bench in ("send", "rtt", "stream") for size in AXIS]
    ids += [f"rtps_fragmented/{size}/readers={count}" for size in AXIS for count in (1, 4, 16)]

    def case(among: Callable[[str], bool], label: str) -> Case:
        return Case(Figure(DefaultRun(), lambda document: lowest_floor_ratio(document, among)),
                    label=label)

    return [Group([
        Row("lowest floor_ratio of a default run", "", at_least(0.9), "",
            [*(case(id.__eq__, id) for id in ids),
             case(lambda id: id not in ids, "a point that this row does not list")],
            "As in every row, a point's figure is its median over the passes."),
    ], 3)]


def harness() -> list[Group]:
    null = Run("--bench rtt --transport null --size 64", budget=BRIEF)
    return [Group([
        Row("null_rtt, whole loop per sample", "two clock_gettime calls", at_most(1.2), "ns",
            [Case(null.figure(elapsed_ns_per_message), Figure(ClockPair()))]),
    ], MANY)]


def flatness() -> list[Group]:
    def cases(bench: str, transport: str, count: int) -> tuple[Case, Case]:
        usual, long = (Run(f"--bench {bench} --transport {transport} --size 64",
                           budget=f"--rounds 1 --count {each} --no-floor")
                       for each in (count, 10 * count))
        time, memory = (Case(long.figure(read), usual.figure(read), f"{transport}_{bench}")
                        for read in (elapsed_ns_per_message,
                                     lambda point: point["peak_rss_bytes"] / MIB))
        return time, memory

    times, memories = zip(cases("rtt", "shm", 100_000), cases("rtt", "udp", 10_000),
                          cases("stream", "shm", 2_000_000), cases("stream", "rtps", 20_000))
    peak = itemgetter("peak_mib")
    return [Group([
        Row("time per message, 10 times the count", "the usual count", at_most(1.10), "ns", times),
        Row("peak memory, 10 times the count", "the usual count", at_most(1.10), "MiB", memories),
    ], MANY), Group([
        Row("roundtrip-1us, peak memory", "", at_most(16), "MiB",
            [Case(Figure(Roundtrip(count), peak), label=f"{count:,}")
             for count in (100_000, 1_000_000)]),
        Row("smoke, peak memory", "", at_most(16), "MiB",
            [Case(Figure(Smoke(f"--count {count} --batch 64 --backpressure"), peak),
                  label=f"{count:,}") for count in (10_000, 10_000_000)]),
    ], 1, fixed=True)]


def load_and_reports() -> list[Group]:
    sweeps = [Sweep("udp"), Sweep("shm")]
    return [Group([
        Row("sweep, rate error up to half of saturation", "", at_most(1), "%",
            [Case(Figure(each, worst_rate_error_percent), label=each.transport)
             for each in sweeps]),
        Row("sweep, duration", "", at_most(30), "s",
            [Case(Figure(each, itemgetter("seconds")), label=each.transport) for each in sweeps]),
    ], 1, fixed=True), Group([
        Row("report of a full run, duration", "", at_most(1), "s",
            [Case(Figure(Report(), itemgetter("seconds")))]),
        Row("report of a full run, size", "", at_most(3), "MiB",
            [Case(Figure(Report(), itemgetter("mib")))]),
    ], FEW)]


def groups() -> list[Group]:
    return [*shared_memory(), *sockets(), *bursts(), *rtps_round_trips(), *rtps_streams(),
            *vendor_stream(), *fragmentation(), *floors(), *harness(), *flatness(),
            *zenoh(), *load_and_reports(), *link_targets.groups(), *lossy_targets.groups(),
            *plugin_targets.groups(), *socket_targets.groups(), *xdp_targets.groups(),
            *timeline_targets.groups()]
