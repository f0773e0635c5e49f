/* Scenario files: wirebench's own YAML, and iRobot's topologies. docs/scenarios.md has the format.
 */
#ifndef WB_CODEC_SCENARIO_H
#define WB_CODEC_SCENARIO_H

#include "base/warnings.h"
#include "model/graph.h"

/* graph.h has the limits on what a file describes. */
enum {
    WB_SCENARIO_MAX_BYTES = 4 << 20,
    WB_SCENARIO_MAX_NESTING = 16,
    WB_SCENARIO_MAX_ANCHORS = 1024,
    WB_SCENARIO_MAX_ALIASES = 8192,
    WB_SCENARIO_MAX_VALUES = 200000, /* keys too, and an alias counts as all that it stands for */
    WB_SCENARIO_MAX_TEXT_BYTES = 4096
};

/* What the command line adds to a file. Starts as all zeros. */
typedef struct wb_scenario_options {
    int64_t duration_ns;        /* above 0, it replaces the file's */
    const wb_graph_host *hosts; /* each replaces the file's host of that name, or is added */
    size_t host_count;
    bool allow_launch; /* without it, a `launch` in the file that would be run is refused */
} wb_scenario_options;

/* Gives a graph that lives in `pool` and has passed wb_graph_check(). It has only the hosts that
 * nodes run on, and "local". What the file says in vain is added to `warnings`, with the kind
 * "ignored". A fault is WB_BAD_INPUT, and reads "FILE:LINE: cause". */
wb_status wb_scenario_read(wb_pool *pool, const char *path, const wb_scenario_options *options,
                           wb_graph *graph, wb_warnings *warnings, wb_error *error);

/* The same for a text, which messages call `name`. */
wb_status wb_scenario_parse(wb_pool *pool, const char *name, const char *text, size_t length,
                            const wb_scenario_options *options, wb_graph *graph,
                            wb_warnings *warnings, wb_error *error);

#endif
