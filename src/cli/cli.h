/* What every command of both programs shares: exit codes, messages, signals and flag parsing. */
#ifndef WB_CLI_CLI_H
#define WB_CLI_CLI_H

#include "model/document.h"

#include <argp.h>
#include <signal.h>

enum wb_exit {
    WB_EXIT_OK = 0,
    WB_EXIT_GATE_FAILED = 1,
    WB_EXIT_USAGE = 2,
    WB_EXIT_MEASUREMENT = 3,
    WB_EXIT_UNDECIDED = 4
};

/* Call first in main(). It keeps the command line, makes a closed pipe an error instead of a
 * signal, and sets what argp prints for --version and exits with. */
void wb_cli_start(const char *program, char **argv);

/* As "run". It is the program's name until one is set. */
void wb_cli_name_command(const char *name);
const char *wb_cli_command_name(void);

/* The whole command line, ended by NULL, with the program's plain name first. */
char *const *wb_cli_command(void);

/* Memory that lasts as long as the program. */
wb_pool *wb_cli_pool(void);

/* --label, as an argp child with no input; and what it was given. */
extern const struct argp wb_label_flag;
const wb_fields *wb_cli_labels(void);

/* A result document with the command line, the date, the labels and this build. */
wb_document wb_cli_document(void);

/* Parses flags, or exits with a message. Then it warns if this build's figures are no results. */
void wb_cli_parse(const struct argp *parser, int argc, char **argv, void *input);

/* In an argp parser: exits with "FLAG: cause" unless `status` is WB_OK. */
void wb_cli_check_flag(const struct argp_state *state, const char *flag, wb_status status,
                       const wb_error *error);

/* One line on standard error, after the program's name. Control characters are replaced. */
void wb_cli_say(const char *format, ...) WB_PRINTF(1, 2);

/* Says "warning: TEXT" once, and keeps it for the command's result. */
void wb_cli_warn(const char *kind, const char *format, ...) WB_PRINTF(2, 3);

void wb_cli_warn_all(const wb_warnings *more);

/* All that wb_cli_warn() has said. */
const wb_warnings *wb_cli_warnings(void);

/* Says the cause, and gives the exit code of a failure with that status. */
int wb_cli_fail(wb_status status, const wb_error *error);

/* From now on SIGINT, SIGTERM and SIGHUP interrupt system calls and set the returned flag. */
const volatile sig_atomic_t *wb_cli_catch_interrupts(void);

/* Call last in main(): gives `exit_code`, unless standard output could not be written. */
int wb_cli_finish(int exit_code);

/* Flushes standard output. If that fails, wb_cli_finish() gives the cause. */
void wb_cli_flush(void);

#endif
