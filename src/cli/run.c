/* `wirebench run` */
#include "cli/baselines.h"
#include "cli/commands.h"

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
    .args_doc = "[TRANSPORT..]",
    .children = (const struct argp_child[]){{.argp = &wb_measuring_flags},
                                            {&wb_baseline_flags, 0, "Baselines:", 9},
                                            {0}},
    .doc = "Measures send cost, round trip and throughput, each beside the host's floor.\v"
           "With no flags it runs every bench but fanout on the built-in transports, at all nine "
           "sizes. "
           "Exit 3 means that a point was invalid or failed. Against a baseline, exit 1 is a "
           "regression and exit 4 is undecided."};

int wb_command_run(int argc, char **argv)
{
    request asked = {0};
    wb_cli_parse(&parser, argc, argv, &asked);
    const int exit_code = wb_baselining_run(&asked.baselines, &asked.run);
    wb_plan_free(&asked.run.plan);
    return exit_code;
}
