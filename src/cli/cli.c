#include "cli/cli.h"

#include "cli/help.h"
#include "codec/build.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LABEL = 0x800 };

static const char *program_name;
static const char *command_name;
static char **command_line;
static wb_pool *pool;
static wb_warnings warnings;
static wb_fields labels;
static volatile sig_atomic_t interrupted;

static void print_version(FILE *out, struct argp_state *state)
{
    (void)state;
    const wb_fields build = wb_build_describe(pool);
    fprintf(out, "%s %s (%s)\n", program_name, wb_fields_text(&build, "version"),
            wb_fields_text(&build, "commit"));
}

void wb_cli_start(const char *program, char **argv)
{
    command_name = program_name = program;
    warnings.pool = pool = wb_pool_new();
    size_t count = 1;
    while (argv[count] != NULL) {
        count++;
    }
    /* A copy, because argp reorders argv. */
    command_line = wb_pool_alloc(pool, count + 1, sizeof *command_line);
    memcpy(command_line, argv, count * sizeof *argv);
    command_line[0] = (char *)program;

    argp_err_exit_status = WB_EXIT_USAGE;
    argp_program_version_hook = print_version;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void wb_cli_name_command(const char *name)
{
    command_name = name;
}

const char *wb_cli_command_name(void)
{
    return command_name;
}

char *const *wb_cli_command(void)
{
    return command_line;
}

wb_pool *wb_cli_pool(void)
{
    return pool;
}

static error_t parse_label(int key, char *text, struct argp_state *state)
{
    wb_error error;
    if (key != LABEL) {
        return ARGP_ERR_UNKNOWN;
    }
    wb_cli_check_flag(state, "--label", wb_label_parse(pool, text, &labels, &error), &error);
    return 0;
}

const struct argp wb_label_flag = {
    .options = (const struct argp_option[]){{"label", LABEL, "KEY=VALUE", 0,
                                             "store this with the result; may be repeated", 4},
                                            {0}},
    .parser = parse_label};

const wb_fields *wb_cli_labels(void)
{
    return &labels;
}

wb_document wb_cli_document(void)
{
    enum { DATE_MAX = 32 };
    char *date = wb_pool_alloc(pool, DATE_MAX, 1);
    struct tm now;
    strftime(date, DATE_MAX, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &now));
    wb_document document = {
        .schema = WB_SCHEMA, .date = date, .labels = labels, .build = wb_build_describe(pool)};
    for (char *const *word = command_line; *word != NULL; word++) {
        wb_texts_add(pool, &document.command, *word);
    }
    return document;
}

void wb_cli_parse(const struct argp *parser, int argc, char **argv, void *input)
{
    wb_help_parse(parser, argc, argv, 0, input);
    if (wb_build_flaw() != NULL) {
        wb_cli_warn("build", "this build is %s, so its figures are not results", wb_build_flaw());
    }
}

void wb_cli_check_flag(const struct argp_state *state, const char *flag, wb_status status,
                       const wb_error *error)
{
    if (status != WB_OK) {
        argp_error(state, "%s: %s", flag, error->text);
    }
}

void wb_cli_say(const char *format, ...)
{
    char text[4 * WB_ERROR_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *at = text; *at != '\0'; at++) {
        if (iscntrl((unsigned char)*at) && *at != '\n') {
            *at = '?';
        }
    }
    fprintf(stderr, "%s: %s\n", program_name, text);
}

void wb_cli_warn(const char *kind, const char *format, ...)
{
    char text[WB_ERROR_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (wb_warn(&warnings, kind, "%s", text)) {
        wb_cli_say("warning: %s", text);
    }
}

void wb_cli_warn_all(const wb_warnings *more)
{
    for (size_t at = 0; at < more->count; at++) {
        wb_cli_warn(more->items[at].kind, "%s", more->items[at].text);
    }
}

const wb_warnings *wb_cli_warnings(void)
{
    return &warnings;
}

int wb_cli_fail(wb_status status, const wb_error *error)
{
    wb_cli_say("%s", error->text);
    return status == WB_BAD_INPUT || status == WB_UNSUPPORTED ? WB_EXIT_USAGE : WB_EXIT_MEASUREMENT;
}

static void note_interrupt(int signal_number)
{
    interrupted = signal_number;
}

const volatile sig_atomic_t *wb_cli_catch_interrupts(void)
{
    const struct sigaction action = {.sa_handler = note_interrupt};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* Under nohup it stays ignored. */
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) {
        sigaction(SIGHUP, &action, NULL);
    }
    return &interrupted;
}

static int output_errno; /* of the first flush that found standard output broken */

void wb_cli_flush(void)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && output_errno == 0) {
        output_errno = errno;
    }
}

int wb_cli_finish(int exit_code)
{
    wb_cli_flush();
    if (!ferror(stdout)) {
        return exit_code;
    }
    wb_cli_say("cannot write to standard output: %s", strerror(output_errno));
    return exit_code != WB_EXIT_OK ? exit_code : WB_EXIT_USAGE;
}
