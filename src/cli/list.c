/* `wirebench list` */
#include "base/units.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "codec/control.h"
#include "controller/session.h"
#include "report/table.h"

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

static wb_status describe_all(wb_session *session, wb_transport_info **transports, size_t *count,
                              wb_error *error)
{
    const wb_texts *names = &wb_session_host(session, WB_INITIATOR)->transports;
    for (size_t at = 0; at < names->count; at++) {
        const wb_transport_info *info;
        WB_TRY(wb_session_transport(session, WB_INITIATOR, names->items[at], &info, error));
        *WB_APPEND(wb_cli_pool(), *transports, *count) = *info;
    }
    return WB_OK;
}

static void add_rows(wb_table *summary, wb_table *options, const wb_transport_info *transport)
{
    const char *name = transport->name;
    if (!transport->available) {
        wb_table_row(summary, "%s\tunavailable: %s", name, transport->reason);
        return;
    }
    wb_table_row(
        summary, "%s\t%s\t%s\t%s\t%s\t%s\t%s", name, transport->builtin ? "built in" : "plugin",
        wb_format_size(transport->max_payload_bytes).text, transport->crosses_hosts ? "yes" : "no",
        transport->can_block ? "yes" : "no", transport->batches ? "yes" : "no", transport->summary);
    for (size_t at = 0; at < transport->option_count; at++) {
        const wb_option *option = &transport->options[at];
        const wb_label kind = wb_format_choice(WB_OPTION_KIND_NAMES, option->kind);
        wb_table_row(options, "%s.%s\t%s\t%s\t%s", name, option->name,
                     option->choices[0] != '\0' ? option->choices : kind.text, option->default_text,
                     option->help);
    }
}

static void print_tables(const wb_transport_info *transports, size_t count)
{
    wb_table summary = {.align = "llrllll"};
    wb_table options = {.align = "llll"};
    wb_table_row(&summary, "transport\tkind\tup to\ttwo hosts\tblocks\tbatches\t");
    wb_table_row(&options, "option (--opt)\ttakes\tdefault\t");
    for (size_t at = 0; at < count; at++) {
        add_rows(&summary, &options, &transports[at]);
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
    wb_transport_info *transports = NULL;
    size_t count = 0;
    const wb_session_config config = {.where = wb_spec_blank()};
    wb_status status = wb_session_open(wb_cli_pool(), &config, &session, &error);
    if (status == WB_OK) {
        status = describe_all(session, &transports, &count, &error);
    }
    wb_session_close(session);
    if (status == WB_OK && json) {
        wb_transports_print(stdout, transports, count);
    } else if (status == WB_OK) {
        print_tables(transports, count);
    }
    return status == WB_OK ? WB_EXIT_OK : wb_cli_fail(status, &error);
}
