/* Makes, joins and ends the pairs of a node. */
#include "transport/pairs_internal.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* An endpoint with what it was opened with. It stays in the pool after the endpoint is closed. */
typedef struct opening {
    wb_config config;
    char address[WB_ADDRESS_MAX];
} opening;

static wb_error *error_of(const wb_pairs_node *self)
{
    return self->config->common->error;
}

static bool can_block(const wb_pairs_node *self)
{
    return self->config->common->wait == WB_WAIT_BLOCK && (self->duplex->flags & WB_CAN_BLOCK);
}

/* The kernel wakes the reader of a socket, however its writer waits. A writer to memory may only
 * wake its reader when it blocks too. */
static bool send_may_sleep(const wb_pairs_node *self)
{
    const wb_transport *duplex = self->duplex;
    const bool on_sockets = duplex->descriptor != NULL || (duplex->flags & WB_CROSSES_HOSTS) ||
                            duplex->medium == WB_MEDIUM_UNIX_DATAGRAM ||
                            duplex->medium == WB_MEDIUM_UNIX_STREAM;
    return can_block(self) && (duplex->medium == WB_MEDIUM_MEMORY || !on_sockets);
}

bool wb_pairs_must_poll(const wb_pairs_node *self)
{
    return self->config->common->wait == WB_WAIT_BLOCK && self->duplex->descriptor == NULL &&
           self->inputs > (can_block(self) ? 1 : 0);
}

void wb_pair_set_state(wb_pairs_node *self, wb_pair_end *pair, wb_pair_state state)
{
    self->joining -= pair->state == WB_PAIR_JOINING;
    self->joining += state == WB_PAIR_JOINING;
    self->topics[pair->topic].owed -= pair->owed;
    pair->owed = pair->unflushed = false;
    pair->readable = true;
    pair->state = state;
    const bool polled = state == WB_PAIR_JOINED && self->duplex->descriptor != NULL;
    self->polls[pair - self->pairs] = (struct pollfd){
        .fd = polled ? self->duplex->descriptor(pair->endpoint) : -1, .events = POLLIN};
    if (state == WB_PAIR_BROKEN) {
        self->failure = *error_of(self);
        wb_error_prefix(&self->failure, "on %s", self->config->topics[pair->topic]->name);
    }
}

static wb_status open_endpoint(wb_pairs_node *self, wb_pair_end *pair)
{
    const wb_node_config *config = self->config;
    opening *opened = wb_pool_alloc(self->pool, 1, sizeof *opened);
    wb_config *own = &opened->config;
    *own = *config->common;
    own->role = pair->publishes ? WB_INITIATOR : WB_RESPONDER;
    own->pattern = WB_PATTERN_STREAM;
    if (own->wait == WB_WAIT_BLOCK && !(pair->publishes ? send_may_sleep(self) : can_block(self))) {
        own->wait = WB_WAIT_BACKOFF;
    }
    own->max_payload_bytes = config->topics[pair->topic]->payload_bytes;
    own->run_id = wb_pool_text(self->pool, "%s_%x_%x_%x_%x", own->run_id, pair->topic,
                               pair->publishes ? config->node : pair->other,
                               pair->publishes ? pair->other : config->node, pair->generation);
    own->scratch_dir = wb_pool_text(self->pool, "%s/%x_%x_%x", own->scratch_dir, config->node,
                                    (unsigned)(pair - self->pairs), pair->generation);
    own->local_host = config->hosts != NULL ? config->hosts[config->node] : NULL;
    own->peer_host = config->hosts != NULL ? config->hosts[pair->other] : NULL;
    if (mkdir(own->scratch_dir, S_IRWXU) != 0 && errno != EEXIST) {
        return wb_fail_errno(own->error, WB_FAILED, "cannot make %s", own->scratch_dir);
    }
    void *endpoint;
    WB_TRY(self->duplex->open(own, &endpoint, opened->address));
    opened->address[WB_ADDRESS_MAX - 1] = '\0';
    pair->endpoint = endpoint;
    pair->address = opened->address;
    wb_pair_set_state(self, pair, WB_PAIR_OPENED);
    if (self->duplex->traits != NULL) {
        self->duplex->traits(endpoint, &self->traits);
    }
    return WB_OK;
}

/* For each pair: "topic.other.generation.length:" and then its endpoint's address. */
static void write_address(wb_pairs_node *self)
{
    wb_texts entries = {0};
    wb_pool *scratch = wb_pool_new();
    for (const wb_pair_end *pair = self->pairs; pair < self->pairs + self->count; pair++) {
        wb_texts_add(scratch, &entries,
                     wb_pool_text(scratch, "%u.%u.%u.%zu:%s", pair->topic, pair->other,
                                  pair->generation, strlen(pair->address), pair->address));
    }
    self->address = wb_pool_text(self->pool, "%s", wb_texts_join(scratch, &entries, ""));
    wb_pool_free(scratch);
}

/* The nodes at the far ends of this one's pairs on a topic. */
static uint32_t far_ends(const wb_node_config *config, uint32_t number, const uint32_t **nodes)
{
    const wb_topic *topic = config->topics[number];
    const bool publishes = wb_topic_has_publisher(topic, config->node);
    *nodes = publishes ? topic->subscribers : topic->publishers;
    if (publishes) {
        return topic->subscriber_count;
    }
    return wb_topic_has_subscriber(topic, config->node) ? topic->publisher_count : 0;
}

static wb_status open_topic(wb_pairs_node *self, uint32_t number, const uint32_t *restarts)
{
    const wb_topic *asked = self->config->topics[number];
    const bool publishes = wb_topic_has_publisher(asked, self->config->node);
    const uint32_t *others;
    wb_pair_topic *topic = &self->topics[number];
    *topic =
        (wb_pair_topic){.pairs = self->pairs + self->count,
                        .count = far_ends(self->config, number, &others),
                        .holds = asked->qos.reliability == WB_RELIABLE || send_may_sleep(self)};
    if (publishes && topic->holds && topic->count > 1) {
        topic->held = wb_alloc_resident(asked->payload_bytes);
        if (topic->held == NULL) {
            return wb_fail_memory(error_of(self));
        }
    }
    for (size_t at = 0; at < topic->count; at++) {
        wb_pair_end *pair = &self->pairs[self->count++];
        *pair = (wb_pair_end){.topic = number,
                              .other = others[at],
                              .generation = self->restarts + restarts[others[at]],
                              .publishes = publishes};
        self->inputs += !publishes;
        WB_TRY(open_endpoint(self, pair));
    }
    return WB_OK;
}

static void close_endpoint(const wb_pairs_node *self, void **endpoint)
{
    if (*endpoint != NULL) {
        self->duplex->close(*endpoint);
        *endpoint = NULL;
    }
}

static void pairs_close(void *node)
{
    wb_pairs_node *self = node;
    for (size_t at = 0; at < self->count; at++) {
        close_endpoint(self, &self->pairs[at].former);
        close_endpoint(self, &self->pairs[at].endpoint);
    }
    for (uint32_t topic = 0; topic < self->config->topic_count; topic++) {
        free(self->topics[topic].held);
    }
    wb_pool_free(self->pool);
}

/* The usual soft limit is too low for a few hundred pairs. */
static void allow_descriptors(size_t pairs)
{
    enum { FOR_EACH_PAIR = 8, FOR_THE_REST = 256 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        const rlim_t wanted = WB_MIN(FOR_EACH_PAIR * pairs + FOR_THE_REST, limit.rlim_max);
        limit.rlim_cur = WB_MAX(limit.rlim_cur, wanted);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

wb_status wb_pairs_open(const wb_transport *duplex, const wb_node_config *config,
                        const uint32_t *restarts, void **node)
{
    size_t count = 0;
    for (uint32_t topic = 0; topic < config->topic_count; topic++) {
        count += far_ends(config, topic, &(const uint32_t *){NULL});
    }
    if (duplex->medium == WB_MEDIUM_NONE) {
        return wb_fail(config->common->error, WB_UNSUPPORTED, "it has no far end to publish to");
    }
    if (count > WB_MAX_PAIRS) {
        return wb_fail(config->common->error, WB_UNSUPPORTED,
                       "one node would need %zu pairs of endpoints, and the limit is %d", count,
                       WB_MAX_PAIRS);
    }
    allow_descriptors(count);
    wb_pool *pool = wb_pool_new();
    wb_pairs_node *self = wb_pool_alloc(pool, 1, sizeof *self);
    *self =
        (wb_pairs_node){.duplex = duplex,
                        .config = config,
                        .pool = pool,
                        .traits = {.medium = duplex->medium},
                        .restarts = restarts[config->node],
                        .topics = wb_pool_alloc(pool, config->topic_count, sizeof *self->topics),
                        .pairs = wb_pool_alloc(pool, count, sizeof *self->pairs),
                        .polls = wb_pool_alloc(pool, count, sizeof *self->polls)};
    for (uint32_t topic = 0; topic < config->topic_count; topic++) {
        const wb_status status = open_topic(self, topic, restarts);
        if (status != WB_OK) {
            pairs_close(self);
            return status;
        }
    }
    write_address(self);
    *node = self;
    return WB_OK;
}

const char *wb_pairs_address(const void *node)
{
    return ((const wb_pairs_node *)node)->address;
}

static bool read_number(const char **text, char after, unsigned long *number)
{
    char *end;
    *number = strtoul(*text, &end, 10);
    const bool found = end != *text && *end == after;
    *text = end + found;
    return found;
}

/* Finds the far end of a pair in the other node's address. */
static bool find_far_end(const wb_pairs_node *self, const wb_pair_end *pair, const char *text,
                         char address[WB_ADDRESS_MAX])
{
    unsigned long topic;
    unsigned long node;
    unsigned long generation;
    unsigned long length;
    while (read_number(&text, '.', &topic) && read_number(&text, '.', &node) &&
           read_number(&text, '.', &generation) && read_number(&text, ':', &length) &&
           length < WB_ADDRESS_MAX && strnlen(text, length) == length) {
        if (topic == pair->topic && node == self->config->node && generation == pair->generation) {
            snprintf(address, WB_ADDRESS_MAX, "%.*s", (int)length, text);
            return true;
        }
        text += length;
    }
    return false;
}

static wb_status pairs_connect(void *node, uint32_t other, const char *address)
{
    wb_pairs_node *self = node;
    for (wb_pair_end *pair = self->pairs; pair < self->pairs + self->count; pair++) {
        if (pair->other != other || pair->state != WB_PAIR_OPENED) {
            continue;
        }
        char far_end[WB_ADDRESS_MAX];
        if (!find_far_end(self, pair, address, far_end)) {
            return wb_fail(error_of(self), WB_FAILED,
                           "the address of node %u has no endpoint for this one on %s", other,
                           self->config->topics[pair->topic]->name);
        }
        WB_TRY(self->duplex->connect(pair->endpoint, far_end));
        wb_pair_set_state(self, pair, WB_PAIR_JOINING);
    }
    return WB_OK;
}

static void pairs_disconnect(void *node, uint32_t other)
{
    wb_pairs_node *self = node;
    for (wb_pair_end *pair = self->pairs; pair < self->pairs + self->count; pair++) {
        if (pair->other != other) {
            continue;
        }
        if (!pair->publishes && pair->state == WB_PAIR_JOINED) {
            close_endpoint(self, &pair->former);
            pair->former = pair->endpoint;
            pair->endpoint = NULL;
        }
        close_endpoint(self, &pair->endpoint);
        wb_pair_set_state(self, pair, WB_PAIR_GONE);
    }
}

wb_status wb_pairs_renew(void *node, uint32_t other, uint32_t restarts)
{
    wb_pairs_node *self = node;
    for (wb_pair_end *pair = self->pairs; pair < self->pairs + self->count; pair++) {
        if (pair->other == other && pair->state == WB_PAIR_GONE) {
            pair->generation = self->restarts + restarts;
            WB_TRY(open_endpoint(self, pair));
        }
    }
    write_address(self);
    return WB_OK;
}

wb_status wb_pair_ready(wb_pairs_node *self, wb_pair_end *pair)
{
    const wb_status status =
        self->duplex->ready != NULL ? self->duplex->ready(pair->endpoint) : WB_OK;
    if (status == WB_OK && pair->state == WB_PAIR_JOINING) {
        wb_pair_set_state(self, pair, WB_PAIR_JOINED);
    }
    return status;
}

static wb_status pairs_ready(void *node, uint32_t number)
{
    wb_pairs_node *self = node;
    const wb_pair_topic *topic = &self->topics[number];
    bool all = true;
    for (wb_pair_end *pair = topic->pairs; pair < topic->pairs + topic->count; pair++) {
        if (pair->state == WB_PAIR_JOINING || pair->state == WB_PAIR_JOINED) {
            const wb_status status = wb_pair_ready(self, pair);
            if (status > WB_AGAIN) {
                return status;
            }
        }
        all &= pair->state >= WB_PAIR_JOINED;
    }
    return all ? WB_OK : WB_AGAIN;
}

wb_status wb_pairs_check(const void *node)
{
    const wb_pairs_node *self = node;
    for (size_t at = 0; at < self->count; at++) {
        if (self->pairs[at].state == WB_PAIR_BROKEN) {
            *error_of(self) = self->failure;
            return WB_FAILED;
        }
    }
    return WB_OK;
}

static void pairs_given_qos(void *node, uint32_t topic, wb_qos *qos)
{
    const wb_pairs_node *self = node;
    /* Over UDP, only a transport with acknowledgements to drive can be repairing anything. */
    const bool may_drop = self->traits.window_messages > 0 ||
                          (self->traits.medium == WB_MEDIUM_UDP && self->duplex->progress == NULL);
    *qos = (wb_qos){self->topics[topic].holds && !may_drop ? WB_RELIABLE : WB_BEST_EFFORT, 0};
}

static void pairs_traits(void *node, wb_traits *traits)
{
    traits->medium = ((const wb_pairs_node *)node)->traits.medium;
}

static void pairs_describe(void *node, const wb_describer *describer)
{
    const wb_pairs_node *self = node;
    void *context = describer->context;
    for (size_t at = 0; self->duplex->describe != NULL && at < self->count; at++) {
        if (self->pairs[at].state == WB_PAIR_JOINED) {
            self->duplex->describe(self->pairs[at].endpoint, describer);
        }
    }
    describer->text(context, "pubsub", "one pair for each subscription");
    describer->counter(context, "pair_drops", self->dropped);
    if (send_may_sleep(self)) {
        describer->text(context, "pair_send", "may sleep for room");
    }
    if (wb_pairs_must_poll(self)) {
        describer->number(context, "pair_poll_ns", WB_PAIR_POLL_NS);
        describer->text(context, "warning_polled",
                        "this transport has no descriptor to sleep on, so a node looked for "
                        "messages every 100 us, which adds to its latency and CPU time");
    }
}

const wb_pubsub wb_pairs = {
    .struct_size = sizeof(wb_pubsub),
    .connect = pairs_connect,
    .disconnect = pairs_disconnect,
    .ready = pairs_ready,
    .publish = wb_pairs_publish,
    .flush = wb_pairs_flush,
    .receive = wb_pairs_receive,
    .release = wb_pairs_release,
    .given_qos = pairs_given_qos,
    .traits = pairs_traits,
    .describe = pairs_describe,
    .close = pairs_close,
};
