/* Placement on hwloc's synthetic topologies, and on this host. */
#include "unit.h"

#include "host/placement.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#define TWO_SOCKETS "pack:2 [numa] l3:2 l2:4 core:1 pu:2"

static wb_error error;

/* NULL stands for this host. */
static wb_topology *load(const char *synthetic)
{
    if (synthetic != NULL) {
        setenv("HWLOC_SYNTHETIC", synthetic, 1);
    }
    wb_topology *topology = NULL;
    assert_ok(wb_topology_load(&topology, &error));
    unsetenv("HWLOC_SYNTHETIC");
    return topology;
}

static wb_status choose(const char *synthetic, wb_placement_request request, wb_placement *chosen)
{
    wb_topology *topology = load(synthetic);
    const wb_status status = wb_placement_choose(topology, &request, chosen, &error);
    wb_topology_free(topology);
    return status;
}

static void assert_placed(const char *synthetic, const char *cpus, int node, const char *expected)
{
    wb_placement chosen;
    assert_ok(choose(synthetic, (wb_placement_request){cpus, node, 0}, &chosen));
    char text[400];
    snprintf(text, sizeof text, "%s,%s: %s", chosen.cpus[0], chosen.cpus[1], chosen.relation);
    assert_string_equal(text, expected);
}

static void assert_refused(wb_placement_request request, const char *cause)
{
    wb_placement chosen;
    assert_int_equal(choose(TWO_SOCKETS, request, &chosen), WB_BAD_INPUT);
    assert_contains(error.text, cause);
}

TEST(default_is_two_cores_of_one_cache_away_from_cpu_0)
{
    assert_placed(TWO_SOCKETS, NULL, -1, "2,4: L3 cache");
    assert_placed("pack:1 l3:1 core:4 pu:2(indexes=0,4,1,5,2,6,3,7)", NULL, -1, "1,2: L3 cache");
    assert_placed("pack:1 l3:2 core:2 pu:1", NULL, -1, "2,3: L3 cache");
}

TEST(default_on_a_small_machine_is_what_comes_closest)
{
    assert_placed("pack:1 core:2 pu:2", NULL, -1, "0,2: socket");
    assert_placed("pack:2 core:1 pu:2", NULL, -1, "0,2: NUMA node");
    assert_placed("pack:1 core:1 pu:2", NULL, -1, "0,1: core");
    assert_placed("pack:1 core:1 pu:1", NULL, -1, "0,0: CPU");
    assert_placed("pack:1 pu:3", NULL, -1, "1,2: socket");
}

TEST(a_numa_node_confines_the_default_but_not_named_cpus)
{
    assert_placed(TWO_SOCKETS, NULL, 1, "16,18: L3 cache");
    assert_placed(TWO_SOCKETS, "0,2", 1, "0,2: L3 cache");
}

TEST(relation_is_the_closest_thing_shared)
{
    assert_placed(TWO_SOCKETS, "3,3", -1, "3,3: CPU");
    assert_placed(TWO_SOCKETS, "2,3", -1, "2,3: core");
    assert_placed(TWO_SOCKETS, "0,8", -1, "0,8: socket");
    assert_placed(TWO_SOCKETS, "0,16", -1, "0,16: machine, across sockets and NUMA nodes");
    assert_placed("pack:1 l3:2 [numa] core:2 pu:1", "0,2", -1, "0,2: socket, across NUMA nodes");
    assert_placed("pack:1 l3:1 l2:2 core:4 pu:1", "0,3", -1, "0,3: L2 cache");
}

TEST(an_end_may_have_several_cpus)
{
    wb_placement chosen;
    assert_ok(choose(TWO_SOCKETS, (wb_placement_request){" 1+0 , 2 - 3+5", -1, 0}, &chosen));
    assert_string_equal(chosen.cpus[WB_INITIATOR], "0-1");
    assert_string_equal(chosen.cpus[WB_RESPONDER], "2-3+5");
    assert_int_equal(chosen.cpu_count[WB_INITIATOR], 2);
    assert_int_equal(chosen.cpu_count[WB_RESPONDER], 3);
    assert_false(chosen.overlaps);
}

TEST(what_the_host_cannot_give_is_refused_with_the_choices)
{
    assert_refused((wb_placement_request){"0,32", -1, 0}, "CPU 32 is absent");
    assert_contains(error.text, "among 0-31");
    assert_refused((wb_placement_request){NULL, 2, 0}, "node 2 is absent");
    assert_refused((wb_placement_request){NULL, -1, 100}, "from 1 to 99");
    const char *malformed[] = {"",     "0",     "0-1",  "0,",  ",1",   "0,1,2",
                               "-1,0", "3-1,0", "0,1+", "a,b", "0,1x", "0,99999999999999999999"};
    for (size_t at = 0; at < WB_COUNT(malformed); at++) {
        assert_refused((wb_placement_request){malformed[at], -1, 0}, "two ends");
    }
}

static wb_status spin(const char *synthetic, const char *cpus, int priority, bool both_ends)
{
    wb_placement chosen;
    assert_ok(choose(synthetic, (wb_placement_request){cpus, -1, priority}, &chosen));
    wb_topology *topology = load(synthetic);
    const wb_status status =
        wb_placement_check_spinning(topology, &chosen, both_ends, WB_INITIATOR, &error);
    wb_topology_free(topology);
    return status;
}

TEST(real_time_spinners_must_leave_a_cpu_free)
{
    assert_int_equal(spin("core:2 pu:1", NULL, 10, true), WB_BAD_INPUT);
    assert_contains(error.text, "every CPU");
    assert_int_equal(spin("core:4 pu:1", "0-1,2-3", 10, true), WB_BAD_INPUT);
    assert_int_equal(spin("core:4 pu:1", "1,1", 10, true), WB_BAD_INPUT);
    assert_contains(error.text, "starve");
    assert_ok(spin("core:2 pu:1", NULL, 0, true));
    assert_ok(spin("core:2 pu:1", NULL, 10, false));
    assert_ok(spin("core:3 pu:1", NULL, 10, true));
}

TEST(an_applied_placement_confines_later_choices_as_taskset_does)
{
    cpu_set_t before;
    cpu_set_t after;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    wb_topology *topology = load(NULL);
    wb_placement wide;
    assert_ok(wb_placement_choose(topology, &(wb_placement_request){NULL, -1, 0}, &wide, &error));
    assert_ok(wb_placement_apply(topology, &wide, WB_RESPONDER, &error));
    wb_topology_free(topology);
    assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
    assert_int_equal(CPU_COUNT(&after), 1);
    assert_true(CPU_ISSET(strtoul(wide.cpus[WB_RESPONDER], NULL, 10), &after));

    wb_placement narrow;
    assert_ok(choose(NULL, (wb_placement_request){NULL, -1, 0}, &narrow));
    assert_string_equal(narrow.cpus[WB_INITIATOR], wide.cpus[WB_RESPONDER]);
    assert_true(narrow.overlaps);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(default_is_two_cores_of_one_cache_away_from_cpu_0),
        cmocka_unit_test(default_on_a_small_machine_is_what_comes_closest),
        cmocka_unit_test(a_numa_node_confines_the_default_but_not_named_cpus),
        cmocka_unit_test(relation_is_the_closest_thing_shared),
        cmocka_unit_test(an_end_may_have_several_cpus),
        cmocka_unit_test(what_the_host_cannot_give_is_refused_with_the_choices),
        cmocka_unit_test(real_time_spinners_must_leave_a_cpu_free),
        cmocka_unit_test(an_applied_placement_confines_later_choices_as_taskset_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
