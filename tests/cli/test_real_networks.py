"""`--launch` over links as people have them: slow, distant, firewalled, behind NAT, with a narrow
hop, and with two clocks."""

import contextlib
import json
import shlex
import sys
from pathlib import Path

import pytest
from support import (LINK_ADDRESSES, filter_input, linked_namespaces, namespace, points, run,
                     started, wirebench)

NEAR, FAR = LINK_ADDRESSES
# Two networks with a router between them, and addresses that only its NAT knows.
HOME, AWAY = "10.77.1.2", "10.77.2.2"
PUBLIC_HOME, PUBLIC_AWAY = "10.77.9.1", "10.77.9.2"
BRIEF = ("--rounds", 1, "--count", 20, "--wait", "block")
ONCE = ("--rounds", 1, "--wait", "block", "--no-floor")
MS = 1_000_000


@pytest.fixture
def hosts():
    with linked_namespaces() as pair:
        yield pair


@pytest.fixture
def routed():
    with namespace() as near, namespace() as router, namespace() as far:
        for inside, side, address in ((near, "home", HOME), (far, "away", AWAY)):
            gateway = address[:-1] + "1"
            run(*router, "ip", "-batch", "-", input=f"link add {side} type veth peer wire netns "
                f"{inside[-1]}\naddress add {gateway}/24 dev {side}\nlink set {side} up\n")
            run(*inside, "ip", "-batch", "-", input=f"address add {address}/24 dev wire\n"
                f"link set wire up\nroute add default via {gateway}\n")
        run(*router, "sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
        yield near, router, far


@contextlib.contextmanager
def delayed(out_ms, back_ms):
    """Two namespaces at LINK_ADDRESSES, whose packets take this long each way."""
    with namespace() as near, namespace() as far:
        with started(sys.executable, Path(__file__).with_name("delay_line.py"), near[-1], out_ms,
                     far[-1], back_ms) as line:
            assert line.stdout.readline() == "ready\n", line.stderr.read()
            for inside, address in zip((near, far), LINK_ADDRESSES):
                run(*inside, "ip", "-batch", "-", input=f"address add {address}/24 dev wire\n"
                    "link set wire txqueuelen 5000 up\n")
            yield near, far


def measure(near, far, *words, addresses=LINK_ADDRESSES, command="run", expect=0):
    done = wirebench(command, *words, "--launch", shlex.join(far), "--local-addr", addresses[0],
                     "--peer-addr", addresses[1], "--json", prefix=near, expect=expect)
    return points(json.loads(done.stdout)) if done.stdout else done.stderr


def shape(hosts, rate):
    for inside in hosts:
        run(*inside, "tc", "qdisc", "add", "dev", "wire", "root", "tbf", "rate", rate, "burst",
            "4kb", "limit", "20mb")


def rules(inside, **chains):
    heads = {"snat": "nat hook postrouting priority 100",
             "dnat": "nat hook prerouting priority -100",
             "forward": "filter hook forward priority 0",
             "mark": "filter hook prerouting priority -150"}
    body = "".join(f"chain on_{name} {{ type {heads[name]}; {rule}; }}; "
                   for name, rule in chains.items())
    run(*inside, "nft", "-f", "-", input=f"table ip router {{ {body}}}\n")


def kinds(point):
    return {warning["kind"] for warning in point.get("warnings", [])}


def assert_all_measured(found, count):
    outcomes = [(point["status"], point["received"]) for point in found.values()]
    assert outcomes == [("ok", 20)] * count
    assert [name for name, point in found.items() if point["floor"].startswith("none")] == []


def test_a_slow_link_with_a_deep_queue_gives_its_rate_and_no_loss(hosts):
    shape(hosts, "2mbit")
    found = measure(*hosts, "--transport", "udp,tcp", "--bench", "stream", "--size", "1k", *ONCE)
    for point in found.values():
        assert point["lost"] == 0 and 0 < point["messages_per_sec"] < 260
        assert "drift" not in kinds(point)
        assert 1e6 < point["network"]["bits_per_sec"] < 4e6


def test_a_queue_of_many_seconds_is_waited_for_while_it_drains(hosts):
    shape(hosts, "2mbit")
    point, = measure(*hosts, "--transport", "tcp", "--bench", "stream", "--size", "1k", "--window",
                     "off", "--count", 1000, "--warmup", "1ns", *ONCE).values()
    assert point["received"] == 1000 and point["round_ns"] > 3500 * MS


def test_a_message_that_takes_seconds_is_not_lost(hosts):
    shape(hosts, "20mbit")
    point, = measure(*hosts, "--transport", "tcp", "--bench", "rtt", "--size", "4m", *ONCE).values()
    assert point["lost"] == 0 and point["min_ns"] > 3000 * MS


def test_a_rate_above_the_links_shows_what_was_delivered(hosts):
    shape(hosts, "10mbit")
    found = measure(*hosts, "--transport", "udp,tcp", "--bench", "stream", "--size", "1k", "--rate",
                    "5k", "--duration", "100ms", *ONCE)
    for point in found.values():
        assert point["rate_shortfall"] and point["achieved_hz"] < 1400


def test_rounds_follow_the_round_trip_or_are_warned_of():
    words = ("--transport", "tcp", "--bench", "stream", "--size", "1k", *ONCE)
    with delayed(10, 10) as hosts:
        shape(hosts, "10mbit")
        fitted, = measure(*hosts, *words).values()
        short, = measure(*hosts, *words, "--count", 4, "--warmup", "1ms").values()
    assert fitted["network"]["round_trip_ns"] >= 20 * MS
    assert fitted["round_ns"] >= 19 * 20 * MS and "round_too_short" not in kinds(fitted)
    # A busy machine can stretch even four messages past the ten round trips that are enough.
    assert ("round_too_short" in kinds(short)) == (
        short["round_ns"] < 10 * short["network"]["round_trip_ns"])


def test_a_window_that_cannot_fill_the_link_is_warned_of():
    with delayed(10, 10) as hosts:
        shape(hosts, "10mbit")
        point, = measure(*hosts, "--transport", "udp", "--bench", "stream", "--size", 128,
                         "--window", 8, *BRIEF, "--no-floor").values()
    assert "window_limited" in kinds(point)


def test_a_narrow_hop_is_learnt_before_anything_is_measured(routed):
    near, router, far = routed
    for side in (HOME, AWAY):
        run(*router, "ip", "route", "add", side, "dev", "home" if side == HOME else "away", "mtu",
            1400)
    found = measure(near, far, "--transport", "udp", "--bench", "rtt,stream", "--size", 1450,
                    *BRIEF, addresses=(HOME, AWAY))
    assert_all_measured(found, 2)
    assert {point["network"]["mtu_bytes"] for point in found.values()} == {1400}


def test_a_hop_that_narrows_during_a_round_costs_only_that_round(routed):
    near, router, far = routed
    # From the fiftieth message on, they take a narrower route.
    rules(router, mark="udp length 1458 numgen inc mod 1000000 >= 50 meta mark set 1")
    run(*router, "ip", "-batch", "-",
        input=f"rule add fwmark 1 table 7\nroute add {AWAY} dev away mtu 1400 table 7\n")
    point, = measure(near, far, "--transport", "udp", "--bench", "stream", "--size", 1450, "--rate",
                     1000, "--count", 100, *ONCE, addresses=(HOME, AWAY)).values()
    assert (point["received"], point["network"]["mtu_bytes"]) == (100, 1500)
    assert "mtu 1400" in run(*near, "ip", "route", "get", AWAY).stdout


def test_a_narrow_hop_that_sends_no_icmp_is_named(routed):
    near, router, far = routed
    rules(router, forward="ip length > 1400 ip protocol udp drop")
    point, = measure(near, far, "--transport", "udp", "--bench", "rtt", "--size", 1450, *BRIEF,
                     addresses=(HOME, AWAY), expect=3).values()
    assert "packets over 1400 B vanish" in point["reason"]


def test_a_firewall_that_passes_only_udp_costs_a_floor_and_not_its_figure(hosts):
    for inside in hosts:
        filter_input(inside, "ip protocol tcp drop")
    found = measure(*hosts, "--transport", "rtps,tcp", "--bench", "rtt", "--size", "64k", *BRIEF,
                    expect=3)
    assert found["rtps_rtt/64KiB"]["p50_ns"] > 0
    assert "no TCP passes" in found["rtps_rtt/64KiB"]["floor"]
    assert "no TCP passes" in found["tcp_rtt/64KiB"]["reason"]


def test_a_firewall_that_passes_only_tcp_leaves_one_way_latency(hosts):
    for inside in hosts:
        filter_input(inside, "ip protocol udp drop")
    found = measure(*hosts, "--transport", "udp,tcp", "--bench", "stream", "--size", 128, "--rate",
                    "1k", *BRIEF, expect=3)
    tcp, udp = sorted(found.values(), key=lambda point: point["transport"])
    assert tcp["n"] == 20 and tcp["clock_error_ns"] > 0
    assert "no UDP passes" in udp["reason"]


def test_a_closed_firewall_is_named_and_a_range_of_ports_gets_through_it(hosts):
    for inside in hosts:
        filter_input(inside, "udp dport != 7400-7403 drop; tcp dport != 7400-7403 drop")
    assert "name it with --ports" in measure(*hosts, expect=3)
    assert_all_measured(measure(*hosts, "--transport", "udp,tcp,pulse,rtps", "--bench", "stream",
                                "--size", "1k", *BRIEF, "--ports", "7400-7403"), 4)


def test_zeromq_listens_in_the_range_and_dds_says_that_it_does_not(hosts):
    filter_input(hosts[1], "tcp dport != 7400-7403 drop")
    found = measure(*hosts, "--transport", "zeromq,cyclonedds", "--bench", "rtt", "--size", 128,
                    *BRIEF, "--ports", "7400-7403")
    assert_all_measured(found, 2)
    assert ["ignored" in kinds(point) for point in found.values()] == [
        point["transport"] == "cyclonedds" for point in found.values()]


@pytest.mark.parametrize("text", ["7400", "7410-7400", "0-9", "7400-70000", "7400-7401", "a-b"])
def test_a_range_that_is_none_is_refused(text):
    assert "--ports: " in wirebench("run", "--ports", text, expect=2).stderr


ONE_TO_ONE = {
    "dnat": f"ip daddr {PUBLIC_HOME} dnat to {HOME}; ip daddr {PUBLIC_AWAY} dnat to {AWAY}",
    "snat": f"ip saddr {HOME} snat to {PUBLIC_HOME}; ip saddr {AWAY} snat to {PUBLIC_AWAY}",
    "forward": "ct state new ct status & dnat == 0 drop"}


@pytest.mark.parametrize("chains, addresses, passage, nat, bench", [
    ({"snat": "oifname away masquerade random", "forward": "iifname away ct state new drop"},
     (HOME, AWAY), "out", True, "rtt"),
    ({"snat": "oifname home masquerade random", "forward": "iifname home ct state new drop"},
     (HOME, AWAY), "in", True, "stream"),
    (ONE_TO_ONE, (PUBLIC_HOME, PUBLIC_AWAY), "both", True, "stream"),
    ({"forward": "iifname home ct state new drop"}, (HOME, AWAY), "in", False, "rtt"),
], ids=["this host masquerades", "the far host masquerades", "one to one", "stateful firewall"])
def test_one_reachable_end_is_enough(routed, chains, addresses, passage, nat, bench):
    near, router, far = routed
    rules(router, **chains)
    found = measure(near, far, "--transport", "udp,tcp,pulse,zeromq", "--bench", bench,
                    "--size", 128, *BRIEF, addresses=addresses)
    assert_all_measured(found, 4)
    network = found[f"udp_{bench}/128B"]["network"]
    assert (network["udp"], network["tcp"], network.get("nat", False)) == (passage, passage, nat)
    assert sum(point["counters"]["stray"] for point in found.values()) == 0


def test_rtps_crosses_one_to_one_nat_and_a_stack_that_cannot_names_it(routed):
    near, router, far = routed
    rules(router, **ONE_TO_ONE)
    found = measure(near, far, "--transport", "rtps,fastdds", "--bench", "rtt", "--size", 128,
                    *BRIEF, addresses=(PUBLIC_HOME, PUBLIC_AWAY), expect=3)
    assert found["rtps_rtt/128B"]["received"] == 20
    assert f"turns {HOME} into {PUBLIC_HOME}" in found["fastdds_rtt/128B"]["reason"]


def test_rtps_names_masquerading(routed):
    near, router, far = routed
    rules(router, snat="oifname away masquerade", forward="iifname away ct state new drop")
    point, = measure(near, far, "--transport", "rtps", "--bench", "rtt", "--size", 128, *BRIEF,
                     addresses=(HOME, AWAY), expect=3).values()
    assert f"NAT lies between the hosts, and turns {HOME} into" in point["reason"]


def test_link_local_addresses_keep_the_interface_of_their_own_host(hosts):
    for inside, name, address in zip(hosts, ("left", "right"), ("fe80::1", "fe80::2")):
        run(*inside, "ip", "-batch", "-", input=f"link set wire down\nlink set wire name {name}\n"
            f"link set {name} up\naddress add {address}/64 dev {name} nodad\n")
    assert_all_measured(measure(*hosts, "--transport", "udp,tcp,rtps", "--bench", "rtt", "--size",
                                128, *BRIEF, addresses=("fe80::1%left", "fe80::2%right")), 3)


def test_a_name_of_both_families_takes_the_family_of_the_other_address(hosts, tmp_path):
    near, far = hosts
    for inside, address in zip(hosts, ("fd77::1", "fd77::2")):
        run(*inside, "ip", "address", "add", f"{address}/64", "dev", "wire", "nodad")
    (tmp_path / "hosts").write_text(f"{FAR} far\nfd77::2 far\n")
    near = (*near, "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"',
            tmp_path / "hosts")
    for local, version in ((NEAR, 4), ("fd77::1", 6)):
        point, = measure(near, far, "--transport", "udp", "--bench", "rtt", "--size", 128, *BRIEF,
                         addresses=(local, "far")).values()
        assert point["settings"]["ip_version"] == version


def ahead(far, seconds):
    return (*far, "unshare", "--time", "--fork", "--monotonic", str(seconds))


@pytest.mark.parametrize("out_ms, back_ms, seconds", [(12, 2, 100_000), (2, 12, -10)])
def test_the_clock_bound_holds_the_true_latency_when_directions_differ(out_ms, back_ms, seconds):
    with delayed(out_ms, back_ms) as (near, far):
        point, = measure(near, ahead(far, seconds), "--transport", "udp", "--bench", "stream",
                         "--size", 128, "--rate", 500, "--count", 100, *ONCE).values()
    error = point["clock_error_ns"]
    # The quickest message took its delay, and well under 10 ms more.
    assert point["min_ns"] + error >= out_ms * MS
    assert point["min_ns"] - error <= (out_ms + 10) * MS
    assert 7 * MS <= error < 1000 * MS and "clock_uncertain" in kinds(point)


def test_a_sweep_limits_one_way_latency_between_two_clocks(hosts):
    near, far = hosts
    found = measure(near, ahead(far, 100_000), "--transport", "udp", "--bench", "stream", "--rates",
                    "5k", "--p99-under", "2s", "--duration", "300ms", *ONCE,
                    command="sweep", expect=(0, 4))
    paced = [point for point in found.values() if "requested_hz" in point]
    assert paced and all(0 < point["p99_ns"] < 2000 * MS for point in paced)


def test_a_graph_reads_the_clocks_over_its_link_and_keeps_to_the_ports(tmp_path):
    with delayed(12, 2) as (near, far):
        for inside in (near, far):
            filter_input(inside, "udp dport != 7400-7407 drop; tcp dport != 7400-7407 drop")
        far = (*ahead(far, 100_000), "env", f"TMPDIR={tmp_path}")
        point, = measure(near, far, "--transport", "udp", "--bench", "fanout",
                         "--subscribers", 2, "--size", 128, "--rate", 500, "--count", 50, "--ports",
                         "7400-7407", *ONCE).values()
    error = point["clock_error_ns"]
    assert point["lost"] == 0 and 7 * MS <= error < 1000 * MS and "clock_uncertain" in kinds(point)
    assert 12 * MS <= point["min_ns"] + error and point["min_ns"] - error <= 22 * MS


def test_a_graph_names_masquerading(routed):
    near, router, far = routed
    rules(router, snat="oifname away masquerade", forward="iifname away ct state new drop")
    point, = measure(near, far, "--transport", "udp", "--bench", "fanout", "--subscribers", 1,
                     "--size", 128, *BRIEF, addresses=(HOME, AWAY), expect=3).values()
    assert "NAT lies between the hosts" in point["reason"]
