/* What the commands that give a result document share, from their flags to their exit code. */
#ifndef WB_CLI_MEASURING_H
#define WB_CLI_MEASURING_H

#include "cli/selection.h"
#include "controller/run.h"

/* Starts as all zeros. */
typedef struct wb_measuring {
    wb_selection selection;
    wb_session_config config;
    bool json;
    const char *out;
    /* Optional. Adds to the document of a run that reached its end, before that is written. */
    void (*complete)(void *context, wb_document *document);
    void *complete_context;

    wb_plan plan;
    wb_document document; /* its schema is 0 when there is nothing to show */
} wb_measuring;

/* An argp child with the flags of selection.h, --json, --out and --label. Its input is a
 * wb_measuring. */
extern const struct argp wb_measuring_flags;

/* Checks that --out can be written, starts the document and opens the plan's session. */
wb_status wb_measuring_start(wb_measuring *self, wb_error *error);

/* Call after measuring the plan, with how that went. It fills in the document, closes the session,
 * says what went wrong, keeps the result and writes --out. Gives the exit code so far. */
int wb_measuring_finish(wb_measuring *self, wb_status status, const wb_error *error);

/* Prints the document, if there is one, as JSON or as tables. */
void wb_measuring_print(const wb_measuring *self);

#endif
