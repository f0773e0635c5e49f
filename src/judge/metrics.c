#include "judge/metrics.h"

#include <string.h>

static wb_status parse_item(char *item, wb_metric_gate *gate, wb_error *error)
{
    unsigned metric;
    WB_TRY(wb_parse_choice(strsep(&item, "="), WB_METRIC_NAMES, &metric, error));
    if (gate->named[metric]) {
        return wb_fail(error, WB_BAD_INPUT, "%s is named twice", wb_metric_name(metric).text);
    }
    gate->named[metric] = true;
    gate->has_threshold[metric] = item != NULL;
    return item != NULL ? wb_parse_percent(item, &gate->threshold_percent[metric], error) : WB_OK;
}

wb_status wb_gate_parse(const char *text, wb_metric_gate *gate, wb_error *error)
{
    wb_pool *pool = wb_pool_new();
    char *rest = (char *)wb_pool_text(pool, "%s", text);
    wb_status status = WB_OK;
    while (status == WB_OK && rest != NULL) {
        status = parse_item(strsep(&rest, ","), gate, error);
    }
    wb_pool_free(pool);
    return status;
}

bool wb_gate_is_given(const wb_metric_gate *gate)
{
    return memchr(gate->named, true, sizeof gate->named) != NULL;
}
