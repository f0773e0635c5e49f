#include "report/report.h"

#include "report/exports.h"
#include "report/sections.h"
#include "report/titles.h"

static wb_status fill_outline(json_t *outline, const wb_series_index *index,
                              double threshold_percent, wb_error *error)
{
    wb_section_heading(outline, index);
    wb_section_summary(outline, index);
    wb_section_sizes(outline, index);
    WB_TRY(wb_section_percentiles(outline, index, error));
    wb_section_load(outline, index);
    wb_section_rounds(outline, index);
    wb_section_changes(outline, index, threshold_percent);
    wb_section_coverage(outline, index);
    wb_section_points(outline, index);
    wb_section_provenance(outline, index);
    return WB_OK;
}

static wb_status write_outline(FILE *out, void (*writer)(FILE *, const json_t *),
                               const wb_report_request *request, wb_error *error)
{
    wb_series_index index;
    WB_TRY(wb_series_index_build(request->sources, request->count, &index, error));
    wb_name_groups_and_series(&index);
    json_t *outline = wb_outline_new();
    const wb_status status = fill_outline(outline, &index, request->threshold_percent, error);
    if (status == WB_OK) {
        writer(out, outline);
    }
    json_decref(outline);
    wb_series_index_release(&index);
    return status;
}

static wb_status write_export(FILE *out, void (*writer)(FILE *, const wb_source *, size_t),
                              const wb_report_request *request, wb_error *error)
{
    for (size_t at = 0; at < request->count; at++) {
        if (request->sources[at].kind == WB_SOURCE_VERDICTS) {
            return wb_fail(error, WB_BAD_INPUT,
                           "%s holds verdicts, which only the formats md and html show",
                           wb_source_name(&request->sources[at]));
        }
    }
    writer(out, request->sources, request->count);
    return WB_OK;
}

wb_status wb_report_write(FILE *out, const wb_report_request *request, wb_error *error)
{
    switch (request->format) {
    case WB_REPORT_HTML:
        return write_outline(out, wb_outline_html, request, error);
    case WB_REPORT_MD:
        return write_outline(out, wb_outline_markdown, request, error);
    case WB_REPORT_CSV:
        return write_export(out, wb_export_csv, request, error);
    case WB_REPORT_GITHUB:
        return write_export(out, wb_export_github, request, error);
    default:
        return write_export(out, wb_export_bencher, request, error);
    }
}
