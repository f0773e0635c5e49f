/* One point, gathering its rounds. */
#ifndef WB_RESULT_POINT_H
#define WB_RESULT_POINT_H

#include "measure/spec.h"
#include "result/document.h"
#include "result/reports.h"

typedef struct wb_point wb_point;

/* NULL when memory is short. */
wb_point *wb_point_new(const wb_spec *spec);
void wb_point_free(wb_point *point);

const wb_spec *wb_point_spec(const wb_point *point);

/* Whether it can take more rounds: it is neither skipped, invalid nor failed. */
bool wb_point_is_open(const wb_point *point);
size_t wb_point_round_count(const wb_point *point);

/* Closes it with the status "skipped", "invalid" or "failed". The first reason stands. */
void wb_point_close(wb_point *point, const char *status, const char *format, ...) WB_PRINTF(3, 4);

/* Notes that its two ends never found each other. */
void wb_point_mark_unjoined(wb_point *point);

/* Adds these to its `settings`. A key that is there already keeps its value. */
void wb_point_add_settings(wb_point *point, const json_t *settings);

/* Adds a round of the transport. One that lost or damaged a message closes the point as invalid. */
void wb_point_add_round(wb_point *point, const wb_reports *transport);

/* Gives the latest round its floor. After a floor that lost a message, or a call of
 * wb_point_forgo_floor(), the point has none and wants none. */
void wb_point_add_floor(wb_point *point, const wb_reports *floor);
void wb_point_forgo_floor(wb_point *point, const char *reason);
bool wb_point_wants_floor(const wb_point *point);

/* The figure of the latest round, and that of its floor. Zeros when there is none. */
wb_cost wb_point_latest_cost(const wb_point *point);

/* The point as a result document holds it. The caller owns it. */
json_t *wb_point_describe(const wb_point *point);

#endif
