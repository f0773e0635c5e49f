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
    assert "ok" in statuses(done)


def test_a_limit_on_file_size_spares_the_earlier_result(stage):
    done = stage.wirebench("run", "--transport", "udp", *BRIEF, "--out", stage.out,
                           prefix=("prlimit", "--fsize=500"), expect=2)
    assert "File too large" in done.stderr and stage.result() is None


def test_a_full_temporary_folder_is_named(stage):
    stage.box.mount_empty(stage.temporary, "4k,nr_inodes=1")
    done = stage.wirebench("run", "--transport", "uds_fs", *BRIEF, expect=(2, 3))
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
@pytest.mark.parametrize("limit", [4, 5, 6, 7, 8, 9, 10, 12, 16])
def test_a_low_limit_on_files_is_named(stage, limit):
    done = stage.wirebench("run", "--transport", "udp,shm,rtps,tcp", "--bench", "rtt", *BRIEF,
                           prefix=("prlimit", f"--nofile={limit}"), expect=(0, 3))
    assert done.returncode == 3 or limit > 4
    assert done.returncode == 0 or "Too many open files" in done.stderr


def test_no_locked_memory_is_needed(stage):
    done = stage.wirebench("run", "--transport", BUILT_IN, *BRIEF, "--json",
                           prefix=(*WITHOUT_CAPABILITIES, "prlimit", "--memlock=0"))
    assert statuses(done) <= {"ok", "skipped"}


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


def test_one_cpu_measures_what_it_can_and_says_why_not_the_rest(stage):
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    done = stage.wirebench("run", "--transport", "udp,shm", *BRIEF, "--json", prefix=one_cpu)
    measured = points(json.loads(done.stdout))
    assert measured["udp_send/1KiB"]["status"] == "ok"
    assert "CPU" in measured["shm_rtt/1KiB"].get("reason", done.stderr)
    done = stage.wirebench("run", "--transport", "udp,shm", *BRIEF, "--json", "--wait", "block",
                           prefix=one_cpu)
    assert statuses(done) == {"ok"}


def test_without_ipv6_only_a_request_for_it_is_skipped(stage):
    stage.box.run("sysctl", "-w", "net.ipv6.conf.all.disable_ipv6=1")
    done = stage.wirebench("run", "--transport", BUILT_IN, "--bench", "rtt", *BRIEF, "--json")
    assert statuses(done) == {"ok"}
    done = stage.wirebench("run", "--transport", "udp", *BRIEF, "--opt", "ip=6", "--json",
                           expect=(0, 2))
    assert statuses(done) == {"skipped"} and "no IPv6" in done.stdout
