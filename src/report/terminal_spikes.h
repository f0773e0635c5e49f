/* The worst spikes of a run, with their causes, for the terminal. */
#ifndef WB_REPORT_TERMINAL_SPIKES_H
#define WB_REPORT_TERMINAL_SPIKES_H

#include "model/document.h"

#include <stdio.h>

/* Writes nothing when no point has a timeline. */
void wb_report_terminal_spikes(FILE *out, const wb_document *document);

#endif
