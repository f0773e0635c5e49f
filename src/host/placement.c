#include "host/placement.h"

#include "host/sysfs.h"

#include <hwloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct wb_topology {
    hwloc_topology_t machine; /* without the CPUs and nodes that our cgroup denies */
    hwloc_bitmap_t allowed;   /* within our affinity mask too */
    hwloc_bitmap_t nameable;  /* and the isolated CPUs, which no inherited mask holds */
};

static void free_bitmap(hwloc_bitmap_t *bitmap)
{
    hwloc_bitmap_free(*bitmap);
}

/* A bitmap that is freed on every way out of its block. */
#define SCOPED __attribute__((cleanup(free_bitmap)))

static wb_status read_machine(wb_topology *topology, wb_error *error)
{
    if (hwloc_topology_init(&topology->machine) != 0) {
        return wb_fail_errno(error, WB_FAILED, "cannot read the CPU topology");
    }
    hwloc_topology_set_io_types_filter(topology->machine, HWLOC_TYPE_FILTER_KEEP_NONE);
    /* Otherwise discovery visits every CPU, isolated ones too. */
#if HWLOC_API_VERSION >= 0x00020500
    hwloc_topology_set_flags(topology->machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
#else
    hwloc_topology_set_components(topology->machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                  "x86");
#endif
    if (hwloc_topology_load(topology->machine) != 0 ||
        hwloc_get_cpubind(topology->machine, topology->allowed, HWLOC_CPUBIND_THREAD) != 0) {
        return wb_fail_errno(error, WB_FAILED, "cannot read the CPU topology");
    }
    hwloc_const_cpuset_t present = hwloc_topology_get_topology_cpuset(topology->machine);
    hwloc_bitmap_and(topology->allowed, topology->allowed, present);
    hwloc_bitmap_list_sscanf(topology->nameable, wb_sysfs_read("", WB_SYS_CPU "/isolated").text);
    hwloc_bitmap_or(topology->nameable, topology->nameable, topology->allowed);
    hwloc_bitmap_and(topology->nameable, topology->nameable, present);
    if (hwloc_bitmap_iszero(topology->allowed)) {
        return wb_fail(error, WB_FAILED, "the topology holds no CPU that this process may use");
    }
    return WB_OK;
}

wb_status wb_topology_load(wb_topology **topology, wb_error *error)
{
    wb_topology *loaded = calloc(1, sizeof *loaded);
    if (loaded == NULL) {
        return wb_fail_memory(error);
    }
    loaded->allowed = hwloc_bitmap_alloc();
    loaded->nameable = hwloc_bitmap_alloc();
    const wb_status status = loaded->allowed != NULL && loaded->nameable != NULL
                                 ? read_machine(loaded, error)
                                 : wb_fail_memory(error);
    if (status != WB_OK) {
        wb_topology_free(loaded);
        return status;
    }
    *topology = loaded;
    return WB_OK;
}

void wb_topology_free(wb_topology *topology)
{
    if (topology == NULL) {
        return;
    }
    if (topology->machine != NULL) {
        hwloc_topology_destroy(topology->machine);
    }
    hwloc_bitmap_free(topology->allowed);
    hwloc_bitmap_free(topology->nameable);
    free(topology);
}

/* Reads a CPU's number and the blanks around it; -1 if there is none. */
static long read_cpu(const char **text)
{
    enum { HIGHEST_CPU = 65535 };
    *text += strspn(*text, " \t");
    if (**text < '0' || **text > '9') {
        return -1;
    }
    char *end;
    const long cpu = strtol(*text, &end, 10);
    *text = end + strspn(end, " \t\r\n");
    return cpu <= HIGHEST_CPU ? cpu : -1;
}

/* Adds one end's CPUs, as "2-3+5", to `cpus`. Gives the text after them, or NULL. */
static const char *read_end(const char *text, hwloc_bitmap_t cpus)
{
    for (;; text++) {
        const long first = read_cpu(&text);
        long last = first;
        if (*text == '-') {
            text++;
            last = read_cpu(&text);
        }
        if (first < 0 || last < first) {
            return NULL;
        }
        hwloc_bitmap_set_range(cpus, (unsigned)first, (int)last);
        if (*text != '+') {
            return text;
        }
    }
}

/* False when the list does not fit. */
static bool write_end(hwloc_const_bitmap_t cpus, char text[WB_CPU_LIST_MAX])
{
    const int length = hwloc_bitmap_list_snprintf(text, WB_CPU_LIST_MAX, cpus);
    for (char *comma; (comma = strchr(text, ',')) != NULL;) {
        *comma = '+';
    }
    return length < WB_CPU_LIST_MAX;
}

static wb_status take_named_cpus(const wb_topology *topology, const char *text,
                                 hwloc_bitmap_t ends[2], wb_error *error)
{
    const char *rest = read_end(text, ends[0]);
    rest = rest != NULL && *rest == ',' ? read_end(rest + 1, ends[1]) : NULL;
    if (rest == NULL || *rest != '\0') {
        return wb_fail(error, WB_BAD_INPUT,
                       "--cpus '%s' does not name the CPUs of two ends; write 2,3 or, for several "
                       "at each end, 2-3,4+6",
                       text);
    }
    for (int end = 0; end < 2; end++) {
        for (int cpu = -1; (cpu = hwloc_bitmap_next(ends[end], cpu)) >= 0;) {
            if (!hwloc_bitmap_isset(topology->nameable, (unsigned)cpu)) {
                char list[WB_CPU_LIST_MAX];
                hwloc_bitmap_list_snprintf(list, sizeof list, topology->nameable);
                return wb_fail(error, WB_BAD_INPUT,
                               "--cpus: CPU %d is absent, offline or outside this process's "
                               "taskset or cgroup; choose among %s",
                               cpu, list);
            }
        }
    }
    return WB_OK;
}

/* The core of a CPU, or the CPU itself where the host does not tell of cores. */
static hwloc_obj_t core_of(hwloc_topology_t machine, hwloc_obj_t cpu)
{
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, cpu);
    return core != NULL ? core : cpu;
}

/* On a hybrid processor the fast cores rank higher; elsewhere all give the same. */
static int speed_rank(hwloc_topology_t machine, hwloc_obj_t cpu)
{
    const int kind = hwloc_cpukinds_get_by_cpuset(machine, cpu->cpuset, 0);
    int rank = 0;
    if (kind >= 0) {
        hwloc_cpukinds_get_info(machine, (unsigned)kind, NULL, &rank, NULL, NULL, 0);
    }
    return rank > 0 ? rank : 0;
}

/* In order of weight: separate cores, fast cores, a close cache, and not CPU 0's core, which
 * takes the most interrupts. */
static long pair_score(hwloc_topology_t machine, hwloc_obj_t first, hwloc_obj_t second)
{
    hwloc_obj_t first_core = core_of(machine, first);
    hwloc_obj_t second_core = core_of(machine, second);
    const long separate = first_core != second_core;
    const long speed = speed_rank(machine, first) + speed_rank(machine, second);
    const long closeness = hwloc_get_common_ancestor_obj(machine, first, second)->depth;
    const long quiet =
        !hwloc_bitmap_isset(first_core->cpuset, 0) && !hwloc_bitmap_isset(second_core->cpuset, 0);
    return separate << 24 | speed << 12 | closeness << 1 | quiet;
}

/* The topology lists CPUs so that the closest are neighbours; so only those are tried. */
static void choose_pair(hwloc_topology_t machine, hwloc_const_bitmap_t among,
                        hwloc_bitmap_t ends[2])
{
    hwloc_obj_t first = hwloc_get_obj_inside_cpuset_by_type(machine, among, HWLOC_OBJ_PU, 0);
    hwloc_obj_t best[2] = {first, first};
    long best_score = -1;
    for (hwloc_obj_t cpu = first;
         (cpu = hwloc_get_next_obj_inside_cpuset_by_type(machine, among, HWLOC_OBJ_PU, cpu));) {
        const long score = pair_score(machine, first, cpu);
        if (score > best_score) {
            best_score = score;
            best[0] = first;
            best[1] = cpu;
        }
        if (core_of(machine, cpu) != core_of(machine, first)) {
            first = cpu;
        }
    }
    hwloc_bitmap_copy(ends[0], best[0]->cpuset);
    hwloc_bitmap_copy(ends[1], best[1]->cpuset);
}

static wb_status choose_cpus(const wb_topology *topology, hwloc_obj_t node, hwloc_bitmap_t ends[2],
                             wb_error *error)
{
    SCOPED hwloc_bitmap_t among = hwloc_bitmap_dup(topology->allowed);
    if (among == NULL) {
        return wb_fail_memory(error);
    }
    if (node != NULL && !hwloc_bitmap_iszero(node->cpuset)) {
        hwloc_bitmap_and(among, among, node->cpuset);
        if (hwloc_bitmap_iszero(among)) {
            return wb_fail(error, WB_BAD_INPUT,
                           "--numa-node: this process may use no CPU of node %u; add --cpus to "
                           "reach its memory from others",
                           node->os_index);
        }
    }
    choose_pair(topology->machine, among, ends);
    return WB_OK;
}

static bool within_one(hwloc_topology_t machine, hwloc_obj_type_t type, hwloc_const_bitmap_t cpus)
{
    for (hwloc_obj_t part = NULL; (part = hwloc_get_next_obj_by_type(machine, type, part));) {
        if (hwloc_bitmap_isincluded(cpus, part->cpuset)) {
            return true;
        }
    }
    return false;
}

/* The smallest part of the machine that holds the CPUs of both ends. */
static const char *relation_of(hwloc_topology_t machine, hwloc_const_bitmap_t both)
{
    static const struct {
        hwloc_obj_type_t type;
        const char *name;
    } parts[] = {
        {HWLOC_OBJ_CORE, "core"},        {HWLOC_OBJ_L1CACHE, "L1 cache"},
        {HWLOC_OBJ_L2CACHE, "L2 cache"}, {HWLOC_OBJ_L3CACHE, "L3 cache"},
        {HWLOC_OBJ_L4CACHE, "L4 cache"},
    };
    for (size_t at = 0; at < WB_COUNT(parts); at++) {
        if (within_one(machine, parts[at].type, both)) {
            return parts[at].name;
        }
    }
    const bool one_node = within_one(machine, HWLOC_OBJ_NUMANODE, both);
    if (within_one(machine, HWLOC_OBJ_PACKAGE, both)) {
        return one_node ? "socket" : "socket, across NUMA nodes";
    }
    return one_node ? "NUMA node" : "machine, across sockets and NUMA nodes";
}

static wb_status check_priority(int priority, wb_error *error)
{
    const int highest = sched_get_priority_max(SCHED_FIFO);
    if (priority < 0 || priority > highest) {
        return wb_fail(error, WB_BAD_INPUT, "--rt-priority: %d is not from 1 to %d", priority,
                       highest);
    }
    return WB_OK;
}

static wb_status find_node(hwloc_topology_t machine, int number, hwloc_obj_t *node, wb_error *error)
{
    *node = number < 0 ? NULL : hwloc_get_numanode_obj_by_os_index(machine, (unsigned)number);
    if (number >= 0 && *node == NULL) {
        char list[WB_CPU_LIST_MAX];
        hwloc_bitmap_list_snprintf(list, sizeof list, hwloc_topology_get_topology_nodeset(machine));
        return wb_fail(error, WB_BAD_INPUT,
                       "--numa-node: node %d is absent or outside this process's cgroup; choose "
                       "among %s",
                       number, list);
    }
    return WB_OK;
}

wb_status wb_placement_choose(const wb_topology *topology, const wb_placement_request *request,
                              wb_placement *placement, wb_error *error)
{
    hwloc_obj_t node;
    WB_TRY(check_priority(request->rt_priority, error));
    WB_TRY(find_node(topology->machine, request->numa_node, &node, error));

    SCOPED hwloc_bitmap_t first = hwloc_bitmap_alloc();
    SCOPED hwloc_bitmap_t second = hwloc_bitmap_alloc();
    if (first == NULL || second == NULL) {
        return wb_fail_memory(error);
    }
    hwloc_bitmap_t ends[2] = {first, second};
    WB_TRY(request->cpus != NULL ? take_named_cpus(topology, request->cpus, ends, error)
                                 : choose_cpus(topology, node, ends, error));

    *placement = (wb_placement){.numa_node = node != NULL ? request->numa_node : -1,
                                .rt_priority = request->rt_priority,
                                .overlaps = hwloc_bitmap_intersects(first, second) != 0};
    for (int end = 0; end < 2; end++) {
        placement->cpu_count[end] = (unsigned)hwloc_bitmap_weight(ends[end]);
        if (!write_end(ends[end], placement->cpus[end])) {
            return wb_fail(error, WB_BAD_INPUT,
                           "--cpus: an end's list is over the limit of %d characters; use ranges",
                           WB_CPU_LIST_MAX - 1);
        }
    }
    hwloc_bitmap_or(first, first, second);
    snprintf(placement->relation, sizeof placement->relation, "%s",
             placement->overlaps ? "CPU" : relation_of(topology->machine, first));
    hwloc_bitmap_copy(second, topology->allowed);
    if (node != NULL && !hwloc_bitmap_iszero(node->cpuset)) {
        hwloc_bitmap_and(second, second, node->cpuset);
    }
    if (request->cpus != NULL || !write_end(second, placement->graph_cpus)) {
        write_end(first, placement->graph_cpus);
    }
    return WB_OK;
}

size_t wb_placement_spread(const wb_topology *topology, const wb_placement *placement,
                           unsigned *cpus, size_t room)
{
    SCOPED hwloc_bitmap_t left = hwloc_bitmap_alloc();
    SCOPED hwloc_bitmap_t turn = hwloc_bitmap_alloc();
    size_t count = 0;
    if (left == NULL || turn == NULL || read_end(placement->graph_cpus, left) == NULL) {
        return 0;
    }
    while (count < room && !hwloc_bitmap_iszero(left)) {
        if (hwloc_bitmap_iszero(turn)) {
            hwloc_bitmap_copy(turn, left);
        }
        const unsigned cpu = cpus[count++] = (unsigned)hwloc_bitmap_first(turn);
        hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(topology->machine, cpu);
        if (unit != NULL) {
            hwloc_bitmap_andnot(turn, turn, core_of(topology->machine, unit)->cpuset);
        }
        hwloc_bitmap_clr(turn, cpu);
        hwloc_bitmap_clr(left, cpu);
    }
    return count;
}

wb_status wb_placement_check_spinning(const wb_topology *topology, const wb_placement *placement,
                                      bool both_ends, wb_role role, wb_error *error)
{
    if (placement->rt_priority == 0) {
        return WB_OK;
    }
    SCOPED hwloc_bitmap_t taken = hwloc_bitmap_alloc();
    if (taken == NULL) {
        return wb_fail_memory(error);
    }
    read_end(placement->cpus[role], taken);
    if (both_ends) {
        read_end(placement->cpus[!role], taken);
    }
    if (hwloc_bitmap_isincluded(hwloc_topology_get_topology_cpuset(topology->machine), taken)) {
        return wb_fail(error, WB_BAD_INPUT,
                       "--rt-priority: real-time ends that spin would take every CPU and stall the "
                       "machine; use --wait block, or leave a CPU free");
    }
    if (both_ends && placement->overlaps) {
        return wb_fail(error, WB_BAD_INPUT,
                       "--rt-priority: a real-time end that spins would starve the other on their "
                       "shared CPU; use --wait block, or separate --cpus");
    }
    return WB_OK;
}

wb_status wb_placement_apply(const wb_topology *topology, const wb_placement *placement,
                             wb_role role, wb_error *error)
{
    SCOPED hwloc_bitmap_t set = hwloc_bitmap_alloc();
    if (set == NULL) {
        return wb_fail_memory(error);
    }
    read_end(placement->cpus[role], set);
    if (hwloc_set_cpubind(topology->machine, set, HWLOC_CPUBIND_THREAD) != 0) {
        return wb_fail_errno(error, WB_BAD_INPUT, "cannot run on CPU %s", placement->cpus[role]);
    }
    if (placement->numa_node >= 0) {
        hwloc_bitmap_only(set, (unsigned)placement->numa_node);
        const int flags = HWLOC_MEMBIND_BYNODESET | HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_STRICT;
        if (hwloc_set_membind(topology->machine, set, HWLOC_MEMBIND_BIND, flags) != 0) {
            return wb_fail_errno(error, WB_BAD_INPUT, "--numa-node: cannot bind memory to node %d",
                                 placement->numa_node);
        }
    }
    const struct sched_param priority = {.sched_priority = placement->rt_priority};
    if (placement->rt_priority > 0 && sched_setscheduler(0, SCHED_FIFO, &priority) != 0) {
        return wb_fail_errno(error, WB_BAD_INPUT,
                             "--rt-priority %d needs root, CAP_SYS_NICE or `ulimit -r %d`",
                             placement->rt_priority, placement->rt_priority);
    }
    return WB_OK;
}

/* Gives what follows the list's first CPU or range. */
static const char *read_range(const char *list, long *first, long *last)
{
    char *rest;
    *first = strtol(list, &rest, 10);
    *last = *rest == '-' ? strtol(rest + 1, &rest, 10) : *first;
    return rest + (*rest != '\0');
}

bool wb_cpu_lists_overlap(const char *one, const char *other)
{
    long first[2];
    long last[2];
    while (*one != '\0') {
        one = read_range(one, &first[0], &last[0]);
        for (const char *rest = other; *rest != '\0';) {
            rest = read_range(rest, &first[1], &last[1]);
            if (first[0] <= last[1] && first[1] <= last[0]) {
                return true;
            }
        }
    }
    return false;
}
