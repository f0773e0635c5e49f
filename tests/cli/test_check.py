"""`wirebench check`: every built-in transport keeps the contract, and every check can fail."""

import shutil
import signal

import pytest
from support import (SOURCE, TEST_PLUGINS, WIREBENCH, run, started, wait_until, wirebench,
                     wirebench_json)

BREACH = TEST_PLUGINS / "breach.so"
EXAMPLE = SOURCE / "examples" / "plugin" / "fifo.c"


def checks(*words, **options):
    document = wirebench_json("check", *words, **options)
    return {result["check"]: result for result in document["results"]}


def compiled(folder, text):
    (folder / "fifo.c").write_text(text)
    run("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-I", SOURCE / "include", "fifo.c",
        "-o", "fifo.so", cwd=folder)
    return folder / "fifo.so"


@pytest.mark.parametrize("name", ["udp", "uds_fs", "uds_abstract", "shm", "pulse", "rtps", "tcp"])
def test_a_built_in_transport_keeps_the_contract(name):
    found = checks(name)
    for check in ("connect", "idle", "sizes", "reuse", "loan", "order", "stall", "isolation"):
        assert found[check]["status"] == "pass", found[check]


@pytest.mark.parametrize("name, skipped", [("shm", set()),
                                           ("udp", {"topic_claim", "reliable", "depth"})])
def test_only_what_a_built_in_table_lacks_is_skipped(name, skipped):
    for check in ("topic_claim", "reliable", "best_effort", "depth", "wake"):
        found = checks(name, "--only", check, expect=4 if check in skipped else 0)
        assert found[check]["status"] == ("skipped" if check in skipped else "pass")


def test_the_example_of_publish_and_subscribe_builds_and_keeps_the_contract(tmp_path):
    run("cc", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-D_GNU_SOURCE", "-I",
        SOURCE / "include", EXAMPLE.with_name("postcard.c"), "-o", "postcard.so", cwd=tmp_path)
    found = checks("postcard.so", cwd=tmp_path)
    for check in ("order", "topics", "fan_in", "best_effort", "wake", "restart_sub", "restart_pub"):
        assert found[check]["status"] == "pass", found[check]


def test_without_the_second_table_its_checks_are_left_out():
    assert "nodes" not in checks("null")
    found = checks("null", "--only", "nodes", expect=4)
    assert found["nodes"]["reason"] == "it has no pubsub table"


def test_a_transport_with_no_far_end_is_checked_in_one_thread():
    found = checks("NULL")
    assert found["one_thread"]["status"] == "pass"
    assert found["sizes"]["reason"] == "it has no far end"


# The fault, the check that must find it, and what that check must say.
BREACHES = [
    ("exit", "connect", "the responder exited with code 0 in open()"),
    ("mute", "connect", "open(): status 2, with no cause"),
    ("never_ready", "connect", "not done after"),
    ("always_block", "idle", "with a timeout of 0 took"),
    ("truncate", "sizes", "a message of 2049 bytes arrived with 2048"),
    ("corrupt", "sizes", "a message of 4096 bytes differs at byte 3000"),
    ("crash", "sizes", "crashed in send(): Segmentation fault"),
    ("keep_bytes", "reuse", "differs at byte 8"),
    ("one_buffer", "loan", "send() changed the message on loan"),
    ("short_commit", "claim", "arrived with 16"),
    ("duplicate", "order", "message 100 came where 101 was due"),
    ("drop_when_full", "stall", "message"),
    ("no_flush", "batch", "not done after"),
    ("spin", "block", "receive() spins"),
    ("deaf", "block", "the responder was in receive()"),
    ("bad_key", "describe", "'Slot Size' is not lower_case"),
    ("fixed_name", "isolation", "Address already in use"),
    ("one_thread", "one_thread", "the process was in send()"),
    ("hang", "sizes", "the initiator was in send()"),
    ("never_matched", "nodes", "not done after"),
    ("wrong_topic", "topics", "node 1 got 4096 bytes on topic 0 that nobody published there"),
    ("short_publish", "topics", "a message of 4096 bytes differs at byte 200"),
    ("false_slot", "topic_claim", "that nobody published there"),
    ("skip_third", "fan_out", "node 3 got message 100 of node 0 where 99 was due"),
    ("one_publisher", "fan_in", "not done after"),
    ("never_wait", "reliable", "was due"),
    ("always_wait", "best_effort", "not done after"),
    ("keep_old", "depth", "a subscriber of depth 1 got 9 old messages"),
    ("newest_lost", "depth", "not done after"),
    ("node_spin", "wake", "receive() spins"),
    ("one_topic_wakes", "wake", "node 0 was in receive()"),
    ("wait_for_dead", "restart_sub", "not done after"),
    ("connect_once", "restart_sub", "not done after"),
    ("deaf_after_death", "restart_pub", "not done after"),
]


@pytest.mark.parametrize("fault, check, words", BREACHES)
def test_a_breach_fails_its_check(fault, check, words):
    # Without the fault every check passes, so one that can only time out need not wait long.
    timeout = "700ms" if words == "not done after" else "3s"
    found = checks(BREACH, "--opt", f"fault={fault}", "--only", check, "--timeout", timeout,
                   expect=1)
    assert found[check]["status"] == "fail"
    assert words in found[check]["reason"]


def test_without_its_faults_that_plugin_passes_all_checks_and_each_has_a_breach():
    found = checks(BREACH)
    assert {result["status"] for result in found.values()} == {"pass"}
    assert set(found) == {"load"} | {check for _, check, _ in BREACHES}


def test_the_checks_go_on_after_a_crash_and_leave_no_files(tmp_path):
    done = wirebench("check", BREACH, "shm", "--opt", "breach.fault=crash", expect=1,
                     env={"TMPDIR": str(tmp_path)})
    assert "crashed in send()" in done.stdout
    assert "pass     describe" in done.stdout
    assert done.stdout.rstrip().endswith("24 passed, 0 failed, 1 skipped")
    assert list(tmp_path.iterdir()) == []


def test_nothing_more_is_tried_once_the_ends_cannot_join():
    found = checks(BREACH, "--opt", "fault=mute", expect=1)
    assert found["sizes"]["reason"] == "the check 'connect' failed"


def test_a_plugin_that_no_check_applies_to_does_not_pass():
    document = wirebench_json("check", BREACH, "--opt", "fault=unsupported", expect=4)
    assert document["verdict"] == "inconclusive"


def test_a_crash_while_loading_fails_the_first_check(tmp_path):
    crash = "__attribute__((constructor)) static void boom(void) { abort(); }\n"
    found = checks(compiled(tmp_path, EXAMPLE.read_text() + crash), expect=1)
    assert "crashed" in found["load"]["reason"]


@pytest.mark.parametrize("old, new, words", [
    ("= WB_ABI_VERSION", "= 99", "it has ABI version 99, and this wirebench takes ABI version 1"),
    ("wirebench_transport", "transport", "does not export wirebench_transport"),
    (".receive = fifo_receive,", "", "its table lacks"),
    ('"fifo",', '"My Fifo",', "its name is not"),
])
def test_a_bad_table_is_refused_by_name(tmp_path, old, new, words):
    compiled(tmp_path, EXAMPLE.read_text().replace(old, new))
    done = wirebench("check", "fifo.so", expect=2, cwd=tmp_path)
    assert "the plugin ./fifo.so is refused" in done.stderr
    assert words in done.stderr


@pytest.mark.parametrize("words, cause", [
    (["pigeon"], "there is no transport 'pigeon'"),
    ([EXAMPLE], "invalid ELF header"),
    (["shm", "--opt", "colour=red"], "shm has no option 'colour'"),
    (["shm", "--opt", "udp.offload=on"], "udp is not among the transports"),
    (["shm", "--only", "colour"], "there is no check 'colour'"),
    ([], "name a transport"),
])
def test_bad_usage_names_its_cause(words, cause):
    assert cause in wirebench("check", *words, expect=2).stderr


def test_an_option_is_addressed_by_the_name_that_the_file_stands_for(tmp_path):
    shutil.copy(BREACH, tmp_path / "libbreach.so")
    found = checks("libbreach.so", "--opt", "breach.fault=bad_key", "--only", "describe",
                   cwd=tmp_path, expect=1)
    assert "not lower_case" in found["describe"]["reason"]


def test_a_name_is_spelled_as_for_run():
    assert checks("UDS-fs", "--only", "connect")["connect"]["transport"] == "uds_fs"


def test_a_transport_whose_name_starts_with_lib_is_told_what_to_call_its_file(tmp_path):
    env = {"WIREBENCH_PLUGIN_PATH": str(tmp_path)}
    file = compiled(tmp_path, EXAMPLE.read_text().replace('"fifo",', '"libfifo",'))
    file = file.rename(tmp_path / "libfifo.so")
    assert "name the file liblibfifo.so" in wirebench("list", env=env).stdout
    file.rename(tmp_path / "liblibfifo.so")
    wirebench("check", "libfifo", "--only", "connect", env=env)


def test_an_interrupt_ends_a_hanging_check_and_leaves_no_files(tmp_path):
    with started(WIREBENCH, "check", BREACH, "--opt", "fault=never_ready", "--timeout", "1h",
                 env={"TMPDIR": str(tmp_path)}) as process:
        wait_until(lambda: list(tmp_path.iterdir()), "a check to start")
        process.send_signal(signal.SIGINT)
        # The ends hold standard error, so this returns only when they are gone too.
        assert "interrupted" in process.communicate(timeout=30)[1]
    assert process.returncode == 3 and list(tmp_path.iterdir()) == []
