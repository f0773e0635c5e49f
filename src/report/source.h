/* One input file of a report. */
#ifndef WB_REPORT_SOURCE_H
#define WB_REPORT_SOURCE_H

#include "model/document.h"

typedef enum wb_source_kind {
    WB_SOURCE_RESULT,  /* a result, a baseline, or the point of roundtrip-1us */
    WB_SOURCE_LOG,     /* an interval log, as a document with one latency point for each tag */
    WB_SOURCE_VERDICTS /* what `compare` and `ab` print */
} wb_source_kind;

typedef struct wb_source {
    wb_source_kind kind;
    wb_document document;
    const char *name; /* what the report calls the file */
    double unit_ns;   /* what a value of 1 in its histograms stands for */
} wb_source;

/* Tells the kind from the content. `log_unit_ns` is what a value of 1 in a log stands for. */
wb_status wb_source_parse(wb_pool *pool, const char *text, size_t length, const char *name,
                          double log_unit_ns, wb_source *source, wb_error *error);

bool wb_source_is_log(const char *text, size_t length);

/* A file's name, a log's tag and a title may hold any bytes. */
const char *wb_as_utf8(wb_pool *pool, const char *bytes);

/* The last of the sources that is a result; NULL when none is. */
const wb_source *wb_latest_result(const wb_source *sources, size_t count);

/* Those of the document, or of the comparison that is all it holds. */
const wb_fields *wb_source_labels(const wb_source *source);

/* A line for each different warning, with the files and points that have it. The first few of each
 * kind go to `first`, and the others to `rest`; `first` says how many those are. */
void wb_list_warnings(wb_pool *pool, const wb_source *sources, size_t count, wb_texts *first,
                      wb_texts *rest);

#endif
