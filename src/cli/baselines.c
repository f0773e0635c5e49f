#include "cli/baselines.h"

#include "cli/progress.h"
#include "cli/verdicts.h"
#include "judge/gate.h"

#include <string.h>

enum { SAVE = 0x700, CHECK, FOLDER, FORCE };

static const struct argp_option flags[] = {
    {"save-baseline", SAVE, "NAME", 0, "keep the result as baselines/NAME.json", 0},
    {"force", FORCE, NULL, 0, "let --save-baseline replace a baseline", 0},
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
    } else if (wb_gate_is_given(&self->rule.gate) && self->check_name == NULL) {
        argp_error(state, "--gate needs --baseline");
    } else if (self->rule.risk_percent > 0 && self->check_name == NULL) {
        argp_error(state, "--risk needs --baseline");
    } else if (name == NULL && strcmp(self->folder, WB_BASELINE_FOLDER) != 0) {
        wb_cli_warn("ignored", "--baseline-dir is ignored: it needs --baseline or --save-baseline");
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

/* Of a measured point, and of one with two ends if there is any. */
static wb_spec placed_spec(const wb_document *document)
{
    wb_spec found = wb_spec_blank();
    for (size_t at = 0; at < document->point_count; at++) {
        if (wb_point_is_ok(&document->points[at]) && strchr(found.cpus, ',') == NULL) {
            found = document->points[at].spec;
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
static void place_as_stored(const wb_baselining *self, wb_selection *selection)
{
    wb_spec stored = placed_spec(&self->stored);
    /* Points of one process name one end; the other then stays idle. */
    if (stored.cpus[0] != '\0' && strchr(stored.cpus, ',') == NULL) {
        stored.cpus = wb_pool_text(wb_cli_pool(), "%s,%s", stored.cpus, stored.cpus);
    }
    wb_selection placed = *selection;
    for (wb_setting_id id = 0; id < WB_SETTINGS; id++) {
        if ((wb_settings[id].traits & WB_PLACES) != 0 && wb_settings[id].flag != NULL &&
            wb_spec_has(&stored, id) && !wb_selection_has(selection, id)) {
            wb_selection_set(&placed, id, wb_spec_get(&stored, id));
        }
    }
    const wb_spec where = wb_selection_first(&placed);
    const wb_placement_request request = wb_spec_placement(&where);
    if (host_offers(&request)) {
        *selection = placed;
    }
}

static void add_comparison(void *context, wb_document *document)
{
    const wb_baselining *self = context;
    wb_error error;
    if (wb_compare(wb_cli_pool(), &self->stored, document, self->rule, &document->comparison,
                   &error) != WB_OK) {
        wb_cli_say("%s", error.text);
    }
}

static wb_status load(wb_baselining *self, const wb_selection *selection, wb_error *error)
{
    return wb_baseline_load(wb_cli_pool(), &self->baseline, selection, &self->stored, error);
}

/* Refuses what could not be saved, or reads the baseline and places the ends as they were. */
static wb_status prepare(wb_baselining *self, wb_measuring *run, wb_error *error)
{
    if (self->save_name != NULL) {
        return wb_baseline_check_savable(&self->baseline, self->force, error);
    }
    if (self->check_name == NULL) {
        return WB_OK;
    }
    /* A plugin that is given by its path has no name yet. */
    wb_selection any_transport = run->selection;
    any_transport.values[WB_SETTING_transport].count = 0;
    WB_TRY(load(self, &any_transport, error));
    if (self->stored.peer_host.count > 0 && run->config.launch == NULL) {
        return wb_fail(error, WB_BAD_INPUT,
                       "%s was measured between two hosts; give --launch, --local-addr and "
                       "--peer-addr again",
                       self->baseline.path);
    }
    wb_cli_warn_ignored(&run->selection, WB_SELECTS | WB_PLACES, 0,
                        "a baseline is measured with its own settings");
    /* Each stored point says how it waits. */
    wb_selection_set(&run->selection, WB_SETTING_wait, (wb_value){0});
    place_as_stored(self, &run->selection);
    run->complete = add_comparison;
    run->complete_context = self;
    return WB_OK;
}

/* Such a plugin is not missing from the build under test, so its absence is no regression. */
static bool was_given_by_path(const wb_document *stored, const wb_point *point)
{
    const char *file = strrchr(point->plugin, '/');
    for (size_t at = 0; file != NULL && at < stored->command.count; at++) {
        if (strstr(stored->command.items[at], file + 1) != NULL) {
            return true;
        }
    }
    return false;
}

static wb_status check_plugin(const wb_baselining *self, wb_session *session, const wb_point *point,
                              wb_error *error)
{
    const wb_transport_info *info;
    WB_TRY(wb_session_transport(session, WB_INITIATOR, point->spec.transport, &info, error));
    return info->available || info->crashed || !was_given_by_path(&self->stored, point)
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT,
                         "%s was measured with the plugin file %s; name the file again with "
                         "--transport",
                         self->baseline.path, point->plugin);
}

static wb_status plan(wb_baselining *self, wb_measuring *run, wb_error *error)
{
    if (self->check_name == NULL) {
        return wb_plan_select(&run->plan, &run->selection, error);
    }
    WB_TRY(wb_plan_name_plugins(&run->plan, &run->selection, error));
    WB_TRY(load(self, &run->selection, error));
    for (size_t at = 0; at < self->stored.point_count; at++) {
        self->stored.points[at].spec.scenario = run->selection.scenario;
        WB_TRY(wb_plan_check_stored(&self->stored.points[at], error));
        WB_TRY(check_plugin(self, run->plan.session, &self->stored.points[at], error));
        WB_TRY(wb_plan_add(&run->plan, self->stored.points[at].spec, error));
    }
    return WB_OK;
}

static int save(const wb_baselining *self, const wb_document *document, int exit_code)
{
    wb_error error;
    const wb_status status = wb_baseline_save(&self->baseline, document, self->force, &error);
    if (status != WB_OK) {
        return wb_cli_fail(status, &error);
    }
    wb_cli_say("saved %s", self->baseline.path);
    return exit_code;
}

static int conclude(const wb_baselining *self, const wb_measuring *run, int exit_code)
{
    if (run->document.schema != 0 && self->save_name != NULL) {
        return save(self, &run->document, exit_code);
    }
    const wb_comparison *verdicts = run->document.comparison;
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

static wb_status measure(wb_baselining *self, wb_measuring *run, wb_error *error)
{
    WB_TRY(prepare(self, run, error));
    WB_TRY(wb_measuring_start(run, error));
    WB_TRY(plan(self, run, error));
    return wb_run_plan(&run->plan, wb_cli_progress, error);
}

int wb_baselining_run(wb_baselining *self, wb_measuring *run)
{
    wb_error error;
    const int exit_code = wb_measuring_finish(run, measure(self, run, &error), &error);
    wb_measuring_print(run);
    return conclude(self, run, exit_code);
}
