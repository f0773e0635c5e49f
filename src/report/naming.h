/* What a report calls points and their figures. */
#ifndef WB_REPORT_NAMING_H
#define WB_REPORT_NAMING_H

#include "model/document.h"

/* Stands in a cell that has no figure. */
#define WB_NO_FIGURE "–"

/* Appends a formatted text. */
void wb_texts_addf(wb_pool *pool, wb_texts *texts, const char *format, ...) WB_PRINTF(3, 4);

/* Each gives WB_NO_FIGURE for a figure that is not above 0. */
wb_label wb_name_size(double bytes);   /* 4 KiB */
wb_label wb_name_time(double ns);      /* 5.18 µs */
wb_label wb_name_rate(double hz);      /* 8.30 M/s */
wb_label wb_name_ratio(double ratio);  /* 1.02× */
wb_label wb_name_memory(double bytes); /* 3.52 MiB */
wb_label wb_name_if(double figure, const char *format, ...) WB_PRINTF(2, 3);

/* "+12.5%", or from ten times up "12.0×". */
wb_label wb_name_change(double ratio);

/* "12% slower", "3.10× slower" or "40% faster", for a new time over an old one. */
wb_label wb_name_slowdown(double ratio);

/* The day of a stored date; and a run, as "old.json of 2031-02-03". */
const char *wb_name_day(wb_pool *pool, const char *date);
const char *wb_name_run(wb_pool *pool, const char *file, const char *date);

/* "a", "a and b", "a, b and c", or after `most` of them "a, b and 3 more". */
const char *wb_name_list(wb_pool *pool, const wb_texts *texts, size_t most);

/* "first; second", or whichever is not "". */
const char *wb_name_both(wb_pool *pool, const char *first, const char *second);

/* "2.5%" */
wb_label wb_name_share(double part, double whole);

/* "2.5% lost, 3% missed" for a topic, and "" for any other point. */
const char *wb_name_shortfalls(wb_pool *pool, const wb_point *point);

/* "±12 µs", or "" for a point that was timed on one clock. */
const char *wb_name_clock_error(wb_pool *pool, const wb_point *point);

/* "interpreter 150 ns a message", or "" for a transport that is no script. */
const char *wb_name_interpreter(wb_pool *pool, const wb_point *point);

/* "p99.9" for "p999_ns", or `unknown`. */
const char *wb_name_percentile(const char *key, const char *unknown);

/* One field's value; and all as "a=1, b=2", in the order of their keys. */
const char *wb_name_field(wb_pool *pool, const wb_field *field);
const char *wb_name_fields(wb_pool *pool, const wb_fields *fields);

/* Their different kinds, as "cold_start, floor_behind". These are lower-case letters, digits and
 * '_', whatever the file holds. */
const char *wb_name_warning_kinds(wb_pool *pool, const wb_warnings *warnings);

/* Facts of a point, with a stand-in where the file lacks one. The rate of an unpaced point is 0,
 * and so is the length of a round when it is unknown. */
const char *wb_transport_of(const wb_point *point);
double wb_rate_of(const wb_point *point);
double wb_round_ns_of(const wb_point *point);

/* What carries its messages: "shm", "ipc", "udp", "tcp" or "broker"; "" when it does not say. */
const char *wb_path_of(const wb_point *point);

/* Whether it is wirebench's own RTPS, which shows what the protocol needs and is no DDS library. */
bool wb_is_yardstick(const wb_point *point);

/* Whether it is of `fanout` or a scenario, with or without figures. */
bool wb_is_of_graph(const wb_point *point);

/* A setting as its document has it; "" when it is not set. */
const char *wb_stored_setting(wb_pool *pool, const wb_point *point, wb_setting_id id);

/* The emulated link that every point crossed, which therefore no id names; or "". */
const char *wb_common_link(const wb_document *document);

/* Appends what its transport says it ran with, in the words of --opt: "path=udp", a reliability
 * other than reliable, and a profile, or else a tuning other than tuned. */
void wb_name_terms(wb_pool *pool, const wb_point *point, wb_texts *terms);

/* Whether both have a wait strategy, and not the same. */
bool wb_waits_differ(const wb_point *one, const wb_point *other);

/* Whether it has too few rounds for an interval of 95% confidence. */
bool wb_has_weak_interval(const wb_point *point);

/* Why it is not set against its floor; NULL when it may be. */
const char *wb_floor_remark(const wb_point *point);

/* Of a sweep with a limit: "held", "missed" or "inconclusive"; the highest rate known to hold it;
 * where the highest rate that holds it lies; and all of its answer in a sentence. */
const char *wb_sweep_verdict(const wb_curve *sweep);
double wb_sweep_low_hz(const wb_curve *sweep);
const char *wb_name_highest_rate(wb_pool *pool, const wb_curve *sweep);
const char *wb_name_sweep_answer(wb_pool *pool, const wb_curve *sweep);

/* How many points got each verdict, as "1 regressed, 5 pass". */
const char *wb_name_tally(wb_pool *pool, const wb_comparison *comparison);

#endif
