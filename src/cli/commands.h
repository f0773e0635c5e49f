/* The commands of `wirebench`, one file each. argv[0] reads "wirebench NAME"; each gives its exit
 * code. */
#ifndef WB_CLI_COMMANDS_H
#define WB_CLI_COMMANDS_H

int wb_command_list(int argc, char **argv);
int wb_command_run(int argc, char **argv);
int wb_command_scenario(int argc, char **argv);
int wb_command_sweep(int argc, char **argv);
int wb_command_smoke(int argc, char **argv);
int wb_command_compare(int argc, char **argv);
int wb_command_ab(int argc, char **argv);
int wb_command_trend(int argc, char **argv);
int wb_command_gate(int argc, char **argv);
int wb_command_bisect(int argc, char **argv);
int wb_command_report(int argc, char **argv);
int wb_command_tune(int argc, char **argv);
int wb_command_ddsperf(int argc, char **argv);
int wb_command_interop(int argc, char **argv);
int wb_command_check(int argc, char **argv);
int wb_command_link(int argc, char **argv);
int wb_command_peer(int argc, char **argv);

#endif
