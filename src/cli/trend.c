/* `wirebench trend`: finds the steps and drifts in a history of stored results. */
#include "base/file.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/result_paths.h"
#include "codec/skim.h"
#include "report/trend_output.h"

#include <stdlib.h>

enum { JSON = 0x100, THRESHOLD, ANY_HOST_NAME };

typedef struct request {
    wb_texts paths;
    double threshold_percent;
    bool any_host_name;
    bool json;
} request;

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    request *asked = state->input;
    wb_error error;
    switch (key) {
    case JSON:
        asked->json = true;
        return 0;
    case ANY_HOST_NAME:
        asked->any_host_name = true;
        return 0;
    case THRESHOLD:
        wb_cli_check_flag(state, "--threshold",
                          wb_parse_percent(text, &asked->threshold_percent, &error), &error);
        if (asked->threshold_percent < WB_TREND_LEAST_THRESHOLD_PERCENT) {
            argp_error(state, "--threshold: give %g or more", WB_TREND_LEAST_THRESHOLD_PERCENT);
        }
        return 0;
    case ARGP_KEY_ARG:
        wb_add_result_paths(state, text, &asked->paths);
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name the result files, or a folder of them");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"threshold", THRESHOLD, "PERCENT", 0, "the smallest change to report (default 5)", 0},
            {"any-host-name", ANY_HOST_NAME, NULL, 0,
             "join hosts that differ only in name, as CI runners do", 0},
            {"json", JSON, NULL, 0, "print the changes as JSON", 0},
            {0}},
    .parser = parse_flag,
    .args_doc = "FILE...",
    .doc = "Finds the steps and slow drifts in a history of stored results, and tells the code's "
           "from the host's.\v"
           "A folder stands for the .json files in it. The results are put in the order of their "
           "dates. Exits 0 whatever it finds, and 2 for a bad file."};

/* Only one document is held at a time. */
static wb_status add_file(wb_history_builder *builder, const char *path, wb_error *error)
{
    char *text;
    size_t length;
    WB_TRY(wb_file_read(path, WB_MAX_DOCUMENT_BYTES, &text, &length, error));
    wb_pool *pool = wb_pool_new();
    wb_document document;
    const wb_status status = wb_document_skim(pool, text, length, &document, error);
    if (status == WB_OK) {
        wb_history_add(builder, path, &document);
    } else {
        wb_error_prefix(error, "cannot use %s", path);
    }
    free(text);
    wb_pool_free(pool);
    return status;
}

static wb_status analyse(const request *asked, wb_history *history, wb_error *error)
{
    wb_history_builder *builder = wb_history_start(wb_cli_pool(), asked->any_host_name);
    for (size_t at = 0; at < asked->paths.count; at++) {
        WB_TRY(add_file(builder, asked->paths.items[at], error));
    }
    *history = wb_history_finish(builder, asked->threshold_percent);
    wb_cli_warn_all(&history->warnings);
    history->warnings = *wb_cli_warnings();
    return history->series_count > 0
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT, "no file has both a date and a measured point");
}

int wb_command_trend(int argc, char **argv)
{
    request asked = {.threshold_percent = WB_TREND_THRESHOLD_PERCENT};
    wb_cli_parse(&parser, argc, argv, &asked);
    wb_history history;
    wb_error error;
    const wb_status status = analyse(&asked, &history, &error);
    if (status != WB_OK) {
        return wb_cli_fail(status, &error);
    }
    (asked.json ? wb_trend_write_json : wb_trend_write_text)(&history, asked.threshold_percent,
                                                             stdout);
    return WB_EXIT_OK;
}
