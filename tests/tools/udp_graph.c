/* Three `udp` nodes in one thread: node 0 floods two topics, and only then do nodes 1 and 2 read.
 *
 * Usage: udp_graph COUNT off|on BUFFER [ADDRESS FAR_ADDRESS FAR_NAMESPACE_FILE]
 * Node 2 is the far one. Prints a line for each reader: its topics in the order that their messages
 * came, then its counter of kernel drops. */
#include "base/clock.h"
#include "base/error.h"
#include "transport/options.h"
#include "transport/udp_node.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NODES = 3, TOPICS = 2, LENGTH = 3000 };

static const wb_pubsub *const table = &wb_udp_pubsub;

static void skip_text(void *context, const char *key, const char *value)
{
    (void)context, (void)key, (void)value;
}

static void skip_number(void *context, const char *key, int64_t value)
{
    (void)context, (void)key, (void)value;
}

static void print_drops(void *context, const char *key, uint64_t value)
{
    (void)context;
    if (strcmp(key, "kernel_drops") == 0) {
        printf(" %" PRIu64 "\n", value);
    }
}

static wb_status join(void *const nodes[NODES], char addresses[NODES][WB_NODE_ADDRESS_MAX])
{
    for (uint32_t reader = 1; reader < NODES; reader++) {
        WB_TRY(table->connect(nodes[0], reader, addresses[reader]));
        WB_TRY(table->connect(nodes[reader], 0, addresses[0]));
    }
    for (int waiting = 1; waiting > 0; wb_sleep_ns(WB_MS)) {
        waiting = 0;
        for (uint32_t at = 0; at < NODES * TOPICS; at++) {
            const wb_status status = table->ready(nodes[at / TOPICS], at % TOPICS);
            WB_TRY(status == WB_AGAIN ? WB_OK : status);
            waiting += status == WB_AGAIN;
        }
    }
    return WB_OK;
}

static wb_status flood(void *const nodes[NODES], long count)
{
    static const char bytes[LENGTH];
    for (long sent = 0; sent < TOPICS * count;) {
        const wb_status status = table->publish(nodes[0], sent >= count, bytes, LENGTH);
        WB_TRY(status == WB_AGAIN ? WB_OK : status);
        sent += status == WB_OK;
    }
    while (table->flush(nodes[0]) == WB_AGAIN) {
    }
    wb_sleep_ns(100 * WB_MS);
    for (uint32_t reader = 1; reader < NODES; reader++) {
        /* A probe that is passed over costs a call too. */
        for (int misses = 0; misses < 200;) {
            uint32_t topic;
            wb_message message;
            if (table->receive(nodes[reader], &topic, &message, 0) == WB_OK) {
                printf("%u", topic);
            } else {
                misses++;
            }
        }
        table->describe(nodes[reader], &(wb_describer){NULL, skip_text, skip_number, print_drops});
    }
    return WB_OK;
}

int main(int argc, char **argv)
{
    if (argc != 4 && argc != 7) {
        return 2;
    }
    static const uint32_t numbers[NODES] = {0, 1, 2};
    static char addresses[NODES][WB_NODE_ADDRESS_MAX];
    const wb_topic topic = {"flood", LENGTH, 0, {WB_BEST_EFFORT, 0}, numbers, 1, numbers + 1, 2};
    const wb_topic *const topics[TOPICS] = {&topic, &topic};
    const wb_option_value options[WB_MAX_OPTIONS] = {[WB_UDP_BUFFER].number = strtod(argv[3], NULL),
                                                     [WB_UDP_MULTICAST].number =
                                                         strcmp(argv[2], "on") == 0};
    const char *const hosts[NODES] = {argv[4], argv[4], argv[argc - 2]};
    wb_error error = {""};
    const wb_config common = {
        .max_payload_bytes = LENGTH, .run_id = "graph", .options = options, .error = &error};
    wb_node_config configs[NODES];
    void *nodes[NODES];
    uint32_t opened = 0;
    wb_status status = WB_OK;
    for (; status == WB_OK && opened < NODES; opened += status == WB_OK) {
        configs[opened] = (wb_node_config){sizeof(wb_node_config),   &common, opened, NODES,
                                           argc == 7 ? hosts : NULL, topics,  TOPICS};
        status = argc == 7 && opened == 2 &&
                         setns(open(argv[6], O_RDONLY | O_CLOEXEC), CLONE_NEWNET) != 0
                     ? wb_fail_errno(&error, WB_FAILED, "cannot enter %s", argv[6])
                     : table->open(&configs[opened], &nodes[opened], addresses[opened]);
    }
    status = status == WB_OK ? join(nodes, addresses) : status;
    status = status == WB_OK ? flood(nodes, strtol(argv[1], NULL, 10)) : status;
    while (opened > 0) {
        table->close(nodes[--opened]);
    }
    fputs(error.text, stderr);
    return (int)status;
}
