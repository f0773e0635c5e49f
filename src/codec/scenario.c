#include "codec/scenario.h"

#include "base/file.h"
#include "base/units.h"
#include "codec/scenario_internal.h"

#include <stdlib.h>
#include <strings.h>

/* iRobot's files have a list of nodes and no topics. */
static bool is_irobot(const wb_yaml *root)
{
    bool lists_nodes = false;
    for (size_t at = 0; at < root->count; at++) {
        const wb_yaml *item = &root->items[at];
        if (strcasecmp(item->key, "topics") == 0) {
            return false;
        }
        lists_nodes |= strcasecmp(item->key, "nodes") == 0 && item->kind == WB_YAML_LIST;
    }
    return lists_nodes;
}

static wb_status read_graph(wb_scenario_reader *reader, const char *text, size_t length)
{
    if (length > WB_SCENARIO_MAX_BYTES) {
        return wb_scenario_fail(reader, 0, "it is over the limit of %s",
                                wb_format_size(WB_SCENARIO_MAX_BYTES).text);
    }
    wb_yaml root;
    WB_TRY(wb_scenario_load(reader, text, length, &root));
    if (root.kind != WB_YAML_MAP) {
        return wb_scenario_fail(reader, root.line, "this is not a scenario: it has no `topics:`");
    }
    WB_TRY(is_irobot(&root) ? wb_scenario_read_irobot(reader, &root)
                            : wb_scenario_read_native(reader, &root));
    if (reader->options->duration_ns > 0) {
        reader->graph->duration_ns = reader->options->duration_ns;
    }
    wb_graph_name_topics(reader->pool, reader->graph);
    return wb_graph_check(reader->graph, reader->error);
}

wb_status wb_scenario_parse(wb_pool *pool, const char *name, const char *text, size_t length,
                            const wb_scenario_options *options, wb_graph *graph,
                            wb_warnings *warnings, wb_error *error)
{
    *graph = (wb_graph){.file = wb_pool_text(pool, "%s", name)};
    wb_scenario_reader reader = {pool, wb_pool_new(), options, graph, warnings, error};
    const wb_status status = read_graph(&reader, text, length);
    wb_pool_free(reader.scratch);
    return status;
}

wb_status wb_scenario_read(wb_pool *pool, const char *path, const wb_scenario_options *options,
                           wb_graph *graph, wb_warnings *warnings, wb_error *error)
{
    char *text;
    size_t length;
    WB_TRY(wb_file_read(path, WB_SCENARIO_MAX_BYTES, &text, &length, error));
    const wb_status status =
        wb_scenario_parse(pool, path, text, length, options, graph, warnings, error);
    free(text);
    return status;
}
