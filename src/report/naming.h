/* What a report calls points and their figures. */
#ifndef WB_REPORT_NAMING_H
#define WB_REPORT_NAMING_H

#include "base/units.h"
#include "result/document.h"

/* Stands in a cell that has no figure. */
#define WB_NO_FIGURE "–"

/* Fields of a point, with a stand-in where one is missing. The rate of an unpaced point is 0. */
const char *wb_transport_of(const json_t *point);
double wb_bytes_of(const json_t *point);
double wb_rate_of(const json_t *point);
double wb_batch_of(const json_t *point);

/* Whether a latency point has too few samples for the percentile with that key. */
bool wb_is_unsupported(const json_t *point, const char *key);

/* Whether it has too few rounds for an interval of 95% confidence. */
bool wb_has_weak_interval(const json_t *point);

/* The median length of its rounds; 0 when unknown. */
double wb_round_ns_of(const json_t *point);

/* Why it is not set against its floor; NULL when it may be. */
const char *wb_floor_remark(const json_t *point);

/* The different kinds of the warnings of a point or a document, as "cold_start, floor_behind". They
 * are lower-case letters, digits and '_', whatever the file holds. */
wb_error wb_name_warning_kinds(const json_t *owner);

/* Of a sweep with a limit: "held", "missed" or "inconclusive"; the highest rate known to hold it;
 * where the highest rate that holds it lies; and all of its answer in a sentence. */
const char *wb_sweep_verdict(const json_t *sweep);
double wb_sweep_low_hz(const json_t *sweep);
wb_error wb_name_highest_rate(const json_t *sweep);
wb_error wb_name_sweep_answer(const json_t *sweep);

/* The sweep with a limit that a point is a step of; NULL when there is none. */
const json_t *wb_sweep_of(const json_t *document, const json_t *point);

/* "p99.9" for "p999_ns". A key that it does not know stays as it is. */
const char *wb_name_percentile(const char *key);

/* Each gives WB_NO_FIGURE for a figure that is not above 0. */
wb_label wb_name_size(double bytes);  /* 4 KiB */
wb_label wb_name_time(double ns);     /* 5.18 µs */
wb_label wb_name_rate(double hz);     /* 8.30 M/s */
wb_label wb_name_ratio(double ratio); /* 1.02× */

/* A new object of the settings that make a point different work, each as a report names it. */
json_t *wb_chosen_settings(const json_t *point);

/* Where a point's bench comes in a report. */
size_t wb_bench_rank(const json_t *point);

/* NULL for a bench that it does not know. */
const char *wb_bench_title(const json_t *point);

/* Any value of a document as a string, with `separator` between the items of an array. What is
 * absent gives "". */
json_t *wb_name_value(const json_t *value, const char *separator);

#endif
