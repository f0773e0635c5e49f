/* Reads a scenario from a text, as the file "s.yaml". What it gives lasts until the next call. */
#ifndef WB_TESTS_SCENARIO_TEXT_H
#define WB_TESTS_SCENARIO_TEXT_H

#include "codec/scenario.h"

/* The test fails if the text is refused. */
const wb_graph *scenario_read(const char *text);
const wb_graph *scenario_read_with(const char *text, wb_scenario_options options);
/* The test fails unless it is refused as bad input. Gives the message. */
const char *scenario_refusal(const char *text);
/* Those of the last text, one on each line, as "kind: text". */
const char *scenario_warnings(void);

/* Names with blanks between them. */
const char *scenario_publishers(const wb_graph *graph, size_t topic);
const char *scenario_subscribers(const wb_graph *graph, size_t topic);

/* `head`, then `item` `count` times with its number for each '@', then `tail`. Lasts until exit. */
const char *scenario_repeat(const char *head, const char *item, size_t count, const char *tail);

#endif
