#include "cli/scenario_file.h"

#include "codec/scenario.h"

#include <stdlib.h>
#include <string.h>

/* The file gives these for each topic, or they mean nothing in a graph. */
static const wb_setting_id overruled[] = {
    WB_SETTING_bench, WB_SETTING_payload_bytes, WB_SETTING_rate_hz, WB_SETTING_reliability,
    WB_SETTING_depth, WB_SETTING_deadline_ns,   WB_SETTING_count};

static wb_scenario_options options_of(const wb_selection *selection,
                                      const wb_session_config *config)
{
    wb_graph_host *hosts = NULL;
    size_t count = 0;
    if (config->local_address != NULL) {
        *WB_APPEND(wb_cli_pool(), hosts, count) =
            (wb_graph_host){"local", config->local_address, "", 0};
    }
    for (size_t at = 0; !config->slurm && at < config->far_count; at++) {
        const wb_far_host *far = &config->far_hosts[at];
        *WB_APPEND(wb_cli_pool(), hosts, count) =
            (wb_graph_host){far->name, far->address, far->command, 0};
    }
    return (wb_scenario_options){.duration_ns = wb_selection_first(selection).duration_ns,
                                 .hosts = hosts,
                                 .host_count = count};
}

/* The first free node with that name, or with any for NULL. */
static const wb_far_host *take_node(const wb_session_config *config, bool *taken, const char *name)
{
    for (size_t at = 0; at < config->far_count; at++) {
        if (!taken[at] && (name == NULL || strcasecmp(config->far_hosts[at].name, name) == 0)) {
            taken[at] = true;
            return &config->far_hosts[at];
        }
    }
    return NULL;
}

/* Gives each host without a launch the node of its own name, or else the next that is free. */
static wb_status assign_nodes(const wb_session_config *config, wb_graph *graph, wb_error *error)
{
    bool taken[WB_MAX_HOSTS] = {false};
    wb_graph_host *const end = graph->hosts + graph->host_count;
    const wb_far_host *node = NULL;
    for (wb_graph_host *host = graph->hosts + 1; host < end; host++) {
        if (host->launch[0] == '\0' && (node = take_node(config, taken, host->name)) != NULL) {
            host->launch = node->command;
            host->address = host->address[0] != '\0' ? host->address : node->address;
        }
    }
    for (wb_graph_host *host = graph->hosts + 1; host < end; host++) {
        if (host->launch[0] != '\0') {
            continue;
        }
        if ((node = take_node(config, taken, NULL)) == NULL) {
            return wb_graph_fail(graph, host->line, error,
                                 "host '%s' gets no node: the allocation has %zu besides this one",
                                 host->name, config->far_count);
        }
        if (host->address[0] != '\0') {
            wb_cli_warn("ignored", "the `addr` of host '%s' is ignored: it is the node %s, at %s",
                        host->name, node->name, node->address);
        }
        host->launch = node->command;
        host->address = node->address;
    }
    if (memchr(taken, true, sizeof taken) == NULL) {
        wb_cli_warn("ignored", "--slurm is ignored: no node runs on a host that lacks a `launch`");
    }
    return wb_graph_check(graph, error);
}

static void take_hosts(const struct argp_state *state, const wb_graph *graph,
                       wb_session_config *config)
{
    config->far_count = 0;
    config->far_hosts = NULL;
    config->launch = NULL;
    config->local_address = config->peer_address = NULL;
    for (const wb_graph_host *host = graph->hosts; host < graph->hosts + graph->host_count;
         host++) {
        if (host == graph->hosts ? host->address[0] != '\0' : host->launch[0] != '\0') {
            wb_cli_add_host(state, host->name, host->name, host->address, host->launch, config);
        }
    }
}

void wb_cli_select_scenario(const struct argp_state *state, const char *path, bool allow_launch,
                            wb_selection *selection, wb_session_config *config)
{
    wb_pool *pool = wb_cli_pool();
    for (size_t at = 0; at < WB_COUNT(overruled); at++) {
        if (wb_selection_has(selection, overruled[at])) {
            wb_cli_warn("ignored", "--%s is ignored: a scenario's file says what is sent",
                        wb_settings[overruled[at]].flag);
            selection->values[overruled[at]].count = 0;
        }
    }
    wb_scenario_options options = options_of(selection, config);
    options.allow_launch = allow_launch;
    wb_graph *graph = wb_pool_alloc(pool, 1, sizeof *graph);
    wb_warnings warnings = {.pool = pool};
    wb_error error;
    if (wb_scenario_read(pool, path, &options, graph, &warnings, &error) != WB_OK ||
        (config->slurm && assign_nodes(config, graph, &error) != WB_OK)) {
        exit(wb_cli_fail(WB_BAD_INPUT, &error));
    }
    wb_cli_warn_all(&warnings);
    take_hosts(state, graph, config);
    selection->scenario = graph;
    wb_selection_set(selection, WB_SETTING_bench, (wb_value){.text = "scenario"});
}
