/* What a reader must know before trusting a point's figures. docs/method.md gives the rules. */
#ifndef WB_CONTROLLER_CAVEATS_H
#define WB_CONTROLLER_CAVEATS_H

#include "controller/measurement.h"

/* Adds warnings to the measurement's summary. */
void wb_caveats_add(const wb_measurement *measurement, wb_point *point);

#endif
