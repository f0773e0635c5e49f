/* Scenario files of both formats. */
#include "codec/scenario.h"

#include <stdlib.h>
#include <string.h>

static void require(int condition)
{
    if (!condition) {
        abort();
    }
}

static void require_sound(const wb_graph *graph)
{
    require(strcmp(graph->hosts[0].name, "local") == 0);
    for (size_t at = 0; at < graph->topic_count; at++) {
        const char *name = graph->topics[at].topic.name;
        require(name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] == '\0');
        require(graph->topics[at].deadline_ns >= 0);
        for (size_t other = 0; other < at; other++) {
            require(strcmp(graph->topics[other].topic.name, name) != 0);
        }
    }
    for (size_t at = 0; at < graph->node_count; at++) {
        const wb_graph_node *node = &graph->nodes[at];
        require(node->name[0] != '\0' && strlen(node->name) <= WB_MAX_NAME_BYTES);
        require(node->cpus[strspn(node->cpus, "0123456789,-")] == '\0');
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const wb_scenario_options options = {.allow_launch = length % 2 == 0};
    wb_pool *pool = wb_pool_new();
    wb_graph graph;
    wb_warnings warnings = {0};
    wb_error error;
    const wb_status status = wb_scenario_parse(pool, "file", length > 0 ? (const char *)bytes : "",
                                               length, &options, &graph, &warnings, &error);
    if (status == WB_OK) {
        require_sound(&graph);
        for (size_t at = 0; at < graph.host_count; at++) {
            require(options.allow_launch || graph.hosts[at].launch[0] == '\0');
        }
    } else {
        require(status == WB_BAD_INPUT && strncmp(error.text, "file:", 5) == 0);
        require(strpbrk(error.text, "\033\r\n") == NULL);
    }
    wb_warnings_free(&warnings);
    wb_pool_free(pool);
    return 0;
}
