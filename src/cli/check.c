/* `wirebench check`: the contract suite, on any transport or plugin file. */
#include "base/clock.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "codec/contract.h"
#include "report/table.h"
#include "transport/registry.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { FLAG_JSON = 256, FLAG_ONLY, FLAG_OPT, FLAG_TIMEOUT };

typedef struct arguments {
    char **transports;
    int transport_count;
    wb_option_text settings[WB_MAX_OPTIONS];
    size_t setting_count;
    const char *only;
    int64_t timeout_ns;
    bool json;
} arguments;

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    arguments *given = state->input;
    wb_error error;
    switch (key) {
    case FLAG_JSON:
        given->json = true;
        return 0;
    case FLAG_ONLY:
        given->only = text;
        return 0;
    case FLAG_OPT:
        if (given->setting_count == WB_MAX_OPTIONS) {
            argp_error(state, "--opt: at most %d options", WB_MAX_OPTIONS);
            return EINVAL;
        }
        wb_cli_check_flag(
            state, "--opt",
            wb_option_text_parse(text, &given->settings[given->setting_count++], &error), &error);
        return 0;
    case FLAG_TIMEOUT:
        wb_cli_check_flag(state, "--timeout", wb_parse_duration(text, &given->timeout_ns, &error),
                          &error);
        return 0;
    case ARGP_KEY_ARGS:
        given->transports = state->argv + state->next;
        given->transport_count = state->argc - state->next;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name a transport, or the file of a plugin");
        return EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* As the registry takes it: a name in lower case, or a path with a slash. */
static void spell_transport(const char *word, char spelled[PATH_MAX])
{
    const bool is_file = strpbrk(word, "./") != NULL;
    snprintf(spelled, PATH_MAX, "%s%s", is_file && strchr(word, '/') == NULL ? "./" : "", word);
    for (char *at = spelled; !is_file && *at != '\0'; at++) {
        *at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
    }
}

static void print_results(const char *transport, const wb_contract_results *results, bool first)
{
    wb_table table = {.align = "llll"};
    fputs(first ? "" : "\n", stdout);
    wb_table_row(&table, "%s", transport);
    for (size_t at = 0; at < results->count; at++) {
        const wb_check_result *result = &results->items[at];
        wb_table_row(&table, "\t%s\t%s\t%s",
                     wb_format_choice(WB_CHECK_STATUS_NAMES, result->status).text, result->name,
                     result->status == WB_CHECK_SKIPPED ? result->reason.text : result->promise);
        if (result->status == WB_CHECK_FAIL) {
            wb_table_row(&table, "\t\t\t%s", result->reason.text);
        }
    }
    wb_table_row(&table, "\t%zu passed, %zu failed, %zu skipped",
                 results->with_status[WB_CHECK_PASS], results->with_status[WB_CHECK_FAIL],
                 results->with_status[WB_CHECK_SKIPPED]);
    wb_table_write(&table, stdout);
}

/* Whether `key` reads TRANSPORT.OPTION for the transport that `word` names. */
static bool is_addressed_to(const char *key, const char *word)
{
    char spelled[PATH_MAX];
    spell_transport(word, spelled);
    const char *slash = strrchr(spelled, '/');
    const char *name = slash != NULL ? wb_registry_stem(slash + 1) : spelled;
    const size_t length = strcspn(name, ".");
    return strncasecmp(key, name, length) == 0 && key[length] == '.';
}

static wb_status check_addressees(const arguments *given, wb_error *error)
{
    for (size_t at = 0; at < given->setting_count; at++) {
        const char *key = given->settings[at].key;
        bool placed = strchr(key, '.') == NULL;
        for (int word = 0; word < given->transport_count; word++) {
            placed = placed || is_addressed_to(key, given->transports[word]);
        }
        if (!placed) {
            return wb_fail(error, WB_BAD_INPUT, "--opt %s: %.*s is not among the transports", key,
                           (int)strcspn(key, "."), key);
        }
    }
    return WB_OK;
}

static size_t settings_for(const arguments *given, const char *word, wb_option_text *settings)
{
    size_t count = 0;
    for (size_t at = 0; at < given->setting_count; at++) {
        const char *key = given->settings[at].key;
        const char *dot = strchr(key, '.');
        if (dot == NULL || is_addressed_to(key, word)) {
            settings[count] = given->settings[at];
            snprintf(settings[count++].key, WB_OPTION_KEY_MAX, "%s", dot != NULL ? dot + 1 : key);
        }
    }
    return count;
}

/* Sets `untried` when a transport did nothing but load. */
static wb_status check_each(const arguments *given, wb_checked_transport *results, bool *failed,
                            bool *untried, wb_error *error)
{
    WB_TRY(check_addressees(given, error));
    char transport[PATH_MAX];
    wb_option_text settings[WB_MAX_OPTIONS];
    wb_contract_request request = {.transport = transport,
                                   .only = given->only,
                                   .settings = settings,
                                   .timeout_ns = given->timeout_ns,
                                   .interrupted = wb_cli_catch_interrupts()};
    for (int at = 0; at < given->transport_count; at++) {
        spell_transport(given->transports[at], transport);
        request.setting_count = settings_for(given, given->transports[at], settings);
        wb_contract_results *found = &results[at].results;
        results[at].name = wb_pool_text(wb_cli_pool(), "%s", transport);
        WB_TRY(wb_contract_run(&request, found, error));
        *failed |= found->with_status[WB_CHECK_FAIL] > 0;
        *untried |= found->count > 1 && found->with_status[WB_CHECK_PASS] == 1;
        if (!given->json) {
            print_results(transport, found, at == 0);
        }
    }
    return WB_OK;
}

int wb_command_check(int argc, char **argv)
{
    static const struct argp_option flags[] = {
        {"opt", FLAG_OPT, "[TRANSPORT.]KEY=VALUE", 0, "set an option; may be repeated", 0},
        {"only", FLAG_ONLY, "CHECK", 0, "run just this check", 0},
        {"timeout", FLAG_TIMEOUT, "D", 0, "fail a check that takes longer (default 20s)", 0},
        {"json", FLAG_JSON, NULL, 0, "print one JSON object", 0},
        {0}};
    static const struct argp parser = {
        .options = flags,
        .parser = parse_flag,
        .args_doc = "TRANSPORT|FILE.so|FILE.py...",
        .doc = "Checks that a transport keeps the contract of <wirebench/transport.h>.\v"
               "Exits with 1 when a check fails, 2 when a plugin is refused, and 4 when no check "
               "of a transport applies."};
    arguments given = {.timeout_ns = 20 * WB_SECOND};
    wb_cli_parse(&parser, argc, argv, &given);

    const size_t count = (size_t)given.transport_count;
    wb_checked_transport *results = wb_pool_alloc(wb_cli_pool(), count, sizeof *results);
    wb_error error;
    bool failed = false;
    bool untried = false;
    const wb_status status = check_each(&given, results, &failed, &untried, &error);
    const char *verdict = failed ? "fail" : untried ? "inconclusive" : "pass";
    if (status == WB_OK && given.json) {
        wb_contract_print(stdout, verdict, results, count);
    }
    if (status != WB_OK) {
        return wb_cli_fail(status, &error);
    }
    return failed ? WB_EXIT_GATE_FAILED : untried ? WB_EXIT_UNDECIDED : WB_EXIT_OK;
}
