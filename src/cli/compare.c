/* `wirebench compare`: judges one stored result against another. */
#include "cli/commands.h"
#include "cli/verdicts.h"
#include "codec/document.h"

enum { JSON = 0x100 };

typedef struct request {
    const char *paths[2];
    wb_compare_rule rule;
    bool json;
} request;

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    request *asked = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &asked->rule;
        return 0;
    case JSON:
        asked->json = true;
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num < WB_COUNT(asked->paths)) {
            asked->paths[state->arg_num] = text;
        }
        return 0;
    case ARGP_KEY_END:
        if (state->arg_num != WB_COUNT(asked->paths)) {
            argp_error(state, "name two result files: the old one, then the new one");
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){{"json", JSON, NULL, 0, "print the verdicts as JSON", 0}, {0}},
    .parser = parse_flag,
    .args_doc = "OLD.json NEW.json",
    .doc = "Judges one stored result against another, allowing for the host's own movement.\v"
           "Exits 0 for a pass, 1 for a regression, 2 for a bad file, 4 when it cannot decide.",
    .children = (const struct argp_child[]){{.argp = &wb_compare_flags}, {0}}};

static wb_status compare_files(wb_pool *pool, const request *asked, wb_comparison **comparison,
                               wb_error *error)
{
    wb_document old_document;
    wb_document new_document;
    WB_TRY(wb_document_read(pool, asked->paths[0], &old_document, error));
    WB_TRY(wb_document_read(pool, asked->paths[1], &new_document, error));
    WB_TRY(wb_compare(pool, &old_document, &new_document, asked->rule, comparison, error));
    wb_warnings *kept = &(*comparison)->warnings;
    for (size_t at = 0; at < kept->count; at++) {
        wb_cli_say("warning: %s", kept->items[at].text);
    }
    const wb_warnings *own = wb_cli_warnings();
    for (size_t at = 0; at < own->count; at++) {
        wb_warn(kept, own->items[at].kind, "%s", own->items[at].text);
    }
    return WB_OK;
}

int wb_command_compare(int argc, char **argv)
{
    request asked = {0};
    wb_cli_parse(&parser, argc, argv, &asked);
    wb_comparison *comparison;
    wb_error error;
    const wb_status status = compare_files(wb_cli_pool(), &asked, &comparison, &error);
    return status == WB_OK ? wb_cli_print_verdicts(comparison, asked.json)
                           : wb_cli_fail(status, &error);
}
