"""`udp` as publish and subscribe: unicast and multicast, on loopback and across a link."""

import pytest
from support import (BUILD, LINK_ADDRESSES, WIREBENCH, filter_input, linked_namespaces, namespace,
                     run, wirebench, wirebench_json)

UDP_GRAPH = BUILD / "tests" / "bin" / "udp_graph"
UNSUPPORTED = 4


def readers(done):
    return [(topics, int(drops)) for topics, drops in map(str.split, done.stdout.splitlines())]


def packets_sent(inside):
    return int(run(*inside, "cat", "/sys/class/net/lo/statistics/tx_packets").stdout)


def test_multicast_keeps_the_contract():
    with namespace() as inside:
        done = run(*inside, WIREBENCH, "check", "udp", "--opt", "multicast=on")
    assert "21 passed, 0 failed" in done.stdout


def test_it_says_that_it_is_best_effort_and_has_no_depth():
    for check, words in ("reliable", "it may lose"), ("depth", "it has no depth"):
        assert words in wirebench("check", "udp", "--only", check, expect=4).stdout


@pytest.mark.parametrize("multicast, copies", [("off", 2), ("on", 1)])
def test_every_message_is_received_or_counted_as_dropped(multicast, copies):
    with namespace() as inside:
        found = readers(run(*inside, UDP_GRAPH, 1000, multicast, 16384))
        assert round(packets_sent(inside) / 2000) == copies
    assert len(found) == 2
    for topics, drops in found:
        assert drops > 0 and len(topics) + drops == 2000


@pytest.mark.parametrize("multicast", ["off", "on"])
def test_both_hosts_get_the_messages_and_topics_take_turns(multicast):
    with linked_namespaces() as (near, far):
        done = run(*near, UDP_GRAPH, 5, multicast, 200000, *LINK_ADDRESSES, f"/run/netns/{far[-1]}")
    assert len(readers(done)) == 2
    for topics, drops in readers(done):
        assert sorted(topics) == sorted("01" * 5) and "0" * 5 not in topics and drops == 0


def test_a_network_that_drops_multicast_is_named():
    with namespace() as inside:
        filter_input(inside, "ip daddr 224.0.0.0/4 drop")
        done = run(*inside, UDP_GRAPH, 1, "on", 0, expect=UNSUPPORTED)
    assert "no multicast to 239." in done.stderr


def test_multicast_over_ipv6_is_skipped_by_name():
    with namespace() as inside:
        done = run(*inside, WIREBENCH, "check", "udp", "--only", "nodes", "--opt", "multicast=on",
                   "--opt", "ip=6", expect=4)
    assert "multicast needs IPv4" in done.stdout


@pytest.mark.parametrize("multicast", ["off", "on"])
def test_a_pair_says_that_it_did_not_multicast(multicast):
    point, = wirebench_json("run", "--transport", "udp", "--bench", "rtt", "--size", 32, "--wait",
                            "block", "--count", 10, "--rounds", 1,
                            "--opt", f"multicast={multicast}")["results"]
    assert ("this pair used unicast" in str(point)) == (multicast == "on")
