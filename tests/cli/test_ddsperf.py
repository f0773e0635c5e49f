"""`wirebench ddsperf` against the stock ddsperf, in namespaces of their own."""

import csv
import json
import re
import signal
import time

import pytest

from echo import kept_all_warnings, warned
from support import (AXIS, LINK_ADDRESSES, SOURCE, WIREBENCH, linked_namespaces, namespace, run,
                     started, wait_until, wirebench)

# The very setting that the manual gives.
ON_LOOPBACK = re.search(r"CYCLONEDDS_URI='(.*?)'", (SOURCE / "docs" / "rtps.md").read_text(),
                        re.DOTALL)[1]
PATIENT = ("--timeout", "30s")


@pytest.fixture
def inside():
    with namespace() as prefix:
        yield prefix


def stock(inside, *words, uri=ON_LOOPBACK):
    return started(*inside, "ddsperf", "-D", 100, *words, env={"CYCLONEDDS_URI": uri})


def ours(inside, *words, **options):
    return kept_all_warnings(
        wirebench("ddsperf", *words, *PATIENT, "--json", prefix=inside, **options))


def reported(folder, result):
    (folder / "result.json").write_text(json.dumps(result))
    [row] = csv.DictReader(
        wirebench("report", folder / "result.json", "--format", "csv").stdout.splitlines())
    return row


def counted(subscriber, at_least):
    """The size, total and loss in the first report of `ddsperf sub` that has that total."""
    for line in subscriber.stdout:
        found = re.search(r"size (\d+) total (\d+) lost (\d+)", line)
        if found and int(found[2]) >= at_least:
            return tuple(map(int, found.groups()))
    pytest.fail("ddsperf never counted that many")


def bound(inside, port):
    return f":{port} " in run(*inside, "ss", "-uan").stdout


def datagrams_received(inside):
    return int(re.search(r"^Udp: (\d+)", run(*inside, "cat", "/proc/net/snmp").stdout, re.M)[1])


def count_for(size):
    return max(4, min(2000, (8 << 20) // size))


@pytest.mark.parametrize("size, flags", [
    *((size, ()) for size in [12, 1341, *AXIS]),
    (64, ("--batch", 64)),
    (1 << 20, ("--opt", "datagram=14720", "--opt", "offload=off")),
    (16 << 10, ("--opt", "loss=0.05"))])
def test_ddsperf_sub_counts_all_that_we_publish(inside, size, flags):
    count = 20 if "loss=0.05" in flags else count_for(size)
    with stock(inside, "sub") as subscriber:
        result = ours(inside, "pub", "--size", size, "--count", count, *flags)
        assert (result["sent"], result["received"], result["lost"]) == (count, count, 0)
        assert counted(subscriber, count) == (size, count, 0)


@pytest.mark.parametrize("size", [32, 1001, 16 << 10, 256 << 10, 4 << 20])
def test_we_receive_what_ddsperf_publishes(inside, size, tmp_path):
    with stock(inside, "pub", "size", size):
        result = ours(inside, "sub", "--count", count_for(size))
    assert (result["received"], result["lost"]) == (count_for(size), 0)
    assert result["payload_bytes"] == size and result["counters"]["corrupt"] == 0
    assert "peer_rate" in reported(tmp_path, result)["run_warnings"]


@pytest.mark.parametrize("size", [12, 64, 64 << 10, 4 << 20])
def test_ddsperf_pong_answers_us(inside, size, tmp_path):
    with stock(inside, "pong"):
        result = ours(inside, "ping", "--size", size, "--count", 5)
    assert (result["n"], result["lost"]) == (5, 0) and result["p50_ns"] > 0
    row = reported(tmp_path, result)
    assert (row["bench"], float(row["p50_ns"])) == ("ddsperf_ping", result["p50_ns"])


def test_best_effort_and_another_domain_work_too(inside):
    with stock(inside, "-u", "-i", 7, "pong"):
        result = ours(inside, "ping", "--domain", 7, "--opt", "reliability=best_effort",
                      "--count", 20)
    assert result["received"] == 20


def test_a_best_effort_publisher_does_not_claim_that_its_samples_arrived(inside, tmp_path):
    words = ("pub", "--count", 20, "--opt", "reliability=best_effort")
    with stock(inside, "-u", "sub"):
        result = ours(inside, *words)
        text = wirebench("ddsperf", *words, *PATIENT, prefix=inside).stdout
    assert (result["sent"], result["received"], result["lost"]) == (20, None, None)
    assert "messages_per_sec" not in result
    assert "sent 20;" in text and "lost" not in text
    assert reported(tmp_path, result)["status"] == "skipped"


def test_a_warm_up_is_published_but_not_counted(inside):
    with started(*inside, WIREBENCH, "ddsperf", "sub", "--duration", "100s", "--json",
                 *PATIENT) as subscriber:
        result = ours(inside, "pub", "--count", 7, "--warmup", "50ms")
        seen = json.loads(subscriber.communicate(timeout=60)[0])
    assert (result["sent"], result["received"], result["settings"]["warmup_ns"]) == (7, 7, 50e6)
    assert seen["received"] > 7


@pytest.mark.parametrize("mode, partner", [("sub", ("pub", "100Hz")), ("ping", ("pong",))])
def test_a_warm_up_takes_its_time_and_is_not_counted(inside, mode, partner):
    with stock(inside, *partner):
        start = time.monotonic()
        result = ours(inside, mode, "--count", 3, "--warmup", "1s")
        assert time.monotonic() - start >= 1 + result["elapsed_ns"] / 1e9
    assert (result["sent"], result["received"]) == (3, 3)


def test_one_sample_gives_no_rate_and_no_unmarked_percentile(inside):
    with stock(inside, "pub", "100Hz"):
        result = ours(inside, "sub", "--count", 1)
    assert "messages_per_sec" not in result and warned(result, "round_too_short")
    with stock(inside, "pong"):
        text = wirebench("ddsperf", "ping", "--count", 1, *PATIENT, prefix=inside).stdout
    assert text.count("(too few samples)") == 2


@pytest.mark.parametrize("words, ignored", [
    (("pub", "--opt", "buffer=1m", "--opt", "buffer=2m"), "buffer=1m"),
    (("sub", "--opt", "fragment=512"), "fragment=512"),
    (("ping", "--opt", "history=1m"), "history=1m"),
    (("pub", "--opt", "seed=2"), "seed=2"),
    (("pub", "--opt", "reliability=best_effort", "--opt", "heartbeat_us=5"), "heartbeat_us=5"),
    (("pub", "--opt", "ip=6", "--local-addr", "127.0.0.1", "--peer-addr", "127.0.0.1"), "ip=6"),
    (("pub", "--opt", "fragment=512", "--opt", "loss=0.1", "--opt", "seed=2"), None)])
def test_an_option_that_has_no_effect_is_named(inside, words, ignored):
    done = wirebench("ddsperf", *words, "--timeout", "1ms", "--json", prefix=inside, expect=3)
    named = re.findall(r"--opt (\S+) is ignored", warned(kept_all_warnings(done), "ignored"))
    assert named == ([ignored] if ignored else [])


def test_ping_ends_when_ddsperf_leaves(inside):
    with stock(inside, "pong") as pong, started(
            *inside, WIREBENCH, "ddsperf", "ping", "--duration", "100s", "--json",
            *PATIENT) as ping:
        wait_until(lambda: datagrams_received(inside) > 2000, "pings")
        pong.send_signal(signal.SIGINT)
        assert "ddsperf left" in json.loads(ping.communicate(timeout=60)[0])["reason"]
        assert ping.returncode == 3


def test_ddsperf_may_be_on_another_host(tmp_path):
    near_address, far_address = LINK_ADDRESSES
    uri = ON_LOOPBACK.replace('"lo"', '"wire"').replace("127.0.0.1", near_address)
    state = {"XDG_STATE_HOME": str(tmp_path)}
    with linked_namespaces() as (near, far), stock(far, "sub", uri=uri) as subscriber:
        ours(near, "pub", "--size", "64k", "--count", 10, "--local-addr", near_address,
             "--peer-addr", far_address, env=state)
        assert counted(subscriber, 10) == (64 << 10, 10, 0)
    page = wirebench("report", "--format", "md", "--out", "-", env=state).stdout
    assert "two hosts" in page and "one host" not in page


@pytest.mark.parametrize("flags", [(), ("--opt", "ip=6")])
def test_our_publisher_waits_for_our_subscriber(inside, flags):
    with started(*inside, WIREBENCH, "ddsperf", "pub", "--count", 500, "--size", "5k", *flags,
                 *PATIENT):
        wait_until(lambda: bound(inside, 7410), "the publisher")
        result = ours(inside, "sub", "--count", 500, *flags)
    assert (result["received"], result["payload_bytes"]) == (500, 5 << 10)


def test_a_subscriber_that_leaves_has_not_acknowledged_the_rest(inside):
    with started(*inside, WIREBENCH, "ddsperf", "sub", "--count", 10, *PATIENT):
        result = ours(inside, "pub", "--duration", "100s", expect=3)
    assert result["status"] == "failed" and "subscriber left" in result["reason"]
    assert "messages_per_sec" not in result


def test_a_sample_over_the_limit_is_refused_by_name(inside):
    with stock(inside, "pub", "100Hz", "size", 100_000):
        result = ours(inside, "sub", "--size", "64k", expect=3)
    assert "over 64KiB; raise --size" in result["reason"] and result["received"] == 0


def test_with_nobody_there_it_says_where_it_looked_and_what_to_start(inside):
    done = wirebench("ddsperf", "ping", "--domain", 1, "--timeout", "100ms", prefix=inside,
                     expect=3)
    assert "127.0.0.1:7660" in done.stderr and "ddsperf -i 1 pong" in done.stderr


def test_an_interrupt_ends_the_wait_for_a_match(inside):
    with started(*inside, WIREBENCH, "ddsperf", "sub", "--timeout", "100s", "--json") as process:
        wait_until(lambda: bound(inside, 7410), "the subscriber")
        process.send_signal(signal.SIGINT)
        assert "interrupted" in json.loads(process.communicate(timeout=30)[0])["reason"]
        assert process.returncode == 3


@pytest.mark.parametrize("words, cause", [
    ((), "pub, sub or ping"), (("pong",), "pong"), (("pub", "--size", 11), "from 12B to 64MiB"),
    (("pub", "--size", "65MiB"), "from 12B to 64MiB"), (("pub", "--domain", 233), "232"),
    (("pub", "--count", 1, "--duration", 1), "not both"), (("ping", "--batch", 2), "pub only"),
    (("pub", "--opt", "speed=1"), "no option 'speed'"),
    (("pub", "--peer-addr", "127.0.0.1"), "together")])
def test_bad_usage_is_named(inside, words, cause):
    assert cause in wirebench("ddsperf", *words, prefix=inside, expect=2).stderr


def test_a_label_is_stored_even_when_nothing_matches(inside):
    done = wirebench("ddsperf", "pub", "--timeout", "1ms", "--label", "rack=4", "--json",
                     prefix=inside, expect=3)
    assert json.loads(done.stdout)["labels"] == {"rack": "4"}
