/* `wirebench peer` */
#include "agent/agent.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "worker/worker.h"

enum { WORKER = 0x100 };

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    (void)text;
    if (key != WORKER) {
        return ARGP_ERR_UNKNOWN;
    }
    *(bool *)state->input = true;
    return 0;
}

int wb_command_peer(int argc, char **argv)
{
    const struct argp parser = {
        .options =
            (const struct argp_option[]){{"worker", WORKER, NULL, OPTION_HIDDEN, NULL, 0}, {0}},
        .parser = parse_flag,
        .doc = "Serves one host of a run, and takes its orders on standard input.\v"
               "The measuring commands start it themselves, here or behind --launch."};
    bool worker = false;
    /* Not wb_cli_parse(): the controller has already warned about the build. */
    wb_help_parse(&parser, argc, argv, 0, &worker);
    wb_error error;
    const wb_status status = worker ? wb_worker_serve(&error) : wb_agent_serve(&error);
    return status == WB_OK ? WB_EXIT_OK : wb_cli_fail(status, &error);
}
