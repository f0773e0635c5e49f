#include "report/report.h"

#include "base/file.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/last_result.h"
#include "cli/result_paths.h"
#include "report/exports.h"
#include "report/inputs.h"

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
    bool threshold_given;
    bool any_host_name;
    wb_texts paths;
    bool has_folder;
} arguments;

enum {
    FLAG_FORMAT = 256,
    FLAG_OUT,
    FLAG_TITLE,
    FLAG_COMPARE,
    FLAG_THRESHOLD,
    FLAG_LOG_UNIT,
    FLAG_ANY_HOST_NAME
};

static const struct argp_option flags[] = {
    {"format", FLAG_FORMAT, "FORMAT", 0,
     "html, md, csv, github (for github-action-benchmark) or bencher. The default follows the "
     "ending of --out, and is html without it",
     0},
    {"out", FLAG_OUT, "FILE", 0,
     "Where to write; - is standard output. That is the default, but md of a result goes to "
     "baseline-HOST-DATE.md, and html meant for a terminal to report.html",
     0},
    {"title", FLAG_TITLE, "TEXT", 0, "The title of an html or md report", 0},
    {"compare", FLAG_COMPARE, NULL, 0,
     "Judge each result against the one before it, even if their hosts or settings differ. "
     "--threshold does so too",
     0},
    {"threshold", FLAG_THRESHOLD, "PERCENT", 0,
     "How much worse a point may be (default 10), and the least step in a history (default 5)", 0},
    {"any-host-name", FLAG_ANY_HOST_NAME, NULL, 0,
     "In a history, join hosts that differ only in name, as CI runners do", 0},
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
    const char *last;
    wb_error error;
    if (wb_last_result_find(&last, &error) != WB_OK) {
        argp_error(state, "%s, or name a result, a baseline, an interval log or a file of verdicts",
                   error.text);
    }
    wb_cli_say("reading the last result, %s", last);
    wb_texts_add(wb_cli_pool(), &given->paths, last);
}

static void parse_title(const struct argp_state *state, const char *text, arguments *given)
{
    enum { MOST_BYTES = 200 };
    if (text[strspn(text, " \t\r\n")] == '\0' || strlen(text) > MOST_BYTES) {
        argp_error(state, "--title: give a text of 1 to %d bytes", MOST_BYTES);
    }
    given->request.title = wb_as_utf8(wb_cli_pool(), text);
}

static void parse_threshold(const struct argp_state *state, const char *text, arguments *given)
{
    wb_report_request *request = &given->request;
    wb_error error;
    wb_cli_check_flag(state, "--threshold",
                      wb_parse_percent(text, &request->threshold_percent, &error), &error);
    request->trend_threshold_percent =
        WB_MAX(request->threshold_percent, WB_TREND_LEAST_THRESHOLD_PERCENT);
    given->threshold_given = true;
}

static bool is_page(const arguments *given)
{
    return given->request.format == WB_REPORT_HTML || given->request.format == WB_REPORT_MD;
}

static void finish_flags(const struct argp_state *state, arguments *given)
{
    wb_report_request *request = &given->request;
    if (!given->format_given && given->out != NULL && strcmp(given->out, "-") != 0) {
        infer_format(state, given);
    }
    const size_t most = is_page(given) ? WB_MAX_RUNS_OF_A_PAGE : WB_MAX_SOURCES;
    if (given->paths.count > most) {
        argp_error(state, "%zu files are over the limit of %zu", given->paths.count, most);
    }
    if (!is_page(given) && (request->title != NULL || request->compare)) {
        argp_error(state, "%s applies only to the formats html and md",
                   request->compare ? "--compare" : "--title");
    }
    if (!is_page(given) && given->threshold_given) {
        wb_cli_warn("ignored", "--threshold applies only to the formats html and md");
    }
    if (given->any_host_name &&
        (!is_page(given) || given->paths.count < WB_LEAST_RUNS_OF_A_HISTORY)) {
        wb_cli_warn("ignored", "--any-host-name applies only to html and md of %d results or more",
                    WB_LEAST_RUNS_OF_A_HISTORY);
    }
    request->compare |= given->threshold_given;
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
    case FLAG_TITLE:
        parse_title(state, text, given);
        return 0;
    case FLAG_COMPARE:
        given->request.compare = true;
        return 0;
    case FLAG_THRESHOLD:
        parse_threshold(state, text, given);
        return 0;
    case FLAG_ANY_HOST_NAME:
        given->any_host_name = true;
        return 0;
    case FLAG_LOG_UNIT:
        parse_log_unit(state, text, given);
        return 0;
    case ARGP_KEY_ARG:
        given->has_folder |= wb_add_result_paths(state, text, &given->paths);
        return 0;
    case ARGP_KEY_NO_ARGS:
        take_last_result(state, given);
        return 0;
    case ARGP_KEY_END:
        finish_flags(state, given);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = flags,
    .parser = parse_flag,
    .args_doc = "[FILE..]",
    .doc = "Render results, baselines, HdrHistogram interval logs, or the JSON of compare and ab. "
           "Name the oldest file first. A folder stands for the .json files in it. With no file, "
           "it reads the last result. Three or more runs "
           "of a point give its history."};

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
    for (size_t at = 0; exists && at < given->paths.count; at++) {
        if (stat(given->paths.items[at], &input) == 0 && input.st_dev == target.st_dev &&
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
    arguments given = {.request = {.format = WB_REPORT_HTML,
                                   .threshold_percent = WB_DEFAULT_THRESHOLD_PERCENT,
                                   .trend_threshold_percent = WB_TREND_THRESHOLD_PERCENT},
                       .log_unit_ns = 1};
    wb_cli_parse(&parser, argc, argv, &given);

    wb_pool *pool = wb_pool_new();
    wb_error error;
    const wb_input_rule rule = {given.log_unit_ns, is_page(&given),
                                given.request.trend_threshold_percent, given.any_host_name,
                                given.has_folder};
    wb_inputs inputs;
    wb_status status = wb_inputs_read(pool, &given.paths, rule, &inputs, &error);
    if (status == WB_OK) {
        given.request.sources = inputs.sources;
        given.request.count = inputs.count;
        given.request.history = inputs.history;
        status = render(pool, &given, &error);
    }
    if (status == WB_OK &&
        (given.request.format == WB_REPORT_GITHUB || given.request.format == WB_REPORT_BENCHER)) {
        const wb_texts remarks = wb_export_remarks(pool, inputs.sources, inputs.count);
        for (size_t at = 0; at < remarks.count; at++) {
            wb_cli_say("%s", remarks.items[at]);
        }
    }
    wb_pool_free(pool);
    return status == WB_OK ? WB_EXIT_OK : wb_cli_fail(status, &error);
}
