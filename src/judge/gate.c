#include "judge/gate.h"

#include "model/selection.h"

#include <stdio.h>
#include <string.h>

static wb_status parse_item(const char *item, void *context, wb_error *error)
{
    wb_metric_gate *gate = context;
    const char *equals = strchr(item, '=');
    wb_label name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(item, "="), item);
    unsigned metric;
    if (wb_parse_choice(name.text, WB_METRIC_NAMES, &metric, error) != WB_OK) {
        return wb_fail(error, WB_BAD_INPUT, "'%s' is not one of %s; write a list as p50,p99=25",
                       name.text, WB_METRIC_NAMES);
    }
    if (gate->named[metric]) {
        return wb_fail(error, WB_BAD_INPUT, "%s is named twice", wb_metric_name(metric).text);
    }
    gate->named[metric] = true;
    gate->has_threshold[metric] = equals != NULL;
    return equals != NULL ? wb_parse_percent(equals + 1, &gate->threshold_percent[metric], error)
                          : WB_OK;
}

wb_status wb_gate_parse(const char *text, wb_metric_gate *gate, wb_error *error)
{
    return wb_list_split(text, parse_item, gate, error);
}

bool wb_gate_is_given(const wb_metric_gate *gate)
{
    return memchr(gate->named, true, sizeof gate->named) != NULL;
}

bool wb_gate_has(const wb_metric_gate *gate, wb_metric metric)
{
    return wb_gate_is_given(gate) ? gate->named[metric] : metric == WB_METRIC_P50;
}

double wb_gate_threshold(const wb_metric_gate *gate, wb_metric metric, double usual_percent)
{
    return gate->has_threshold[metric] ? gate->threshold_percent[metric] : usual_percent;
}

size_t wb_gate_count(const wb_metric_gate *gate, const wb_metric_figures sides[WB_SIDES])
{
    size_t count = 0;
    for (wb_metric metric = 0; metric < WB_RATIO_METRICS; metric++) {
        count += wb_gate_has(gate, metric) && wb_metric_applies(sides, metric);
    }
    return WB_MAX(count, 1);
}

static bool is_judged_by(const wb_metric_gate *gate, const wb_point_verdict *result,
                         wb_metric metric)
{
    return wb_gate_has(gate, metric) && wb_metric_verdict_of(result, metric) != NULL;
}

void wb_gate_conclude(wb_pool *pool, const wb_metric_gate *gate, wb_point_verdict *result)
{
    result->verdict = WB_PASS;
    for (wb_metric metric = 0; metric < WB_RATIO_METRICS; metric++) {
        if (is_judged_by(gate, result, metric)) {
            result->verdict =
                wb_verdict_of_both(result->verdict, result->metrics->of[metric]->verdict);
        }
    }
    wb_texts reasons = {0};
    for (wb_metric metric = 0; result->verdict > WB_PASS && metric < WB_RATIO_METRICS; metric++) {
        const wb_metric_verdict *own = wb_metric_verdict_of(result, metric);
        if (is_judged_by(gate, result, metric) && own->verdict == result->verdict) {
            wb_texts_add(
                pool, &reasons,
                wb_gate_is_given(gate)
                    ? wb_pool_text(pool, "%s: %s", wb_metric_name(metric).text, own->reason)
                    : own->reason);
        }
    }
    result->reason = wb_texts_join(pool, &reasons, "; ");
}

static const char *const where_to_find[WB_METRICS] = {
    [WB_METRIC_P50] = "every point that was measured on both sides",
    [WB_METRIC_P99] = "every point but an unpaced stream",
    [WB_METRIC_CPU] = "`rtt`, `stream` and topics",
    [WB_METRIC_MEMORY] = "every point that was measured on both sides",
    [WB_METRIC_MISSED] = "topics"};

static bool has_gated_metric(const wb_metric_gate *gate, const wb_point_verdict *result)
{
    bool found = false;
    for (wb_metric metric = 0; metric < WB_METRICS; metric++) {
        found |= is_judged_by(gate, result, metric);
    }
    return found;
}

static bool judged_any_point(const wb_metric_gate *gate, const wb_comparison *comparison,
                             wb_metric metric)
{
    bool judged = false;
    for (size_t at = 0; at < comparison->result_count; at++) {
        judged |= is_judged_by(gate, &comparison->results[at], metric);
    }
    return judged;
}

void wb_gate_finish(wb_pool *pool, const wb_metric_gate *gate, bool is_follow_up,
                    wb_comparison *comparison)
{
    const double usual_percent = comparison->threshold_percent;
    comparison->threshold_percent = wb_gate_threshold(gate, WB_METRIC_P50, usual_percent);
    wb_texts unjudged = {0};
    for (wb_metric metric = 0; metric < WB_METRICS; metric++) {
        if (!gate->named[metric]) {
            continue;
        }
        const wb_label name = wb_metric_name(metric);
        wb_fields_set_number(pool, &comparison->gate, name.text,
                             wb_gate_threshold(gate, metric, usual_percent));
        if (!judged_any_point(gate, comparison, metric)) {
            wb_warn(&comparison->warnings, "ignored",
                    "--gate %s judged nothing: no point here has that figure; it comes with %s",
                    name.text, where_to_find[metric]);
            wb_texts_add(pool, &unjudged, name.text);
        }
    }
    for (size_t at = 0; wb_gate_is_given(gate) && at < comparison->result_count; at++) {
        wb_point_verdict *result = &comparison->results[at];
        const bool judged = has_gated_metric(gate, result);
        if (result->verdict <= WB_PASS && unjudged.count > 0 && !(is_follow_up && judged)) {
            result->verdict = WB_INCONCLUSIVE;
            result->reason = wb_pool_text(pool, "no point here has %s, which --gate names",
                                          wb_texts_join(pool, &unjudged, " or "));
        } else if (result->verdict == WB_PASS && !judged) {
            result->reason = "its bench has none of the gated figures";
        }
    }
}
