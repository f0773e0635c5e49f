/* The terminal's table of where a trip's time goes, under timestamps=kernel. */
#ifndef WB_REPORT_TRIP_TABLE_H
#define WB_REPORT_TRIP_TABLE_H

#include "model/document.h"

#include <stdio.h>

/* Writes nothing unless some point has `trip_parts`. */
void wb_write_trip_table(FILE *out, const wb_document *document);

#endif
