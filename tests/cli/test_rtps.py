"""The transport `rtps` and the `fragmented` bench, as `run` drives them."""

import contextlib
import json
import re
import shlex
import signal

import pytest

from support import (AXIS, LINK_ADDRESSES, linked_namespaces, namespace, run, started, wait_until,
                     wirebench, wirebench_json)

BRIEF = ("--transport", "rtps", "--rounds", 1, "--wait", "block")


def options(*settings):
    return [word for setting in settings for word in ("--opt", setting)]


def measure(*words, count=10, **more):
    """The points of a run, once each is known to have delivered everything."""
    results = wirebench_json("run", *BRIEF, "--count", count, *words, **more)["results"]
    assert results
    for point in results:
        assert (point["status"], point["received"], point["lost"]) == ("ok", count, 0), point
    return results


def across(far):
    return ("--launch", shlex.join(far), "--local-addr", LINK_ADDRESSES[0],
            "--peer-addr", LINK_ADDRESSES[1])


@pytest.mark.parametrize("bench", ["rtt", "stream"])
def test_all_nine_sizes_arrive(bench):
    results = measure("--bench", bench, count=4)
    assert [point["payload_bytes"] for point in results] == AXIS
    assert results[-1]["settings"]["offload"] == "gso+gro"
    assert all(point["counters"]["corrupt"] == 0 for point in results)


@pytest.mark.parametrize("offload, in_force", [
    ("gso", "gso+gro"), ("mmsg", "mmsg"), ("off", "off")])
def test_every_offload_carries_batches_and_fragments(offload, in_force):
    for point in measure("--bench", "stream", "--size", "64,1000,64k", "--batch", 64,
                         *options(f"offload={offload}"), count=300):
        assert point["settings"]["offload"] == in_force


@pytest.mark.parametrize("settings", [
    ["reliability=best_effort"], ["ip=6"], ["fragment=64", "datagram=256"],
    ["fragment=16k", "datagram=65507"], ["history=1"]], ids=" ".join)
def test_other_settings_deliver_too(settings):
    measure("--bench", "rtt,stream", "--size", "33,40001", *options(*settings))


@pytest.mark.parametrize("bench, size, count", [
    ("rtt", 64, 200), ("stream", 64, 5000), ("rtt", "1MiB", 3), ("stream", "4MiB", 3)])
def test_injected_loss_is_repaired_and_counted(bench, size, count):
    [point] = measure("--bench", bench, "--size", size, *options("loss=0.05"), count=count)
    assert point["counters"]["repairs"] > 0 and point["counters"]["injected_drops"] > 0


def test_repairs_are_shown():
    done = wirebench("run", *BRIEF, "--bench", "stream", "--size", "64k", "--count", 20,
                     *options("loss=0.05"))
    assert re.search(r"repairs [1-9]", done.stdout)


def test_loss_without_repair_is_no_result():
    [point] = wirebench_json("run", *BRIEF, "--bench", "stream", "--size", 64, "--count", 500,
                             *options("loss=0.1", "reliability=best_effort"), expect=3)["results"]
    assert point["status"] == "invalid" and point["lost"] > 0 == point["counters"]["repairs"]


def test_a_sample_far_larger_than_the_receive_buffer_still_arrives():
    [point] = measure("--bench", "stream", "--size", "4MiB", *options("buffer=104k"), count=2)
    assert point["settings"]["history_samples"] == 1


def test_real_loss_between_two_hosts_is_repaired():
    # A filter sees a GSO packet as one, so the datagrams go singly. It spares the floor's TCP.
    rules = ("table ip lossy { chain input { type filter hook input priority 0; "
             "meta l4proto udp numgen random mod 100 < 10 counter drop; }; }")
    with linked_namespaces() as (near, far):
        for host in (near, far):
            run(*host, "nft", "-f", "-", input=rules)
        results = measure("--bench", "rtt,stream", "--size", "256k", *options("offload=mmsg"),
                          *across(far), prefix=near)
        assert "packets 0 " not in run(*far, "nft", "list", "ruleset").stdout
    for point in results:
        assert point["counters"]["repairs"] > 0 and "injected_drops" not in point["counters"]


def test_datagrams_beyond_the_mtu_go_without_gso_and_say_so():
    large = options("fragment=8k", "datagram=9000")
    with linked_namespaces() as (near, far):
        [point] = measure("--bench", "rtt", "--size", "64k", *large, *across(far), prefix=near)
        [demanded] = wirebench_json("run", *BRIEF, "--bench", "rtt", "--size", "64k", *large,
                                    *options("offload=gso"), *across(far), prefix=near)["results"]
    assert point["settings"]["offload"] == "mmsg"
    assert demanded["status"] == "skipped" and "MTU" in demanded["reason"]


@contextlib.contextmanager
def captured(capture):
    """A namespace whose UDP traffic goes into that file."""
    with namespace() as inside, capture.open("wb") as file, started(
            *inside, "dumpcap", "-i", "lo", "-f", "udp", "-B", 64, "-w", "-", stdout=file) as dump:

        def mark(text):
            """Sends `text` until it is in the capture, and so is all that was sent before."""
            wait_until(lambda: run(*inside, "bash", "-c", f"echo {text} >/dev/udp/127.0.0.1/9")
                       and text.encode() in capture.read_bytes(), "the capture")

        mark("before-the-run")
        yield inside
        mark("after-the-run")
        dump.send_signal(signal.SIGINT)
        dump.wait(timeout=30)


def dissect(capture, *wanted):
    """Those fields of each RTPS packet, once tshark has found no fault with any."""
    ours = 'udp.payload[0:4] == "RTPS"'
    fields = (*wanted, "_ws.malformed", "_ws.expert.message")
    packets = [packet["_source"]["layers"] for packet in json.loads(run(
        "tshark", "-r", capture, "-o", "udp.try_heuristic_first:TRUE", "-Y", ours, "-T", "json",
        *(word for field in fields for word in ("-e", field))).stdout)]
    complaints = {text for packet in packets for text in packet.get("_ws.expert.message", [])}
    assert not {text for text in complaints if "traceroute" not in text}  # judged by port alone
    assert not [packet for packet in packets if "_ws.malformed" in packet]
    return packets


def test_tshark_finds_nothing_malformed(tmp_path):
    capture = tmp_path / "rtps.pcapng"
    with captured(capture) as inside:
        measure("--bench", "stream", "--size", "33,5001", "--batch", 4,
                *options("offload=mmsg", "loss=0.2"), count=40, prefix=inside)
    packets = dissect(capture, "rtps.sm.id", "rtps.param.topicName")
    kinds = {int(kind, 16) for packet in packets for kind in packet["rtps.sm.id"]}
    assert kinds >= {0x06, 0x07, 0x09, 0x0e, 0x12, 0x15, 0x16}
    assert any(name.endswith("_ping") for packet in packets
               for name in packet.get("rtps.param.topicName", []))


def passed(*words, **more):
    results = wirebench_json("check", "rtps", *words, **more)["results"]
    return {result["check"] for result in results if result["status"] == "pass"}


def test_tshark_sees_each_sample_go_once_to_the_group_that_discovery_announced(tmp_path):
    capture = tmp_path / "rtps.pcapng"
    with captured(capture) as inside:
        assert "fan_out" in passed("--only", "fan_out", *options("multicast=on", "loss=0.05"),
                                   prefix=inside)
    packets = dissect(capture, "ip.dst", "rtps.sm.id", "rtps.sm.wrEntityId", "rtps.sm.seqNumber",
                      "rtps.locator.ipv4")
    [group] = {address for packet in packets for address in packet.get("rtps.locator.ipv4", [])
               if address.startswith("239.255.")}
    samples = [(packet["ip.dst"][0], packet["rtps.sm.seqNumber"][0]) for packet in packets
               if "0x15" in packet["rtps.sm.id"] and packet["rtps.sm.wrEntityId"][0].endswith("02")]
    to_group = [number for address, number in samples if address == group]
    assert len(to_group) == len(set(to_group)) > 250
    assert {address for address, _ in samples} == {group, "127.0.0.1"}  # the repairs


@pytest.mark.parametrize("settings", [
    ["multicast=on"], ["ip=6", "buffer=104k", "loss=0.02"]], ids=" ".join)
def test_publish_and_subscribe_keeps_the_contract_under_other_settings(settings):
    with namespace() as inside:
        assert passed(*options(*settings), prefix=inside) >= {
            "topics", "fan_out", "fan_in", "reliable", "best_effort", "depth", "wake",
            "restart_sub", "restart_pub"}


@pytest.mark.parametrize("settings, check, reason", [
    (["reliability=best_effort"], "reliable", "may lose"),
    (["multicast=on", "ip=6"], "topics", "multicast needs IPv4")])
def test_what_a_graph_cannot_be_given_is_named(settings, check, reason):
    with namespace() as inside:
        results = wirebench_json("check", "rtps", "--only", check, *options(*settings),
                                 prefix=inside, expect=4)["results"]
    [result] = [result for result in results if result["check"] == check]
    assert result["status"] == "skipped" and reason in result["reason"]


def test_a_pair_says_that_it_ignores_multicast():
    with namespace() as inside:
        [point] = measure("--bench", "rtt", "--size", 64, *options("multicast=on"), prefix=inside)
    assert "a pair uses unicast" in json.dumps(point)


def test_fragmented_covers_the_axis_at_three_reader_counts():
    results = wirebench_json("run", "--bench", "fragmented", "--transport", "rtps", "--rounds", 1,
                             "--count", 4)["results"]
    fragments = dict(zip(AXIS, [1, 1, 1, 4, 13, 49, 196, 781, 3121]))
    assert sorted((p["payload_bytes"], p["readers"], p["fragments"]) for p in results) == [
        (size, readers, fragments[size]) for size in AXIS for readers in (1, 4, 16)]
    for point in results:
        assert point["received"] == 4 and point["floor_p50_ns"] > 0
        assert point["ns_per_fragment"] == pytest.approx(point["p50_ns"] / point["fragments"], 0.01)


def test_fragmented_does_not_claim_a_batch_that_it_cannot_make():
    [point] = wirebench_json("run", "--bench", "fragmented", "--size", 64, "--readers", 1,
                             "--batch", 8, "--quick")["results"]
    assert point["status"] == "ok" and point["settings"]["batch"] == 1


@pytest.mark.parametrize("bench", ["rtt", "fragmented"])
@pytest.mark.parametrize("setting, cause", [
    ("fragment=8k", "raise --opt datagram"), ("fragment=1001", "multiple of 4"),
    ("fragment=8", "from 64"), ("datagram=64k", "to 65507"), ("loss=5", "to 0.5")])
def test_a_bad_option_is_named(bench, setting, cause):
    done = wirebench("run", "--transport", "rtps", "--bench", bench, "--size", 64, "--quick",
                     *options(setting), expect=2)
    assert cause in done.stderr
