/* The result document. docs/results.md defines its fields. All of it lives in one pool. */
#ifndef WB_MODEL_DOCUMENT_H
#define WB_MODEL_DOCUMENT_H

#include "model/point.h"
#include "model/verdict.h"

enum { WB_SCHEMA = 1, WB_MAX_POINTS = 10000, WB_MAX_NODE_USAGES = 200000 };

/* What a sweep found for one transport, bench and size. A rate that is unknown is 0. */
typedef struct wb_curve {
    const char *id;
    double saturation_hz;
    struct wb_latency_limit *limit; /* NULL without one, and then the rest is empty */
    const char *verdict;            /* "held", "missed" or "inconclusive"; "" in an old file */
    const char *reason;
    const char *limited_by; /* "transport" or "host" */
    double highest_hz;
    double highest_low_hz;
    double highest_high_hz;
    uint64_t samples_needed;
    wb_fields other;
} wb_curve;

typedef struct wb_latency_limit {
    const char *percentile; /* its key, as "p99_ns" */
    int64_t under_ns;
    wb_fields other;
} wb_latency_limit;

/* What one node or service of a graph used, under one transport. */
typedef struct wb_node_usage {
    const char *graph; /* wb_spec_graph_id() of its points */
    const char *transport;
    const char *node;
    const char *host;
    bool service;
    double cpu_percent;
    uint64_t peak_rss_bytes;
    const char *reason; /* how it failed in some round, or "" */
    wb_fields other;
} wb_node_usage;

/* One of the hosts of a run that had several. */
typedef struct wb_host_entry {
    const char *name;
    const char *address;
    const char *kernel_of; /* the first host that shares its kernel, if that is another; or "" */
    const char *lost;      /* how, or "" */
    wb_fields host;
    wb_fields build;
    wb_fields other;
} wb_host_entry;

typedef struct wb_document {
    uint32_t schema; /* 0 for a file that holds only a comparison */
    bool lone_point; /* its one point is the whole file, with these keys among its own */
    wb_texts command;
    const char *date;
    wb_fields labels;
    wb_fields host;
    wb_fields build;
    wb_fields peer_host; /* empty on one host */
    wb_fields peer_build;
    bool interrupted;
    wb_warnings warnings;
    wb_point *points;
    size_t point_count;
    wb_host_entry *hosts; /* none on one host */
    size_t host_count;
    wb_node_usage *nodes;
    size_t node_count;
    wb_curve *sweeps;
    size_t sweep_count;
    wb_comparison *comparison; /* or NULL */
    wb_fields other;
} wb_document;

/* Adds what `--label` was given: KEY=VALUE. WB_BAD_INPUT names the cause. */
wb_status wb_label_parse(wb_pool *pool, const char *text, wb_fields *labels, wb_error *error);

/* The points in the order of their ids, for wb_points_find(). */
typedef struct wb_points_by_id {
    const wb_point **points;
    size_t count;
} wb_points_by_id;

wb_points_by_id wb_points_sort(wb_pool *pool, const wb_document *document);

/* NULL when there is none. */
const wb_point *wb_points_find(wb_points_by_id sorted, const char *id);

/* Whatever passes has points that each have a unique id and a known status and, when that is ok, a
 * figure above 0 and no loss. WB_BAD_INPUT names the cause. */
wb_status wb_document_check(wb_pool *pool, const wb_document *document, wb_error *error);

#endif
