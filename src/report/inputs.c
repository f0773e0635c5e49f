#include "report/inputs.h"

#include "base/file.h"
#include "base/json.h"
#include "base/map.h"
#include "codec/skim.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FILES_KEPT_WHOLE = 10, KEPT_OF_A_SET = 2 };

/* A file that is to become a source, unless later runs of its points take its place. */
typedef struct held {
    const char *path;
    const char *name;
    size_t given; /* its place among the paths */
    char *text;
    size_t length;
    const char *date;
    const wb_map_item *set; /* NULL for one that always stays */
} held;

typedef struct reader {
    wb_pool *pool;
    wb_history_builder *history; /* NULL when none is wanted */
    bool wants_dates;
    bool many;
    wb_map sets;
    held files[WB_MAX_SOURCES + 1];
    size_t count;
} reader;

/* Its hosts, and its points' ids and conditions. */
static const char *set_of(wb_pool *pool, const wb_document *document)
{
    wb_texts parts = {0};
    wb_texts_add(pool, &parts, wb_fields_text(&document->host, "name"));
    wb_texts_add(pool, &parts, wb_fields_text(&document->peer_host, "name"));
    for (size_t slot = 0; slot < document->point_count; slot++) {
        const wb_point *point = &document->points[slot];
        const wb_fields conditions = wb_spec_conditions(pool, &point->spec, 0);
        wb_texts_add(pool, &parts, point->id);
        for (size_t at = 0; at < conditions.count; at++) {
            wb_texts_add(pool, &parts, conditions.items[at].text);
        }
    }
    return wb_texts_join(pool, &parts, "\n");
}

static wb_status skim(reader *self, held *file, wb_error *error)
{
    wb_pool *scratch = wb_pool_new();
    wb_document document;
    const wb_status status = wb_document_skim(scratch, file->text, file->length, &document, error);
    if (status == WB_OK && document.schema > 0) {
        file->date = wb_pool_text(self->pool, "%s", document.date);
    }
    /* Each sweep picks its own rates, so its points make no series over time. */
    if (status == WB_OK && self->history != NULL && document.schema > 0 &&
        document.sweep_count == 0) {
        wb_history_add(self->history, wb_as_utf8(scratch, file->name), &document);
        file->set =
            self->many ? wb_map_use(self->pool, &self->sets, set_of(scratch, &document)) : NULL;
    }
    wb_pool_free(scratch);
    return status;
}

static int by_date(const void *left, const void *right)
{
    const held *a = left;
    const held *b = right;
    const int order = strcmp(a->date, b->date);
    return order != 0 ? order : (a->given > b->given) - (a->given < b->given);
}

static void let_oldest_go(reader *self, held *newest)
{
    held *oldest = newest;
    for (held *each = self->files; each < newest; each++) {
        oldest = each->set == newest->set && by_date(each, oldest) < 0 ? each : oldest;
    }
    free(oldest->text);
    oldest->text = NULL;
    for (; oldest < newest; oldest++) {
        oldest[0] = oldest[1];
    }
    self->count--;
}

static wb_status take_in(reader *self, held *file, wb_error *error)
{
    if (self->wants_dates && !wb_source_is_log(file->text, file->length)) {
        WB_TRY(skim(self, file, error));
    }
    if (file->set != NULL && file->set->uses > KEPT_OF_A_SET) {
        let_oldest_go(self, file);
    }
    size_t bytes = 0;
    for (size_t at = 0; at < self->count; at++) {
        bytes += self->files[at].length;
    }
    if (bytes > WB_MAX_DOCUMENT_BYTES) {
        return wb_fail(error, WB_BAD_INPUT,
                       "it takes the report over the limit of %zu MiB of input",
                       WB_MAX_DOCUMENT_BYTES / WB_MIB);
    }
    return self->count <= WB_MAX_SOURCES
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT,
                         "it takes the report over the limit of %d files, not counting earlier "
                         "runs of the same points",
                         WB_MAX_SOURCES);
}

static wb_status read_all(reader *self, const wb_texts *paths, wb_error *error)
{
    wb_map names = {0};
    for (size_t at = 0; at < paths->count; at++) {
        wb_map_use(self->pool, &names, basename(paths->items[at]));
    }
    for (size_t at = 0; at < paths->count; at++) {
        /* Reports get passed on, so they name a file's folder only to tell it from another. */
        const char *name = basename(paths->items[at]);
        held *file = &self->files[self->count];
        *file = (held){.path = paths->items[at],
                       .name = wb_map_find(&names, name)->uses > 1 ? paths->items[at] : name,
                       .given = at,
                       .date = ""};
        WB_TRY(wb_file_read(paths->items[at], WB_MAX_DOCUMENT_BYTES, &file->text, &file->length,
                            error));
        self->count++;
        const wb_status status = take_in(self, file, error);
        if (status != WB_OK) {
            wb_error_prefix(error, "cannot use %s", paths->items[at]);
            return status;
        }
    }
    return WB_OK;
}

static bool has_history(const wb_history *history)
{
    for (size_t at = 0; at < history->series_count; at++) {
        if (history->series[at].count >= WB_LEAST_RUNS_OF_A_HISTORY) {
            return true;
        }
    }
    return false;
}

typedef struct totals {
    size_t points;
    wb_json_size json;
} totals;

static wb_status parse(wb_pool *pool, const held *file, double log_unit_ns, totals *so_far,
                       wb_source *source, wb_error *error)
{
    if (!wb_source_is_log(file->text, file->length)) {
        WB_TRY(wb_json_check_size(file->text, file->length, &so_far->json, error));
    }
    WB_TRY(wb_source_parse(pool, file->text, file->length, file->name, log_unit_ns, source, error));
    so_far->points += source->kind == WB_SOURCE_VERDICTS ? source->document.comparison->result_count
                                                         : source->document.point_count;
    return so_far->points <= WB_MAX_POINTS
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT, "it takes the report over the limit of %d points",
                         WB_MAX_POINTS);
}

wb_status wb_inputs_read(wb_pool *pool, const wb_texts *paths, wb_input_rule rule,
                         wb_inputs *inputs, wb_error *error)
{
    const bool with_history = rule.with_history && paths->count >= WB_LEAST_RUNS_OF_A_HISTORY;
    reader self = {.pool = pool,
                   .history = with_history ? wb_history_start(pool, rule.any_host_name) : NULL,
                   .wants_dates = with_history || rule.by_date,
                   .many = paths->count > MOST_FILES_KEPT_WHOLE};
    wb_status status = read_all(&self, paths, error);
    *inputs = (wb_inputs){.sources = wb_pool_alloc(pool, self.count, sizeof(wb_source)),
                          .count = self.count};
    if (status == WB_OK && with_history) {
        inputs->history = wb_history_finish(self.history, rule.trend_threshold_percent);
    }
    if (rule.by_date || has_history(&inputs->history)) {
        qsort(self.files, self.count, sizeof *self.files, by_date);
    }
    totals so_far = {0};
    for (size_t at = 0; at < self.count; at++) {
        if (status == WB_OK) {
            status = parse(pool, &self.files[at], rule.log_unit_ns, &so_far, &inputs->sources[at],
                           error);
            if (status != WB_OK) {
                wb_error_prefix(error, "cannot use %s", self.files[at].path);
            }
        }
        free(self.files[at].text);
    }
    return status;
}
