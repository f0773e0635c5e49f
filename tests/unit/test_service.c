/* A transport's daemon, with a shell script standing in for the broker. */
#include "unit.h"

#include "base/clock.h"
#include "base/file.h"
#include "transport/service.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_NS (60 * WB_SECOND)
#define SERVE "touch \"$0\"; exec sleep 600"

static char folder[64];
static char socket_path[WB_ADDRESS_MAX];
static wb_error error;
static const wb_config config = {.scratch_dir = folder, .error = &error};
static wb_service wanted;

static wb_status probe(__attribute__((unused)) const wb_config *unused, const char *address)
{
    return access(address, F_OK) == 0 ? WB_OK : WB_AGAIN;
}

static wb_status describe(__attribute__((unused)) const wb_config *unused,
                          __attribute__((unused)) const wb_node_config *graph, wb_service *service)
{
    *service = wanted;
    return WB_OK;
}

static wb_status start(wb_daemon *daemon, const char *script, int64_t timeout_ns)
{
    wanted.argv[2] = script;
    return wb_daemon_start(daemon, &(wb_transport){.service = describe}, &config, NULL, timeout_ns);
}

static int set_up(__attribute__((unused)) void **state)
{
    snprintf(folder, sizeof folder, "/tmp/wb-service-XXXXXX");
    assert_non_null(mkdtemp(folder));
    snprintf(socket_path, sizeof socket_path, "%s/it's a \"$socket\" *", folder);
    wanted = (wb_service){.name = "broker",
                          .argv = {"sh", "-c", SERVE, socket_path},
                          .needs = "luck",
                          .probe = probe,
                          .leftovers = {socket_path}};
    memcpy(wanted.address, socket_path, sizeof socket_path);
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    wb_remove_tree(folder);
    return 0;
}

static void await_no_socket(void)
{
    const int64_t deadline_ns = wb_now_ns() + PATIENCE_NS;
    while (access(socket_path, F_OK) == 0) {
        assert_true(wb_now_ns() < deadline_ns);
        wb_sleep_ns(WB_MS);
    }
}

TEST(a_transport_may_need_none)
{
    wb_daemon daemon;
    assert_ok(wb_daemon_start(&daemon, &(wb_transport){0}, &config, NULL, 0));
    assert_null(daemon.service.name);
    assert_ok(wb_daemon_check(&daemon));
    assert_false(wb_daemon_read_usage(&daemon, &(wb_daemon_usage){0}));
    wb_daemon_stop(&daemon);
}

TEST(a_daemon_is_counted_and_leaves_nothing)
{
    wb_daemon daemon;
    assert_ok(start(&daemon, SERVE, PATIENCE_NS));
    assert_ok(wb_daemon_check(&daemon));
    wb_daemon_usage usage;
    assert_true(wb_daemon_read_usage(&daemon, &usage));
    assert_true(usage.cpu_ns > 0 && usage.peak_rss_bytes >= WB_PAGE);
    const pid_t pid = daemon.pid;
    wb_daemon_stop(&daemon);
    assert_int_equal(access(socket_path, F_OK), -1);
    assert_int_equal(kill(pid, 0), -1);
}

TEST(one_that_does_not_start_is_explained)
{
    wb_daemon daemon;
    assert_int_equal(start(&daemon, "echo hello; echo no port; echo", PATIENCE_NS), WB_FAILED);
    assert_string_equal(error.text, "broker did not start (no port); it needs luck");
    assert_int_equal(start(&daemon, "exec sleep 600", WB_MS), WB_FAILED);
    assert_contains(error.text, "broker was not ready after");
}

TEST(its_death_is_noticed)
{
    wb_daemon daemon;
    assert_ok(start(&daemon, "echo serving; " SERVE, PATIENCE_NS));
    kill(daemon.pid, SIGKILL);
    const int64_t deadline_ns = wb_now_ns() + PATIENCE_NS;
    while (wb_daemon_check(&daemon) == WB_OK && wb_now_ns() < deadline_ns) {
        wb_sleep_ns(WB_MS);
    }
    assert_string_equal(error.text, "broker has ended (serving)");
    assert_false(wb_daemon_read_usage(&daemon, &(wb_daemon_usage){0}));
    wb_daemon_stop(&daemon);
}

TEST(it_goes_when_its_starter_is_killed)
{
    const pid_t starter = fork();
    if (starter == 0) {
        wb_daemon daemon;
        _exit(start(&daemon, SERVE, PATIENCE_NS) == WB_OK ? raise(SIGKILL) : 1);
    }
    int how;
    assert_int_equal(waitpid(starter, &how, 0), starter);
    assert_true(WIFSIGNALED(how));
    await_no_socket();
}

TEST(the_one_of_a_host_lives_until_its_last_user_stops)
{
    wanted.flags = WB_ONE_PER_HOST;
    wb_daemon first, second;
    assert_ok(start(&first, SERVE, PATIENCE_NS));
    assert_ok(start(&second, SERVE, PATIENCE_NS));
    assert_true(second.borrowed && !first.borrowed);
    assert_false(wb_daemon_read_usage(&second, &(wb_daemon_usage){0}));
    wb_daemon_stop(&first);
    wb_sleep_ns(100 * WB_MS);
    assert_ok(wb_daemon_check(&second));
    wb_daemon_stop(&second);
    await_no_socket();
}

TEST(runs_take_turns_at_one_that_is_not_shared)
{
    wanted.flags = WB_ONE_PER_HOST | WB_NOT_SHARED;
    wb_daemon first, second;
    assert_ok(start(&first, SERVE, PATIENCE_NS));
    wanted.flags = WB_ONE_PER_HOST;
    assert_int_equal(start(&second, SERVE, WB_MS), WB_FAILED);
    assert_contains(error.text, "another run is using broker");
    wb_daemon_stop(&first);
    assert_ok(start(&second, SERVE, PATIENCE_NS));
    assert_false(second.borrowed);
    wb_daemon_stop(&second);
    await_no_socket();
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(a_transport_may_need_none),
        IN_A_FOLDER(a_daemon_is_counted_and_leaves_nothing),
        IN_A_FOLDER(one_that_does_not_start_is_explained),
        IN_A_FOLDER(its_death_is_noticed),
        IN_A_FOLDER(it_goes_when_its_starter_is_killed),
        IN_A_FOLDER(the_one_of_a_host_lives_until_its_last_user_stops),
        IN_A_FOLDER(runs_take_turns_at_one_that_is_not_shared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
