"""A host that is short of something: the run works, or ends promptly and names what it lacks."""

import json
import os

import pytest

from stage import EARLIER, PROMPT_SECONDS, open_stage
from support import SANITISED, points

BRIEF = ("--size", "1KiB", "--rounds", 2, "--duration", "20ms")
BUILT_IN = "udp,uds_fs,uds_abstract,shm,pulse,rtps,tcp"
WITHOUT_CAPABILITIES = ("setpriv", "--bounding-set=-all", "--inh-caps=-all")


@pytest.fixture
def stage():
    with open_stage() as opened:
        yield opened


def statuses(done):
    return {point["status"] for point in json.loads(done.stdout)["results"]}


def fill_disk_of_output(stage):
    stage.box.mount_empty(stage.out.parent, "4k")
    stage.box.path(stage.out).write_text(EARLIER)


def test_a_full_disk_spares_the_earlier_result(stage):
    fill_disk_of_output(stage)
    done = stage.wirebench("run", "--transport", "udp", *BRIEF, "--out", stage.out, expect=2)
    assert "No space left" in done.stderr and str(stage.out) in done.stderr
    assert stage.result() is None


def test_a_full_disk_spares_the_earlier_report(stage):
    stage.wirebench("run", "--transport", "udp", *BRIEF, "--out", "source.json")
    fill_disk_of_output(stage)
    done = stage.wirebench("report", "source.json", "--format", "html", "--out", stage.out,
                           expect=2)
    assert "No space left" in done.stderr and stage.result() is None


def test_a_disk_that_fills_during_the_run_still_leaves_the_figures_on_standard_output(stage):
    stage.box.mount_empty(stage.out.parent, "8k")
    stage.box.path(stage.out).write_text(EARLIER)
    done = stage.wirebench("run", "--transport", BUILT_IN, *BRIEF, "--out", stage.out, "--json",
                           expect=2)
    assert "No space left" in done.stderr and stage.result() is None
    assert points(json.loads(done.stdout))["tcp_stream/1KiB"]["messages_per_sec"] > 0


def test_a_limit_on_file_size_spares_the_earlier_result(stage):
    done = stage.wirebench("run", "--transport", "udp", *BRIEF, "--out", stage.out,
                           prefix=("prlimit", "--fsize=500"), expect=2)
    assert "File too large" in done.stderr and stage.result() is None


def test_a_full_temporary_folder_is_named(stage):
    stage.box.mount_empty(stage.temporary, "4k,nr_inodes=1")
    done = stage.wirebench("run", "--transport", "uds_fs", *BRIEF, expect=2)
    assert "No space left" in done.stderr and str(stage.temporary) in done.stderr


def test_the_ring_needs_no_room_in_dev_shm(stage):
    stage.box.mount_empty("/dev/shm", "4k")
    done = stage.wirebench("run", "--transport", "shm", *BRIEF, "--size", "4MiB", "--json")
    assert statuses(done) == {"ok"}


def test_iceoryx_names_a_small_dev_shm(stage):
    stage.box.mount_empty("/dev/shm", "1m")
    done = stage.wirebench("run", "--transport", "iceoryx", "--bench", "rtt", *BRIEF,
                           "--size", "4MiB", expect=3)
    assert "/dev/shm" in done.stderr


@pytest.mark.skipif(SANITISED, reason="the sanitisers need descriptors of their own")
def test_every_limit_on_files_is_named_up_to_one_that_is_enough(stage):
    for limit in range(4, 17):
        done = stage.wirebench("run", "--transport", "udp,shm,rtps,tcp", "--bench", "rtt", *BRIEF,
                               "--json", prefix=("prlimit", f"--nofile={limit}"), expect=None)
        if done.returncode != 3:
            break
        assert "Too many open files" in done.stderr, limit
    assert limit > 4 and done.returncode == 0 and statuses(done) == {"ok"}, done.stderr


def test_no_locked_memory_is_needed(stage):
    done = stage.wirebench("run", "--transport", BUILT_IN, *BRIEF, "--json",
                           prefix=(*WITHOUT_CAPABILITIES, "prlimit", "--memlock=0"))
    assert {point["id"] for point in json.loads(done.stdout)["results"]
            if point["status"] != "ok"} == {"rtps_send/1KiB"}


@pytest.mark.parametrize("words", [
    ("run", "--transport", "udp", *BRIEF), ("run", "--transport", "udp", *BRIEF, "--json"),
    ("list",), ("smoke", "--count", 10)], ids=["tables", "json", "list", "smoke"])
def test_a_closed_output_pipe_is_an_error(stage, words):
    reading, writing = os.pipe()
    os.close(reading)
    with stage.start(*words, stdout=writing) as process:
        os.close(writing)
        errors = process.communicate(timeout=PROMPT_SECONDS)[1]
    assert process.returncode == 2 and "standard output: Broken pipe" in errors


def test_closed_standard_streams_do_not_cost_the_result(stage):
    stage.wirebench("run", "--transport", "udp", *BRIEF, "--out", stage.out, expect=2,
                    prefix=("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"))
    assert points(stage.result())["udp_rtt/1KiB"]["status"] == "ok"


def test_on_one_cpu_the_ends_block_and_it_says_so(stage):
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    done = stage.wirebench("run", "--transport", "udp,shm", *BRIEF, "--json", prefix=one_cpu)
    assert statuses(done) == {"ok"} and "share one CPU" in done.stderr
    assert points(json.loads(done.stdout))["shm_rtt/1KiB"]["settings"]["wait"] == "block"
    done = stage.wirebench("run", "--transport", "udp,shm", *BRIEF, "--json", "--wait", "block",
                           prefix=one_cpu)
    assert statuses(done) == {"ok"}


def test_without_ipv6_only_a_request_for_it_is_skipped(stage):
    stage.box.run("sysctl", "-w", "net.ipv6.conf.all.disable_ipv6=1")
    done = stage.wirebench("run", "--transport", BUILT_IN, "--bench", "rtt", *BRIEF, "--json")
    assert statuses(done) == {"ok"}
    done = stage.wirebench("run", "--transport", "udp", *BRIEF, "--opt", "ip=6", "--json")
    assert statuses(done) == {"skipped"} and "no IPv6" in done.stdout
