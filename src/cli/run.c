/* `wirebench run` */
#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/progress.h"

static wb_status measure(wb_measuring *run, wb_error *error)
{
    WB_TRY(wb_measuring_start(run, error));
    WB_TRY(wb_plan_select(&run->plan, run->session, &run->selection, error));
    return wb_run_plan(run->session, &run->plan, &wb_cli_progress, error);
}

int wb_command_run(int argc, char **argv)
{
    const struct argp parser = {
        .children = (const struct argp_child[]){{.argp = &wb_measuring_flags}, {0}},
        .doc = "Measures send cost, round trip and throughput, each beside the host's floor.\v"
               "With no flags it runs every bench on the built-in transports, at all nine sizes. "
               "Exit 3 means that a point was invalid or failed."};
    wb_measuring run = {0};
    wb_cli_parse(&parser, argc, argv, &run);
    wb_error error;
    const int exit_code = wb_measuring_finish(&run, measure(&run, &error), &error);
    wb_measuring_print(&run);
    wb_measuring_free(&run);
    return exit_code;
}
