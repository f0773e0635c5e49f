#include "report/report.h"

#include "base/file.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/last_result.h"
#include "cli/verdicts.h"
#include "report/exports.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct arguments {
    wb_report_request request;
    bool format_given;
    const char *out;
    double log_unit_ns;
    char **paths;
} arguments;

enum { FLAG_FORMAT = 256, FLAG_OUT, FLAG_LOG_UNIT };

static const struct argp_option flags[] = {
    {"format", FLAG_FORMAT, "FORMAT", 0,
     "html, md, csv, github (for github-action-benchmark) or bencher. The default follows the "
     "ending of --out, and is html without it",
     0},
    {"out", FLAG_OUT, "FILE", 0,
     "Where to write; - is standard output. That is the default, but md of a result goes to "
     "baseline-HOST-DATE.md, and html meant for a terminal to report.html",
     0},
    {"log-unit", FLAG_LOG_UNIT, "UNIT", 0,
     "The unit of the values in interval logs: ns (the default), us, ms or s", 0},
    {0}};

static void parse_format(const struct argp_state *state, const char *text, arguments *given)
{
    unsigned index = 0;
    wb_error error;
    wb_cli_check_flag(state, "--format", wb_parse_choice(text, WB_REPORT_FORMATS, &index, &error),
                      &error);
    given->request.format = (wb_report_format)index;
    given->format_given = true;
}

static void infer_format(const struct argp_state *state, arguments *given)
{
    const char *dot = strrchr(given->out, '.');
    unsigned index = 0;
    wb_error error;
    if (dot == NULL || wb_parse_choice(dot + 1, WB_REPORT_FORMATS, &index, &error) != WB_OK) {
        argp_error(state, "the name %s does not tell the format; add --format " WB_REPORT_FORMATS,
                   given->out);
    }
    given->request.format = (wb_report_format)index;
}

static void parse_log_unit(const struct argp_state *state, const char *text, arguments *given)
{
    static const double units_ns[] = {1, 1e3, 1e6, 1e9};
    unsigned index = 0;
    wb_error error;
    wb_cli_check_flag(state, "--log-unit", wb_parse_choice(text, "ns|us|ms|s", &index, &error),
                      &error);
    given->log_unit_ns = units_ns[index];
}

static void take_last_result(const struct argp_state *state, arguments *given)
{
    const char **last = wb_pool_alloc(wb_cli_pool(), 1, sizeof *last);
    wb_error error;
    if (wb_last_result_find(last, &error) != WB_OK) {
        argp_error(state, "%s, or name a result, a baseline, an interval log or a file of verdicts",
                   error.text);
    }
    wb_cli_say("reading the last result, %s", *last);
    given->paths = (char **)last;
    given->request.count = 1;
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    arguments *given = state->input;
    switch (key) {
    case FLAG_FORMAT:
        parse_format(state, text, given);
        return 0;
    case FLAG_OUT:
        given->out = text;
        return 0;
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &given->request.threshold_percent;
        return 0;
    case FLAG_LOG_UNIT:
        parse_log_unit(state, text, given);
        return 0;
    case ARGP_KEY_ARGS:
        given->paths = state->argv + state->next;
        given->request.count = (size_t)(state->argc - state->next);
        return 0;
    case ARGP_KEY_END:
        if (given->request.count == 0) {
            take_last_result(state, given);
        }
        if (given->request.count > WB_MAX_SOURCES) {
            argp_error(state, "%zu files are over the limit of %d", given->request.count,
                       WB_MAX_SOURCES);
        } else if (!given->format_given && given->out != NULL && strcmp(given->out, "-") != 0) {
            infer_format(state, given);
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = flags,
    .parser = parse_flag,
    .children = (const struct argp_child[]){{.argp = &wb_threshold_flag}, {0}},
    .args_doc = "[FILE..]",
    .doc = "Render results, baselines, HdrHistogram interval logs, or the JSON of compare and ab. "
           "Name the oldest file first."};

enum { NAME_BYTES = 128 };

/* The host and date come from a file, so nothing of them may lead out of this folder. */
static const char *name_baseline(const wb_document *document, char name[NAME_BYTES])
{
    const char *host = wb_fields_text(&document->host, "name");
    const char *date = document->date;
    snprintf(name, NAME_BYTES, "baseline-%.64s-%.10s.md", host[0] != '\0' ? host : "unknown",
             date[0] != '\0' ? date : "undated");
    for (char *at = name; *at != '\0'; at++) {
        if (!isalnum((unsigned char)*at) && *at != '.' && *at != '-') {
            *at = '_';
        }
    }
    return name;
}

static const char *default_out(const wb_report_request *request, char name[NAME_BYTES])
{
    const wb_source *latest = wb_latest_result(request->sources, request->count);
    if (request->format == WB_REPORT_MD && latest != NULL) {
        return name_baseline(&latest->document, name);
    }
    return request->format == WB_REPORT_HTML && isatty(STDOUT_FILENO) ? "report.html" : "-";
}

static wb_status check_not_an_input(const char *out, const arguments *given, wb_error *error)
{
    struct stat target;
    struct stat input;
    const bool exists = stat(out, &target) == 0 && S_ISREG(target.st_mode);
    for (size_t at = 0; exists && at < given->request.count; at++) {
        if (stat(given->paths[at], &input) == 0 && input.st_dev == target.st_dev &&
            input.st_ino == target.st_ino) {
            return wb_fail(error, WB_BAD_INPUT, "%s is one of the inputs; give --out another name",
                           out);
        }
    }
    return WB_OK;
}

static wb_status deliver(const arguments *given, const char *text, size_t length, wb_error *error)
{
    char name[NAME_BYTES];
    const char *out = given->out != NULL ? given->out : default_out(&given->request, name);
    if (strcmp(out, "-") == 0) {
        fwrite(text, 1, length, stdout);
        return WB_OK;
    }
    WB_TRY(check_not_an_input(out, given, error));
    WB_TRY(wb_file_write(out, text, length, true, error));
    if (given->out == NULL) {
        puts(out);
    }
    return WB_OK;
}

/* In memory first, so that a failure leaves no half of a report. */
static wb_status render(wb_pool *pool, const arguments *given, wb_error *error)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (out == NULL) {
        return wb_fail_memory(error);
    }
    wb_status status = wb_report_write(pool, out, &given->request, error);
    const bool cut_short = ferror(out) != 0;
    if ((fclose(out) != 0 || cut_short) && status == WB_OK) {
        status = wb_fail_memory(error);
    }
    if (status == WB_OK) {
        status = deliver(given, text, length, error);
    }
    free(text);
    return status;
}

int wb_command_report(int argc, char **argv)
{
    wb_source sources[WB_MAX_SOURCES];
    arguments given = {.request = {.format = WB_REPORT_HTML, .sources = sources}, .log_unit_ns = 1};
    wb_cli_parse(&parser, argc, argv, &given);

    wb_pool *pool = wb_pool_new();
    wb_error error;
    const size_t count = given.request.count;
    wb_status status =
        wb_sources_read(pool, given.paths, count, given.log_unit_ns, sources, &error);
    if (status == WB_OK) {
        status = render(pool, &given, &error);
    }
    if (status == WB_OK &&
        (given.request.format == WB_REPORT_GITHUB || given.request.format == WB_REPORT_BENCHER)) {
        const wb_texts remarks = wb_export_remarks(pool, sources, count);
        for (size_t at = 0; at < remarks.count; at++) {
            wb_cli_say("%s", remarks.items[at]);
        }
    }
    wb_pool_free(pool);
    return status == WB_OK ? WB_EXIT_OK : wb_cli_fail(status, &error);
}
