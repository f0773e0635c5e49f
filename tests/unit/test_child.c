#include "agent/child.h"
#include "base/clock.h"
#include "host/cpu_wait.h"
#include "measure/link.h"
#include "unit.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SPINNERS = 4 };

static pid_t start_spinner(int cpu)
{
    const pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET((size_t)cpu, &one);
        sched_setaffinity(0, sizeof one, &one);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;) {
            wb_now_ns();
        }
    }
    return pid;
}

TEST(time_spent_waiting_for_a_cpu_does_not_count_against_a_worker)
{
    pid_t spinners[SPINNERS];
    const int cpu = sched_getcpu();
    for (size_t at = 0; at < SPINNERS; at++) {
        spinners[at] = start_spinner(cpu);
    }
    wb_watch watch = {0};
    wb_child silent = {.pid = spinners[0], .watch.bytes = (void *)&watch, .channel.in = -1};
    wb_child closing = silent;
    wb_child aborted = silent;
    assert_false(wb_child_is_hung(&silent));
    wb_child_let_close(&closing, WB_MS);
    wb_child_dismiss(&aborted, WB_MS);
    const int64_t enough_ns = wb_cpu_queued_ns(silent.pid) + WB_SECOND;
    for (int tries = 0; tries < 3000 && wb_cpu_queued_ns(silent.pid) < enough_ns; tries++) {
        wb_sleep_ns(10 * WB_MS);
    }
    const int64_t first_deadline_ns = closing.kill_at_ns;
    wb_child_is_overdue(&closing);
    assert_true(closing.kill_at_ns >= first_deadline_ns + WB_SECOND);
    assert_true(wb_child_is_overdue(&aborted));

    int ticks = 2;
    while (ticks < 100 && !wb_child_is_hung(&silent)) {
        ticks++;
    }
    assert_in_range(ticks, WB_SILENCE_SECONDS + 1, 99);
    for (size_t at = 0; at < SPINNERS; at++) {
        kill(spinners[at], SIGKILL);
        waitpid(spinners[at], NULL, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_spent_waiting_for_a_cpu_does_not_count_against_a_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
