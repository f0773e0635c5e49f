/* One point, gathering its rounds. */
#ifndef WB_RESULT_POINT_H
#define WB_RESULT_POINT_H

#include "measure/spec.h"
#include "result/document.h"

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

/* Adds the reports of a round's ends; see measure/tally.h. `responder` is NULL where one process
 * holds both ends. A round that lost or damaged a message closes the point as invalid. */
void wb_point_add_round(wb_point *point, const json_t *initiator, const json_t *responder);

/* The figure of the latest round, and that of its floor. Zeros when there is none. */
wb_cost wb_point_latest_cost(const wb_point *point);

/* The point as a result document holds it. The caller owns it. */
json_t *wb_point_describe(const wb_point *point);

#endif
