#include "scenario_text.h"

#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    wb_pool *pool;
    wb_graph graph;
    wb_warnings warnings;
    wb_error error;
} last;

static wb_status parse(const char *text, const wb_scenario_options *options)
{
    wb_pool_free(last.pool);
    wb_warnings_free(&last.warnings);
    last.pool = wb_pool_new();
    /* A copy that is freed at once, so that a sanitiser sees a graph that points into it. */
    char *copy = strdup(text);
    const wb_status status = wb_scenario_parse(last.pool, "s.yaml", copy, strlen(text), options,
                                               &last.graph, &last.warnings, &last.error);
    free(copy);
    return status;
}

const wb_graph *scenario_read_with(const char *text, wb_scenario_options options)
{
    if (parse(text, &options) != WB_OK) {
        fail_msg("%s", last.error.text);
    }
    return &last.graph;
}

const wb_graph *scenario_read(const char *text)
{
    return scenario_read_with(text, (wb_scenario_options){0});
}

const char *scenario_refusal(const char *text)
{
    if (parse(text, &(wb_scenario_options){0}) != WB_BAD_INPUT) {
        fail_msg("this was not refused: %.300s", text);
    }
    return last.error.text;
}

const char *scenario_warnings(void)
{
    const char *all = "";
    for (size_t at = 0; at < last.warnings.count; at++) {
        const wb_warning *warning = &last.warnings.items[at];
        all = wb_pool_text(last.pool, "%s%s: %s\n", all, warning->kind, warning->text);
    }
    return all;
}

static const char *names_of(const wb_graph *graph, const uint32_t *nodes, uint32_t count)
{
    wb_texts names = {0};
    for (uint32_t at = 0; at < count; at++) {
        wb_texts_add(last.pool, &names, graph->nodes[nodes[at]].name);
    }
    return wb_texts_join(last.pool, &names, " ");
}

const char *scenario_publishers(const wb_graph *graph, size_t topic)
{
    const wb_topic *ends = &graph->topics[topic].topic;
    return names_of(graph, ends->publishers, ends->publisher_count);
}

const char *scenario_subscribers(const wb_graph *graph, size_t topic)
{
    const wb_topic *ends = &graph->topics[topic].topic;
    return names_of(graph, ends->subscribers, ends->subscriber_count);
}

const char *scenario_repeat(const char *head, const char *item, size_t count, const char *tail)
{
    static wb_pool *kept;
    kept = kept != NULL ? kept : wb_pool_new();
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    fputs(head, out);
    for (size_t number = 0; number < count; number++) {
        for (const char *letter = item; *letter != '\0'; letter++) {
            *letter == '@' ? fprintf(out, "%zu", number) : fputc(*letter, out);
        }
    }
    fputs(tail, out);
    fclose(out);
    const char *copy = wb_pool_text(kept, "%s", text);
    free(text);
    return copy;
}
