/* The topology files of iRobot's ros2-performance. */
#include "base/units.h"
#include "codec/scenario_internal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    HEADER_BYTES = 20,
    DEFAULT_DEPTH = 10,
    TOO_LATE_NS = 50000000 /* or a period, if that is less */
};

/* In both tables, the keys from the first that is ignored on have no meaning here. */
enum { NODE_NAME, NAMESPACE, NUMBER, PUBLISHERS, SUBSCRIBERS, FIRST_IGNORED_IN_NODE };
static const char *const node_keys[] = {"node_name",      "node_namespace", "number",  "publishers",
                                        "subscribers",    "executor_id",    "clients", "servers",
                                        "action_clients", "action_servers"};

enum { TOPIC, TYPE, SIZE, PERIOD, FREQUENCY, RELIABILITY, HISTORY, DEPTH, FIRST_IGNORED_IN_END };
static const char *const end_keys[] = {"topic_name",
                                       "msg_type",
                                       "msg_size",
                                       "period_ms",
                                       "freq_hz",
                                       "qos_reliability",
                                       "qos_history",
                                       "qos_depth",
                                       "msg_pass_by",
                                       "qos_durability",
                                       "qos_liveliness",
                                       "qos_deadline",
                                       "qos_lifespan",
                                       "qos_liveliness_lease_duration",
                                       "qos_avoid_ros_namespace_conventions"};

/* What the ends of a topic have said of it so far. A line of 0 means that none has. */
typedef struct topic_notes {
    const wb_yaml *type;
    unsigned publisher_line, reliability_line, depth_line;
} topic_notes;

/* One warning for all the places where a key is ignored for one reason. */
typedef struct ignored_key {
    const wb_yaml *first;
    const char *reason;
    bool repeated;
} ignored_key;

typedef struct irobot {
    wb_scenario_reader *reader;
    wb_graph *graph;
    topic_notes notes[WB_MAX_TOPICS];
    ignored_key *ignored;
    size_t ignored_count;
} irobot;

static void ignore(irobot *self, const wb_yaml *value, const char *reason)
{
    if (value == NULL) {
        return;
    }
    for (size_t at = 0; at < self->ignored_count; at++) {
        ignored_key *known = &self->ignored[at];
        if (strcasecmp(known->first->key, value->key) == 0 && strcmp(known->reason, reason) == 0) {
            known->repeated |= value != known->first;
            return;
        }
    }
    *WB_APPEND(self->reader->scratch, self->ignored, self->ignored_count) =
        (ignored_key){.first = value, .reason = reason};
}

static wb_status read_count(irobot *self, const wb_yaml *value, uint64_t lowest, uint64_t highest,
                            uint64_t *count)
{
    return wb_scenario_parsed(
        self->reader, value,
        wb_parse_count(value->text, lowest, highest, count, self->reader->error));
}

static wb_status read_choice(irobot *self, const wb_yaml *value, const char *choices,
                             unsigned *index)
{
    return wb_scenario_parsed(self->reader, value,
                              wb_parse_choice(value->text, choices, index, self->reader->error));
}

static wb_status require_text(irobot *self, const wb_yaml *owner, const wb_yaml *value,
                              const char *key)
{
    if (value == NULL) {
        return wb_scenario_fail(self->reader, owner->line, "this entry of `%s` has no `%s`",
                                owner->key, key);
    }
    return wb_scenario_expect(self->reader, value, WB_YAML_TEXT);
}

/* A type may be written with its package. */
static const char *type_name(const wb_yaml *type)
{
    const char *colons = strstr(type->text, "::");
    return colons != NULL ? colons + 2 : type->text;
}

/* The bytes after the header, which for stamped_vector are 0 and a `msg_size`. */
static wb_status read_type(irobot *self, const wb_yaml *type, uint64_t *bytes)
{
    static const struct {
        const char *suffix;
        uint64_t bytes;
        bool counted;
    } kinds[] = {{"_vector", 0, false}, {"_int64", 8, false}, {"5mb", 5120000, false},
                 {"_float32", 4, true}, {"_int32", 4, true},  {"b", 1, true},
                 {"kb", 1024, true},    {"mb", 1 << 20, true}};
    const char *name = type_name(type);
    const char *rest = strncasecmp(name, "stamped", 7) == 0 ? name + 7 : "";
    const size_t digits = strspn(rest, "0123456789");
    wb_near_miss miss = {.word = name};
    for (size_t at = 0; at < WB_COUNT(kinds); at++) {
        if (kinds[at].counted && (digits == 0 || digits > 9)) {
            continue;
        }
        const int skipped = kinds[at].counted ? (int)digits : 0;
        if (strcasecmp(rest + skipped, kinds[at].suffix) == 0) {
            *bytes = kinds[at].bytes * (kinds[at].counted ? strtoull(rest, NULL, 10) : 1);
            return WB_OK;
        }
    }
    for (size_t at = 0; at < WB_COUNT(kinds); at++) {
        if (kinds[at].counted == (digits > 0)) {
            wb_near_miss_offer(&miss, wb_pool_text(self->reader->scratch, "stamped%.*s%s",
                                                   (int)digits, rest, kinds[at].suffix));
        }
    }
    return wb_scenario_fail(self->reader, type->line, "unknown msg_type '%.64s'%s", type->text,
                            miss.best != NULL ? wb_near_miss_hint(self->reader, &miss)
                                              : "; use stamped_vector with a `msg_size`");
}

static wb_status read_rate(irobot *self, const wb_yaml *source, const wb_yaml **values, double *hz)
{
    const wb_yaml *given = values[FREQUENCY] != NULL ? values[FREQUENCY] : values[PERIOD];
    WB_TRY(require_text(self, source, given, "period_ms` or `freq_hz"));
    double number;
    WB_TRY(wb_scenario_parsed(self->reader, given,
                              wb_parse_number(given->text, &number, self->reader->error)));
    if (given == values[FREQUENCY]) {
        ignore(self, values[PERIOD], "`freq_hz` comes first");
    }
    if (number < 1e-9 || number > 1e12) {
        return wb_scenario_fail(self->reader, given->line, "%s: '%s' is out of range", given->key,
                                given->text);
    }
    *hz = given == values[FREQUENCY] ? number : 1000 / number;
    return WB_OK;
}

static wb_status read_publisher(irobot *self, const wb_yaml *source, const wb_yaml **values,
                                uint64_t bytes, size_t place)
{
    wb_graph_topic *topic = &self->graph->topics[place];
    topic_notes *notes = &self->notes[place];
    if (strcasecmp(type_name(values[TYPE]), "stamped_vector") != 0) {
        ignore(self, values[SIZE], "only stamped_vector has one");
    } else if (values[SIZE] != NULL) {
        WB_TRY(read_count(self, values[SIZE], 0, WB_MAX_TOPIC_BYTES - HEADER_BYTES, &bytes));
    }
    double hz = 0;
    WB_TRY(read_rate(self, source, values, &hz));
    if (notes->publisher_line == 0) {
        notes->publisher_line = source->line;
        topic->line = source->line;
        topic->topic.payload_bytes = HEADER_BYTES + bytes;
        topic->topic.rate_hz = hz;
        topic->deadline_ns = llround(fmin(1e9 / hz, TOO_LATE_NS));
    } else if (topic->topic.payload_bytes != HEADER_BYTES + bytes ||
               fabs(topic->topic.rate_hz - hz) > hz * 1e-9) {
        return wb_scenario_fail(self->reader, source->line,
                                "the publishers of topic '%s' must have one size and rate, and "
                                "this one differs from that on line %u",
                                topic->title, notes->publisher_line);
    }
    return WB_OK;
}

/* A topic has one quality of service here, so the first end that states one sets it. */
static wb_status read_qos(irobot *self, const wb_yaml **values, size_t place)
{
    static const char reason[] = "an earlier end of the topic set another, and all ends share it";
    wb_qos *qos = &self->graph->topics[place].topic.qos;
    topic_notes *notes = &self->notes[place];
    unsigned choice = 0;
    if (values[RELIABILITY] != NULL) {
        WB_TRY(read_choice(self, values[RELIABILITY], "reliable|best_effort|system_default|unknown",
                           &choice));
        const wb_reliability reliability = choice == 1 ? WB_BEST_EFFORT : WB_RELIABLE;
        if (notes->reliability_line == 0) {
            notes->reliability_line = values[RELIABILITY]->line;
            qos->reliability = reliability;
        } else if (qos->reliability != reliability) {
            ignore(self, values[RELIABILITY], reason);
        }
    }
    choice = 0;
    if (values[HISTORY] != NULL) {
        WB_TRY(read_choice(self, values[HISTORY], "keep_last|keep_all|system_default|unknown",
                           &choice));
    }
    const wb_yaml *stated = values[DEPTH] != NULL && choice != 1 ? values[DEPTH] : values[HISTORY];
    uint64_t depth = choice == 1 ? 0 : DEFAULT_DEPTH;
    if (choice == 1) {
        ignore(self, values[DEPTH], "keep_all has no depth");
    } else if (values[DEPTH] != NULL) {
        WB_TRY(read_count(self, values[DEPTH], 1, WB_MAX_DEPTH, &depth));
    }
    if (stated != NULL && notes->depth_line == 0) {
        notes->depth_line = stated->line;
        qos->depth = (uint32_t)depth;
    } else if (stated != NULL && qos->depth != depth) {
        ignore(self, stated, reason);
    }
    return WB_OK;
}

/* As in ROS, a name is within the namespace unless it starts with a slash. */
static const char *resolve(irobot *self, const char *space, const char *name)
{
    space += strspn(space, "/");
    return name[0] == '/' || space[0] == '\0'
               ? name + (name[0] == '/')
               : wb_pool_text(self->reader->scratch, "%s/%s", space, name);
}

static wb_status read_end(irobot *self, const wb_yaml *source, const char *space, bool publishes)
{
    wb_graph *graph = self->graph;
    const wb_yaml *values[WB_COUNT(end_keys)];
    WB_TRY(wb_scenario_fields(self->reader, source, publishes ? "a publisher" : "a subscriber",
                              end_keys, WB_COUNT(end_keys), values));
    WB_TRY(require_text(self, source, values[TOPIC], end_keys[TOPIC]));
    WB_TRY(require_text(self, source, values[TYPE], end_keys[TYPE]));
    uint64_t bytes = 0;
    WB_TRY(read_type(self, values[TYPE], &bytes));

    const char *title = resolve(self, space, values[TOPIC]->text);
    size_t place = 0;
    while (place < graph->topic_count && strcmp(graph->topics[place].title, title) != 0) {
        place++;
    }
    if (place == graph->topic_count) {
        WB_TRY(wb_scenario_add_topic(self->reader, source->line, title));
        graph->topics[place].topic.qos.depth = DEFAULT_DEPTH;
        self->notes[place].type = values[TYPE];
    }
    const wb_yaml *type = self->notes[place].type;
    if (strcasecmp(type_name(type), type_name(values[TYPE])) != 0) {
        return wb_scenario_fail(self->reader, values[TYPE]->line,
                                "topic '%s' has the msg_type %s here, but %s on line %u", title,
                                type_name(values[TYPE]), type_name(type), type->line);
    }
    WB_TRY(wb_scenario_join(self->reader, source->line, &graph->topics[place],
                            graph->node_count - 1, publishes));
    for (size_t at = FIRST_IGNORED_IN_END; at < WB_COUNT(end_keys); at++) {
        ignore(self, values[at], "wirebench has no such setting");
    }
    for (size_t at = SIZE; at <= FREQUENCY && !publishes; at++) {
        ignore(self, values[at], "only a publisher has one");
    }
    WB_TRY(read_qos(self, values, place));
    return publishes ? read_publisher(self, source, values, bytes, place) : WB_OK;
}

/* `suffix` tells a copy from the others, and is added to its namespace too. */
static wb_status add_node(irobot *self, const wb_yaml **values, const char *suffix)
{
    wb_pool *scratch = self->reader->scratch;
    const char *space = values[NAMESPACE] != NULL && values[NAMESPACE]->text[0] != '\0'
                            ? wb_pool_text(scratch, "%s%s", values[NAMESPACE]->text, suffix)
                            : "";
    const char *name = wb_pool_text(scratch, "%s%s", values[NODE_NAME]->text, suffix);
    WB_TRY(wb_scenario_add_node(self->reader, (wb_graph_node){.name = resolve(self, space, name),
                                                              .cpus = "",
                                                              .line = values[NODE_NAME]->line}));
    for (size_t side = PUBLISHERS; side <= SUBSCRIBERS; side++) {
        for (size_t at = 0; values[side] != NULL && at < values[side]->count; at++) {
            WB_TRY(read_end(self, &values[side]->items[at], space, side == PUBLISHERS));
        }
    }
    return WB_OK;
}

static wb_status read_node(irobot *self, const wb_yaml *source)
{
    const wb_yaml *values[WB_COUNT(node_keys)];
    WB_TRY(
        wb_scenario_fields(self->reader, source, "a node", node_keys, WB_COUNT(node_keys), values));
    WB_TRY(require_text(self, source, values[NODE_NAME], node_keys[NODE_NAME]));
    if (values[NAMESPACE] != NULL && values[NAMESPACE]->count > 0) {
        return wb_scenario_expect(self->reader, values[NAMESPACE], WB_YAML_TEXT);
    }
    ignore(self, values[FIRST_IGNORED_IN_NODE], "each node is a process");
    for (size_t at = FIRST_IGNORED_IN_NODE + 1; at < WB_COUNT(node_keys); at++) {
        ignore(self, values[at], "services and actions are not measured");
    }
    size_t ends = 0;
    for (size_t side = PUBLISHERS; side <= SUBSCRIBERS; side++) {
        if (values[side] != NULL) {
            WB_TRY(wb_scenario_expect(self->reader, values[side], WB_YAML_LIST));
            ends += values[side]->count;
        }
    }
    if (ends == 0) {
        ignore(self, values[NODE_NAME], "a node with no publisher or subscriber is left out");
        return WB_OK;
    }
    if (values[NUMBER] == NULL) {
        return add_node(self, values, "");
    }
    uint64_t copies = 0;
    WB_TRY(read_count(self, values[NUMBER], 0, WB_MAX_NODES, &copies));
    for (size_t copy = 1; copy <= copies; copy++) {
        WB_TRY(add_node(self, values, wb_pool_text(self->reader->scratch, "_%zu", copy)));
    }
    return WB_OK;
}

/* A mistyped name leaves a topic with subscribers only, or with publishers only. */
static wb_status check_ends(irobot *self, bool publishers)
{
    const wb_graph *graph = self->graph;
    for (size_t at = 0; at < graph->topic_count; at++) {
        const wb_graph_topic *topic = &graph->topics[at];
        if ((publishers ? topic->topic.publisher_count : topic->topic.subscriber_count) > 0) {
            continue;
        }
        wb_near_miss miss = {.word = topic->title};
        for (size_t other = 0; other < graph->topic_count; other++) {
            const wb_topic *ends = &graph->topics[other].topic;
            if ((publishers ? ends->publisher_count : ends->subscriber_count) > 0) {
                wb_near_miss_offer(&miss, graph->topics[other].title);
            }
        }
        return wb_scenario_fail(self->reader, topic->line, "topic '%s' has no %s%s", topic->title,
                                publishers ? "publisher" : "subscriber",
                                wb_near_miss_hint(self->reader, &miss));
    }
    return WB_OK;
}

wb_status wb_scenario_read_irobot(wb_scenario_reader *reader, const wb_yaml *root)
{
    irobot self = {.reader = reader, .graph = reader->graph};
    const wb_yaml *nodes;
    wb_scenario_hosts hosts;
    WB_TRY(wb_scenario_fields(reader, root, "an iRobot topology", (const char *const[]){"nodes"}, 1,
                              &nodes));
    WB_TRY(wb_scenario_read_hosts(reader, NULL, &hosts));
    for (size_t at = 0; at < nodes->count; at++) {
        WB_TRY(read_node(&self, &nodes->items[at]));
    }
    if (self.graph->topic_count == 0) {
        return wb_scenario_fail(reader, nodes->line, "no node has a publisher or a subscriber");
    }
    WB_TRY(check_ends(&self, true));
    WB_TRY(check_ends(&self, false));
    for (size_t at = 0; at < self.ignored_count; at++) {
        const ignored_key *key = &self.ignored[at];
        wb_scenario_warn(reader, "ignored", key->first->line, "`%s` is ignored%s: %s",
                         key->first->key, key->repeated ? ", here and below" : "", key->reason);
    }
    wb_scenario_warn_of_idle_hosts(reader, &hosts);
    return WB_OK;
}
