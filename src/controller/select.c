/* From what the user selected to the points of a plan: one for each combination of values. */
#include "base/suggest.h"
#include "controller/applicability.h"
#include "controller/plan.h"

#include <ctype.h>

/* An option of a transport, with the values that it was given, each in its standard spelling. */
typedef struct option_list {
    const char *key;
    wb_option option;
    wb_texts values;
} option_list;

typedef struct planner {
    wb_plan *plan;
    wb_selection selection;
    uint64_t applied; /* the settings that some point heeds */
    bool option_used[WB_MAX_SELECTED];
    wb_texts known_options;
    wb_error *error;

    /* Of the transport in hand: */
    wb_ends ends;
    option_list options[WB_MAX_OPTIONS];
    size_t option_count;
} planner;

static wb_status add_point(planner *self, const wb_spec *spec)
{
    const wb_id id = wb_spec_id(spec);
    if (strlen(id.text) == WB_ID_MAX - 1) {
        return wb_fail(self->error, WB_BAD_INPUT, "so many lists make the ids too long");
    }
    for (size_t at = 0; at < self->plan->count; at++) {
        if (strcmp(self->plan->items[at]->point.id, id.text) == 0) {
            return WB_OK;
        }
    }
    return wb_plan_add(self->plan, *spec, self->error);
}

/* Each topic of a scenario is a point. */
static wb_status add_topics(planner *self, wb_spec spec)
{
    const wb_graph *graph = spec.scenario = self->selection.scenario;
    spec.graph = wb_graph_fingerprint(self->plan->pool, graph);
    for (const wb_graph_topic *each = graph->topics; each < graph->topics + graph->topic_count;
         each++) {
        spec.topic = each->title;
        spec.payload_bytes = each->topic.payload_bytes;
        spec.rate_hz = each->topic.rate_hz;
        spec.reliability = each->topic.qos.reliability;
        spec.depth = each->topic.qos.depth;
        spec.deadline_ns = each->deadline_ns;
        WB_TRY(add_point(self, &spec));
    }
    return WB_OK;
}

/* In an id, a size is spelt as users type it: 64k. */
static const char *spell_value(wb_pool *pool, const option_list *list, const char *text)
{
    const size_t digits = strspn(text, "0123456789");
    const bool has_multiple = strlen(text) > digits + 1;
    return list->option.kind != WB_OPTION_SIZE
               ? text
               : wb_pool_text(pool, "%.*s%.*s", (int)digits, text, has_multiple,
                              (char[]){(char)tolower(text[digits]), '\0'});
}

static wb_status vary_options(planner *self, size_t index, const wb_spec *spec)
{
    if (index == self->option_count) {
        return self->selection.scenario != NULL ? add_topics(self, *spec) : add_point(self, spec);
    }
    wb_pool *pool = self->plan->pool;
    const option_list *list = &self->options[index];
    for (size_t at = 0; at < list->values.count; at++) {
        wb_spec varied = *spec;
        if (list->values.count > 1) {
            varied.options = wb_fields_without(pool, &spec->options, ""); /* a copy */
            wb_fields_set_text(pool, &varied.options, list->key, list->values.items[at]);
            varied.variant = wb_pool_text(pool, "%s/%s=%s", spec->variant, list->key,
                                          spell_value(pool, list, list->values.items[at]));
        }
        WB_TRY(vary_options(self, index + 1, &varied));
    }
    return WB_OK;
}

static wb_status vary_settings(planner *self, wb_setting_id id, const wb_spec *spec)
{
    if (id == WB_SETTINGS) {
        return vary_options(self, 0, spec);
    }
    const wb_setting *setting = &wb_settings[id];
    wb_pool *pool = self->plan->pool;
    wb_values values = self->selection.values[id];
    if (!wb_setting_applies(self->ends, spec, id)) {
        values.count = 0;
    } else if (values.count == 0 && setting->defaults != NULL) {
        WB_TRY(wb_values_parse(pool, id, setting->defaults, &values, self->error));
    }
    if (values.count == 0) {
        return vary_settings(self, id + 1, spec);
    }
    self->applied |= WB_SETTING_BIT(id);
    for (size_t at = 0; at < values.count; at++) {
        wb_spec varied = *spec;
        wb_spec_set(&varied, id, values.items[at]);
        if (values.count > 1 && (setting->traits & WB_IN_ID) == 0 &&
            id != WB_SETTING_payload_bytes) {
            varied.variant = wb_pool_text(pool, "%s/%s=%s", spec->variant, wb_setting_name(id),
                                          wb_setting_format(pool, id, values.items[at]));
        }
        WB_TRY(vary_settings(self, id + 1, &varied));
    }
    return WB_OK;
}

typedef struct option_reader {
    wb_pool *pool;
    option_list *list;
} option_reader;

static wb_status take_option_value(const char *item, void *context, wb_error *error)
{
    const option_reader *reader = context;
    wb_texts *values = &reader->list->values;
    char standard[WB_OPTION_TEXT_MAX];
    double number;
    WB_TRY(wb_option_parse(&reader->list->option, item, standard, &number, error));
    if (!wb_texts_have(values, standard)) {
        WB_TRY(wb_list_check_room(values->count, error));
        wb_texts_add(reader->pool, values, standard);
    }
    return WB_OK;
}

/* The last that names it wins. */
static const char *given_option(planner *self, const char *transport, const wb_option *option)
{
    const wb_fields *given = &self->selection.options;
    const size_t length = strlen(transport);
    const wb_field *last = NULL;
    for (size_t at = 0; at < given->count; at++) {
        const char *key = given->items[at].key;
        const bool qualified = strncmp(key, transport, length) == 0 && key[length] == '.';
        if (strcmp(qualified ? key + length + 1 : key, option->name) == 0) {
            if (last != NULL && !qualified) {
                wb_warn(&self->plan->warnings, "ignored", "--opt %s is ignored: %s comes after it",
                        last->key, key);
            }
            last = &given->items[at];
            self->option_used[at] = true;
        }
    }
    return last != NULL ? last->text : option->default_text;
}

static wb_status add_options(planner *self, const wb_transport_info *transport, const char *prefix,
                             wb_spec *spec)
{
    wb_pool *pool = self->plan->pool;
    if (self->option_count + transport->option_count > WB_MAX_OPTIONS) {
        return wb_fail(self->error, WB_BAD_INPUT, "the two transports have over %d options",
                       WB_MAX_OPTIONS);
    }
    for (size_t at = 0; at < transport->option_count; at++) {
        const wb_option *option = &transport->options[at];
        option_list *list = &self->options[self->option_count++];
        *list = (option_list){wb_pool_text(pool, "%s%s", prefix, option->name), *option, {0}};
        wb_texts_add(pool, &self->known_options, option->name);
        option_reader reader = {pool, list};
        const char *text = given_option(self, transport->name, option);
        text = option->kind != WB_OPTION_TEXT ? wb_ungroup_number(pool, text) : text;
        /* What reads as one value is one, as any text does. */
        if (take_option_value(text, &reader, self->error) != WB_OK &&
            (strchr(text, ',') == NULL ||
             wb_list_split(text, take_option_value, &reader, self->error) != WB_OK)) {
            wb_error_prefix(self->error, "option %s of %s", option->name, transport->name);
            return WB_BAD_INPUT;
        }
        if (list->values.count > 1 && wb_is_grouped_number(text)) {
            wb_warn(&self->plan->warnings, "ambiguous",
                    "--opt %s=%s is taken as a list; for one number, leave out the comma",
                    option->name, text);
        }
        wb_fields_set_text(pool, &spec->options, list->key,
                           wb_texts_join(pool, &list->values, ","));
    }
    return WB_OK;
}

static bool wants_bench(const planner *self, const wb_bench *bench, const char *transport)
{
    const wb_selection *selection = &self->selection;
    const wb_values *named = &selection->values[WB_SETTING_bench];
    /* Only a user who asks for just this is told that another transport lacks it. */
    if (bench->only_transport != NULL && strcmp(transport, bench->only_transport) != 0 &&
        !(named->count == 1 && wb_selection_has(selection, WB_SETTING_transport))) {
        return false;
    }
    const bool needs_two_ends = wb_selection_has(selection, WB_SETTING_rate_hz) ||
                                wb_selection_has(selection, WB_SETTING_peer_transport) ||
                                wb_selection_has(selection, WB_SETTING_link) ||
                                wb_session_spans_hosts(self->plan->session);
    return named->count > 0
               ? wb_values_have(named, WB_SETTING_bench, (wb_value){.text = bench->name})
               : !bench->has_graph && (!needs_two_ends || wb_bench_has_two_ends(bench));
}

static wb_status check_available(const wb_transport_info *transport, wb_error *error)
{
    return transport->available || transport->crashed
               ? WB_OK
               : wb_fail(error, WB_BAD_INPUT, "%s", transport->reason);
}

/* One that is unavailable is an error if it was `named`, and is otherwise left out. */
static wb_status add_transport(planner *self, const wb_bench *bench, const char *name, bool named)
{
    wb_spec spec = wb_spec_blank();
    spec.bench = bench->name;
    spec.transport = name;
    spec.peer_transport = wb_selection_first(&self->selection).peer_transport;
    WB_TRY(wb_ends_look_up(self->plan->session, &spec, &self->ends, self->error));
    if (check_available(self->ends.initiator, self->error) != WB_OK) {
        return named ? WB_BAD_INPUT : WB_OK;
    }
    self->option_count = 0;
    WB_TRY(add_options(self, self->ends.initiator, "", &spec));
    if (spec.peer_transport[0] != '\0') {
        WB_TRY(check_available(self->ends.responder, self->error));
        WB_TRY(add_options(self, self->ends.responder, WB_PEER_OPTION_PREFIX, &spec));
    }
    return wants_bench(self, bench, name) ? vary_settings(self, WB_SETTING_payload_bytes, &spec)
                                          : WB_OK;
}

/* Plugins and the null transport run only when asked for. */
static wb_status add_every(planner *self, const wb_bench *bench, bool builtin_only)
{
    const wb_texts *names = &wb_session_host(self->plan->session, WB_INITIATOR)->transports;
    for (size_t at = 0; at < names->count; at++) {
        const char *name = names->items[at];
        if (!builtin_only || (wb_registry_is_builtin(name) && strcmp(name, "null") != 0)) {
            WB_TRY(add_transport(self, bench, name, false));
        }
    }
    return WB_OK;
}

static wb_status add_bench(planner *self, const wb_bench *bench)
{
    const wb_values *named = &self->selection.values[WB_SETTING_transport];
    for (size_t at = 0; at < named->count; at++) {
        const char *name = named->items[at].text;
        WB_TRY(strcmp(name, "all") == 0 ? add_every(self, bench, false)
                                        : add_transport(self, bench, name, true));
    }
    return named->count == 0 ? add_every(self, bench, true) : WB_OK;
}

wb_status wb_plan_name_plugins(wb_plan *plan, wb_selection *selection, wb_error *error)
{
    const wb_setting_id ids[] = {WB_SETTING_transport, WB_SETTING_peer_transport};
    for (size_t id = 0; id < WB_COUNT(ids); id++) {
        wb_values *values = &selection->values[ids[id]];
        for (wb_value *value = values->items; value < values->items + values->count; value++) {
            const wb_transport_info *info;
            if (strchr(value->text, '/') != NULL) {
                WB_TRY(
                    wb_session_transport(plan->session, WB_INITIATOR, value->text, &info, error));
                value->text = info->name;
            }
        }
    }
    return WB_OK;
}

static wb_status name_unused(planner *self)
{
    const wb_selection *selection = &self->selection;
    for (size_t at = 0; at < selection->options.count; at++) {
        if (!self->option_used[at]) {
            const char *key = selection->options.items[at].key;
            const char *hint = wb_suggest(self->plan->pool, key, &self->known_options, "");
            return wb_fail(self->error, WB_BAD_INPUT,
                           "--opt: no selected transport has the option '%s'%s `wirebench list` "
                           "shows those there are",
                           key, hint[0] != '\0' ? hint : ";");
        }
    }
    for (wb_setting_id id = WB_SETTING_payload_bytes; id < WB_SETTINGS; id++) {
        if (wb_selection_has(selection, id) && (self->applied & WB_SETTING_BIT(id)) == 0) {
            wb_warn(&self->plan->warnings, "ignored",
                    "--%s is ignored: it applies to none of the selected benches and transports",
                    wb_settings[id].flag);
        }
    }
    for (size_t at = 0; at < self->plan->count; at++) {
        const wb_measurement *each = self->plan->items[at];
        if (wb_selection_has(selection, WB_SETTING_timeline_ns) && wb_measurement_is_open(each) &&
            each->point.spec.timeline_ns == 0) {
            wb_warn(&self->plan->warnings, "ignored",
                    "a stream has a --timeline only with --rate, since it times no single message "
                    "without one");
        }
    }
    return WB_OK;
}

wb_status wb_plan_select(wb_plan *plan, const wb_selection *selection, wb_error *error)
{
    planner *self = wb_pool_alloc(plan->pool, 1, sizeof *self);
    *self = (planner){.plan = plan, .selection = *selection, .error = error};
    WB_TRY(wb_plan_name_plugins(plan, &self->selection, error));
    wb_values *sizes = &self->selection.values[WB_SETTING_payload_bytes];
    const bool on_axis = sizes->count == 0 && selection->scenario == NULL;
    for (size_t at = 0; on_axis && at < WB_AXIS_POINTS; at++) {
        sizes->items[sizes->count++].number = (double)wb_axis[at];
    }
    for (size_t at = 0; at < wb_bench_count; at++) {
        WB_TRY(add_bench(self, wb_benches[at]));
    }
    return name_unused(self);
}
