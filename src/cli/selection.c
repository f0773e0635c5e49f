/* The flags that say what to measure, made from the settings table. */
#include "cli/selection.h"

#include "base/suggest.h"

enum { OPT = 0x400, FIRST_SETTING };

static struct argp_option flags[2 * WB_SETTINGS + 2];

__attribute__((constructor)) static void list_flags(void)
{
    struct argp_option *next = flags;
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        const wb_setting *setting = &wb_settings[id];
        if (setting->heading != NULL) {
            *next++ = (struct argp_option){.doc = setting->heading};
        }
        if (id == WB_SETTING_wait) {
            *next++ = (struct argp_option){"opt", OPT, "KEY=VALUE,..",
                                           .doc = "an option of the transports; TRANSPORT.KEY "
                                                  "names one's"};
        }
        if (setting->flag != NULL) {
            *next++ = (struct argp_option){setting->flag, FIRST_SETTING + (int)id,
                                           setting->value_name, .doc = setting->help};
        }
    }
}

static char *fill_help(int key, const char *text, __attribute__((unused)) void *input)
{
    return key == FIRST_SETTING + WB_SETTING_bench ? strdup(wb_bench_names(wb_cli_pool()))
                                                   : (char *)text;
}

static const char *suggest_bench(const char *typed)
{
    wb_texts names = {0};
    for (size_t at = 0; at < wb_bench_count; at++) {
        if (!wb_benches[at]->has_command) {
            wb_texts_add(wb_cli_pool(), &names, wb_benches[at]->name);
        }
    }
    return wb_suggest(wb_cli_pool(), typed, &names, "");
}

static wb_status check_bench(const char *item, __attribute__((unused)) void *context,
                             wb_error *error)
{
    wb_value name;
    return wb_setting_parse(wb_cli_pool(), WB_SETTING_bench, item, &name, error) == WB_OK &&
                   wb_bench_named(name.text) != NULL && !wb_bench_named(name.text)->has_command
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT, "'%.64s' is not %s%s", item,
                         wb_bench_names(wb_cli_pool()), suggest_bench(item));
}

static wb_status read_setting(wb_selection *selection, wb_setting_id id, const char *text,
                              wb_error *error)
{
    const wb_setting *setting = &wb_settings[id];
    wb_values *values = &selection->values[id];
    if (id == WB_SETTING_bench) {
        WB_TRY(wb_list_split(text, check_bench, NULL, error));
    }
    if ((setting->traits & (WB_SELECTS | WB_REPEATS)) == 0 && values->count > 0) {
        if (text != NULL) {
            wb_cli_warn("ignored", "--%s is given twice, and only the last counts", setting->flag);
        }
        values->count = 0;
    }
    WB_TRY(wb_values_parse(wb_cli_pool(), id, text, values, error));
    if (setting->kind == WB_KIND_RATE && values->count > 1 && wb_is_grouped_number(text)) {
        wb_cli_warn("ambiguous", "--%s %s is taken as a list; for one number, leave out the comma",
                    setting->flag, text);
    }
    return WB_OK;
}

static wb_status read_option(wb_selection *selection, const char *text, wb_error *error)
{
    wb_option_text given;
    WB_TRY(wb_list_check_room(selection->options.count, error));
    WB_TRY(wb_option_text_parse(text, &given, error));
    if (wb_fields_find(&selection->options, given.key) != NULL) {
        wb_cli_warn("ignored",
                    "--opt %s is given twice, and only the last counts; to measure both, write "
                    "%s=A,B",
                    given.key, given.key);
        selection->options = wb_fields_without(wb_cli_pool(), &selection->options, given.key);
    }
    wb_fields_set_text(wb_cli_pool(), &selection->options, given.key, given.text);
    return WB_OK;
}

const char *wb_cli_unpaced_bench(const wb_selection *selection)
{
    const wb_values *benches = &selection->values[WB_SETTING_bench];
    for (size_t at = 0; at < benches->count; at++) {
        if (!wb_bench_takes(wb_bench_named(benches->items[at].text), WB_SETTING_rate_hz)) {
            return benches->items[at].text;
        }
    }
    return NULL;
}

static void check_together(const struct argp_state *state, const wb_selection *selection)
{
    if (wb_selection_has(selection, WB_SETTING_count) &&
        wb_selection_has(selection, WB_SETTING_duration_ns)) {
        argp_error(state, "give --count or --duration, not both");
    }
    if (wb_selection_has(selection, WB_SETTING_rate_hz) && wb_cli_unpaced_bench(selection)) {
        argp_error(state, "--rate paces only the benches rtt, stream and fanout");
    }
}

static void read_bare_word(const struct argp_state *state, wb_selection *selection,
                           const char *word)
{
    wb_error error;
    size_t bytes;
    if (wb_list_split(word, check_bench, NULL, &error) == WB_OK) {
        argp_error(state, "a bare word names a transport; write --bench %s", word);
    }
    if (wb_parse_size(word, &bytes, &error) == WB_OK) {
        argp_error(state, "'%s' follows no flag; a list has commas and no blanks, as 64,128", word);
    }
    if (read_setting(selection, WB_SETTING_transport, word, &error) != WB_OK) {
        argp_error(state, "%s", error.text);
    }
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    wb_selection *selection = state->input;
    wb_error error;
    if (key == ARGP_KEY_END) {
        check_together(state, selection);
    } else if (key == ARGP_KEY_ARG) {
        read_bare_word(state, selection, text);
    } else if (key == OPT) {
        wb_cli_check_flag(state, "--opt", read_option(selection, text, &error), &error);
    } else if (key < FIRST_SETTING || key >= FIRST_SETTING + WB_SETTINGS) {
        return ARGP_ERR_UNKNOWN;
    } else if (read_setting(selection, (wb_setting_id)(key - FIRST_SETTING), text, &error)) {
        argp_error(state, "--%s: %s", wb_settings[key - FIRST_SETTING].flag, error.text);
    }
    return 0;
}

const struct argp wb_selection_flags = {
    .options = flags, .parser = parse_flag, .help_filter = fill_help};

void wb_cli_warn_ignored(const wb_selection *selection, unsigned heeded_traits, uint64_t heeded,
                         const char *reason)
{
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if (wb_selection_has(selection, id) && (wb_settings[id].traits & heeded_traits) == 0 &&
            (heeded & WB_SETTING_BIT(id)) == 0) {
            wb_cli_warn("ignored", "--%s is ignored: %s", wb_settings[id].flag, reason);
        }
    }
    if (selection->options.count > 0) {
        wb_cli_warn("ignored", "--opt is ignored: %s", reason);
    }
}
