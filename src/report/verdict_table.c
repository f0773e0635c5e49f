#include "report/verdict_table.h"

#include "report/naming.h"
#include "report/table.h"

#include <math.h>
#include <string.h>

static const char *advice(const wb_comparison *comparison)
{
    if (comparison->verdict != WB_INCONCLUSIVE) {
        return "";
    }
    return strcmp(comparison->method, "paired") == 0
               ? "\n  a longer --budget, fewer points or a quieter host may settle it"
               : "\n  `wirebench ab --old COMMAND --new COMMAND` runs two builds in turns, so that "
                 "the host's noise cancels;\n  --absolute judges the bare figures, as after a "
                 "kernel or tuning change";
}

wb_summary wb_verdict_summary(const wb_comparison *comparison)
{
    wb_pool *pool = wb_pool_new();
    wb_summary summary;
    snprintf(summary.text, sizeof summary.text, "%s at a threshold of %g%%: %s%s",
             wb_verdict_name(comparison->verdict).text, comparison->threshold_percent,
             wb_name_tally(pool, comparison), advice(comparison));
    wb_pool_free(pool);
    return summary;
}

void wb_verdict_table_write(const wb_comparison *comparison, FILE *out)
{
    wb_pool *pool = wb_pool_new();
    wb_table table = {.align = "lrrrlll"};
    wb_table_row(&table, "point\told\tnew\tratio\tinterval\tverdict\t");
    for (size_t at = 0; at < comparison->result_count; at++) {
        const wb_point_verdict *result = &comparison->results[at];
        const wb_ratio ratio = result->ratio;
        const bool bounded = ratio.low > 0 && ratio.high > 0 && isfinite(ratio.high);
        wb_table_row(&table, "%s\t%s\t%s\t%s\t%s\t%s\t%s", result->id,
                     result->old_ns > 0 ? wb_format_ns(result->old_ns).text : "-",
                     result->new_ns > 0 ? wb_format_ns(result->new_ns).text : "-",
                     ratio.value > 0 && isfinite(ratio.value)
                         ? wb_pool_text(pool, "%.3f", ratio.value)
                         : "-",
                     bounded ? wb_pool_text(pool, "%.3f to %.3f", ratio.low, ratio.high) : "-",
                     wb_verdict_name(result->verdict).text, result->reason);
    }
    wb_table_row(&table, "%s", "");
    for (size_t at = 0; at < comparison->notes.count; at++) {
        wb_table_row(&table, "note: %s", comparison->notes.items[at]);
    }
    if (comparison->labels.count > 0) {
        wb_table_row(&table, "labels: %s", wb_name_fields(pool, &comparison->labels));
    }
    if (comparison->warnings.count > 0) {
        wb_table_row(&table, "warnings: %s", wb_name_warning_kinds(pool, &comparison->warnings));
    }
    wb_table_write(&table, out);
    fprintf(out, "%s\n", wb_verdict_summary(comparison).text);
    wb_pool_free(pool);
}
