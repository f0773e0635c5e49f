#include "base/file.h"
#include "judge/spike_cause.h"
#include "unit.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define USUAL_NS (10 * WB_US)
#define SPINS ((wb_node_timeline){.reads_cpus = true, .is_guest = true})
#define BLOCKS ((wb_node_timeline){.may_sleep = true, .reads_cpus = true, .is_guest = true})
#define SPAN_NS (50 * WB_MS)

/* The cause of a delay at 1 s, when the far end saw this window around it and the near end nothing.
 */
static wb_cause cause_of(wb_node_timeline far, wb_window window, int64_t delay_ns)
{
    wb_pool *pool = wb_pool_new();
    const wb_node_timeline near = far;
    window.from_ns += WB_SECOND - WB_MS;
    window.to_ns = window.from_ns + SPAN_NS;
    window.gained.span_ns = SPAN_NS;
    far.windows = &window;
    far.window_count = 1;
    const wb_observed_node nodes[] = {{"near", &near}, {"far", &far}};
    wb_spike spike = {0};
    wb_spike_explain(pool, &(wb_spike_path){.nodes = nodes, .node_count = 2},
                     (wb_stall){.t_ns = WB_SECOND, .latency_ns = USUAL_NS + delay_ns}, USUAL_NS,
                     &spike);
    if (spike.cause != WB_CAUSE_UNKNOWN && spike.cause != WB_CAUSE_TRANSPORT) {
        assert_string_equal(spike.node, "far");
        assert_int_equal(wb_fields_number(wb_fields_group(&spike.evidence, "far"), "span_ns"),
                         SPAN_NS);
    }
    wb_pool_free(pool);
    return spike.cause;
}

/* A window in which the thread did not run for so long. */
#define OFF_FOR(ns, ...) ((wb_window){.gained.running_ns = SPAN_NS - (ns), __VA_ARGS__})

TEST(time_off_the_cpu_is_named_by_where_it_went)
{
    const int64_t ns = 4 * WB_MS;
    assert_int_equal(cause_of(SPINS, OFF_FOR(ns, .gained.queued_ns = ns), ns), WB_CAUSE_PREEMPTED);
    assert_int_equal(
        cause_of(SPINS, OFF_FOR(ns, .gained.queued_ns = ns, .gained.throttled_ns = ns), ns),
        WB_CAUSE_THROTTLED);
    assert_int_equal(
        cause_of(SPINS, OFF_FOR(ns, .gained.queued_ns = ns, .gained.other_threads_ns = ns), ns),
        WB_CAUSE_TRANSPORT);
    assert_int_equal(cause_of(SPINS, OFF_FOR(ns, .gained.sleeps = 1), ns), WB_CAUSE_TRANSPORT);
    assert_int_equal(cause_of(SPINS, OFF_FOR(ns, .gained.sleeps = 1, .gained.stops = 1), ns),
                     WB_CAUSE_UNKNOWN);
    assert_int_equal(cause_of((wb_node_timeline){0}, OFF_FOR(ns, .gained.sleeps = 0), ns),
                     WB_CAUSE_INTERRUPTS);
}

TEST(a_pause_of_every_end_is_not_blamed_on_the_transport)
{
    wb_pool *pool = wb_pool_new();
    wb_window window = {.to_ns = 5 * WB_SECOND, .gained = {.span_ns = 5 * WB_SECOND}};
    const struct {
        wb_node_timeline timeline;
        int64_t sleeps;
        wb_cause cause;
    } cases[] = {{SPINS, 1, WB_CAUSE_UNKNOWN},
                 {BLOCKS, 2, WB_CAUSE_UNKNOWN},
                 {BLOCKS, 50, WB_CAUSE_TRANSPORT}};
    for (size_t at = 0; at < WB_COUNT(cases); at++) {
        wb_node_timeline timeline = cases[at].timeline;
        window.gained.sleeps = cases[at].sleeps;
        timeline.windows = &window;
        timeline.window_count = 1;
        const wb_observed_node nodes[] = {{"near", &timeline}, {"far", &timeline}};
        wb_spike spike = {0};
        wb_spike_explain(pool, &(wb_spike_path){.nodes = nodes, .node_count = 2},
                         (wb_stall){.t_ns = WB_MS, .latency_ns = 4 * WB_SECOND}, USUAL_NS, &spike);
        assert_int_equal(spike.cause, cases[at].cause);
    }
    wb_pool_free(pool);
}

TEST(steal_shows_in_a_spinning_threads_own_time_and_in_a_blocked_ones_cpu)
{
    /* Recorded under KVM: the thread lacked 167 us of a window, without a sleep or a wait. */
    assert_int_equal(cause_of(SPINS, OFF_FOR(167092, .gained.other_threads_ns = 2404), 183453),
                     WB_CAUSE_STOLEN);
    const wb_window ticks = OFF_FOR(49 * WB_MS, .gained.sleeps = 9, .gained.steal_ns = 30 * WB_MS);
    assert_int_equal(cause_of(BLOCKS, ticks, 30 * WB_MS), WB_CAUSE_STOLEN);
    assert_int_equal(cause_of(BLOCKS, ticks, 100 * WB_US), WB_CAUSE_UNKNOWN);
}

TEST(events_count_only_when_they_are_unusual_and_could_take_so_long)
{
    const int64_t ns = 300 * WB_US;
    assert_int_equal(cause_of(SPINS, OFF_FOR(0, .gained.minor_faults = 100), ns),
                     WB_CAUSE_PAGE_FAULT);
    assert_int_equal(cause_of(SPINS, OFF_FOR(0, .gained.minor_faults = 1), ns), WB_CAUSE_UNKNOWN);
    assert_int_equal(
        cause_of(SPINS, OFF_FOR(0, .gained.minor_faults = 100, .usual_faults = 90), ns),
        WB_CAUSE_UNKNOWN);
    assert_int_equal(
        cause_of(SPINS, OFF_FOR(0, .gained.interrupts = 150, .usual_interrupts = 12), ns),
        WB_CAUSE_INTERRUPTS);
    assert_int_equal(
        cause_of(SPINS, OFF_FOR(0, .gained.interrupts = 150, .usual_interrupts = 120), ns),
        WB_CAUSE_UNKNOWN);
    assert_int_equal(cause_of(SPINS, OFF_FOR(0, .repairs = 1), ns), WB_CAUSE_REPAIR);
    assert_int_equal(cause_of(SPINS, OFF_FOR(ns, .repairs = 1, .gained.queued_ns = ns), ns),
                     WB_CAUSE_PREEMPTED);
    assert_int_equal(cause_of(SPINS, OFF_FOR(0, .repairs = 1, .from_ns = 2 * WB_MS), ns),
                     WB_CAUSE_UNKNOWN);
}

TEST(a_repair_outranks_waits_for_a_cpu_that_are_scattered_over_many_wake_ups)
{
    const int64_t ns = 20 * WB_MS;
    wb_window window = OFF_FOR(49 * WB_MS, .gained.sleeps = 30, .gained.queued_ns = ns / 2);
    assert_int_equal(cause_of(BLOCKS, window, ns), WB_CAUSE_PREEMPTED);
    window.repairs = 1;
    assert_int_equal(cause_of(BLOCKS, window, ns), WB_CAUSE_REPAIR);
    window.gained.sleeps = 2;
    assert_int_equal(cause_of(BLOCKS, window, ns), WB_CAUSE_PREEMPTED);
    window.gained.sleeps = 30;
    window.gained.queued_ns = ns;
    assert_int_equal(cause_of(BLOCKS, window, ns), WB_CAUSE_PREEMPTED);
}

TEST(the_transport_is_blamed_by_elimination_only_where_the_host_would_have_shown)
{
    const wb_window quiet = OFF_FOR(0, .repairs = 0);
    wb_node_timeline node = SPINS;
    assert_int_equal(cause_of(node, quiet, 4 * WB_MS), WB_CAUSE_TRANSPORT);
    assert_int_equal(cause_of(BLOCKS, quiet, 4 * WB_MS), WB_CAUSE_UNKNOWN);
    assert_int_equal(cause_of(BLOCKS, quiet, 40 * WB_MS), WB_CAUSE_TRANSPORT);
    node.forgotten_ns = 3 * WB_MS;
    assert_int_equal(cause_of(node, quiet, 4 * WB_MS), WB_CAUSE_UNKNOWN);
    node = SPINS;
    node.hides_steal = true;
    assert_int_equal(cause_of(node, quiet, 4 * WB_MS), WB_CAUSE_UNKNOWN);
    node = SPINS;
    node.has_threads = true;
    assert_int_equal(cause_of(node, quiet, 4 * WB_MS), WB_CAUSE_UNKNOWN);
}

static void write_below(wb_pool *pool, const char *root, const char *path, const char *text)
{
    wb_error error;
    assert_ok(
        wb_file_write(wb_pool_text(pool, "%s%s", root, path), text, strlen(text), false, &error));
}

TEST(only_the_threads_own_cpu_is_read_from_the_kernels_tables)
{
    const int cpu = sched_getcpu();
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET((size_t)cpu, &own);
    assert_int_equal(sched_setaffinity(0, sizeof own, &own), 0);
    wb_pool *pool = wb_pool_new();
    char root[] = "/tmp/wb-counters-XXXXXX";
    assert_non_null(mkdtemp(root));
    assert_int_equal(mkdir(wb_pool_text(pool, "%s/proc", root), 0700), 0);
    write_below(pool, root, "/proc/stat",
                wb_pool_text(pool,
                             "cpu  23297 0 9701 48441 719 3 172 175 0 0\n"
                             "cpu%d 11257 0 4615 25093 151 1 49 87 0 0\n"
                             "cpu%d 12039 0 5085 23348 568 2 123 88 0 0\nintr 5 6\n",
                             cpu + 1, cpu));
    write_below(pool, root, "/proc/interrupts",
                wb_pool_text(pool,
                             "        CPU%d   CPU%d\n"
                             "  36:      7  86195  PCI-MSIX-0000:00:02.0  1-edge  virtio1-req.0\n"
                             " LOC:  71125  65089  Local timer interrupts\n"
                             " ERR:      4\n",
                             cpu + 1, cpu));
    wb_counter_files *files = wb_counters_open(pool, root);
    wb_counters counters = {0};
    wb_counters_read_cpus(files, &counters);
    wb_counters_close(files);
    wb_remove_tree(root);
    wb_pool_free(pool);
    const int64_t tick_ns = WB_SECOND / sysconf(_SC_CLK_TCK);
    assert_int_equal(counters.steal_ns, 88 * tick_ns);
    assert_int_equal(counters.interrupt_ns, 125 * tick_ns);
    assert_int_equal(counters.interrupts, 86195 + 65089);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_off_the_cpu_is_named_by_where_it_went),
        cmocka_unit_test(a_pause_of_every_end_is_not_blamed_on_the_transport),
        cmocka_unit_test(steal_shows_in_a_spinning_threads_own_time_and_in_a_blocked_ones_cpu),
        cmocka_unit_test(events_count_only_when_they_are_unusual_and_could_take_so_long),
        cmocka_unit_test(a_repair_outranks_waits_for_a_cpu_that_are_scattered_over_many_wake_ups),
        cmocka_unit_test(
            the_transport_is_blamed_by_elimination_only_where_the_host_would_have_shown),
        cmocka_unit_test(only_the_threads_own_cpu_is_read_from_the_kernels_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
