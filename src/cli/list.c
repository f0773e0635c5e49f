/* `wirebench list` */
#include "base/units.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "report/table.h"
#include "runner/session.h"

enum { JSON = 0x100 };

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    (void)text;
    if (key != JSON) {
        return ARGP_ERR_UNKNOWN;
    }
    *(bool *)state->input = true;
    return 0;
}

static wb_status describe_all(wb_session *session, json_t *transports, wb_error *error)
{
    size_t at;
    const json_t *name;
    json_array_foreach (json_object_get(wb_session_agent(session, WB_INITIATOR), "transports"), at,
                        name) {
        const json_t *described;
        WB_TRY(wb_session_transport(session, WB_INITIATOR, json_string_value(name), &described,
                                    error));
        json_array_append(transports, (json_t *)described);
    }
    return WB_OK;
}

static void add_rows(wb_table *summary, wb_table *options, const json_t *transport)
{
    const char *name = wb_json_text(transport, "name");
    if (!wb_json_bool(transport, "available")) {
        wb_table_row(summary, "%s\tunavailable: %s", name, wb_json_text(transport, "reason"));
        return;
    }
    wb_table_row(summary, "%s\t%s\t%s\t%s\t%s\t%s\t%s", name,
                 wb_json_bool(transport, "builtin") ? "built in" : "plugin",
                 wb_format_size(wb_json_count(transport, "max_payload_bytes")).text,
                 wb_json_bool(transport, "crosses_hosts") ? "yes" : "no",
                 wb_json_bool(transport, "can_block") ? "yes" : "no",
                 wb_json_bool(transport, "batches") ? "yes" : "no",
                 wb_json_text(transport, "summary"));
    size_t at;
    const json_t *option;
    json_array_foreach (json_object_get(transport, "options"), at, option) {
        const char *choices = wb_json_text(option, "choices");
        wb_table_row(options, "%s.%s\t%s\t%s\t%s", name, wb_json_text(option, "name"),
                     choices[0] != '\0' ? choices : wb_json_text(option, "kind"),
                     wb_json_text(option, "default"), wb_json_text(option, "help"));
    }
}

static void print_tables(const json_t *transports)
{
    wb_table summary = {.align = "llrllll"};
    wb_table options = {.align = "llll"};
    wb_table_row(&summary, "transport\tkind\tup to\ttwo hosts\tblocks\tbatches\t");
    wb_table_row(&options, "option (--opt)\ttakes\tdefault\t");
    size_t at;
    const json_t *transport;
    json_array_foreach (transports, at, transport) {
        add_rows(&summary, &options, transport);
    }
    wb_table_write(&summary, stdout);
    putchar('\n');
    wb_table_write(&options, stdout);
}

int wb_command_list(int argc, char **argv)
{
    const struct argp parser = {
        .options = (const struct argp_option[]){{"json", JSON, NULL, 0, "print JSON", 0}, {0}},
        .parser = parse_flag,
        .doc = "Shows the transports, their limits and options, and why a plugin is unavailable.\v"
               "Plugins are found beside the program, and on WIREBENCH_PLUGIN_PATH."};
    bool json = false;
    wb_cli_parse(&parser, argc, argv, &json);

    /* Loading a plugin runs its code, so workers do it. */
    wb_error error;
    wb_session *session = NULL;
    json_t *transports = json_array();
    json_t *listing = json_pack("{so}", "transports", transports);
    wb_status status =
        wb_session_open(&(wb_session_config){.placement.numa_node = -1}, &session, &error);
    if (status == WB_OK) {
        status = describe_all(session, transports, &error);
    }
    wb_session_close(session);
    if (status == WB_OK && json) {
        wb_cli_print_json(listing);
    } else if (status == WB_OK) {
        print_tables(transports);
    }
    json_decref(listing);
    return status == WB_OK ? WB_EXIT_OK : wb_cli_fail(status, &error);
}
