/* --help and -h, with the examples and the common flags first; and hints for a mistyped flag. */
#ifndef WB_CLI_HELP_H
#define WB_CLI_HELP_H

#include <argp.h>

typedef struct wb_introduction {
    const char *examples[2]; /* whole command lines, each of at most 76 columns */
    const char *common;      /* optional: the flags to list first, as "size out" */
    const char *unused;      /* optional: the shared flags that this command has no use for */
} wb_introduction;

/* Sets what the help of the command at hand opens with. It is borrowed. */
void wb_help_introduce(const wb_introduction *introduction);

void wb_help_show(FILE *out, const struct argp *parser, const char *name);

/* As argp_parse(), but it exits after showing the help, and on any error. With ARGP_IN_ORDER, the
 * flags after the first other word get no hints. */
void wb_help_parse(const struct argp *parser, int argc, char **argv, unsigned flags, void *input);

#endif
