"""Joins two network namespaces by TUN devices called `wire`, with a delay of its own each way.
Usage: delay_line.py NAMESPACE MS NAMESPACE MS, each with the delay of what it sends."""

import collections
import ctypes
import fcntl
import os
import select
import struct
import sys
import time

CLONE_NEWNET, TUNSETIFF, IFF_TUN_NO_PI = 0x40000000, 0x400454CA, 0x1001


def device_in(namespace):
    with open(f"/run/netns/{namespace}") as handle:
        assert ctypes.CDLL(None).setns(handle.fileno(), CLONE_NEWNET) == 0
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"wire", IFF_TUN_NO_PI))
    return device


def main():
    devices = [device_in(name) for name in sys.argv[1::2]]
    delays = dict(zip(devices, (float(ms) / 1000 for ms in sys.argv[2::2])))
    queues = {device: collections.deque() for device in devices}
    print("ready", flush=True)
    while True:
        due = min((queue[0][0] for queue in queues.values() if queue), default=None)
        timeout = None if due is None else max(due - time.monotonic(), 0)
        for device in select.select(devices, [], [], timeout)[0]:
            packet = os.read(device, 65536)
            queues[device].append((time.monotonic() + delays[device], packet))
        for source, target in (devices, devices[::-1]):
            while queues[source] and queues[source][0][0] <= time.monotonic():
                try:
                    os.write(target, queues[source].popleft()[1])
                except OSError:
                    pass  # that end is not up yet


main()
