"""Interval logs in each of HdrHistogram's encodings, and as each of its ports lays them out."""

import base64
import random
import struct
import zlib

ENCODINGS = [(version, word) for version in (0, 1) for word in (2, 4, 8)] + [(2, 1)]
COOKIES = {0: 0x1c849308, 1: 0x1c849301, 2: 0x1c849303}  # one more when compressed
HALF_BITS = (0, 4, 7, 10, 14, 17)


def random_counts(word, digits):
    """{index: count}, with a count that needs the whole word."""
    chance = random.Random(f"{word} {digits}")
    counts = {chance.randrange(12 << HALF_BITS[digits]): chance.randrange(1, 30000)
              for _ in range(300)}
    return {**counts, 5 << HALF_BITS[digits]: {2: 32767, 4: 1 << 20}.get(word, (1 << 32) + 1),
            0: digits % 2}


def _varint(number):
    bits, out = 2 * number if number >= 0 else -2 * number - 1, bytearray()
    while bits > 127:
        out.append(bits & 127 | 128)
        bits >>= 7
    return bytes(out) + bytes([bits])


def plain(counts, version=2, word=1, digits=3, lowest=1, offset=0, compressed=True):
    cookie, highest = COOKIES[version] | word << 4, 1 << 42
    if version == 2:
        used = sorted(counts)
        body = b"".join((_varint(before + 1 - index) if index > before + 1 else b"")
                        + _varint(counts[index]) for before, index in zip([-1] + used, used))
    else:
        # Java wants the whole array of a V0 that is not compressed.
        doublings = highest.bit_length() - lowest.bit_length() - HALF_BITS[digits] + 2
        body = bytearray(word * (max(counts) + 1 if version or compressed
                                 else doublings << HALF_BITS[digits]))
        for index, count in counts.items():
            body[word * index:word * (index + 1)] = count.to_bytes(word, "big")
    if version == 0:
        return struct.pack(">iiqqq", cookie, digits, lowest, highest, sum(counts.values())) + body
    return struct.pack(">iiiiqqd", cookie, len(body), offset, digits, lowest, highest, 1) + body


def encode(counts, version=2, word=1, digits=3, lowest=1, offset=0, compressed=True,
           compress=zlib.compress):
    data = plain(counts, version, word, digits, lowest, offset, compressed)
    if compressed:
        packed = compress(data)
        data = struct.pack(">ii", COOKIES[version] + 1 | word << 4, len(packed)) + packed
    return base64.b64encode(data).decode()


def _compress_as_dotnet(data):
    """Its whole buffer, after a header of its own and with no checksum."""
    return b"\x58\x85" + zlib.compress(data.ljust(250_000, b"\0"))[2:-4]


def _port(head, times, saved_as="utf-8", **form):
    def write():
        rows = (f"{times},{encode(random_counts(word, 3), **form)}\n" for word in (2, 4))
        return (head + "".join(rows)).encode(saved_as)
    return write


VERSION = "#[Histogram log format version 1.3]\n"
LEGEND = '"StartTimestamp","Interval_Length","Interval_Max","Interval_Compressed_Histogram"\n'
DOTNET = "\ufeff" + VERSION + "#[StartTime: 1700000000.250 (seconds since epoch), 2023]\n" + LEGEND

# Each writes the same two intervals.
PORTS = {
    "java": _port(VERSION + LEGEND, "0.000,1.000,2.097"),
    "java, never dated": _port("", "9223372036854776.000,-9223372036854776.000,2.097"),
    "c": _port("#[probe]\n" + VERSION + LEGEND.replace("Interval_Length", "EndTimestamp"),
               "1700000000.7,1700000001.7,2097151.0"),
    "go": _port("#[Basetime: 1700000000 (seconds since epoch)]\n" + LEGEND,
                "-1700000000.000000,0.000000,2.097151", offset=1),
    "rust": _port("#[MaxValueDivisor: 1000.000]\n", "0.000,1.000,2097.151", compressed=False),
    "python": _port(LEGEND, "9223372036854776.000000,-9223372036854776.000000,2.000000"),
    "javascript": _port("#[StartTime: 1700000000.250 (seconds since epoch), Tue (UTC)]\n\n",
                        "0.000,1.000,2097.151"),
    ".net": _port(DOTNET, "0.000,1.000,2.097", "utf-16-le", compress=_compress_as_dotnet),
    ".net, big-endian and in German": _port(DOTNET, "0,000,1,000,2,097", "utf-16-be",
                                            compress=_compress_as_dotnet)}
