#include "judge/trend_history.h"

#include "base/hash.h"
#include "base/map.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A run, and what only sorting needs. */
typedef struct dated_run {
    wb_history_run run;
    double seconds;
    uint64_t fingerprint; /* of its labels and figures */
} dated_run;

typedef struct gathered_series {
    wb_history_series series;
    wb_fields conditions;
} gathered_series;

/* Files that were left out for one reason. */
typedef struct omission {
    size_t count;
    const char *first;
} omission;

struct wb_history_builder {
    wb_pool *pool;
    bool any_host_name;
    dated_run *runs;
    size_t run_count;
    size_t given;
    wb_map series; /* of gathered_series, by id and then by conditions */
    omission undated;
    omission pointless;
    omission gaps; /* here points are counted */
};

wb_history_builder *wb_history_start(wb_pool *pool, bool any_host_name)
{
    wb_history_builder *builder = wb_pool_alloc(pool, 1, sizeof *builder);
    builder->pool = pool;
    builder->any_host_name = any_host_name;
    return builder;
}

static void omit(wb_pool *pool, omission *self, const char *name)
{
    if (self->count++ == 0) {
        self->first = wb_pool_text(pool, "%s", name);
    }
}

/* ISO 8601. The time, its fraction and the zone are optional; no zone means UTC. */
static bool parse_date(const char *text, double *seconds)
{
    struct tm date = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    double fraction = 0;
    if (rest != NULL && *rest != '\0') {
        rest = strptime(rest + 1, "%H:%M:%S", &date);
    }
    if (rest != NULL && *rest == '.') {
        char *end;
        fraction = strtod(rest, &end);
        rest = end;
    }
    if (rest != NULL && *rest != '\0') {
        rest = strptime(rest, "%z", &date);
    }
    const double offset = (double)date.tm_gmtoff;
    *seconds = (double)timegm(&date) - offset + fraction;
    return rest != NULL && *rest == '\0' && fraction < 1;
}

static void add_condition(wb_pool *pool, wb_fields *conditions, const char *key, const char *text)
{
    if (text[0] != '\0') {
        *WB_APPEND(pool, conditions->items, conditions->count) =
            (wb_field){.key = key, .text = text};
    }
}

static const char *name_machine(wb_pool *pool, const wb_fields *host, bool any_name)
{
    return host->count == 0
               ? ""
               : wb_pool_text(pool, "%s (%s, %s CPUs)",
                              any_name ? "any" : wb_fields_text(host, "name"),
                              wb_fields_text(host, "cpu"), wb_fields_text(host, "cpus"));
}

/* What `compare` refuses to mix in two documents. */
static wb_fields conditions_of_run(wb_pool *pool, const wb_document *document, bool any_name)
{
    wb_fields conditions = {0};
    add_condition(pool, &conditions, "host", name_machine(pool, &document->host, any_name));
    add_condition(pool, &conditions, "peer host",
                  name_machine(pool, &document->peer_host, any_name));
    wb_texts hosts = {0};
    for (size_t at = 0; at < document->host_count; at++) {
        wb_texts_add(pool, &hosts, name_machine(pool, &document->hosts[at].host, any_name));
    }
    add_condition(pool, &conditions, "hosts", wb_texts_join(pool, &hosts, ", "));
    const wb_field *optimised = wb_fields_find(&document->build, "optimised");
    add_condition(pool, &conditions, "build",
                  wb_fields_number(&document->build, "sanitised") != 0 ? "sanitised"
                  : optimised != NULL && optimised->number == 0        ? "unoptimised"
                                                                       : "");
    return conditions;
}

static int by_key(const void *left, const void *right)
{
    return strcmp(((const wb_field *)left)->key, ((const wb_field *)right)->key);
}

static wb_fields conditions_of_point(wb_pool *pool, const wb_point *point, const wb_fields *of_run)
{
    wb_fields conditions = wb_spec_conditions(pool, &point->spec, 0);
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        /* A value that only a newer release knows is among the `found`. */
        if ((wb_settings[id].traits & WB_CONDITION) != 0 && !wb_spec_has(&point->spec, id)) {
            add_condition(pool, &conditions, wb_setting_name(id),
                          wb_fields_text(&point->found, wb_settings[id].key));
        }
    }
    add_condition(pool, &conditions, "cpus", point->spec.cpus);
    add_condition(pool, &conditions, "remote", wb_fields_text(&point->found, "remote"));
    add_condition(pool, &conditions, "figure",
                  wb_point_cost(point).from_throughput ? "throughput" : "latency");
    if (wb_spec_is_scenario(&point->spec)) { /* any other id has its size */
        add_condition(pool, &conditions, "size", wb_format_size(point->spec.payload_bytes).text);
    }
    for (size_t at = 0; at < of_run->count; at++) {
        add_condition(pool, &conditions, of_run->items[at].key, of_run->items[at].text);
    }
    qsort(conditions.items, conditions.count, sizeof(wb_field), by_key);
    return conditions;
}

static wb_fields copy_texts(wb_pool *pool, const wb_fields *fields)
{
    wb_fields copy = {0};
    for (size_t at = 0; at < fields->count; at++) {
        wb_fields_set_text(pool, &copy, fields->items[at].key, fields->items[at].text);
    }
    return copy;
}

static wb_history_series *series_of(wb_history_builder *self, wb_pool *scratch,
                                    const wb_point *point, const wb_fields *of_run)
{
    const wb_fields conditions = conditions_of_point(scratch, point, of_run);
    wb_texts parts = {wb_pool_alloc(scratch, 2 * conditions.count, sizeof(char *)), 0};
    for (size_t at = 0; at < conditions.count; at++) {
        parts.items[parts.count++] = conditions.items[at].key;
        parts.items[parts.count++] = conditions.items[at].text;
    }
    wb_map_item *named = wb_map_use(self->pool, &self->series, point->id);
    wb_map_item *item = wb_map_use(self->pool, &named->inner, wb_texts_join(scratch, &parts, "\n"));
    if (item->value == NULL) {
        gathered_series *made = item->value = wb_pool_alloc(self->pool, 1, sizeof *made);
        made->series.id = named->key;
        made->series.from_throughput = wb_point_cost(point).from_throughput;
        made->conditions = copy_texts(self->pool, &conditions);
    }
    return &((gathered_series *)item->value)->series;
}

static void add_points(wb_history_builder *self, const wb_document *document, dated_run *run)
{
    wb_pool *scratch = wb_pool_new();
    const wb_fields of_run = conditions_of_run(scratch, document, self->any_host_name);
    for (size_t at = 0; at < document->point_count; at++) {
        const wb_point *point = &document->points[at];
        const wb_cost cost = wb_point_cost(point);
        if (wb_point_is_ok(point) && !point->interrupted && cost.ns > 1e-6 && cost.ns < 1e18) {
            wb_history_series *series = series_of(self, scratch, point, &of_run);
            const bool has_floor =
                cost.floor_ns > 1e-6 && cost.floor_ns < 1e18 && !point->floor_shortfall;
            const bool has_ratio =
                has_floor && point->floor_ratio > 1e-6 && point->floor_ratio < 1e18;
            *WB_APPEND(self->pool, series->samples, series->count) =
                (wb_trend_sample){.ns = cost.ns,
                                  .floor_ns = has_floor ? cost.floor_ns : 0,
                                  .run = self->run_count - 1,
                                  .paired_ratio = has_ratio ? point->floor_ratio : 0,
                                  .floor_kind = wb_hash_bytes(WB_HASH_START, point->floor_words,
                                                              strlen(point->floor_words))};
            run->fingerprint = wb_hash_bytes(run->fingerprint, &cost.ns, sizeof cost.ns);
            run->fingerprint =
                wb_hash_bytes(run->fingerprint, &(uintptr_t){(uintptr_t)series}, sizeof(uintptr_t));
        } else if (point->status != WB_POINT_SKIPPED) {
            omit(self->pool, &self->gaps,
                 wb_pool_text(scratch, "%s in %s", point->id, run->run.file));
        }
    }
    wb_pool_free(scratch);
}

void wb_history_add(wb_history_builder *builder, const char *file, const wb_document *document)
{
    wb_pool *pool = builder->pool;
    const size_t given = builder->given++;
    double seconds;
    if (document->point_count == 0 || !parse_date(document->date, &seconds)) {
        omit(pool, document->point_count == 0 ? &builder->pointless : &builder->undated, file);
        return;
    }
    const char *commit = wb_fields_text(&document->labels, "commit");
    dated_run *run = WB_APPEND(pool, builder->runs, builder->run_count);
    run->seconds = seconds;
    run->run = (wb_history_run){
        .file = wb_pool_text(pool, "%s", file),
        .given = given,
        .date = wb_pool_text(pool, "%s", document->date),
        .commit = wb_pool_text(
            pool, "%s", commit[0] != '\0' ? commit : wb_fields_text(&document->build, "commit")),
        .labels = copy_texts(pool, &document->labels)};
    run->fingerprint = wb_hash_bytes(WB_HASH_START, run->run.commit, strlen(run->run.commit));
    for (size_t at = 0; at < document->labels.count; at++) {
        const char *text = document->labels.items[at].text;
        run->fingerprint = wb_hash_bytes(run->fingerprint, text, strlen(text) + 1);
    }
    add_points(builder, document, run);
}

static int by_date(const void *left, const void *right)
{
    const dated_run *one = *(const dated_run *const *)left;
    const dated_run *other = *(const dated_run *const *)right;
    return one->seconds != other->seconds
               ? (one->seconds > other->seconds) - (one->seconds < other->seconds)
               : (one > other) - (one < other);
}

static bool repeats_an_earlier(const dated_run *const *sorted, size_t at)
{
    for (size_t before = at; before-- > 0 && sorted[before]->seconds == sorted[at]->seconds;) {
        if (sorted[before]->fingerprint == sorted[at]->fingerprint) {
            return true;
        }
    }
    return false;
}

static void warn_of(wb_history *history, omission left_out, const char *what)
{
    if (left_out.count > 0) {
        wb_warn(&history->warnings, "left_out", "%s: %.400s%s", what, left_out.first,
                left_out.count > 1
                    ? wb_pool_text(history->warnings.pool, ", and %zu more", left_out.count - 1)
                    : "");
    }
}

/* Gives each added run's place in the history, or SIZE_MAX for a second copy. */
static const size_t *order_runs(const wb_history_builder *self, wb_history *history)
{
    const dated_run **sorted = wb_pool_alloc(self->pool, self->run_count, sizeof(dated_run *));
    size_t *places = wb_pool_alloc(self->pool, self->run_count, sizeof *places);
    for (size_t at = 0; at < self->run_count; at++) {
        sorted[at] = &self->runs[at];
    }
    qsort(sorted, self->run_count, sizeof(dated_run *), by_date);
    omission copies = {0};
    for (size_t at = 0; at < self->run_count; at++) {
        const bool repeats = repeats_an_earlier(sorted, at);
        places[sorted[at] - self->runs] = repeats ? SIZE_MAX : history->run_count;
        if (repeats) {
            omit(self->pool, &copies, sorted[at]->run.file);
        } else {
            *WB_APPEND(self->pool, history->runs, history->run_count) = sorted[at]->run;
        }
    }
    warn_of(history, copies, "a result that was given twice counts once");
    return places;
}

static int by_run(const void *left, const void *right)
{
    const size_t one = ((const wb_trend_sample *)left)->run;
    const size_t other = ((const wb_trend_sample *)right)->run;
    return (one > other) - (one < other);
}

static void order_samples(wb_history_series *series, const size_t *places)
{
    for (size_t at = 0; at < series->count; at++) {
        series->samples[at].run = places[series->samples[at].run];
    }
    qsort(series->samples, series->count, sizeof(wb_trend_sample), by_run);
    while (series->count > 0 && series->samples[series->count - 1].run == SIZE_MAX) {
        series->count--;
    }
}

/* Gives each series of one id the conditions that it does not share with all the others. */
static void name_variants(wb_pool *pool, const wb_map *siblings)
{
    wb_pool *scratch = wb_pool_new();
    wb_map tally = {0};
    wb_texts *own = wb_pool_alloc(scratch, siblings->count, sizeof *own);
    for (size_t at = 0; at < siblings->count; at++) {
        const wb_fields *conditions = &((gathered_series *)siblings->items[at]->value)->conditions;
        for (size_t each = 0; each < conditions->count; each++) {
            const wb_field *field = &conditions->items[each];
            const char *text = wb_pool_text(scratch, "%s=%s", field->key, field->text);
            *WB_APPEND(scratch, own[at].items, own[at].count) =
                wb_map_use(scratch, &tally, text)->key;
        }
    }
    for (size_t at = 0; at < siblings->count; at++) {
        wb_texts telling = {0};
        for (size_t each = 0; each < own[at].count; each++) {
            if (wb_map_find(&tally, own[at].items[each])->uses < siblings->count) {
                wb_texts_add(scratch, &telling, own[at].items[each]);
            }
        }
        ((gathered_series *)siblings->items[at]->value)->series.variant =
            wb_texts_join(pool, &telling, ", ");
    }
    wb_pool_free(scratch);
}

static void warn_of_series(wb_pool *pool, wb_history *history, bool any_host_name)
{
    omission short_ones = {0};
    omission split = {0};
    bool by_host = false;
    for (size_t at = 0; at < history->series_count; at++) {
        const wb_history_series *series = &history->series[at];
        if (series->count < (size_t)2 * WB_TREND_LEAST_RUNS) {
            omit(pool, &short_ones, series->id);
        }
        if (series->variant[0] != '\0') {
            omit(pool, &split, wb_pool_text(pool, "%s with %s", series->id, series->variant));
            by_host |= strstr(series->variant, "host=") != NULL ||
                       strstr(series->variant, "hosts=") != NULL;
        }
    }
    warn_of(history, split, "results whose settings or hosts differ form separate series");
    if (by_host && !any_host_name) {
        wb_warn(&history->warnings, "left_out",
                "--any-host-name joins hosts that differ only in name, as CI runners do");
    }
    warn_of(history, short_ones,
            wb_pool_text(pool, "a series of fewer than %d results cannot show a change",
                         2 * WB_TREND_LEAST_RUNS));
}

wb_history wb_history_finish(wb_history_builder *builder, double threshold_percent)
{
    wb_pool *pool = builder->pool;
    wb_history history = {.warnings = {.pool = pool}};
    warn_of(&history, builder->pointless, "a file with no measured points is left out");
    warn_of(&history, builder->undated, "a result with no ISO 8601 \"date\" is left out");
    warn_of(&history, builder->gaps, "a point that is invalid, failed or empty is left out");
    const size_t *places = order_runs(builder, &history);
    for (size_t id = 0; id < builder->series.count; id++) {
        const wb_map *siblings = &builder->series.items[id]->inner;
        name_variants(pool, siblings);
        for (size_t at = 0; at < siblings->count; at++) {
            wb_history_series *series = WB_APPEND(pool, history.series, history.series_count);
            *series = ((gathered_series *)siblings->items[at]->value)->series;
            order_samples(series, places);
            series->changes =
                wb_trend_find(pool, series->samples, series->count, threshold_percent);
        }
    }
    warn_of_series(pool, &history, builder->any_host_name);
    return history;
}
