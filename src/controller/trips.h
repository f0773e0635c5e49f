/* From the two ends' shares of each trip to a point's `trip_parts`.
 *
 * Medians of parts would not add up to anything. So whole trips are picked by their time, and their
 * parts averaged: in each round the middle tenth and the slowest hundredth, and of those the median
 * round's. */
#ifndef WB_CONTROLLER_TRIPS_H
#define WB_CONTROLLER_TRIPS_H

#include "controller/reports.h"
#include "model/point.h"

typedef struct wb_trip_rounds wb_trip_rounds;

/* Adds a round. `*rounds` stays NULL until one has a trip that both ends stamped. */
void wb_trips_add_round(wb_pool *pool, wb_trip_rounds **rounds, const wb_reports *reports);

/* Gives the point its parts, or a warning if it asked for them and has none. Takes NULL rounds. */
void wb_trips_summarise(const wb_trip_rounds *rounds, wb_pool *pool, wb_point *point);

#endif
