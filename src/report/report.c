#include "report/report.h"

#include "report/exports.h"
#include "report/sections.h"

static wb_status fill_outline(json_t *outline, const wb_catalogue *catalogue,
                              double threshold_percent, wb_error *error)
{
    wb_section_heading(outline, catalogue);
    wb_section_answer(outline, catalogue);
    wb_section_sizes(outline, catalogue);
    WB_TRY(wb_section_percentiles(outline, catalogue, error));
    wb_section_load(outline, catalogue);
    wb_section_rounds(outline, catalogue);
    wb_section_changes(outline, catalogue, threshold_percent);
    wb_section_coverage(outline, catalogue);
    wb_section_points(outline, catalogue);
    wb_section_provenance(outline, catalogue);
    return WB_OK;
}

static wb_status write_outline(FILE *out, void (*writer)(FILE *, const json_t *),
                               const wb_report_request *request, wb_error *error)
{
    wb_catalogue catalogue;
    WB_TRY(wb_catalogue_build(request->sources, request->count, &catalogue, error));
    json_t *outline = wb_outline_new();
    const wb_status status = fill_outline(outline, &catalogue, request->threshold_percent, error);
    if (status == WB_OK) {
        writer(out, outline);
    }
    json_decref(outline);
    wb_catalogue_release(&catalogue);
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
