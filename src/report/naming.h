/* What a report calls points and their figures. */
#ifndef WB_REPORT_NAMING_H
#define WB_REPORT_NAMING_H

#include "base/units.h"
#include "report/catalogue.h"

/* Stands in a cell that has no figure. */
#define WB_NO_FIGURE "–"

/* Fields of a point, with a stand-in where one is missing. The rate of an unpaced point is 0. */
const char *wb_transport_of(const json_t *point);
double wb_bytes_of(const json_t *point);
double wb_rate_of(const json_t *point);
double wb_batch_of(const json_t *point);

/* The far end: the name of its host, or the address that was pinged. "" for a run on one host. */
const char *wb_far_end_of(const wb_entry *entry);

/* Whether a latency point has too few samples for the percentile with that key. */
bool wb_is_unsupported(const json_t *point, const char *key);

/* Whether it has too few rounds for an interval of 95% confidence. */
bool wb_has_weak_interval(const json_t *point);

/* "p99.9" for "p999_ns". A key that it does not know stays as it is. */
const char *wb_name_percentile(const char *key);

/* Each gives WB_NO_FIGURE for a figure that is not above 0. */
wb_label wb_name_size(double bytes);  /* 4 KiB */
wb_label wb_name_time(double ns);     /* 5.18 µs */
wb_label wb_name_rate(double hz);     /* 8.30 M/s */
wb_label wb_name_ratio(double ratio); /* 1.02× */

/* A time per message as the entry's bench gives it: a time, or for throughput a rate. */
wb_label wb_name_cost(const wb_entry *entry, double ns);
/* The entry's place on its group's axis. */
wb_label wb_name_x(const wb_entry *entry);
/* Its interval, as "5.10 µs – 5.31 µs". */
json_t *wb_name_interval(const wb_entry *entry);

/* Any value of a document as a string, with `separator` between the items of an array. What is
 * absent gives "". */
json_t *wb_name_value(const json_t *value, const char *separator);

#endif
