#include "cli/baselines.h"

#include "cli/verdicts.h"

#include <string.h>

enum { SAVE = 0x700, CHECK, FOLDER, FORCE };

static const struct argp_option flags[] = {
    {"save-baseline", SAVE, "NAME", 0, "keep the result as baselines/NAME.json", 0},
    {"force", FORCE, NULL, 0, "let that replace a baseline", 0},
    {"baseline", CHECK, "NAME", 0, "measure that baseline's points as it did, and judge them", 0},
    {"baseline-dir", FOLDER, "DIR", 0, "the folder of the baselines (default: baselines)", 0},
    {0}};

static void check_together(const struct argp_state *state, wb_baselining *self)
{
    const bool judges =
        self->rule.absolute || self->rule.threshold_percent != WB_DEFAULT_THRESHOLD_PERCENT;
    const char *name = self->save_name != NULL ? self->save_name : self->check_name;
    if (self->save_name != NULL && self->check_name != NULL) {
        argp_error(state, "give --save-baseline or --baseline, not both");
    } else if (self->force && self->save_name == NULL) {
        argp_error(state, "--force needs --save-baseline");
    } else if (judges && self->check_name == NULL) {
        argp_error(state, "--threshold and --absolute need --baseline");
    } else if (name != NULL) {
        wb_error error;
        wb_cli_check_flag(state, self->save_name != NULL ? "--save-baseline" : "--baseline",
                          wb_baseline_locate(self->folder, name, &self->baseline, &error), &error);
    }
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    wb_baselining *self = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        self->folder = WB_BASELINE_FOLDER;
        state->child_inputs[0] = &self->rule;
        return 0;
    case SAVE:
        self->save_name = text;
        return 0;
    case CHECK:
        self->check_name = text;
        return 0;
    case FOLDER:
        self->folder = text;
        return 0;
    case FORCE:
        self->force = true;
        return 0;
    case ARGP_KEY_END:
        check_together(state, self);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp wb_baseline_flags = {
    .options = flags,
    .parser = parse_flag,
    .children = (const struct argp_child[]){{.argp = &wb_compare_flags}, {0}}};

static bool is_selected(const wb_selection *selection, const wb_spec *spec)
{
    bool any_bench = true;
    for (int bench = 0; bench < WB_BENCHES; bench++) {
        any_bench = any_bench && !selection->benches[bench];
    }
    bool transport = selection->transport_count == 0;
    for (size_t at = 0; at < selection->transport_count; at++) {
        transport = transport || strcmp(selection->transports[at], spec->transport) == 0 ||
                    strcmp(selection->transports[at], "all") == 0;
    }
    bool size = selection->size_count == 0;
    for (size_t at = 0; at < selection->size_count; at++) {
        size = size || selection->sizes[at] == spec->payload_bytes;
    }
    bool readers = selection->reader_count == 0 || spec->readers == 0;
    for (size_t at = 0; at < selection->reader_count; at++) {
        readers = readers || selection->readers[at] == spec->readers;
    }
    return (any_bench || selection->benches[spec->bench]) && transport && size && readers;
}

static wb_status keep_selected(wb_baselining *self, const wb_selection *selection, wb_error *error)
{
    json_t *points = json_object_get(self->stored, "results");
    size_t measured = 0;
    for (size_t at = json_array_size(points); at-- > 0;) {
        const json_t *point = json_array_get(points, at);
        wb_spec spec;
        if (wb_spec_read(point, &spec, error) != WB_OK) {
            wb_error_prefix(error, "cannot repeat %s of %s", wb_json_text(point, "id"),
                            self->baseline.path);
            return WB_BAD_INPUT;
        }
        if (is_selected(selection, &spec)) {
            measured += wb_point_is(point, "ok");
        } else {
            json_array_remove(points, at);
        }
    }
    return measured > 0 ? WB_OK
                        : wb_fail(error, WB_BAD_INPUT, "%s has no measured point in the selection",
                                  self->baseline.path);
}

static void name_ignored_flags(const wb_selection *selection)
{
    const struct {
        const char *flag;
        bool given;
    } settings[] = {{"--peer-transport", selection->peer_transport[0] != '\0'},
                    {"--opt", selection->option_count > 0},
                    {"--wait", selection->wait_given},
                    {"--batch", selection->batch > 0},
                    {"--window", selection->window > 0},
                    {"--rate", selection->rate_hz > 0},
                    {"--quick", selection->quick},
                    {"--rounds", selection->rounds > 0},
                    {"--count", selection->count > 0},
                    {"--duration", selection->duration_ns > 0}};
    for (size_t at = 0; at < WB_COUNT(settings); at++) {
        if (settings[at].given) {
            wb_cli_warn("ignored", "%s is ignored: a baseline is measured with its own settings",
                        settings[at].flag);
        }
    }
}

/* Those of a measured point, and of one with two ends if there is any. */
static const json_t *placed_settings(const json_t *document)
{
    const json_t *found = NULL;
    size_t at;
    const json_t *point;
    json_array_foreach (json_object_get(document, "results"), at, point) {
        if (wb_point_is(point, "ok") && strchr(wb_json_text(found, "cpus"), ',') == NULL) {
            found = json_object_get(point, "settings");
        }
    }
    return found;
}

static bool host_offers(const wb_placement_request *request)
{
    wb_topology *topology = NULL;
    wb_placement placement;
    wb_error refusal;
    const bool offered = wb_topology_load(&topology, &refusal) == WB_OK &&
                         wb_placement_choose(topology, request, &placement, &refusal) == WB_OK;
    wb_topology_free(topology);
    return offered;
}

/* A host that lacks those CPUs measures on its own, and the comparison names the difference. */
static void place_as_stored(wb_baselining *self, wb_placement_request *request)
{
    const json_t *settings = placed_settings(self->stored);
    const char *cpus = wb_json_text(settings, "cpus");
    wb_placement_request stored = *request;
    if (stored.cpus == NULL && cpus[0] != '\0') {
        /* Points of one process name one end; the other then stays idle. */
        snprintf(self->cpus, sizeof self->cpus, "%s%s%s", cpus, strchr(cpus, ',') ? "" : ",",
                 strchr(cpus, ',') ? "" : cpus);
        stored.cpus = self->cpus;
    }
    if (stored.numa_node < 0 && json_object_get(settings, "numa_node") != NULL) {
        stored.numa_node = (int)WB_MIN(wb_json_count(settings, "numa_node"), INT_MAX);
    }
    if (stored.rt_priority == 0) {
        stored.rt_priority = (int)WB_MIN(wb_json_count(settings, "rt_priority"), INT_MAX);
    }
    if (host_offers(&stored)) {
        *request = stored;
    }
}

static void add_comparison(void *context, json_t *document)
{
    const wb_baselining *self = context;
    json_t *verdicts;
    wb_error error;
    if (wb_compare(self->stored, document, self->rule, &verdicts, &error) == WB_OK) {
        json_object_set_new(document, "comparison", verdicts);
    } else {
        wb_cli_say("%s", error.text);
    }
}

wb_status wb_baselining_prepare(wb_baselining *self, wb_measuring *run, wb_error *error)
{
    if (self->save_name != NULL) {
        for (size_t at = 0; at < run->selection.size_count; at++) {
            WB_TRY(wb_baseline_check_size(run->selection.sizes[at], error));
        }
        return wb_baseline_check_savable(&self->baseline, self->force, error);
    }
    if (self->check_name == NULL) {
        return WB_OK;
    }
    WB_TRY(wb_baseline_load(&self->baseline, &self->stored, error));
    WB_TRY(keep_selected(self, &run->selection, error));
    if (json_object_get(self->stored, "peer_host") != NULL && run->config.launch == NULL) {
        return wb_fail(error, WB_BAD_INPUT,
                       "%s was measured between two hosts; give --launch, --local-addr and "
                       "--peer-addr again",
                       self->baseline.path);
    }
    name_ignored_flags(&run->selection);
    run->selection.wait_given = true; /* by each stored point */
    place_as_stored(self, &run->config.placement);
    run->complete = add_comparison;
    run->complete_context = self;
    return WB_OK;
}

wb_status wb_baselining_plan(const wb_baselining *self, wb_measuring *run, wb_error *error)
{
    return self->stored != NULL ? wb_plan_repeat(&run->plan, run->session, self->stored, error)
                                : wb_plan_select(&run->plan, run->session, &run->selection, error);
}

static int save(const wb_baselining *self, const json_t *document, int exit_code)
{
    wb_error error;
    const wb_status status = wb_baseline_save(&self->baseline, document, self->force, &error);
    if (status != WB_OK) {
        return wb_cli_fail(status, &error);
    }
    wb_cli_say("saved %s", self->baseline.path);
    return exit_code;
}

int wb_baselining_conclude(const wb_baselining *self, const wb_measuring *run, int exit_code)
{
    if (run->document != NULL && self->save_name != NULL) {
        return save(self, run->document, exit_code);
    }
    const json_t *verdicts = json_object_get(run->document, "comparison");
    if (verdicts == NULL) {
        return self->check_name != NULL && exit_code == WB_EXIT_OK ? WB_EXIT_USAGE : exit_code;
    }
    if (!run->json) {
        printf("\nAgainst %s:\n", self->baseline.path);
    }
    const int verdict =
        run->json ? wb_cli_say_verdict(verdicts) : wb_cli_print_verdicts(verdicts, false);
    return verdict == WB_EXIT_GATE_FAILED || exit_code == WB_EXIT_OK ? verdict : exit_code;
}

void wb_baselining_free(wb_baselining *self)
{
    json_decref(self->stored);
}
