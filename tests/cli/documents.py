"""Made-up results with known figures, for the tests of reports."""

import base64
import collections
import json
import random
import struct
import zlib

from support import AXIS, wirebench

PERCENTILES = {"p50_ns": 50, "p90_ns": 90, "p99_ns": 99, "p999_ns": 99.9, "p9999_ns": 99.99,
               "p99999_ns": 99.999}


def size_name(size):
    shift, unit = (20, "MiB") if size >= 1 << 20 else (10, "KiB") if size >= 1 << 10 else (0, "B")
    return f"{size >> shift}{unit}"


def encode(counts):
    """HdrHistogram's compressed V2 encoding of {value: count}, with three digits."""
    buckets = collections.Counter()
    for value, count in counts.items():
        shift = max(0, int(value).bit_length() - 11)
        buckets[(shift << 10) + (int(value) >> shift)] += count
    body, expected = bytearray(), 0
    for bucket in sorted(buckets):
        for number in ([expected - bucket] if bucket > expected else []) + [buckets[bucket]]:
            zigzag = 2 * number if number >= 0 else -2 * number - 1
            while zigzag > 127:
                body.append(zigzag & 127 | 128)
                zigzag >>= 7
            body.append(zigzag)
        expected = bucket + 1
    packed = zlib.compress(
        struct.pack(">iiiiqqd", 0x1c849313, len(body), 0, 3, 1, 60 * 10**9, 1) + body)
    return base64.b64encode(struct.pack(">ii", 0x1c849314, len(packed)) + packed).decode()


def bare_point(transport, bench, size, status, **fields):
    return {"id": f"{transport}_{bench}/{size_name(size)}", "transport": transport, "bench": bench,
            "payload_bytes": size, "on_axis": size in AXIS, "status": status,
            "settings": {"wait": "spin", "batch": 1}, **fields}


def _measured(transport, bench, size, floor_ratio, spread):
    chance = random.Random(f"{transport}{bench}{size}")
    factors = [1 - spread, 1, 1 + spread] + [1 + chance.uniform(-spread, spread) for _ in range(8)]
    return factors, bare_point(
        transport, bench, size, "ok", sent=22000, received=22000, lost=0, floor_ratio=floor_ratio,
        timed=f"the {bench}", floor="bare calls", interval_confidence=0.95, cpu_percent=199,
        cpu_ns_per_message=1000, counters={})


def latency(transport, size, ns, bench="rtt", floor_ratio=1.25, spread=0.01, **fields):
    """p50 is `ns`, p99 twice that and p99.9 four times."""
    factors, point = _measured(transport, bench, size, floor_ratio, spread)
    times = dict(zip(PERCENTILES, (ns * factor for factor in (1, 1.5, 2, 4, 8, 8))))
    counts = {ns * 0.9: 2000, ns: 14000, ns * 1.5: 4500, ns * 2: 1400, ns * 4: 90, ns * 8: 10}
    return {**point, **times, "n": 22000, "min_ns": ns * 0.9, "max_ns": ns * 8, "mean_ns": ns * 1.2,
            "p50_low_ns": ns * (1 - spread), "p50_high_ns": ns * (1 + spread),
            "floor_p50_ns": ns / floor_ratio, "unsupported_percentiles": ["p9999_ns", "p99999_ns"],
            "histogram": encode(counts), "timed_batch": 1,
            "rounds": [{"p50_ns": ns * factor, "floor_p50_ns": ns / floor_ratio}
                       for factor in factors], **fields}


def stream(transport, size, rate, floor_ratio=2, spread=0.01, **fields):
    factors, point = _measured(transport, "stream", size, floor_ratio, spread)
    floor = {"floor_messages_per_sec": rate * floor_ratio}
    return {**point, **floor, "messages_per_sec": rate, "bytes_per_sec": rate * size,
            "low_messages_per_sec": rate * (1 - spread),
            "high_messages_per_sec": rate * (1 + spread),
            "rounds": [{"messages_per_sec": rate * factor, **floor} for factor in factors],
            **fields}


def paced(transport, hz, ns, **fields):
    return latency(transport, 128, ns, **{"id": f"{transport}_rtt/128B/rate={hz}",
                                          "requested_hz": hz, "achieved_hz": hz, **fields})


def document(*results, **fields):
    return {"schema": 1, "command": ["wirebench", "run"], "date": "2031-02-03T04:05:06Z",
            "host": {"name": "lab-7", "cpu": "Model 9", "cpus": 8, "kernel": "6.1.0",
                     "tuning": {"state": "partial"}},
            "build": {"version": "1.0.0", "commit": "abc1234", "compiler": "gcc 12.2.0",
                      "optimised": True, "sanitised": False},
            "results": list(results), **fields}


def full_run(slowdown=1):
    """Twelve transports on the whole axis, with skipped, invalid and failed points."""
    names = ["shm", "uds_fs", "uds_abstract", "udp", "pulse", "tcp", "rtps", "iceoryx", "zeromq",
             "cyclonedds", "fastdds", "null"]
    results = []
    for rank, name in enumerate(names):
        for size in AXIS:
            ns = round((40 if name == "null" else 300 * 1.7**rank) + size * (0.1 + rank / 20))
            ratio = 1.02 + rank**2 / 4 / (1 + size / 50000)
            if name == "udp":
                ns, ratio = ns * slowdown, ratio * slowdown
            if 1 <= rank <= 4 and size > 60 << 10:
                results += [bare_point(name, bench, size, "skipped", reason="over the cap")
                            for bench in ("rtt", "stream", "send")]
            elif (name, size) in (("udp", 1024), ("zeromq", 4 << 20)):
                status = "invalid" if name == "udp" else "failed"
                results += [latency(name, size, ns, floor_ratio=ratio),
                            latency(name, size, ns / 3, "send", ratio),
                            bare_point(name, "stream", size, status, reason="12 were lost")]
            else:
                results += [latency(name, size, ns, floor_ratio=ratio),
                            latency(name, size, ns / 3, "send", ratio),
                            stream(name, size, 5e9 / ns, ratio)]
    return document(*results)


def sweep(*transports):
    rates = [1000, 10000, 50000, 90000]
    results = [paced(name, hz, 5000 * (1 + rank) / (1 - hz / 100000))
               for rank, name in enumerate(transports) for hz in rates]
    return document(*results, sweeps=[
        {"id": f"{name}_rtt/128B", "saturation_hz": 100000, "highest_hz": 50000,
         "limit": {"percentile": "p99_ns", "under_ns": 50000}} for name in transports])


def save(folder, **documents):
    """Writes each as NAME.json, and gives the paths."""
    paths = [folder / f"{name}.json" for name in documents]
    for path, content in zip(paths, documents.values()):
        path.write_text(json.dumps(content))
    return paths


def report(form, *words, **options):
    return wirebench("report", *words, "--format", form, "--out", "-", **options).stdout


HOSTILE = [
    "</script><script>console.log(1)</script><!--", '"><img src=x onerror=console.log(2)>',
    "a | b \\| c\n| d |\n\n# e", "[link](mailto:x) ![image](x.png) <b>bold</b> &amp; &#60;",
    "*a* __b__ `c` ~~d~~ $e$ ``` \\", "www.example.invalid http://example.invalid a@b.invalid",
    "=SUM(A1),\"x\";y\r\nz", "- 1. %s%n '$(false)' µ→日本 __proto__",
]


def hostile(text):
    """A result that has `text` wherever a user, a host or a plugin can put words."""
    settings = {"wait": text, text: text, "options": {text: text}}
    warnings = [{"kind": text, "text": text}]
    result = document(
        latency(text, 128, 1000, timed=text, floor=text, settings=settings, warnings=warnings),
        latency("udp", 128, 2000), bare_point(text, "rtt", 32, "failed", reason=text),
        command=["wirebench", text], date=text, warnings=warnings, labels={text: text},
        sweeps=[{"id": text, "saturation_hz": 1, "limit": {"percentile": text, "under_ns": 1},
                 "verdict": text, "reason": text, "limited_by": text}],
        comparison={"verdict": "pass", "notes": [text],
                    "results": [{"id": text, "verdict": "pass", "ratio": 1, "reason": text}]})
    result["host"].update(name=text, cpu=text, kernel=text, tuning={"state": text})
    result["build"].update(commit=text, compiler=text, flags=text)
    return result
