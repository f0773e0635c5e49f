#include "result/verdict.h"

#include "base/units.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Keeps 1100 / 1000 from exceeding 1 + 10 / 100 by its last bit. */
#define ROUNDING 1e-9

wb_verdict wb_verdict_for(wb_ratio ratio, double threshold_percent)
{
    const double limit = (1 + threshold_percent / 100) * (1 + ROUNDING);
    if (ratio.low > limit) {
        return WB_REGRESSED;
    }
    if (!(ratio.high <= limit)) {
        return WB_INCONCLUSIVE;
    }
    return ratio.high < 1 / limit ? WB_IMPROVED : WB_PASS;
}

double wb_risk_per_point(double risk_percent, size_t points)
{
    return (risk_percent > 0 ? risk_percent : WB_DEFAULT_RISK_PERCENT) / 100 /
           (double)WB_MAX(points, 1);
}

wb_verdict wb_verdict_of(const json_t *judged)
{
    unsigned index;
    wb_error unknown;
    const wb_status status =
        wb_parse_choice(wb_json_text(judged, "verdict"), WB_VERDICT_NAMES, &index, &unknown);
    return status == WB_OK ? (wb_verdict)index : WB_INCONCLUSIVE;
}

static void set_verdict(json_t *judged, wb_verdict verdict)
{
    wb_json_set_text(judged, "verdict", wb_format_choice(WB_VERDICT_NAMES, verdict).text);
}

json_t *wb_verdicts_new(const char *method, double threshold_percent)
{
    return json_pack("{sn ss so s[] s[]}", "verdict", "method", method, "threshold_percent",
                     wb_json_figure(threshold_percent), "notes", "results");
}

json_t *wb_verdicts_add(json_t *verdicts, const char *id, wb_verdict verdict)
{
    json_t *result = json_pack("{so sn sn sn sn}", "id", wb_json_string(id), "verdict", "ratio",
                               "ratio_low", "ratio_high");
    set_verdict(result, verdict);
    json_array_append_new(json_object_get(verdicts, "results"), result);
    return result;
}

/* Null where the data give no bound. */
static json_t *json_ratio(double ratio)
{
    return isfinite(ratio) && ratio > 0 ? json_real(ratio) : json_null();
}

void wb_verdict_set_figures(json_t *result, wb_ratio ratio, double old_ns, double new_ns)
{
    json_object_set_new(result, "ratio", json_ratio(ratio.value));
    json_object_set_new(result, "ratio_low", json_ratio(ratio.low));
    json_object_set_new(result, "ratio_high", json_ratio(ratio.high));
    wb_json_set_figure(result, "old_ns", old_ns);
    wb_json_set_figure(result, "new_ns", new_ns);
}

WB_PRINTF(1, 0) static json_t *json_sentence(const char *format, va_list arguments)
{
    char text[2 * WB_ERROR_MAX];
    vsnprintf(text, sizeof text, format, arguments);
    return wb_json_string(text);
}

void wb_verdict_set_reason(json_t *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_object_set_new(result, "reason", json_sentence(format, arguments));
    va_end(arguments);
}

void wb_verdicts_note(json_t *verdicts, const char *format, ...)
{
    enum { MAX_NOTES = 200 };
    json_t *notes = json_object_get(verdicts, "notes");
    if (json_array_size(notes) > MAX_NOTES) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    json_t *note = json_array_size(notes) < MAX_NOTES ? json_sentence(format, arguments)
                                                      : json_string("further notes are left out");
    va_end(arguments);
    for (size_t at = 0; at < json_array_size(notes); at++) {
        if (json_equal(json_array_get(notes, at), note)) {
            json_decref(note);
            return;
        }
    }
    json_array_append_new(notes, note);
}

static bool went_wrong(const json_t *point)
{
    return wb_point_is(point, "invalid") || wb_point_is(point, "failed");
}

static void explain_missing_figure(json_t *result, const char *side, const json_t *point)
{
    const char *reason = wb_json_text(point, "reason");
    wb_verdict_set_reason(result, "%s on the %s side%s%s",
                          point != NULL ? wb_json_text(point, "status") : "missing", side,
                          reason[0] != '\0' ? ": " : "", reason);
}

bool wb_verdicts_add_unmatched(json_t *verdicts, const json_t *old_point, const json_t *new_point)
{
    const bool was_ok = wb_point_is(old_point, "ok");
    const bool is_ok = wb_point_is(new_point, "ok");
    if (was_ok && is_ok) {
        return false;
    }
    const char *id = wb_json_text(old_point != NULL ? old_point : new_point, "id");
    if (was_ok) {
        explain_missing_figure(wb_verdicts_add(verdicts, id, WB_REGRESSED), "new", new_point);
    } else if (went_wrong(new_point)) {
        explain_missing_figure(wb_verdicts_add(verdicts, id, WB_INCONCLUSIVE), "new", new_point);
    } else if (went_wrong(old_point)) {
        explain_missing_figure(wb_verdicts_add(verdicts, id, WB_INCONCLUSIVE), "old", old_point);
    } else if (is_ok) {
        wb_verdicts_note(verdicts, "%s is new, so it is not judged", id);
    }
    return true;
}

/* Among equal verdicts, a point that has no figure is the worst. */
static double rank_of(const json_t *result)
{
    const double ratio = wb_json_number(result, "ratio");
    return ratio > 0 ? ratio : INFINITY;
}

typedef struct ranked {
    json_t *result;
    wb_verdict verdict;
    double rank;
    size_t position;
} ranked;

static int worst_first(const void *left, const void *right)
{
    const ranked *a = left;
    const ranked *b = right;
    if (a->verdict != b->verdict) {
        return a->verdict > b->verdict ? -1 : 1;
    }
    if (a->rank != b->rank) {
        return a->rank > b->rank ? -1 : 1;
    }
    return a->position < b->position ? -1 : 1;
}

void wb_verdicts_finish(json_t *verdicts)
{
    json_t *results = json_object_get(verdicts, "results");
    const size_t count = json_array_size(results);
    ranked *order = count > 0 ? calloc(count, sizeof *order) : NULL;
    if (order == NULL) {
        set_verdict(verdicts, WB_INCONCLUSIVE);
        return;
    }
    for (size_t at = 0; at < count; at++) {
        json_t *result = json_incref(json_array_get(results, at));
        order[at] = (ranked){result, wb_verdict_of(result), rank_of(result), at};
    }
    qsort(order, count, sizeof *order, worst_first);
    for (size_t at = 0; at < count; at++) {
        json_array_set_new(results, at, order[at].result);
    }
    set_verdict(verdicts, order[order[0].verdict > WB_PASS ? 0 : count - 1].verdict);
    free(order);
}
