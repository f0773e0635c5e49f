/* `wirebench run` */
#include "cli/baselines.h"
#include "cli/commands.h"
#include "cli/progress.h"

typedef struct request {
    wb_measuring run;
    wb_baselining baselines;
} request;

static error_t share_inputs(int key, __attribute__((unused)) char *text, struct argp_state *state)
{
    request *asked = state->input;
    if (key != ARGP_KEY_INIT) {
        return ARGP_ERR_UNKNOWN;
    }
    state->child_inputs[0] = &asked->run;
    state->child_inputs[1] = &asked->baselines;
    return 0;
}

static const struct argp parser = {
    .parser = share_inputs,
    .children = (const struct argp_child[]){{.argp = &wb_measuring_flags},
                                            {&wb_baseline_flags, 0, "Baselines:", 9},
                                            {0}},
    .doc = "Measures send cost, round trip and throughput, each beside the host's floor.\v"
           "With no flags it runs every bench on the built-in transports, at all nine sizes. "
           "Exit 3 means that a point was invalid or failed. Against a baseline, exit 1 is a "
           "regression and exit 4 is undecided."};

static wb_status measure(wb_measuring *run, wb_baselining *baselines, wb_error *error)
{
    WB_TRY(wb_baselining_prepare(baselines, run, error));
    WB_TRY(wb_measuring_start(run, error));
    WB_TRY(wb_baselining_plan(baselines, run, error));
    return wb_run_plan(&run->plan, wb_cli_progress, error);
}

int wb_command_run(int argc, char **argv)
{
    request asked = {0};
    wb_cli_parse(&parser, argc, argv, &asked);
    wb_error error;
    const wb_status status = measure(&asked.run, &asked.baselines, &error);
    int exit_code = wb_measuring_finish(&asked.run, status, &error);
    wb_measuring_print(&asked.run);
    exit_code = wb_baselining_conclude(&asked.baselines, &asked.run, exit_code);
    wb_plan_free(&asked.run.plan);
    return exit_code;
}
