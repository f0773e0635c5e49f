/* A result document as tables, for a terminal. */
#ifndef WB_REPORT_TERMINAL_H
#define WB_REPORT_TERMINAL_H

#include <jansson.h>
#include <stdio.h>

/* The host, one table for each bench, and the findings of any sweeps. */
void wb_report_terminal(FILE *out, const json_t *document);

#endif
