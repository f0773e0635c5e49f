#include "cli/scenario_file.h"

#include "codec/scenario.h"

#include <stdlib.h>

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
    for (const wb_far_host *far = config->far_hosts; far < config->far_hosts + config->far_count;
         far++) {
        *WB_APPEND(wb_cli_pool(), hosts, count) =
            (wb_graph_host){far->name, far->address, far->command, 0};
    }
    return (wb_scenario_options){.duration_ns = wb_selection_first(selection).duration_ns,
                                 .hosts = hosts,
                                 .host_count = count};
}

static void take_hosts(const struct argp_state *state, const wb_graph *graph,
                       wb_session_config *config)
{
    config->far_count = 0;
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
    if (wb_scenario_read(pool, path, &options, graph, &warnings, &error) != WB_OK) {
        exit(wb_cli_fail(WB_BAD_INPUT, &error));
    }
    wb_cli_warn_all(&warnings);
    take_hosts(state, graph, config);
    selection->scenario = graph;
    wb_selection_set(selection, WB_SETTING_bench, (wb_value){.text = "scenario"});
}
