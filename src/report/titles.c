#include "report/titles.h"

#include "benches/bench.h"
#include "report/naming.h"

#include <string.h>

static const char *host_of(const wb_entry *entry)
{
    return wb_fields_text(&entry->source->document.host, "name");
}

static const char *title_of(wb_pool *pool, const wb_group *group, bool several_hosts,
                            bool several_scenarios)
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
        wb_texts_add(pool, &parts, "Scenario");
        if (several_scenarios && point->spec.graph[0] != '\0') {
            wb_texts_add(pool, &parts, point->spec.graph);
        }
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
    if ((several_hosts || far_end[0] != '\0') && host_of(group->first)[0] != '\0') {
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
    wb_map scenarios = {0};
    for (size_t at = 0; at < index->group_count; at++) {
        const wb_group *group = index->groups[at];
        several_hosts |= group->kind != WB_GROUP_OF_LOGS &&
                         strcmp(host_of(group->first), host_of(index->entries[0])) != 0;
        if (group->kind == WB_GROUP_OF_SCENARIO) {
            wb_map_use(pool, &scenarios, group->first->point->spec.graph);
        }
    }
    wb_map titles = {0};
    for (size_t at = 0; at < index->group_count; at++) {
        wb_group *group = index->groups[at];
        const char *title = title_of(pool, group, several_hosts, scenarios.count > 1);
        group->title = wb_map_use(pool, &titles, title)->key;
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

static const char *name_hosts(wb_pool *pool, const wb_entry *entry)
{
    const wb_document *document = &entry->source->document;
    const size_t count = WB_MAX(document->host_count, wb_far_end_of(entry)[0] != '\0' ? 2U : 1U);
    size_t kernels = count;
    for (size_t at = 0; at < document->host_count; at++) {
        kernels -= document->hosts[at].kernel_of[0] != '\0';
    }
    return count == 1
               ? "one host"
               : wb_pool_text(pool, "%s hosts%s", count == 2 ? "two" : wb_format_count(count).text,
                              kernels == 1 ? " on one kernel" : "");
}

/* What the series of one group have and lack. */
typedef struct rivals {
    wb_pool *pool;
    bool mixes_hosts;  /* the report has figures of one host and of two */
    wb_map conditions; /* by transport, and under "" for the whole group */
    wb_map terms;
    size_t measured;
} rivals;

static void count_rival(rivals *all, const wb_series *series)
{
    const wb_point *point = series->first->point;
    if (has_conditions(series)) {
        tally(all->pool, &all->conditions, wb_transport_of(point), series);
    }
    if (has_conditions(series) && !series->is_harness) {
        tally(all->pool, &all->conditions, "", series);
    }
    if (series->first->ok && !series->is_harness) {
        wb_texts terms = {0};
        wb_name_terms(all->pool, point, &terms);
        for (size_t at = 0; at < terms.count; at++) {
            wb_map_use(all->pool, &all->terms, terms.items[at]);
        }
        all->measured++;
    }
}

typedef enum name_use { IN_A_LEGEND, ON_ITS_LINK, IN_FULL } name_use;

/* Adds the terms that a rival lacks, unless an option of that name is there. */
static void add_terms(const rivals *all, const wb_point *point, name_use use, wb_texts *asides)
{
    wb_texts terms = {0};
    wb_name_terms(all->pool, point, &terms);
    const char *path = wb_path_of(point);
    if (use == IN_FULL && path[0] != '\0' && strcmp(path, point->spec.transport) != 0) {
        wb_texts_addf(all->pool, &terms, "path=%s", path);
    }
    for (size_t at = 0; at < terms.count; at++) {
        const char *term = terms.items[at];
        const wb_map_item *seen = wb_map_find(&all->terms, term);
        bool named = use == IN_FULL || seen == NULL || seen->uses < all->measured;
        for (size_t slot = 0; slot < asides->count; slot++) {
            named &= strncmp(asides->items[slot], term, strcspn(term, "=") + 1) != 0;
        }
        if (named) {
            wb_texts_add(all->pool, asides, term);
        }
    }
}

static bool is_shared(const wb_map_item *all, const char *condition)
{
    const wb_map_item *seen = all != NULL ? wb_map_find(&all->inner, condition) : NULL;
    return seen != NULL && seen->uses == all->uses;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The conditions that another series of its transport lacks. The wait and the batch move a figure
 * so far that they are named when any series of the group differs. */
static void add_conditions(const rivals *all, const wb_series *series, name_use use,
                           wb_texts *asides)
{
    const wb_point *point = series->first->point;
    for (size_t at = 0; has_conditions(series) && at < series->conditions.count; at++) {
        const char *condition = series->conditions.items[at]->key;
        const bool wait = starts_with(condition, "wait ");
        const bool link = starts_with(condition, "link ");
        const bool weighty =
            !series->is_harness && (wait || link || starts_with(condition, "batch "));
        const bool usual =
            strcmp(condition, "batch 1") == 0 && strstr(point->spec.variant, "/batch=") == NULL;
        const bool shared = is_shared(
            wb_map_find(&all->conditions, weighty ? "" : wb_transport_of(point)), condition);
        if (!usual && !(link && use == ON_ITS_LINK) && (!shared || (wait && use == IN_FULL))) {
            wb_texts_add(all->pool, asides, wait ? condition + strlen("wait ") : condition);
        }
    }
}

static const char *asides_of(const rivals *all, const wb_series *series, name_use use)
{
    const wb_entry *first = series->first;
    wb_texts asides = {0};
    if (series->is_harness || wb_is_yardstick(first->point)) {
        wb_texts_add(all->pool, &asides, series->is_harness ? "harness" : "yardstick");
    }
    add_conditions(all, series, use, &asides);
    add_terms(all, first->point, use, &asides);
    if (first->source->kind == WB_SOURCE_RESULT &&
        (use == IN_FULL || (use == IN_A_LEGEND && all->mixes_hosts))) {
        wb_texts_add(all->pool, &asides, name_hosts(all->pool, first));
    }
    if (use == IN_FULL && !series->mixes_runs && first->run[0] != '\0') {
        wb_texts_add(all->pool, &asides, first->run);
    }
    return wb_texts_join(all->pool, &asides, ", ");
}

static const char *with_aside(wb_pool *pool, const char *name, const char *aside)
{
    return aside[0] != '\0' ? wb_pool_text(pool, "%s (%s)", name, aside) : name;
}

static const char *name_setup(const rivals *all, const wb_group *group)
{
    wb_texts parts = {0};
    wb_texts_add(all->pool, &parts, name_hosts(all->pool, group->first));
    const wb_map *conditions = &group->first->series->conditions;
    for (size_t at = 0; at < conditions->count; at++) {
        const char *condition = conditions->items[at]->key;
        if ((starts_with(condition, "wait ") || starts_with(condition, "link ")) &&
            is_shared(wb_map_find(&all->conditions, ""), condition)) {
            wb_texts_add(all->pool, &parts, condition);
        }
    }
    for (size_t at = 0; at < all->terms.count; at++) {
        if (all->terms.items[at]->uses == all->measured) {
            wb_texts_add(all->pool, &parts, all->terms.items[at]->key);
        }
    }
    return group->kind == WB_GROUP_OF_LOGS ? "" : wb_texts_join(all->pool, &parts, ", ");
}

static void name_lines(wb_pool *pool, wb_group *group, bool mixes_hosts, wb_map *styles)
{
    rivals all = {.pool = pool, .mixes_hosts = mixes_hosts};
    for (size_t at = 0; at < group->series_count; at++) {
        count_rival(&all, group->series[at]);
    }
    group->setup = name_setup(&all, group);
    wb_map transports = {0};
    wb_map names = {0};
    for (size_t at = 0; at < group->series_count; at++) {
        wb_series *series = group->series[at];
        /* A transport keeps its style from group to group; its second series gets another. */
        const char *style =
            wb_pool_text(pool, "%zu %s", wb_map_use(pool, &transports, series->transport)->uses,
                         series->transport);
        const char *name =
            with_aside(pool, series->transport, asides_of(&all, series, IN_A_LEGEND));
        series->line = (wb_chart_line){
            .name = wb_map_use(pool, &names, name)->key,
            .style = series->is_harness ? 0 : wb_map_use(pool, styles, style)->place,
            .look = series->is_harness ? "harness" : NULL};
        series->name_on_its_link =
            with_aside(pool, series->transport, asides_of(&all, series, ON_ITS_LINK));
        series->details = asides_of(&all, series, IN_FULL);
    }
    for (size_t at = 0; at < group->series_count; at++) {
        wb_series *series = group->series[at];
        if (wb_map_find(&names, series->line.name)->uses > 1) {
            const char *file = series->first->source->name;
            series->line.name = with_aside(pool, series->line.name, file);
            series->name_on_its_link = with_aside(pool, series->name_on_its_link, file);
        }
    }
}

static void name_runs(const wb_series_index *index)
{
    bool several = false;
    for (size_t at = 0; at < index->count; at++) {
        several |= index->entries[at]->source != index->entries[0]->source;
    }
    for (size_t at = 0; at < index->count; at++) {
        wb_entry *entry = index->entries[at];
        entry->run =
            several && entry->source->kind == WB_SOURCE_RESULT
                ? wb_name_run(index->pool, entry->source->name, entry->source->document.date)
                : "";
    }
}

void wb_name_groups_and_series(wb_series_index *index)
{
    title_groups(index);
    name_runs(index);
    bool seen[2] = {0};
    for (size_t at = 0; at < index->group_count; at++) {
        seen[wb_far_end_of(index->groups[at]->first)[0] != '\0'] = true;
    }
    wb_map styles = {0};
    for (size_t at = 0; at < index->group_count; at++) {
        name_lines(index->pool, index->groups[at], seen[0] && seen[1], &styles);
    }
}
