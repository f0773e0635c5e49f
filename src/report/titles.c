#include "report/titles.h"

#include "benches/bench.h"
#include "report/naming.h"

#include <string.h>

static const char *host_of(const wb_entry *entry)
{
    return wb_fields_text(&entry->source->document.host, "name");
}

static const char *title_of(wb_pool *pool, const wb_group *group, bool several_hosts)
{
    if (group->kind == WB_GROUP_OF_LOGS) {
        return "Histogram logs";
    }
    const wb_point *point = group->first->point;
    const char *far_end = wb_far_end_of(group->first);
    wb_texts parts = {0};
    const wb_bench *bench = wb_bench_named(point->spec.bench);
    const bool scenario = group->kind == WB_GROUP_OF_SCENARIO;
    if (scenario) {
        wb_texts_addf(pool, &parts, "Scenario%s%s", point->spec.graph[0] != '\0' ? " " : "",
                      point->spec.graph);
    } else if (group->kind == WB_GROUP_OF_FANOUT) {
        wb_texts_addf(pool, &parts, "Fan-out of %s",
                      wb_name_size((double)point->spec.payload_bytes).text);
    } else if (bench == NULL) {
        wb_texts_addf(pool, &parts, "Bench “%s”", point->spec.bench);
    } else {
        wb_texts_add(pool, &parts, wb_rate_of(point) > 0 ? bench->paced_title : bench->title);
    }
    if (group->kind == WB_GROUP_BY_LOAD) {
        wb_texts_addf(pool, &parts, "at %s", wb_name_size((double)point->spec.payload_bytes).text);
    } else if (wb_rate_of(point) > 0 && !scenario) {
        wb_texts_addf(pool, &parts, "at %s", wb_name_rate(wb_rate_of(point)).text);
    }
    if (several_hosts && host_of(group->first)[0] != '\0') {
        wb_texts_addf(pool, &parts, "%s %s", far_end[0] != '\0' ? "from" : "on",
                      host_of(group->first));
    }
    if (far_end[0] != '\0') {
        wb_texts_addf(pool, &parts, "to %s", far_end);
    }
    return wb_texts_join(pool, &parts, " ");
}

static const char *members_of(wb_pool *pool, const wb_group *group)
{
    size_t measured = 0;
    for (size_t at = 0; at < group->series_count; at++) {
        measured += group->series[at]->first->ok;
    }
    const char *first = measured > 0 ? wb_transport_of(group->first->point) : "not measured";
    return measured > 1 ? wb_pool_text(pool, "%s and %zu more", first, measured - 1) : first;
}

static void title_groups(const wb_series_index *index)
{
    wb_pool *pool = index->pool;
    bool several_hosts = false;
    for (size_t at = 0; at < index->group_count; at++) {
        const wb_group *group = index->groups[at];
        several_hosts |= group->kind != WB_GROUP_OF_LOGS &&
                         strcmp(host_of(group->first), host_of(index->entries[0])) != 0;
    }
    wb_map titles = {0};
    for (size_t at = 0; at < index->group_count; at++) {
        wb_group *group = index->groups[at];
        group->title = wb_map_use(pool, &titles, title_of(pool, group, several_hosts))->key;
    }
    for (size_t at = 0; at < index->group_count; at++) {
        wb_group *group = index->groups[at];
        if (wb_map_find(&titles, group->title)->uses > 1) {
            group->title = wb_pool_text(pool, "%s (%s)", group->title, members_of(pool, group));
        }
    }
}

/* A point without figures may lack settings, unless it has one of a list of values. */
static bool has_conditions(const wb_series *series)
{
    return series->first->ok || series->first->point->spec.variant[0] != '\0';
}

/* Counts a series, and each of its conditions below it. */
static void tally(wb_pool *pool, wb_map *map, const char *key, const wb_series *series)
{
    wb_map *conditions = &wb_map_use(pool, map, key)->inner;
    for (size_t at = 0; at < series->conditions.count; at++) {
        wb_map_use(pool, conditions, series->conditions.items[at]->key);
    }
}

static wb_texts terms_of(wb_pool *pool, const wb_series *series)
{
    wb_texts terms = {0};
    wb_name_terms(pool, series->first->point, &terms);
    return terms;
}

/* Adds the terms that a rival in its group lacks, unless an option of that name is there. */
static void add_terms(wb_pool *pool, const wb_series *series, wb_texts *asides)
{
    const wb_texts terms = terms_of(pool, series);
    for (size_t at = 0; at < terms.count; at++) {
        const char *term = terms.items[at];
        bool differs = false;
        for (size_t slot = 0; !differs && slot < series->group->series_count; slot++) {
            const wb_series *rival = series->group->series[slot];
            const wb_texts its = terms_of(pool, rival);
            differs = rival->first->ok && !rival->is_harness && !wb_texts_have(&its, term);
        }
        for (size_t slot = 0; slot < asides->count; slot++) {
            differs &= strncmp(asides->items[slot], term, strcspn(term, "=") + 1) != 0;
        }
        if (differs) {
            wb_texts_add(pool, asides, term);
        }
    }
}

static bool is_shared(const wb_map_item *all, const char *condition)
{
    return wb_map_find(&all->inner, condition)->uses == all->uses;
}

/* The conditions that another series of its transport lacks. The wait and the batch move a figure
 * so far that they are named when any series of the group differs. */
static const char *name_series(wb_pool *pool, const wb_series *series, const wb_map *tallies)
{
    const wb_point *point = series->first->point;
    wb_texts asides = {0};
    if (series->is_harness) {
        wb_texts_add(pool, &asides, "harness");
    }
    for (size_t at = 0; has_conditions(series) && at < series->conditions.count; at++) {
        const char *condition = series->conditions.items[at]->key;
        const bool wait = strncmp(condition, "wait ", 5) == 0;
        const bool weighty = !series->is_harness && (wait || strncmp(condition, "batch ", 6) == 0);
        const bool usual =
            strcmp(condition, "batch 1") == 0 && strstr(point->spec.variant, "/batch=") == NULL;
        if (!usual &&
            !is_shared(wb_map_find(tallies, weighty ? "" : wb_transport_of(point)), condition)) {
            wb_texts_add(pool, &asides, wait ? condition + 5 : condition);
        }
    }
    add_terms(pool, series, &asides);
    return asides.count > 0 ? wb_pool_text(pool, "%s (%s)", series->transport,
                                           wb_texts_join(pool, &asides, ", "))
                            : series->transport;
}

static void name_lines(wb_pool *pool, const wb_group *group, wb_map *styles)
{
    wb_map tallies = {0}; /* by transport, and under "" for the whole group */
    for (size_t at = 0; at < group->series_count; at++) {
        const wb_series *series = group->series[at];
        if (has_conditions(series)) {
            tally(pool, &tallies, wb_transport_of(series->first->point), series);
        }
        if (has_conditions(series) && !series->is_harness) {
            tally(pool, &tallies, "", series);
        }
    }
    wb_map transports = {0};
    wb_map names = {0};
    for (size_t at = 0; at < group->series_count; at++) {
        wb_series *series = group->series[at];
        /* A transport keeps its style from group to group; its second series gets another. */
        const char *style =
            wb_pool_text(pool, "%zu %s", wb_map_use(pool, &transports, series->transport)->uses,
                         series->transport);
        series->line = (wb_chart_line){
            .name = wb_map_use(pool, &names, name_series(pool, series, &tallies))->key,
            .style = series->is_harness ? 0 : wb_map_use(pool, styles, style)->place,
            .look = series->is_harness ? "harness" : NULL};
    }
    for (size_t at = 0; at < group->series_count; at++) {
        wb_series *series = group->series[at];
        if (wb_map_find(&names, series->line.name)->uses > 1) {
            series->line.name =
                wb_pool_text(pool, "%s (%s)", series->line.name, series->first->source->name);
        }
    }
}

void wb_name_groups_and_series(wb_series_index *index)
{
    title_groups(index);
    wb_map styles = {0};
    for (size_t at = 0; at < index->group_count; at++) {
        name_lines(index->pool, index->groups[at], &styles);
    }
}
