/* wirebench's own format: topics, nodes and events. */
#include "base/units.h"
#include "codec/scenario_internal.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* An entry under `nodes`, and the nodes that it made. */
typedef struct node_entry {
    const wb_yaml *source;
    size_t first, count;
    bool has_copies;
} node_entry;

typedef struct native {
    wb_scenario_reader *reader;
    wb_graph *graph;
    wb_scenario_hosts hosts;
    node_entry *entries;
    size_t entry_count;
    size_t listed_nodes;      /* those after them have no entry */
    bool named[WB_MAX_NODES]; /* by a topic */
    bool subscribes[WB_MAX_NODES];
} native;

static bool is_one_of(const wb_yaml *value, const char *words)
{
    unsigned index;
    wb_error unused;
    return wb_parse_choice(value->text, words, &index, &unused) == WB_OK;
}

static wb_status read_seconds(wb_scenario_reader *reader, const wb_yaml *value, int64_t *ns)
{
    return wb_scenario_parsed(reader, value, wb_parse_duration(value->text, ns, reader->error));
}

/* A bare number is seconds elsewhere, but whoever writes `deadline: 33` means milliseconds. */
static wb_status read_short_time(wb_scenario_reader *reader, const wb_yaml *value, int64_t *ns)
{
    double number;
    if (wb_parse_number(value->text, &number, reader->error) == WB_OK && number > 0) {
        return wb_scenario_fail(reader, value->line, "%s: '%s' needs a unit, as in %sms",
                                value->key, value->text, value->text);
    }
    return read_seconds(reader, value, ns);
}

static bool is_zero(const wb_yaml *value)
{
    return is_one_of(value, "0|0s|0 s|0ms|0 ms|0us|0 us|0ns|0 ns");
}

/* One CPU or range, as 2 or 2-3, at the start of `text`. Gives what follows it, or NULL. */
static const char *read_cpu_range(const char *text, unsigned long range[2])
{
    for (int side = 0; side < 2; side++) {
        char *end;
        range[1] = strtoul(text, &end, 10);
        range[0] = side == 0 ? range[1] : range[0];
        if (!isdigit((unsigned char)*text) || range[1] > UINT16_MAX || range[1] < range[0]) {
            return NULL;
        }
        if (side == 1 || *end != '-') {
            return end;
        }
        text = end + 1;
    }
    return NULL;
}

/* 2, 2-3, "0,2-3" or [0, 2-3], to the kernel's form of a list. */
static wb_status read_cpus(wb_scenario_reader *reader, const wb_yaml *value, const char **cpus)
{
    const bool listed = value->kind == WB_YAML_LIST && value->count > 0;
    wb_texts ranges = {0};
    for (size_t at = 0; at < (listed ? value->count : 1); at++) {
        const wb_yaml *item = listed ? &value->items[at] : value;
        WB_TRY(wb_scenario_expect(reader, item, WB_YAML_TEXT));
        for (const char *text = item->text; *text != '\0'; text += strspn(text, ",+ ")) {
            unsigned long range[2];
            text = read_cpu_range(text, range);
            if (text == NULL || ranges.count == 64) {
                return wb_scenario_fail(reader, item->line,
                                        "cpus: '%.64s' is not a list of up to 64 CPUs or ranges, "
                                        "such as 2, 2-3 or [0, 2-3]",
                                        item->text);
            }
            *WB_APPEND(reader->scratch, ranges.items, ranges.count) =
                range[0] == range[1] ? wb_pool_text(reader->scratch, "%lu", range[0])
                                     : wb_pool_text(reader->scratch, "%lu-%lu", range[0], range[1]);
        }
    }
    *cpus = wb_texts_join(reader->scratch, &ranges, ",");
    return WB_OK;
}

static wb_status read_node(native *self, const wb_yaml *source)
{
    enum { WORK, HOST, CPUS, COPIES, KEYS };
    static const char *const keys[KEYS] = {"work", "host", "cpus", "copies"};
    wb_scenario_reader *reader = self->reader;
    const wb_yaml *values[KEYS];
    WB_TRY(wb_scenario_check_name(reader, source->line, source->key));
    WB_TRY(wb_scenario_fields(reader, source, "a node", keys, KEYS, values));
    for (size_t at = 0; at < self->entry_count; at++) {
        if (strcmp(self->entries[at].source->key, source->key) == 0) {
            return wb_scenario_fail(reader, source->line,
                                    "node '%s' is given twice, first on line %u", source->key,
                                    self->entries[at].source->line);
        }
    }
    wb_graph_node node = {.name = source->key, .cpus = "", .line = source->line};
    if (values[WORK] != NULL && !is_zero(values[WORK])) {
        WB_TRY(read_short_time(reader, values[WORK], &node.work_ns));
    }
    if (values[HOST] != NULL) {
        WB_TRY(wb_scenario_find_host(reader, &self->hosts, values[HOST], true, &node.host));
    }
    if (values[CPUS] != NULL) {
        WB_TRY(read_cpus(reader, values[CPUS], &node.cpus));
    }
    uint64_t copies = 1;
    if (values[COPIES] != NULL) {
        WB_TRY(wb_scenario_parsed(
            reader, values[COPIES],
            wb_parse_count(values[COPIES]->text, 1, WB_MAX_NODES, &copies, reader->error)));
    }
    *WB_APPEND(reader->scratch, self->entries, self->entry_count) =
        (node_entry){source, self->graph->node_count, copies, values[COPIES] != NULL};
    for (size_t copy = 1; copy <= copies; copy++) {
        if (values[COPIES] != NULL) {
            node.name = wb_pool_text(reader->scratch, "%s.%zu", source->key, copy);
        }
        WB_TRY(wb_scenario_add_node(reader, node));
    }
    return WB_OK;
}

/* How many nodes a name stands for, from `first` on: all the copies of an entry, one, or none. */
static size_t find_nodes(const native *self, const char *name, size_t *first)
{
    for (*first = 0; *first < self->graph->node_count; ++*first) {
        if (strcmp(self->graph->nodes[*first].name, name) == 0) {
            return 1;
        }
    }
    for (size_t at = 0; at < self->entry_count; at++) {
        if (strcmp(self->entries[at].source->key, name) == 0) {
            *first = self->entries[at].first;
            return self->entries[at].count;
        }
    }
    return 0;
}

/* A name that has no entry makes a node, unless it reads as a copy that does not exist. */
static wb_status add_unlisted_node(native *self, const wb_yaml *name)
{
    for (size_t at = 0; at < self->entry_count; at++) {
        const node_entry *entry = &self->entries[at];
        const size_t length = strlen(entry->source->key);
        if (entry->has_copies && strncasecmp(name->text, entry->source->key, length) == 0 &&
            (name->text[length] == '\0' ||
             (name->text[length] == '.' && isdigit((unsigned char)name->text[length + 1])))) {
            return wb_scenario_fail(
                self->reader, name->line, "unknown node '%.128s'; the copies of '%s' are %s to %s",
                name->text, entry->source->key, self->graph->nodes[entry->first].name,
                self->graph->nodes[entry->first + entry->count - 1].name);
        }
    }
    return wb_scenario_add_node(
        self->reader, (wb_graph_node){.name = name->text, .cpus = "", .line = name->line});
}

static wb_status read_ends(native *self, const wb_yaml *names, wb_graph_topic *topic,
                           bool publishes)
{
    if (names == NULL || (names->count == 0 && names->text[0] == '\0')) {
        return wb_scenario_fail(self->reader, topic->line,
                                "topic '%s' has no %s; name one with `%s`", topic->title,
                                publishes ? "publisher" : "subscriber", publishes ? "from" : "to");
    }
    const bool listed = names->kind == WB_YAML_LIST;
    for (size_t at = 0; at < (listed ? names->count : 1); at++) {
        const wb_yaml *name = listed ? &names->items[at] : names;
        WB_TRY(wb_scenario_expect(self->reader, name, WB_YAML_TEXT));
        size_t first;
        size_t count = find_nodes(self, name->text, &first);
        if (count == 0) {
            WB_TRY(add_unlisted_node(self, name));
            count = 1;
        }
        for (size_t node = first; node < first + count; node++) {
            WB_TRY(wb_scenario_join(self->reader, name->line, topic, node, publishes));
            self->named[node] = true;
            self->subscribes[node] |= !publishes;
        }
    }
    return WB_OK;
}

static wb_status read_pace(wb_scenario_reader *reader, const wb_yaml *rate, const wb_yaml *period,
                           wb_graph_topic *topic)
{
    if (rate != NULL && period != NULL) {
        return wb_scenario_fail(reader, period->line, "topic '%s' has both a `rate` and a `period`",
                                topic->title);
    }
    if (period != NULL) {
        WB_TRY(read_short_time(reader, period, &topic->deadline_ns));
        topic->topic.rate_hz = 1e9 / (double)topic->deadline_ns;
    } else if (rate == NULL) {
        return wb_scenario_fail(reader, topic->line,
                                "topic '%s' has no `rate`; `rate: max` sends as fast as it can",
                                topic->title);
    } else if (!is_one_of(rate, "max")) {
        if (wb_parse_rate(rate->text, &topic->topic.rate_hz, reader->error) != WB_OK) {
            wb_error_set(reader->error, "%s; `rate: max` is unpaced, and `period: 2s` is slower",
                         reader->error->text);
            return wb_scenario_parsed(reader, rate, WB_BAD_INPUT);
        }
        topic->deadline_ns = llround(1e9 / topic->topic.rate_hz);
    }
    return WB_OK;
}

static wb_status read_qos(wb_scenario_reader *reader, const wb_yaml *reliability,
                          const wb_yaml *depth, wb_qos *qos)
{
    unsigned choice = WB_RELIABLE;
    if (reliability != NULL && is_one_of(reliability, "best-effort|best effort|besteffort")) {
        choice = WB_BEST_EFFORT;
    } else if (reliability != NULL) {
        WB_TRY(wb_scenario_parsed(
            reader, reliability,
            wb_parse_choice(reliability->text, "reliable|best_effort", &choice, reader->error)));
    }
    uint64_t kept = 0;
    if (depth != NULL && !is_one_of(depth, "all")) {
        WB_TRY(wb_scenario_parsed(
            reader, depth, wb_parse_count(depth->text, 0, WB_MAX_DEPTH, &kept, reader->error)));
    }
    *qos = (wb_qos){(wb_reliability)choice, (uint32_t)kept};
    return WB_OK;
}

static wb_status read_topic(native *self, const wb_yaml *source)
{
    enum { SIZE, RATE, PERIOD, FROM, TO, DEADLINE, RELIABILITY, DEPTH, KEYS };
    static const char *const keys[KEYS] = {"size", "rate",     "period",      "from",
                                           "to",   "deadline", "reliability", "depth"};
    wb_scenario_reader *reader = self->reader;
    const wb_yaml *values[KEYS];
    WB_TRY(wb_scenario_add_topic(reader, source->line, source->key));
    WB_TRY(wb_scenario_fields(reader, source, "a topic", keys, KEYS, values));
    wb_graph_topic *topic = &self->graph->topics[self->graph->topic_count - 1];
    WB_TRY(read_ends(self, values[FROM], topic, true));
    WB_TRY(read_ends(self, values[TO], topic, false));
    if (values[SIZE] == NULL) {
        return wb_scenario_fail(reader, topic->line, "topic '%s' has no `size`", topic->title);
    }
    WB_TRY(wb_scenario_parsed(
        reader, values[SIZE],
        wb_parse_size(values[SIZE]->text, &topic->topic.payload_bytes, reader->error)));
    WB_TRY(read_pace(reader, values[RATE], values[PERIOD], topic));
    if (values[DEADLINE] != NULL && is_one_of(values[DEADLINE], "none")) {
        topic->deadline_ns = 0;
    } else if (values[DEADLINE] != NULL) {
        WB_TRY(read_short_time(reader, values[DEADLINE], &topic->deadline_ns));
    }
    return read_qos(reader, values[RELIABILITY], values[DEPTH], &topic->topic.qos);
}

/* Keeps the events in the order of their times, and of the file among equal times. */
static wb_status add_event(native *self, wb_graph_event event)
{
    wb_graph *graph = self->graph;
    if (graph->event_count == WB_MAX_EVENTS) {
        return wb_scenario_fail(self->reader, event.line, "this is over the limit of %s events",
                                wb_format_count(WB_MAX_EVENTS).text);
    }
    wb_graph_event *place = WB_APPEND(self->reader->pool, graph->events, graph->event_count);
    for (; place > graph->events && place[-1].at_ns > event.at_ns; place--) {
        *place = place[-1];
    }
    *place = event;
    return WB_OK;
}

static wb_status add_restarts(native *self, const wb_yaml *name, wb_graph_event event)
{
    WB_TRY(wb_scenario_expect(self->reader, name, WB_YAML_TEXT));
    const size_t count = find_nodes(self, name->text, &event.target);
    if (count == 0) {
        wb_near_miss miss = {.word = name->text};
        for (size_t at = 0; at < self->entry_count; at++) {
            wb_near_miss_offer(&miss, self->entries[at].source->key);
        }
        for (size_t at = 0; at < self->graph->node_count; at++) {
            wb_near_miss_offer(&miss, self->graph->nodes[at].name);
        }
        return wb_scenario_fail(self->reader, name->line, "unknown node '%.128s'%s", name->text,
                                wb_near_miss_hint(self->reader, &miss));
    }
    for (size_t at = 0; at < count; at++, event.target++) {
        WB_TRY(add_event(self, event));
    }
    return WB_OK;
}

static wb_status read_event(native *self, const wb_yaml *source)
{
    enum { AT, RESTART, CUT, FOR, KEYS };
    static const char *const keys[KEYS] = {"at", "restart", "cut", "for"};
    wb_scenario_reader *reader = self->reader;
    const wb_yaml *values[KEYS];
    WB_TRY(wb_scenario_fields(reader, source, "an event", keys, KEYS, values));
    const bool cuts = values[CUT] != NULL;
    if (values[AT] == NULL || cuts == (values[RESTART] != NULL) || cuts != (values[FOR] != NULL)) {
        return wb_scenario_fail(reader, source->line,
                                "an event reads {at: 2s, restart: NODE} or "
                                "{at: 2s, cut: HOST, for: 1s}");
    }
    wb_graph_event event = {.kind = cuts ? WB_EVENT_CUT : WB_EVENT_RESTART, .line = source->line};
    if (!is_zero(values[AT])) {
        WB_TRY(read_seconds(reader, values[AT], &event.at_ns));
    }
    if (!cuts) {
        return add_restarts(self, values[RESTART], event);
    }
    WB_TRY(read_seconds(reader, values[FOR], &event.for_ns));
    WB_TRY(wb_scenario_find_host(reader, &self->hosts, values[CUT], false, &event.target));
    return add_event(self, event);
}

/* An entry that no topic names is most often a typo, there or in the topic. */
static wb_status check_entry(native *self, const node_entry *entry)
{
    bool named = false;
    bool subscribes = false;
    for (size_t node = entry->first; node < entry->first + entry->count; node++) {
        named |= self->named[node];
        subscribes |= self->subscribes[node];
    }
    if (!named) {
        wb_near_miss miss = {.word = entry->source->key};
        for (size_t node = self->listed_nodes; node < self->graph->node_count; node++) {
            wb_near_miss_offer(&miss, self->graph->nodes[node].name);
        }
        return wb_scenario_fail(self->reader, entry->source->line,
                                "unknown node '%s': no topic names it%s", miss.word,
                                wb_near_miss_hint(self->reader, &miss));
    }
    if (!subscribes && self->graph->nodes[entry->first].work_ns > 0) {
        wb_scenario_warn(self->reader, "ignored", entry->source->line,
                         "the `work` of node '%s' is ignored: it receives nothing",
                         entry->source->key);
    }
    return WB_OK;
}

/* A letter dropped or added, or two swapped. One that is changed, as in arm_l and arm_r, or a
 * digit, is taken to be meant. */
static bool is_slip(const char *one, const char *other)
{
    if (strlen(one) < 5 || strlen(other) < 5) {
        return false;
    }
    while (*one != '\0' && *one == *other) {
        one++;
        other++;
    }
    return (isalpha((unsigned char)*one) && strcmp(one + 1, other) == 0) ||
           (isalpha((unsigned char)*other) && strcmp(one, other + 1) == 0) ||
           (isalpha((unsigned char)*one) && isalpha((unsigned char)*other) && one[0] == other[1] &&
            one[1] == other[0] && strcmp(one + 2, other + 2) == 0);
}

/* Any name in a topic makes a node, so a typo there cannot be refused. */
static void warn_of_slips(native *self)
{
    for (size_t at = self->listed_nodes; at < self->graph->node_count; at++) {
        const wb_graph_node *node = &self->graph->nodes[at];
        for (size_t other = 0; other < self->entry_count + at - self->listed_nodes; other++) {
            const char *name =
                other < self->entry_count
                    ? self->entries[other].source->key
                    : self->graph->nodes[self->listed_nodes + other - self->entry_count].name;
            if (is_slip(node->name, name)) {
                wb_scenario_warn(self->reader, "similar_names", node->line,
                                 "'%s' and '%s' are two nodes; if that is meant, list both under "
                                 "`nodes`",
                                 node->name, name);
                break;
            }
        }
    }
}

static wb_status read_each(native *self, const wb_yaml *section, wb_yaml_kind kind,
                           wb_status (*read_item)(native *, const wb_yaml *))
{
    if (section != NULL) {
        WB_TRY(wb_scenario_expect(self->reader, section, kind));
        for (size_t at = 0; at < section->count; at++) {
            WB_TRY(read_item(self, &section->items[at]));
        }
    }
    return WB_OK;
}

wb_status wb_scenario_read_native(wb_scenario_reader *reader, const wb_yaml *root)
{
    enum { DURATION, TOPICS, NODES, HOSTS, EVENTS, KEYS };
    static const char *const keys[KEYS] = {"duration", "topics", "nodes", "hosts", "events"};
    native self = {.reader = reader, .graph = reader->graph};
    const wb_yaml *values[KEYS];
    WB_TRY(wb_scenario_fields(reader, root, "a scenario", keys, KEYS, values));
    if (values[DURATION] != NULL) {
        WB_TRY(read_seconds(reader, values[DURATION], &self.graph->duration_ns));
    }
    WB_TRY(wb_scenario_read_hosts(reader, values[HOSTS], &self.hosts));
    WB_TRY(read_each(&self, values[NODES], WB_YAML_MAP, read_node));
    self.listed_nodes = self.graph->node_count;
    WB_TRY(read_each(&self, values[TOPICS], WB_YAML_MAP, read_topic));
    if (self.graph->topic_count == 0) {
        return wb_scenario_fail(reader, values[TOPICS] != NULL ? values[TOPICS]->line : root->line,
                                "a scenario needs at least one topic under `topics:`");
    }
    for (size_t at = 0; at < self.entry_count; at++) {
        WB_TRY(check_entry(&self, &self.entries[at]));
    }
    WB_TRY(read_each(&self, values[EVENTS], WB_YAML_LIST, read_event));
    warn_of_slips(&self);
    wb_scenario_warn_of_idle_hosts(reader, &self.hosts);
    return WB_OK;
}
