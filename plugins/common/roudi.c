#include "common/roudi.h"

#include "common/sweeper.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* How Debian and upstream build iceoryx 2. RouDi keeps six of the 512 publishers for itself. */
enum {
    MAX_POOLS = 32,
    MAX_PROCESSES = 300,
    MAX_PUBLISHERS = 506,
    MAX_SUBSCRIBERS = 1024,
    MAX_SUBSCRIBERS_EACH = 256 /* of one publisher, and of one wait set */
};
#define ROUDI_SOCKET "/tmp/roudi"
#define MANAGEMENT_BYTES (70 * PLUGIN_MIB)

/* Each has room for the windows of three runs at once. */
static const struct {
    roudi_pool pool;
    uint32_t window;
} usual[] = {{{128, 4096}, 256},     {{1 << 10, 2048}, 256}, {{4 << 10, 1024}, 256},
             {{16 << 10, 512}, 128}, {{64 << 10, 128}, 32},  {{256 << 10, 48}, 12},
             {{1 << 20, 20}, 4},     {{4 << 20, 14}, 3}};

/* For larger messages than those. Each end may also hold a loan, and the chunk that it last sent.
 */
enum { LARGE_WINDOW = 2, LARGE_CHUNKS = 2 * (LARGE_WINDOW + 2) };

uint32_t roudi_window(const wb_config *config)
{
    for (size_t at = 0; at < PLUGIN_COUNT(usual); at++) {
        if (usual[at].pool.chunk_bytes >= config->max_payload_bytes) {
            return usual[at].window;
        }
    }
    return LARGE_WINDOW;
}

static wb_status probe(const wb_config *config, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const int failure =
        connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 ? 0 : errno;
    close(fd);
    if (failure == EACCES) {
        return plugin_fail(config, WB_FAILED,
                           "%s is another user's; join that user's group, or stop that iox-roudi",
                           path);
    }
    return failure == 0 ? WB_OK : WB_AGAIN;
}

static wb_status write_pools(const wb_config *config, const char *path, const roudi_pool *pools,
                             size_t count)
{
    FILE *file = fopen(path, "we");
    if (file != NULL) {
        fputs("[general]\nversion = 1\n[[segment]]\n", file);
        for (size_t at = 0; at < count; at++) {
            fprintf(file, "[[segment.mempool]]\nsize = %zu\ncount = %u\n", pools[at].chunk_bytes,
                    pools[at].chunks);
        }
    }
    if (file == NULL || fclose(file) != 0) {
        return plugin_fail(config, WB_FAILED, "cannot write %s: %s", path, strerror(errno));
    }
    return WB_OK;
}

static wb_status describe(const wb_config *config, const roudi_pool *pools, size_t count,
                          uint32_t flags, wb_service *service)
{
    static char path[PATH_MAX], segment[NAME_MAX], needs[128];
    size_t bytes = MANAGEMENT_BYTES;
    for (size_t at = 0; at < count; at++) {
        bytes += pools[at].chunk_bytes * pools[at].chunks;
    }
    /* RouDi writes to all of it at once. */
    const size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    if (bytes > memory / 2) {
        return plugin_fail(config, WB_UNSUPPORTED,
                           "iceoryx's pools would take %zu MiB, over half of this host's memory",
                           bytes / PLUGIN_MIB);
    }
    snprintf(needs, sizeof needs, "the package iceoryx, and %zu MiB free in /dev/shm",
             bytes / PLUGIN_MIB + 1);
    snprintf(path, sizeof path, "%s/roudi.toml", config->scratch_dir);
    const struct group *group = getgrgid(getegid());
    snprintf(segment, sizeof segment, "/dev/shm/%s", group != NULL ? group->gr_name : "");
    *service = (wb_service){
        .struct_size = sizeof(wb_service),
        .flags = WB_ONE_PER_HOST | flags,
        .name = "iox-roudi",
        .argv = {"iox-roudi", "--log-level", "error", "--config-file", path},
        .needs = needs,
        .address = ROUDI_SOCKET,
        .probe = probe,
        .leftovers = {ROUDI_SOCKET, "/tmp/roudi.lock", "/dev/shm/iceoryx_mgmt", segment},
        .lock_file = "/tmp/iox-unique-roudi.lock"};
    return write_pools(config, path, pools, count);
}

static size_t round_up(size_t bytes, size_t multiple)
{
    return (bytes + multiple - 1) / multiple * multiple;
}

wb_status roudi_describe_for_pair(const wb_config *config, size_t header_bytes, wb_service *service)
{
    roudi_pool pools[PLUGIN_COUNT(usual) + 1];
    size_t count = 0;
    for (; count < PLUGIN_COUNT(usual); count++) {
        pools[count] = usual[count].pool;
    }
    const size_t largest = round_up(config->max_payload_bytes + header_bytes, 8);
    if (largest <= pools[count - 1].chunk_bytes) {
        return describe(config, pools, count, 0, service);
    }
    pools[count] = (roudi_pool){largest, LARGE_CHUNKS};
    return describe(config, pools, count + 1, WB_NOT_SHARED, service);
}

wb_status roudi_describe_as_shipped(const wb_config *config, wb_service *service)
{
    /* Written out, since without a file RouDi would read the host's. */
    static const roudi_pool pools[] = {{128, 10000},     {1 << 10, 5000}, {16 << 10, 1000},
                                       {128 << 10, 200}, {512 << 10, 50}, {1 << 20, 30},
                                       {4 << 20, 10}};
    return config->max_payload_bytes <= pools[PLUGIN_COUNT(pools) - 1].chunk_bytes
               ? describe(config, pools, PLUGIN_COUNT(pools), WB_NOT_SHARED, service)
               : roudi_describe_for_pair(config, 0, service);
}

static wb_status check_limit(const wb_node_config *graph, uint32_t count, uint32_t limit,
                             const char *what)
{
    return count <= limit
               ? WB_OK
               : plugin_fail(graph->common, WB_UNSUPPORTED, "iceoryx takes %u %s, and there are %u",
                             limit, what, count);
}

static wb_status check_limits(const wb_node_config *graph)
{
    uint32_t publishers = 0, subscribers = 0, most = 0;
    uint32_t of_node[WB_MAX_NODES] = {0};
    for (uint32_t at = 0; at < graph->topic_count; at++) {
        const wb_topic *topic = graph->topics[at];
        publishers += topic->publisher_count;
        subscribers += topic->subscriber_count;
        most = MAX(most, topic->subscriber_count);
        for (uint32_t place = 0; place < topic->subscriber_count; place++) {
            const uint32_t count = ++of_node[topic->subscribers[place]];
            most = MAX(most, count);
        }
    }
    wb_status status = check_limit(graph, graph->node_count, MAX_PROCESSES, "nodes");
    if (status == WB_OK) {
        status = check_limit(graph, publishers, MAX_PUBLISHERS, "publishers");
    }
    if (status == WB_OK) {
        status = check_limit(graph, subscribers, MAX_SUBSCRIBERS, "subscribers");
    }
    if (status == WB_OK) {
        status = check_limit(graph, most, MAX_SUBSCRIBERS_EACH,
                             "subscribers on one topic or in one node");
    }
    return status;
}

static int by_size(const void *one, const void *other)
{
    const size_t first = ((const roudi_pool *)one)->chunk_bytes;
    const size_t second = ((const roudi_pool *)other)->chunk_bytes;
    return (first > second) - (first < second);
}

/* Joins neighbours of one size, and gives how many pools are left. */
static size_t merge(roudi_pool *pools, size_t count)
{
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        if (kept > 0 && pools[kept - 1].chunk_bytes == pools[at].chunk_bytes) {
            pools[kept - 1].chunks += pools[at].chunks;
        } else {
            pools[kept++] = pools[at];
        }
    }
    return kept;
}

wb_status roudi_describe_for_graph(const wb_node_config *graph, roudi_pool *needs,
                                   wb_service *service)
{
    const wb_status status = check_limits(graph);
    if (status != WB_OK) {
        return status;
    }
    size_t count = graph->topic_count;
    for (size_t at = 0; at < count; at++) {
        needs[at].chunk_bytes = round_up(needs[at].chunk_bytes, 8);
    }
    qsort(needs, count, sizeof *needs, by_size);
    count = merge(needs, count);
    /* With too many sizes, they become powers of two. */
    for (size_t at = 0, size = 8; count > MAX_POOLS && at < count; at++) {
        while (size < needs[at].chunk_bytes) {
            size *= 2;
        }
        needs[at].chunk_bytes = size;
    }
    return describe(graph->common, needs, merge(needs, count), WB_NOT_SHARED, service);
}

wb_status roudi_attend(const wb_config *config, const char *runtime)
{
    /* iceoryx itself would wait for a minute, and then abort. */
    const wb_status status = probe(config, ROUDI_SOCKET);
    if (status == WB_AGAIN) {
        return plugin_fail(config, WB_FAILED,
                           "no iox-roudi is running; start one, or use a wirebench that does");
    }
    char patterns[WB_ADDRESS_MAX];
    snprintf(patterns, sizeof patterns, "/tmp/%s /tmp/%s.lock", runtime, runtime);
    return status == WB_OK ? sweeper_remove_later(config, patterns) : status;
}
