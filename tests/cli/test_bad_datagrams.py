"""A link that adds, repeats, swaps or damages datagrams: they are counted, and are no samples."""

import collections
import contextlib
import fcntl
import json
import os
import re
import select
import shlex
import struct
import threading

import pytest

from support import LINK_ADDRESSES, namespace, run, wirebench

TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x1, 0x1000
IP_HEADER, HEADERS, UDP = 20, 28, 17
COUNT, PAYLOAD_BYTES, EVERY = 600, 1024, 37


def with_payload(packet, payload):
    """Of the same length. A UDP checksum of zero means that there is none."""
    return packet[:HEADERS - 2] + bytes(2) + payload


def stray(packet):
    return [with_payload(packet, b"\xa5" * (len(packet) - HEADERS)), packet]


def foreign(packet):
    """A perfect copy, from another port."""
    copy = bytearray(with_payload(packet, packet[HEADERS:]))
    copy[IP_HEADER] ^= 0x40
    return [copy, packet]


def corrupt(packet):
    payload = bytearray(packet[HEADERS:])
    payload[len(payload) // 2] ^= 0x10
    return [with_payload(packet, payload)]


class Link(threading.Thread):
    """Carries IP packets between two TUN devices, and spoils some data bound for the far end."""

    def __init__(self, near, far, fault):
        super().__init__()
        self.near, self.far, self.fault = near, far, fault
        self.seen = collections.Counter()
        self.held = []
        self.done = False

    def spoil(self, packet):
        held, self.held = self.held, []
        if packet[0] != 0x45 or packet[9] != UDP or len(packet) < HEADERS + PAYLOAD_BYTES:
            return held + [packet]
        ports = packet[IP_HEADER:IP_HEADER + 4]
        self.seen[ports] += 1
        if self.seen[ports] % EVERY:
            return [packet] + held
        if self.fault == "reordered":
            self.held = [packet]
            return held
        return {"stray": stray, "foreign": foreign, "corrupt": corrupt,
                "duplicated": lambda one: [one, one]}[self.fault](packet)

    def run(self):
        while not self.done:
            ready = select.select([self.near, self.far], [], [], 0.01)[0]
            if self.far in ready:
                os.write(self.near, os.read(self.far, 2048))
            outgoing = self.spoil(os.read(self.near, 2048)) if self.near in ready else []
            if not ready:
                outgoing, self.held = self.held, []
            for packet in outgoing:
                os.write(self.far, packet)


@contextlib.contextmanager
def tunnel_end(address):
    with namespace() as inside, open("/dev/net/tun", "r+b", buffering=0) as device:
        name = inside[-1]
        fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TUN | IFF_NO_PI))
        run("ip", "link", "set", name, "netns", name)
        run(*inside, "ip", "address", "add", f"{address}/24", "dev", name)
        run(*inside, "ip", "link", "set", name, "txqueuelen", 20000, "up")
        yield inside, device.fileno()


# What a protocol refuses by its own checks never reaches the harness, and has its own counter.
OWN_COUNTERS = {("pulse", "stray"): "bad_frames", ("pulse", "corrupt"): "bad_frames",
                ("rtps", "duplicated"): "duplicates_dropped"}


def counted(point, fault):
    return point["counters"].get(OWN_COUNTERS.get((point["transport"], fault), fault), 0)


def measure(fault, transport, bench, expect=0):
    with tunnel_end(LINK_ADDRESSES[0]) as (near, ours), \
            tunnel_end(LINK_ADDRESSES[1]) as (far, theirs):
        link = Link(ours, theirs, fault)
        link.start()
        try:
            done = wirebench("run", "--transport", transport, "--bench", bench,
                             "--size", PAYLOAD_BYTES, "--count", COUNT, "--rounds", 1,
                             "--wait", "block", "--window", 16, "--launch", shlex.join(far),
                             "--local-addr", LINK_ADDRESSES[0], "--peer-addr", LINK_ADDRESSES[1],
                             "--json", prefix=near, expect=expect)
        finally:
            link.done = True
            link.join()
    [point] = json.loads(done.stdout)["results"]
    return point, done.stderr


@pytest.mark.parametrize("transport", ["udp", "pulse", "rtps"])
@pytest.mark.parametrize("fault, bench", [
    ("stray", "rtt"), ("stray", "stream"), ("duplicated", "rtt"), ("duplicated", "stream"),
    ("reordered", "stream")])
def test_extra_and_swapped_datagrams_are_counted_and_change_no_count(fault, bench, transport):
    point, _ = measure(fault, transport, bench)
    assert (point["status"], point["sent"], point["received"]) == ("ok", COUNT, COUNT)
    assert point.get("n", COUNT) == COUNT
    assert counted(point, fault) >= COUNT // EVERY - 1, point["counters"]


@pytest.mark.parametrize("transport", ["udp", "pulse", "rtps"])
@pytest.mark.parametrize("bench", ["rtt", "stream"])
def test_datagrams_of_another_sender_are_counted_as_stray(bench, transport):
    point, _ = measure("foreign", transport, bench)
    assert (point["status"], point["sent"], point["received"]) == ("ok", COUNT, COUNT)
    assert point["counters"]["stray"] >= COUNT // EVERY - 1
    assert point["counters"]["duplicated"] == point["counters"]["kernel_drops"] == 0


@pytest.mark.parametrize("transport", ["udp", "pulse", "rtps"])
@pytest.mark.parametrize("bench", ["rtt", "stream"])
def test_one_flipped_bit_makes_the_point_invalid(bench, transport):
    point, errors = measure("corrupt", transport, bench, expect=3)
    assert point["status"] == "invalid" and counted(point, "corrupt") > 0
    assert point["sent"] == point["received"] + point["lost"] and point["lost"] > 0
    assert "p50_ns" not in point and "messages_per_sec" not in point
    assert re.search("corrupt|damaged|bad.frames", errors), errors
