#include "report/verdict_table.h"

#include "base/units.h"
#include "report/naming.h"
#include "report/table.h"

#include <string.h>

static const char *advice(const json_t *verdicts)
{
    if (wb_verdict_of(verdicts) != WB_INCONCLUSIVE) {
        return "";
    }
    return strcmp(wb_json_text(verdicts, "method"), "paired") == 0
               ? "\n  a longer --budget, fewer points or a quieter host may settle it"
               : "\n  `wirebench ab --old COMMAND --new COMMAND` runs two builds in turns, so that "
                 "the host's noise cancels;\n  --absolute judges the bare figures, as after a "
                 "kernel or tuning change";
}

wb_summary wb_verdict_summary(const json_t *verdicts)
{
    size_t counts[WB_REGRESSED + 1] = {0};
    size_t at;
    const json_t *result;
    json_array_foreach (json_object_get(verdicts, "results"), at, result) {
        counts[wb_verdict_of(result)]++;
    }
    wb_summary summary;
    int length =
        snprintf(summary.text, sizeof summary.text, "%s at a threshold of %g%%",
                 wb_json_text(verdicts, "verdict"), wb_json_number(verdicts, "threshold_percent"));
    const char *separator = ":";
    for (unsigned verdict = WB_REGRESSED + 1; verdict-- > 0;) {
        if (counts[verdict] > 0) {
            length += snprintf(summary.text + length, sizeof summary.text - (size_t)length,
                               "%s %zu %s", separator, counts[verdict],
                               wb_format_choice(WB_VERDICT_NAMES, verdict).text);
            separator = ",";
        }
    }
    snprintf(summary.text + length, sizeof summary.text - (size_t)length, "%s", advice(verdicts));
    return summary;
}

static wb_label time_label(const json_t *result, const char *key)
{
    const double ns = wb_json_number(result, key);
    return ns > 0 ? wb_format_ns(ns) : (wb_label){"-"};
}

static wb_label ratio_label(const json_t *result)
{
    wb_label label = {"-"};
    if (wb_json_number(result, "ratio") > 0) {
        snprintf(label.text, sizeof label.text, "%.3f", wb_json_number(result, "ratio"));
    }
    return label;
}

static wb_label interval_label(const json_t *result)
{
    const double low = wb_json_number(result, "ratio_low");
    const double high = wb_json_number(result, "ratio_high");
    wb_label label = {"-"};
    if (low > 0 && high > 0) {
        snprintf(label.text, sizeof label.text, "%.3f to %.3f", low, high);
    }
    return label;
}

void wb_verdict_table_write(const json_t *verdicts, FILE *out)
{
    wb_table table = {.align = "lrrrlll"};
    wb_table_row(&table, "point\told\tnew\tratio\tinterval\tverdict\t");
    size_t at;
    const json_t *entry;
    json_array_foreach (json_object_get(verdicts, "results"), at, entry) {
        const wb_error kinds = wb_name_warning_kinds(entry);
        const char *before =
            wb_json_text(entry, "reason")[0] != '\0' ? "; warnings: " : "warnings: ";
        wb_table_row(&table, "%s\t%s\t%s\t%s\t%s\t%s\t%s%s%s", wb_json_text(entry, "id"),
                     time_label(entry, "old_ns").text, time_label(entry, "new_ns").text,
                     ratio_label(entry).text, interval_label(entry).text,
                     wb_json_text(entry, "verdict"), wb_json_text(entry, "reason"),
                     kinds.text[0] != '\0' ? before : "", kinds.text);
    }
    wb_table_row(&table, "%s", "");
    json_array_foreach (json_object_get(verdicts, "notes"), at, entry) {
        wb_table_row(&table, "note: %s", json_string_value(entry));
    }
    if (wb_name_warning_kinds(verdicts).text[0] != '\0') {
        wb_table_row(&table, "warnings: %s", wb_name_warning_kinds(verdicts).text);
    }
    wb_table_write(&table, out);
    fprintf(out, "%s\n", wb_verdict_summary(verdicts).text);
}
