/* `wirebench compare`: judges one stored result against another. */
#include "cli/commands.h"
#include "cli/verdicts.h"
#include "codec/warnings.h"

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

int wb_command_compare(int argc, char **argv)
{
    request asked = {0};
    wb_cli_parse(&parser, argc, argv, &asked);

    json_t *old_document = NULL;
    json_t *new_document = NULL;
    json_t *verdicts = NULL;
    wb_error error;
    wb_status status = wb_document_read(asked.paths[0], &old_document, &error);
    if (status == WB_OK) {
        status = wb_document_read(asked.paths[1], &new_document, &error);
    }
    if (status == WB_OK) {
        status = wb_compare(old_document, new_document, asked.rule, &verdicts, &error);
    }
    if (status == WB_OK) {
        size_t at;
        const json_t *stored;
        json_array_foreach (json_object_get(verdicts, "warnings"), at, stored) {
            wb_cli_say("warning: %s", wb_json_text(stored, "text"));
        }
        wb_warnings_encode(verdicts, wb_cli_warnings());
    }
    const int exit_code =
        status == WB_OK ? wb_cli_print_verdicts(verdicts, asked.json) : wb_cli_fail(status, &error);
    json_decref(verdicts);
    json_decref(new_document);
    json_decref(old_document);
    return exit_code;
}
