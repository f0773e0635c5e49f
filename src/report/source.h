/* One input file of a report. */
#ifndef WB_REPORT_SOURCE_H
#define WB_REPORT_SOURCE_H

#include "result/document.h"

enum { WB_MAX_SOURCES = 100 };

typedef enum wb_source_kind {
    WB_SOURCE_RESULT,  /* a result, a baseline, or the point of roundtrip-1us */
    WB_SOURCE_LOG,     /* an interval log, as a document with one latency point for each tag */
    WB_SOURCE_VERDICTS /* what `compare` and `ab` print */
} wb_source_kind;

typedef struct wb_source {
    wb_source_kind kind;
    json_t *document;
    json_t *name;   /* a string: what the report calls the file */
    double unit_ns; /* what a value of 1 in its histograms stands for */
} wb_source;

/* Tells the kind from the content. `log_unit_ns` is what a value of 1 in a log stands for. */
wb_status wb_source_parse(const char *text, size_t length, const char *name, double log_unit_ns,
                          wb_source *source, wb_error *error);

/* Reads every path, or none. Together the files are held to the limits of one document. */
wb_status wb_sources_read(char *const *paths, size_t count, double log_unit_ns, wb_source *sources,
                          wb_error *error);
void wb_sources_release(wb_source *sources, size_t count);

/* The last of the sources that is a result; NULL when none is. */
const wb_source *wb_latest_result(const wb_source *sources, size_t count);

static inline const char *wb_source_name(const wb_source *source)
{
    return json_string_value(source->name);
}

static inline bool wb_source_is_sweep(const wb_source *source)
{
    return json_array_size(json_object_get(source->document, "sweeps")) > 0;
}

/* Its array of points; NULL, which Jansson takes as empty, for verdicts. */
static inline json_t *wb_source_points(const wb_source *source)
{
    return source->kind == WB_SOURCE_VERDICTS ? NULL : json_object_get(source->document, "results");
}

#endif
