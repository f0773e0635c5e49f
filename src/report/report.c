#include "report/report.h"

#include "report/exports.h"
#include "report/sections.h"
#include "report/titles.h"

static wb_status write_page(wb_pool *pool, FILE *out, const wb_report_request *request,
                            wb_error *error)
{
    wb_series_index index = wb_series_index_build(pool, request->sources, request->count);
    wb_name_groups_and_series(&index);
    wb_outline outline = {.pool = pool};
    wb_section_heading(&outline, &index, &request->history, request->title);
    /* The summary has the sections' answers in this order. */
    wb_section_summary(&outline);
    wb_section_history(&outline, &request->history, request->trend_threshold_percent);
    wb_section_changes(&outline, &index, request->threshold_percent, request->compare);
    wb_section_load(&outline, &index);
    wb_section_side_by_side(&outline, &index);
    wb_section_timelines(&outline, &index);
    wb_section_trip_parts(&outline, &index);
    wb_section_links(&outline, &index);
    wb_section_graphs(&outline, &index);
    wb_section_sizes(&outline, &index);
    WB_TRY(wb_section_percentiles(&outline, &index, error));
    wb_section_resources(&outline, &index);
    wb_section_rounds(&outline, &index);
    wb_section_warnings(&outline, &index);
    wb_section_coverage(&outline, &index);
    wb_section_points(&outline, &index);
    wb_section_provenance(&outline, &index);
    wb_outline_prune(&outline);
    (request->format == WB_REPORT_HTML ? wb_outline_html : wb_outline_markdown)(out, &outline);
    return WB_OK;
}

wb_status wb_report_write(wb_pool *pool, FILE *out, const wb_report_request *request,
                          wb_error *error)
{
    if (request->format == WB_REPORT_HTML || request->format == WB_REPORT_MD) {
        return write_page(pool, out, request, error);
    }
    for (size_t at = 0; at < request->count; at++) {
        if (request->sources[at].kind == WB_SOURCE_VERDICTS) {
            return wb_fail(error, WB_BAD_INPUT,
                           "%s holds verdicts, which only the formats md and html show",
                           request->sources[at].name);
        }
    }
    if (request->format == WB_REPORT_CSV) {
        wb_export_csv(pool, out, request->sources, request->count);
    } else if (request->format == WB_REPORT_GITHUB) {
        wb_export_github(pool, out, request->sources, request->count);
    } else {
        wb_export_bencher(pool, out, request->sources, request->count);
    }
    return WB_OK;
}
