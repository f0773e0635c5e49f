/* A graph, and its nodes' jobs and reports, as control messages carry them. */
#ifndef WB_CODEC_GRAPH_H
#define WB_CODEC_GRAPH_H

#include "codec/layout.h"

extern const wb_layout wb_graph_job_layout;
extern const wb_layout wb_graph_report_layout;

#endif
