/* Reads the files of a report, in bounded memory however long a history they hold. */
#ifndef WB_REPORT_INPUTS_H
#define WB_REPORT_INPUTS_H

#include "judge/trend_history.h"
#include "report/source.h"

enum {
    WB_MAX_SOURCES = 100, /* that are kept whole */
    WB_MAX_RUNS_OF_A_PAGE = 5000,
    WB_LEAST_RUNS_OF_A_HISTORY = 3 /* two are old against new */
};

typedef struct wb_input_rule {
    double log_unit_ns; /* what a value of 1 in a log stands for */
    bool with_history;
    double trend_threshold_percent;
    bool any_host_name; /* see wb_history_start() */
    bool by_date;       /* the order of the paths means nothing, as in a folder */
} wb_input_rule;

typedef struct wb_inputs {
    wb_source *sources; /* in the order of the paths, or by date if asked or in a history */
    size_t count;
    wb_history history;
} wb_inputs;

/* With a history of many files, only the latest two results of each set of points become sources.
 * Together the sources are held to the limits of one document. */
wb_status wb_inputs_read(wb_pool *pool, const wb_texts *paths, wb_input_rule rule,
                         wb_inputs *inputs, wb_error *error);

#endif
