"""The `xdp` transport, on veth between network namespaces."""

import contextlib
import ctypes
import json
import re
import shlex
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import (BUILD, LINK_ADDRESSES, TOOLS, WIREBENCH, linked_namespaces, namespace,
                     needs_root, points, run, started, wait_until, wirebench, wirebench_json)

NEAR, FAR = LINK_ADDRESSES
NEAR6, FAR6 = "fd77::1", "fd77::2"
NEAR_PORT, FAR_PORT = 7400, 7401
ONE_ROUND = ("--rounds", 1, "--wait", "block")
RTT = ("--bench", "rtt", "--size", 64, "--count", 20)
PATIENCE_SECONDS = 30


@pytest.fixture
def hosts():
    with linked_namespaces() as pair:
        for inside, address in zip(pair, (NEAR6, FAR6)):
            run(*inside, "ip", "address", "add", f"{address}/64", "dev", "wire", "nodad")
        yield pair


def measure(hosts, *flags, transport="xdp", addresses=LINK_ADDRESSES):
    near, far = hosts
    return points(wirebench_json("run", "--transport", transport, *ONE_ROUND, *flags,
                                 "--launch", shlex.join(far), "--local-addr", addresses[0],
                                 "--peer-addr", addresses[1], prefix=near))


def only(found):
    (point,) = found.values()
    return point


def skip_reason(hosts, *flags):
    point = only(measure(hosts, *flags))
    assert point["status"] == "skipped"
    return point["reason"]


def wire(host):
    return json.loads(run(*host, "ip", "-json", "link", "show", "wire").stdout)[0]


def udp_datagrams(host):
    """How many the kernel's own UDP has taken or sent."""
    names, values = (line.split() for line in run(*host, "cat", "/proc/net/snmp").stdout.split("\n")
                     if line.startswith("Udp:"))
    return sum(int(value) for name, value in zip(names, values) if name.endswith("Datagrams"))


def socket_in(host, *kind):
    """A socket stays in the namespace of the thread that made it."""
    def make():
        with open(f"/run/netns/{host[-1]}") as file:
            assert ctypes.CDLL(None).setns(file.fileno(), 0) == 0
        return socket.socket(*kind)
    with ThreadPoolExecutor(1) as thread:
        made = thread.submit(make).result()
    made.settimeout(PATIENCE_SECONDS)
    return made


def udp_socket(host, address, port):
    made = socket_in(host, socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
    made.bind((address, port))
    return made


@contextlib.contextmanager
def echo_end(host, own=FAR, peer=NEAR, mode="auto"):
    """An xdp end that no probe has come before. It echoes from FAR_PORT to NEAR_PORT."""
    with started(*host, TOOLS / "echo_end", BUILD / "lib/wirebench/xdp.so", own, FAR_PORT, peer,
                 f"[{peer}]:{NEAR_PORT}", f"mode={mode}", stdin=subprocess.PIPE) as end:
        assert end.stdout.readline() == "ready\n"
        yield end


def description(end):
    output, errors = end.communicate(timeout=PATIENCE_SECONDS)
    assert end.returncode == 0, output + errors
    return dict(line.split(" ", 1) for line in output.splitlines())


def assert_echoes(own, address=FAR, message=b"sixteen or more bytes"):
    own.sendto(message, (address, FAR_PORT))
    assert own.recv(2000) == message


@pytest.mark.parametrize("mode", ["generic", "native"])
def test_messages_pass_the_kernels_udp_by_and_the_result_says_how(hosts, mode):
    found = measure(hosts, "--size", 1472, "--count", 20_000, "--batch", 100, "--bench", "stream",
                    "--opt", f"mode={mode}", "--opt", "frames=256")
    point = only(found)
    assert (point["status"], point["received"]) == ("ok", 20_000)
    expected = {"mode": mode, "zero_copy": "off", "driver": "veth", "queues": 1}
    assert expected.items() <= point["settings"].items()
    assert not any(point["counters"].values())
    assert "floor_ratio" not in point and "no lower bound" in point["floor"]
    # The probe of the link sends some.
    assert udp_datagrams(hosts[1]) < 10_000
    assert not any("xdp" in wire(host) for host in hosts)


def test_round_follows_round_with_each_way_of_waiting(hosts):
    found = measure(hosts, *RTT, "--rounds", 2, "--wait", "spin,yield,block",
                    "--ports", "7400-7409")
    assert [(point["status"], point["received"]) for point in found.values()] == [("ok", 20)] * 3


@pytest.mark.parametrize("near, far, addresses", [
    ("xdp", "udp", LINK_ADDRESSES), ("udp", "xdp", LINK_ADDRESSES),
    ("xdp", "udp", (NEAR6, FAR6)), ("udp", "xdp", (NEAR6, FAR6))])
def test_either_end_may_be_ordinary_udp(hosts, near, far, addresses):
    found = measure(hosts, "--peer-transport", far, "--size", 333, "--count", 200, "--batch", 16,
                    transport=near, addresses=addresses)
    assert [(point["bench"], point["status"], point["received"], "floor_ratio" in point)
            for point in found.values()] == [
        ("rtt", "ok", 200, False), ("stream", "ok", 200, False)]


def test_a_blocking_end_sleeps_after_a_message(hosts):
    near, far = hosts
    with udp_socket(near, NEAR, NEAR_PORT) as own, echo_end(far) as end:
        def sleeps():
            status = Path(f"/proc/{end.pid}/status").read_text()
            return int(re.search(r"\bvoluntary_ctxt_switches:\s*(\d+)", status)[1])
        assert_echoes(own)
        before = sleeps()
        wait_until(lambda: sleeps() >= before + 10, "the end to sleep")


def test_a_batch_that_arrives_unsplit_is_named(hosts):
    near, far = hosts
    udp_segment = 103
    with udp_socket(near, NEAR, NEAR_PORT) as own, echo_end(far) as end:
        own.sendmsg([bytes(3000)], [(socket.SOL_UDP, udp_segment, struct.pack("H", 100))], 0,
                    (FAR, FAR_PORT))
        assert_echoes(own)
        assert "offload=mmsg" in description(end)["warning_not_by_xdp"]


@pytest.mark.parametrize("own_address, address", [(NEAR, FAR), (NEAR6, FAR6)])
def test_tshark_finds_every_header_and_checksum_good(hosts, tmp_path, own_address, address):
    near, far = hosts
    every_protocol = socket.htons(3)
    messages = [bytes((at * length + 0xf0) % 256 for at in range(length))
                for length in (*range(16, 34), 999, 1000)]
    frames = []
    with (socket_in(near, socket.AF_PACKET, socket.SOCK_RAW, every_protocol) as tap,
          udp_socket(near, own_address, NEAR_PORT) as own, echo_end(far, address, own_address)):
        for message in messages:
            assert_echoes(own, address, message)
        while len(frames) < len(messages):
            frame, (_, _, direction, _, _) = tap.recvfrom(2000)
            if direction == socket.PACKET_HOST and frame.endswith(messages[len(frames)]):
                frames.append(frame)
    (tmp_path / "frames.pcap").write_bytes(
        struct.pack("IHHiIII", 0xa1b2c3d4, 2, 4, 0, 0, 65535, 1)
        + b"".join(struct.pack("4I", 0, 0, len(frame), len(frame)) + frame for frame in frames))
    ip = "ipv6" if ":" in address else "ip"
    fields = ("eth.src", "eth.dst", f"{ip}.src", f"{ip}.dst", "udp.srcport", "udp.dstport",
              "udp.length", "ip.checksum.status", "udp.checksum.status", "_ws.expert.message")
    lines = run("tshark", "-nr", tmp_path / "frames.pcap", "-o", "ip.check_checksum:TRUE", "-o",
                "udp.check_checksum:TRUE", "-d", f"udp.port=={NEAR_PORT},data", "-T", "fields",
                *(f"-e{field}" for field in fields)).stdout.splitlines()
    common = [wire(far)["address"], wire(near)["address"], address, own_address, str(FAR_PORT),
              str(NEAR_PORT)]
    assert [line.split("\t") for line in lines] == [
        [*common, str(8 + len(message)), "1" if ip == "ip" else "", "1", ""]
        for message in messages]


def internet_checksum(data):
    return 0xffff - (int.from_bytes(data + bytes(len(data) % 2), "big") % 0xffff or 0xffff)


def frame_of(payload, checksum=None, longer=0, ip_error=0):
    """From NEAR to FAR, less its Ethernet header."""
    addresses = socket.inet_aton(NEAR) + socket.inet_aton(FAR)
    length = 8 + len(payload) + longer
    udp = struct.pack("!3H", NEAR_PORT, FAR_PORT, length)
    right = internet_checksum(addresses + struct.pack("!2H", 17, length) + udp + payload)
    ip = struct.pack("!BxHIBB", 0x45, 20 + length, 0, 64, 17)
    return (ip + struct.pack("!H", internet_checksum(ip + addresses) ^ ip_error) + addresses + udp
            + struct.pack("!H", right if checksum is None else checksum) + payload)


def test_damaged_frames_and_other_senders_are_counted_and_never_delivered(hosts):
    near, far = hosts
    bad = b"must not come back"
    with (socket_in(near, socket.AF_PACKET, socket.SOCK_DGRAM) as raw, echo_end(far) as end,
          udp_socket(near, NEAR, NEAR_PORT) as own, udp_socket(near, NEAR, 7402) as other):
        to = ("wire", 0x800, 0, 0, bytes.fromhex(wire(far)["address"].replace(":", "")))
        other.sendto(bad, (FAR, FAR_PORT))
        for frame in (frame_of(bad, checksum=0x1234), frame_of(bad, ip_error=1),
                      frame_of(bad, checksum=0, longer=100), frame_of(b"", longer=-4),
                      frame_of(b"too short"), frame_of(b"with no checksum", checksum=0),
                      frame_of(b"padded, of odd length") + b"pad"):
            raw.sendto(frame, to)
        assert {own.recv(100), own.recv(100)} == {b"with no checksum", b"padded, of odd length"}
        counted = description(end)
    assert [counted[key] for key in ("bad_frames", "stray", "unchecked_frames")] == ["4", "2", "1"]


@pytest.mark.parametrize("own_address, address, second", [
    (NEAR, FAR, "10.77.0.3/24"), (NEAR6, FAR6, "fd77::3/64")])
def test_all_other_traffic_of_the_interface_goes_on(hosts, own_address, address, second):
    near, far = hosts
    run(*far, "ip", "address", "add", second, "dev", "wire", *["nodad"] * (":" in second))
    with (udp_socket(near, own_address, NEAR_PORT) as own,
          echo_end(far, address, own_address) as end):
        for host in hosts:
            run(*host, "ip", "neighbour", "flush", "dev", "wire")
        run(*near, "ping", "-c", 1, "-W", PATIENCE_SECONDS, address)
        for place in ((address, FAR_PORT + 1), (second.split("/")[0], FAR_PORT)):
            with udp_socket(far, *place) as other:
                own.sendto(b"for the kernel's socket", place)
                assert other.recv(100) == b"for the kernel's socket"
        with socket_in(far, own.family) as listener, socket_in(near, own.family) as caller:
            listener.bind((address, FAR_PORT))
            listener.listen()
            caller.connect((address, FAR_PORT))
        assert_echoes(own, address)
        assert description(end)["stray"] == "0"


def test_it_finds_a_next_hop_that_is_a_router(hosts):
    near, router = hosts
    beyond, gateway = "10.78.0.2", "10.78.0.1"
    with namespace() as far:
        run(*router, "ip", "link", "add", "out", "type", "veth", "peer", "wire", "netns", far[-1])
        for host, device, address in ((router, "out", gateway), (far, "wire", beyond)):
            run(*host, "ip", "address", "add", f"{address}/24", "dev", device)
            run(*host, "ip", "link", "set", device, "up")
        run(*router, "sysctl", "net.ipv4.ip_forward=1")
        run(*near, "ip", "route", "add", beyond, "via", FAR)
        run(*far, "ip", "route", "add", NEAR, "via", gateway)
        with udp_socket(near, NEAR, NEAR_PORT) as own, echo_end(far, beyond):
            assert_echoes(own, beyond)


def test_it_receives_on_every_queue():
    with namespace() as near, namespace() as far:
        queues = ("numrxqueues", 4, "numtxqueues", 4)
        run(*near, "ip", "link", "add", "wire", *queues, "type", "veth", "peer", "wire", *queues,
            "netns", far[-1])
        for host, address in zip((near, far), LINK_ADDRESSES):
            run(*host, "ip", "address", "add", f"{address}/24", "dev", "wire")
            run(*host, "ip", "link", "set", "wire", "up")
        with udp_socket(near, NEAR, NEAR_PORT) as own, echo_end(far, mode="native") as end:
            # In native mode the ports choose the queue, so these 64 senders reach all four.
            for port in range(7500, 7564):
                with udp_socket(near, NEAR, port) as other:
                    other.sendto(b"from another sender", (FAR, FAR_PORT))
            for _ in range(100):
                assert_echoes(own)
            counted = description(end)
        assert (counted["queues"], counted["stray"]) == ("4", "64")


def test_the_program_goes_with_a_killed_end(hosts):
    near, far = hosts
    with echo_end(far) as end:
        assert wire(far)["xdp"]["prog"]["name"] == "wirebench"
        end.kill()
        wait_until(lambda: "xdp" not in wire(far), "the program to go")
    with udp_socket(near, NEAR, NEAR_PORT) as own, echo_end(far):
        assert_echoes(own)


@pytest.mark.parametrize("theirs, ours", [("xdpgeneric", "auto"), ("xdpdrv", "auto"),
                                          ("xdpdrv", "native")])
def test_a_program_that_is_attached_is_left_alone(hosts, tmp_path, theirs, ours):
    far = hosts[1]
    # Two instructions: the result is XDP_PASS, and exit.
    run("cc", "-c", "-xassembler", "-", "-o", tmp_path / "pass.o",
        input='.section xdp,"ax"\n.globl pass\n.type pass,%function\n'
              'pass: .quad 0x2000000b7, 0x95\n.size pass,16\n')
    with open(tmp_path / "pass.o", "r+b") as file:
        machine_offset, bpf = 18, 247
        file.seek(machine_offset)
        file.write(struct.pack("H", bpf))
    run("nsenter", f"--net=/run/netns/{far[-1]}", "unshare", "--mount",
        "ip", "link", "set", "wire", theirs, "object", tmp_path / "pass.o", "section", "xdp")
    before = wire(far)["xdp"]
    assert "wire already has an XDP program" in skip_reason(hosts, *RTT, "--opt", f"mode={ours}")
    assert wire(far)["xdp"] == before


def test_what_cannot_be_done_is_skipped_with_the_reason(hosts):
    found = measure(hosts, *RTT, "--size", "1473,4k")
    assert "1472 B that fit the path's MTU" in found["xdp_rtt/1473B"]["reason"]
    assert "fit an XDP frame" in found["xdp_rtt/4KiB"]["reason"]
    assert "of wire has no zero-copy" in skip_reason(hosts, *RTT, "--opt", "zero_copy=on")


@pytest.mark.parametrize("lacking, words", [
    ("", None), ("bpf", "may not use XDP"), ("net_admin", "may not use XDP"),
    ("net_raw", "CAP_NET_RAW"), ("ipc_lock", "CAP_IPC_LOCK")])
def test_four_capabilities_are_enough_and_a_missing_one_is_named(hosts, lacking, words):
    near, far = hosts
    kept = ",".join(f"+{each}" for each in {"bpf", "net_admin", "net_raw", "ipc_lock"} - {lacking})
    limited = (*far, "prlimit", "--memlock=65536", "setpriv", "--bounding-set", f"-all,{kept}")
    point = only(measure((near, limited), *RTT))
    assert point["status"] == ("skipped" if lacking else "ok")
    assert not lacking or words in point["reason"]


def test_jumbo_frames_carry_the_largest_message(hosts):
    for host in hosts:
        run(*host, "ip", "link", "set", "wire", "mtu", 9000)
    point = only(measure(hosts, "--bench", "stream", "--size", 3584, "--count", 100, "--batch", 4,
                         addresses=(NEAR6, FAR6)))
    assert (point["status"], point["received"]) == ("ok", 100)


def test_on_one_host_it_names_a_way_that_works():
    needs_root()
    flags = ("run", "--transport", "xdp", *RTT, *ONE_ROUND)
    assert "--link delay=1ms" in only(points(wirebench_json(*flags)))["reason"]
    # On a busy host the relay falls behind, which makes the point invalid.
    point = only(points(wirebench_json(*flags, "--link", "delay=1ms", expect=(0, 3))))
    assert point["received"] == 20


def test_a_number_of_frames_that_no_ring_can_have_is_refused():
    done = wirebench("run", "--transport", "xdp", *RTT, "--opt", "frames=1000", expect=2)
    assert "power of two" in done.stderr


def test_the_program_links_no_xdp_library():
    libraries = run("ldd", WIREBENCH).stdout
    assert "libc.so" in libraries and "libxdp" not in libraries and "libbpf" not in libraries
