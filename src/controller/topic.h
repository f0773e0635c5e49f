/* The points of a graph's topics, while they gather their rounds. */
#ifndef WB_CONTROLLER_TOPIC_H
#define WB_CONTROLLER_TOPIC_H

#include "controller/graph_exchange.h"
#include "controller/measurement.h"
#include "model/document.h"

/* Adds a round to `first` and to the measurements that follow it. */
void wb_topics_add_round(wb_measurement *first, wb_pool *scratch, const wb_graph_exchange *round,
                         const wb_budget *budget);

/* Adds the subscribers, the events and the graph's resources to the summary of a topic. */
void wb_topic_summarise(const wb_measurement *topic, wb_pool *pool, wb_point *point);

/* Appends the nodes and services of the graph whose first topic this is. */
void wb_topics_describe_nodes(const wb_measurement *first, wb_pool *pool, wb_document *document);

#endif
