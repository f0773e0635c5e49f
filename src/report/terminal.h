/* A result document as tables, for a terminal. */
#ifndef WB_REPORT_TERMINAL_H
#define WB_REPORT_TERMINAL_H

#include "model/document.h"

#include <stdio.h>

/* The host, the labels, one table for each bench, and the findings of any sweeps. With fanout or
 * a scenario it ends with one row for each transport. */
void wb_report_terminal(FILE *out, const wb_document *document);

#endif
