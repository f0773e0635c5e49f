/* What the commands that give a result document share, from their flags to their exit code. */
#ifndef WB_CLI_MEASURING_H
#define WB_CLI_MEASURING_H

#include "cli/selection.h"
#include "runner/run.h"

/* Starts as all zeros. */
typedef struct wb_measuring {
    wb_selection selection;
    wb_session_config config;
    bool json;
    const char *out;
    /* Optional. Adds to the document of a run that reached its end, before that is written. */
    void (*complete)(void *context, json_t *document);
    void *complete_context;

    wb_session *session;
    wb_plan plan;
    json_t *document;
} wb_measuring;

/* An argp child with all the flags of selection.h, --json and --out. Its input is a wb_measuring.
 */
extern const struct argp wb_measuring_flags;

/* Checks that --out can be written, starts the document and opens the session. */
wb_status wb_measuring_start(wb_measuring *self, wb_error *error);

/* Call after measuring the plan, with how that went. It fills in the document, closes the session,
 * says what went wrong and writes --out. Gives the exit code so far. The document is NULL
 * afterwards if there is nothing to show. */
int wb_measuring_finish(wb_measuring *self, wb_status status, const wb_error *error);

/* Prints the document, if there is one, as JSON or as tables. */
void wb_measuring_print(const wb_measuring *self);

void wb_measuring_free(wb_measuring *self);

#endif
