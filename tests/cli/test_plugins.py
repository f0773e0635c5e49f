"""The vendor plugins and the example, against the real libraries."""

import contextlib
import os
import resource
import shutil
import signal

import pytest
from sandbox import sandbox
from support import (AXIS, BUILD, SANITISED, SOURCE, TEST_PLUGINS, WIREBENCH, namespace, points,
                     run, started, wait_until, wirebench, wirebench_json)

VENDORS = ["cyclonedds", "fastdds", "iceoryx", "zeromq"]
BRIEF = ("--rounds", 1, "--count", 20)
CYCLONE_SHM = ("--opt", "path=shm", "--opt", "history=keep_last")
# The checks that kill a node wait for its lease, which is otherwise 10 or 20 s.
SHORT_LEASE = ("--opt", "lease=3")


@pytest.fixture(scope="module")
def inside():
    with namespace() as prefix:
        yield prefix


@pytest.fixture
def host():
    """Words that run a command on a host with a /tmp and a /dev/shm of its own, and a function
    that lists the files and processes there."""
    # The build may itself be under /tmp, so it is mounted again where it was.
    script = ('exec 3<"$0" && mount -t tmpfs none /tmp && mkdir -p "$0" && '
              'mount --no-canonicalize --bind /proc/self/fd/3 "$0"')
    with sandbox() as box:
        box.run("sh", "-c", script, BUILD)

        def contents():
            files = {entry.name for folder in ("/tmp", "/dev/shm")
                     for entry in box.path(folder).iterdir()}
            return files - set(BUILD.parts) | {f"{one.pid} {one.name}" for one in box.processes()}

        yield box.enter, contents


def assert_becomes(contents, expected):
    with contextlib.suppress(AssertionError):
        wait_until(lambda: contents() == expected, "the sweepers")
    assert contents() == expected


@pytest.mark.parametrize("words", [
    ["cyclonedds", *SHORT_LEASE],
    ["fastdds", *SHORT_LEASE],
    ["iceoryx"],
    ["zeromq"],
    ["zeromq", "--opt", "path=tcp"],
    ["cyclonedds", *CYCLONE_SHM, *SHORT_LEASE],
    ["fastdds", "--opt", "path=shm", *SHORT_LEASE],
    ["cyclonedds", "fastdds", "--opt", "reliability=best_effort", "--only", "fan_out"],
    ["cyclonedds", "fastdds", "--opt", "reliability=best_effort", "--only", "order"],
    ["cyclonedds", "fastdds", "--opt", "history=keep_last", "--only", "stall"],
    ["cyclonedds", "fastdds", "--opt", "buffer=208k", "--only", "sizes"],
], ids=" ".join)
def test_a_plugin_keeps_the_contract_and_leaves_nothing(host, words):
    prefix, contents = host
    assert wirebench_json("check", *words, prefix=prefix)["verdict"] == "pass"
    assert_becomes(contents, set())


@pytest.mark.parametrize("name", VENDORS)
def test_rtt_and_stream_work_over_the_whole_axis(host, name):
    results = wirebench_json("run", "--transport", name, "--bench", "rtt,stream", *BRIEF,
                             prefix=host[0], timeout=300)["results"]
    assert sorted(point["payload_bytes"] for point in results) == sorted(AXIS * 2)
    for point in results:
        assert (point["status"], point["received"], point["lost"]) == ("ok", 20, 0), point
        assert point["cpu_ns_per_message"] > 0 and point["peak_rss_bytes"] > 0
        assert point["settings"]["library_version"][0].isdigit()


@pytest.mark.parametrize("name", VENDORS)
def test_the_largest_message_goes_there_and_back(host, name):
    [point] = wirebench_json("run", "--transport", name, "--bench", "rtt", "--size", "64MiB",
                             "--wait", "block", "--rounds", 1, "--count", 2,
                             prefix=host[0])["results"]
    assert (point["status"], point["received"], point["lost"]) == ("ok", 2, 0), point


@pytest.mark.skipif(SANITISED, reason="the sanitisers have an allocator of their own")
@pytest.mark.parametrize("name", VENDORS)
def test_a_large_message_does_not_fault_its_pages_in_again(host, name):
    def faults(count):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
        wirebench("run", "--transport", name, "--bench", "rtt", "--size", "1MiB", "--wait", "block",
                  "--rounds", 1, "--count", count, prefix=host[0])
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before

    # One message is 256 pages.
    assert (faults(220) - faults(20)) / 200 < 64


def fanout(prefix, name, *words, **options):
    return wirebench_json("run", "--bench", "fanout", "--transport", name, "--rounds", 1, *words,
                          prefix=prefix, **options)


@pytest.mark.parametrize("name", VENDORS)
def test_a_fan_out_is_the_librarys_own_and_loses_nothing(host, name):
    prefix, contents = host
    # More than any queue holds, and more than the 4 MiB of RouDi's usual pools.
    for size, count in (("200", 5000), ("6MB", 8)):
        document = fanout(prefix, name, "--size", size, "--count", count, "--subscribers", 2)
        [point] = document["results"]
        assert point["settings"]["pubsub"] == "native"
        assert (point["status"], point["received"], point["lost"]) == ("ok", 2 * count, 0), point
        assert any("iox-roudi" in node["node"] for node in document["nodes"]) == (name == "iceoryx")
    assert_becomes(contents, set())


@pytest.mark.parametrize("name, depth, given", [
    ("zeromq", 4, "best effort with no depth"), ("zeromq", 1, "best effort with a depth of 1"),
    ("iceoryx", 300, "reliable with a depth of 256"), ("iceoryx", 4, None),
    ("cyclonedds", 300, None), ("fastdds", 300, None)])
def test_a_depth_that_a_library_cannot_give_is_named(host, name, depth, given):
    [point] = fanout(host[0], name, "--size", 64, "--count", 5, "--subscribers", 1,
                     "--depth", depth)["results"]
    assert point["status"] == "ok"
    assert [found["text"].partition(" gives ")[2] for found in point.get("warnings", [])
            if found["kind"] == "qos"] == ([given] if given else [])


def test_a_graph_past_the_limits_of_iceoryx_is_skipped(host):
    [point] = fanout(host[0], "iceoryx", "--size", 64, "--count", 5, "--subscribers", 257,
                     expect=None)["results"]
    assert point["status"] == "skipped"
    assert "iceoryx takes 256 subscribers on one topic" in point["reason"]


def test_send_is_measured_only_where_it_times_the_real_work(host):
    found = points(wirebench_json("run", "--transport", ",".join(VENDORS), "--bench", "send",
                                  "--size", 128, *BRIEF, prefix=host[0]))
    assert found["iceoryx_send/128B"]["status"] == "ok"
    for name in ("cyclonedds", "fastdds", "zeromq"):
        assert found[f"{name}_send/128B"]["status"] == "skipped"
        assert "thread" in found[f"{name}_send/128B"]["reason"]


@pytest.mark.parametrize("name", ["cyclonedds", "fastdds"])
def test_the_qos_in_force_is_recorded(inside, name):
    def settings(*words):
        document = wirebench_json("run", "--transport", name, "--bench", "rtt", "--size", 128,
                                  *BRIEF, *words, prefix=inside)
        found = document["results"][0]["settings"]
        return [found.get(key) for key in ("reliability", "history", "depth", "path")]

    assert settings() == ["reliable", "keep_all", None, "udp"]
    assert settings("--opt", "reliability=Best_Effort", "--opt", "history=keep_last",
                    "--opt", "depth=4") == ["best_effort", "keep_last", 4, "udp"]


@pytest.mark.parametrize("words", [["check"], ["run", "--transport"]], ids=" ".join)
def test_a_value_that_a_plugin_refuses_is_bad_usage(inside, words):
    done = wirebench(*words, "cyclonedds", "--opt", "depth=0", prefix=inside, expect=2)
    assert "depth is a whole number" in done.stderr


def counter(prefix, group, key):
    lines = [line.split() for line in run(*prefix, "cat", "/proc/net/netstat").stdout.splitlines()
             if line.startswith(group)]
    return int(dict(zip(*lines))[key])


@pytest.mark.parametrize("name, words, over_udp", [
    ("cyclonedds", (), True), ("cyclonedds", CYCLONE_SHM, False),
    ("fastdds", (), True), ("fastdds", ("--opt", "path=shm"), False)])
def test_samples_take_the_path_asked_for_and_nothing_is_multicast(host, name, words, over_udp):
    prefix = host[0]
    before = counter(prefix, "IpExt", "OutOctets")
    wirebench("check", name, *words, "--only", "reuse", prefix=prefix)
    # That check moves over 7 MB.
    octets = counter(prefix, "IpExt", "OutOctets") - before
    assert octets > 7e6 if over_udp else octets < 1e6
    assert counter(prefix, "IpExt", "OutMcastPkts") == 0


def test_the_vendors_own_configuration_has_no_say(inside):
    wirebench("check", "cyclonedds", "fastdds", "--only", "reuse", prefix=inside,
              env={"CYCLONEDDS_URI": "<Broken", "ROS_DISCOVERY_SERVER": "127.0.0.1:9"})


@pytest.mark.parametrize("name, variable", [
    ("cyclonedds", "CYCLONEDDS_URI"), ("fastdds", "FASTRTPS_DEFAULT_PROFILES_FILE")])
def test_configuration_that_has_no_say_is_named_in_the_result(inside, name, variable):
    def warnings(value):
        document = wirebench_json("run", "--transport", name, "--bench", "rtt", "--size", 128,
                                  *BRIEF, prefix=inside, env={variable: value})
        return [found["text"] for found in document["results"][0].get("warnings", [])
                if found["kind"] == "ignored"]

    [warning] = warnings("mine.xml")
    assert f"{variable} had no effect" in warning
    assert not warnings("")


@pytest.mark.parametrize("name", ["cyclonedds", "fastdds"])
def test_an_option_that_overrules_a_topics_qos_is_owned_up_to(inside, name):
    for option in ("reliability=best_effort", "history=keep_last"):
        done = wirebench("check", name, "--only", "reliable", "--opt", option, prefix=inside,
                         expect=4)
        assert "it may lose" in done.stdout


@pytest.mark.parametrize("words, trace", [
    (["iceoryx"], "_ping.lock"),
    (["cyclonedds", *CYCLONE_SHM], "iceoryx_rt_"),
    (["fastdds", "--opt", "path=shm"], "fastrtps_port")])
def test_a_killed_run_leaves_no_daemon_segment_or_file(host, words, trace):
    prefix, contents = host
    with started(*prefix, WIREBENCH, "run", "--bench", "rtt", "--size", 128, "--wait", "block",
                 "--rounds", 1, "--duration", "60s", "--transport", *words) as process:
        wait_until(lambda: any(trace in entry for entry in contents())
                   and sum(entry.endswith(" sh") for entry in contents()) >= 2, "both ends")
        process.send_signal(signal.SIGKILL)
    assert_becomes(contents, set())


def test_roudi_goes_even_when_every_process_is_killed_at_once(host):
    prefix, contents = host
    with started(*prefix, WIREBENCH, "run", "--transport", "iceoryx", "--bench", "rtt", "--size",
                 128, "--wait", "block", "--rounds", 1, "--duration", "60s", "--no-floor"):
        wait_until(lambda: any("_ping.lock" in entry for entry in contents()), "both ends")
        processes = [entry.split() for entry in contents() if " " in entry]
        ours = [int(pid) for pid, name in processes if name not in ("sh", "iox-roudi")]
        for how in (signal.SIGSTOP, signal.SIGKILL):
            for pid in ours:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, how)
    # Nobody is left to remove the scratch folders.
    assert_becomes(lambda: {entry for entry in contents() if not entry.startswith("wirebench-")},
                   set())


def test_a_running_roudi_is_used_and_left_running(host):
    prefix, contents = host
    with started(*prefix, "iox-roudi") as roudi:
        wait_until(lambda: "RouDi is ready" in roudi.stdout.readline(), "RouDi")
        its_own = contents()
        wirebench("run", "--transport", "iceoryx", "--bench", "stream", "--size", "32B,4MiB",
                  *BRIEF, prefix=prefix)
        assert_becomes(contents, its_own)


@pytest.mark.parametrize("words, needed", [
    (["iceoryx"], True), (["cyclonedds", *CYCLONE_SHM], True), (["cyclonedds"], False)])
def test_roudi_is_counted_where_it_is_needed(host, words, needed):
    [point] = wirebench_json("run", "--bench", "rtt", "--size", 128, *BRIEF, "--transport", *words,
                             prefix=host[0])["results"]
    assert point["settings"].get("service") == ("iox-roudi" if needed else None)
    # It writes to all its pools when it starts.
    assert (point.get("service_peak_rss_bytes", 0) > 100e6) == needed


def test_a_roudi_that_cannot_start_is_explained(host):
    prefix, contents = host
    run(*prefix, "mount", "--bind", "/dev/null", shutil.which("iox-roudi"))
    done = wirebench("check", "iceoryx", prefix=prefix, expect=1)
    assert "iox-roudi: Permission denied); it needs the package iceoryx" in done.stdout
    assert_becomes(contents, set())


def test_two_runs_at_once_do_not_disturb_each_other(host):
    words = (*host[0], WIREBENCH, "run", "--transport", ",".join(VENDORS), "--bench", "rtt",
             "--size", 128, "--wait", "block", "--rounds", 3, "--count", 300)
    with started(*words) as first, started(*words) as second:
        for process in (first, second):
            output = process.communicate(timeout=120)
            assert process.returncode == 0, output


@pytest.mark.parametrize("fault, words", [("crash", "Segmentation fault"), ("hang", "hung")])
def test_a_broken_plugin_fails_its_own_points_and_the_run_goes_on(fault, words):
    found = points(wirebench_json("run", "--transport", "breach,uds_fs", "--bench", "rtt", "--size",
                                  128, "--wait", "block", *BRIEF, "--opt", f"breach.fault={fault}",
                                  env={"WIREBENCH_PLUGIN_PATH": str(TEST_PLUGINS)}, expect=3))
    assert found["breach_rtt/128B"]["status"] == "failed"
    assert words in found["breach_rtt/128B"]["reason"]
    assert found["uds_fs_rtt/128B"]["status"] == "ok"


def test_the_example_builds_outside_the_tree_against_the_installed_header(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "usr")
    shutil.copy(SOURCE / "examples/plugin/fifo.c", tmp_path)
    run("cc", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-D_GNU_SOURCE",
        "-Iusr/include", "fifo.c", "-o", "fifo.so", cwd=tmp_path)
    installed = tmp_path / "usr/bin/wirebench"
    run(installed, "check", "./fifo.so", cwd=tmp_path)
    run(installed, "check", "zeromq", "--only", "connect")
    found = points(wirebench_json("run", "--transport", "fifo", "--size", "4k,16k", *BRIEF,
                                  env={"WIREBENCH_PLUGIN_PATH": str(tmp_path)}))
    for bench in ("send", "rtt", "stream"):
        assert found[f"fifo_{bench}/4KiB"]["status"] == "ok"
        assert "atomic write" in found[f"fifo_{bench}/16KiB"]["reason"]


def test_a_plugin_that_was_not_built_names_its_package(tmp_path):
    shutil.copy(WIREBENCH, tmp_path)
    assert "install libzmq3-dev" in run(tmp_path / "wirebench", "list").stdout
    flags = ("--bench", "rtt", "--size", 64, "--rounds", 1, "--count", 3, "--wait", "block")
    assert "install libxdp-dev" in run(tmp_path / "wirebench", "run", "xdp", *flags,
                                       expect=2).stderr


def test_the_program_links_no_vendor_library():
    libraries = run("ldd", WIREBENCH).stdout
    assert "libjansson" in libraries
    assert not any(name in libraries for name in ("ddsc", "fastrtps", "iceoryx", "zmq"))
