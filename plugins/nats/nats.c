/* `nats`: core NATS with the C client, through nats-server. */
#include "common/broker.h"

#include <nats/nats.h>
#include <pthread.h>
#include <stdlib.h>

#define TUNED_PENDING_BYTES (256 * PLUGIN_MIB)

enum { INBOX_MESSAGES = 64, WINDOW_MESSAGES = 32768 };

static const wb_option options[] = {
    BROKER_OPTION_ROWS("tuned sends without the client's 1 ms delay, and allows 64 MiB messages")};

/* The library can wait on only one subscription, and only for whole milliseconds. So a node that
 * has more to do than read one topic gets its messages from the library's delivery thread. */
typedef struct inbox {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool closing;
    uint32_t feeders; /* subscriptions that the delivery thread has not yet finished with */
    uint32_t first;
    uint32_t count;
    natsMsg *messages[INBOX_MESSAGES];
} inbox;

typedef struct client {
    broker_client broker;
    natsConnection *connection;
    bool uses_inbox;
    bool flushes; /* it leaves messages in the library's buffer until flush() */
    natsMsg *lent;
    uint32_t subscription_count;
    natsSubscription *subscriptions[WB_MAX_TOPICS];
    inbox inbox;
} client;

static void configure(const wb_config *config, const net_place *place, FILE *file)
{
    fprintf(file, "host: \"%s\"\nport: %u\n", place->host, place->port);
    if (broker_is_tuned(config)) {
        fprintf(file, "max_payload: %zu\nmax_pending: %zu\n", PLUGIN_MAX_PAYLOAD_BYTES,
                TUNED_PENDING_BYTES);
    }
}

static const broker_kind kind = {"nats://", 4222, '.', "nats-server", "the package nats-server",
                                 configure};

static wb_status conclude(const client *self, natsStatus result)
{
    if (result == NATS_OK) {
        return WB_OK;
    }
    const char *detail = NULL;
    if (self->connection != NULL) {
        natsConnection_GetLastError(self->connection, &detail);
    }
    return broker_fail(&self->broker, "talk to",
                       detail != NULL && detail[0] != '\0' ? detail : natsStatus_GetText(result));
}

/* While it waits for room, the library's own limits decide what is dropped. */
static void on_message(natsConnection *connection, natsSubscription *subscription, natsMsg *message,
                       void *context)
{
    (void)connection;
    (void)subscription;
    inbox *box = context;
    pthread_mutex_lock(&box->lock);
    while (box->count == INBOX_MESSAGES && !box->closing) {
        pthread_cond_wait(&box->changed, &box->lock);
    }
    if (box->closing) {
        natsMsg_Destroy(message);
    } else {
        box->messages[(box->first + box->count++) % INBOX_MESSAGES] = message;
    }
    pthread_mutex_unlock(&box->lock);
    pthread_cond_broadcast(&box->changed);
}

static void on_complete(void *context)
{
    inbox *box = context;
    pthread_mutex_lock(&box->lock);
    box->feeders--;
    pthread_mutex_unlock(&box->lock);
    pthread_cond_broadcast(&box->changed);
}

/* Closing the library before then would leave the thread's last orders unread. */
static void await_feeders(inbox *box)
{
    const struct timespec until =
        plugin_timespec(broker_now_ns() + BROKER_ANSWER_MS * INT64_C(1000000));
    pthread_mutex_lock(&box->lock);
    while (box->feeders > 0 &&
           pthread_cond_clockwait(&box->changed, &box->lock, CLOCK_MONOTONIC, &until) == 0) {
    }
    pthread_mutex_unlock(&box->lock);
}

static natsMsg *take(inbox *box, int64_t timeout_ns)
{
    natsMsg *message = NULL;
    pthread_mutex_lock(&box->lock);
    if (box->count == 0 && timeout_ns > 0) {
        const struct timespec until = plugin_timespec(broker_now_ns() + timeout_ns);
        pthread_cond_clockwait(&box->changed, &box->lock, CLOCK_MONOTONIC, &until);
    }
    if (box->count > 0) {
        message = box->messages[box->first++ % INBOX_MESSAGES];
        if (--box->count == INBOX_MESSAGES / 2) {
            pthread_cond_broadcast(&box->changed);
        }
    }
    pthread_mutex_unlock(&box->lock);
    return message;
}

/* Without one, the library prints each overflow. They are counted in describe(). */
static void on_error(natsConnection *connection, natsSubscription *subscription, natsStatus error,
                     void *context)
{
    (void)connection;
    (void)subscription;
    (void)error;
    (void)context;
}

static natsStatus dial(client *self)
{
    const wb_config *config = self->broker.config;
    char url[WB_ADDRESS_MAX];
    net_format(kind.scheme, &self->broker.place, url);
    self->flushes = broker_is_tuned(config) && self->broker.graph == NULL &&
                    config->pattern == WB_PATTERN_STREAM && config->role == WB_INITIATOR &&
                    config->rate_hz == 0;
    natsOptions *settings = NULL;
    natsStatus result = natsOptions_Create(&settings);
    if (result == NATS_OK) {
        natsOptions_SetTimeout(settings, BROKER_ANSWER_MS);
        natsOptions_SetAllowReconnect(settings, false);
        natsOptions_SetErrorHandler(settings, on_error, NULL);
        natsOptions_SetSendAsap(settings, broker_is_tuned(config) && !self->flushes);
        natsOptions_UseGlobalMessageDelivery(settings, self->uses_inbox);
        result = natsOptions_SetURL(settings, url);
    }
    result = result == NATS_OK ? natsConnection_Connect(&self->connection, settings) : result;
    natsOptions_Destroy(settings);
    return result;
}

static natsStatus subscribe(client *self, const char *subject)
{
    natsSubscription **added = &self->subscriptions[self->subscription_count++];
    const natsStatus result =
        self->uses_inbox
            ? natsConnection_Subscribe(added, self->connection, subject, on_message, &self->inbox)
            : natsConnection_SubscribeSync(added, self->connection, subject);
    if (result == NATS_OK && self->uses_inbox) {
        pthread_mutex_lock(&self->inbox.lock);
        self->inbox.feeders++;
        pthread_mutex_unlock(&self->inbox.lock);
        natsSubscription_SetOnCompleteCB(*added, on_complete, &self->inbox);
    }
    return result == NATS_OK && broker_is_tuned(self->broker.config)
               ? natsSubscription_SetPendingLimits(*added, 2 * WINDOW_MESSAGES,
                                                   (int)TUNED_PENDING_BYTES)
               : result;
}

static bool only_reads_one_topic(const wb_node_config *graph)
{
    uint32_t read = 0;
    for (uint32_t topic = 0; topic < graph->topic_count; topic++) {
        if (wb_topic_has_publisher(graph->topics[topic], graph->node)) {
            return false;
        }
        read += wb_topic_has_subscriber(graph->topics[topic], graph->node) ? 1 : 0;
    }
    return read == 1;
}

static wb_status join(client *self)
{
    const broker_client *broker = &self->broker;
    self->uses_inbox = broker->graph != NULL && !only_reads_one_topic(broker->graph);
    natsStatus result = dial(self);
    for (uint32_t topic = 0; result == NATS_OK && topic < broker->topic_count; topic++) {
        if (broker_subscribes(broker, topic)) {
            result = subscribe(self, broker->subjects[topic]);
        }
    }
    if (result == NATS_OK) {
        result = natsConnection_FlushTimeout(self->connection, BROKER_ANSWER_MS);
    }
    if (result != NATS_OK) {
        return conclude(self, result);
    }
    const int64_t limit = natsConnection_GetMaxPayload(self->connection);
    if (limit < (int64_t)broker->config->max_payload_bytes) {
        return plugin_fail(broker->config, WB_UNSUPPORTED,
                           "over the broker's max_payload of %lld bytes", (long long)limit);
    }
    /* A subscription that is not permitted is reported only here. */
    const char *detail;
    result = natsConnection_GetLastError(self->connection, &detail);
    return conclude(self, result == NATS_SLOW_CONSUMER ? NATS_OK : result);
}

static void close_client(void *opened)
{
    client *self = opened;
    pthread_mutex_lock(&self->inbox.lock);
    self->inbox.closing = true;
    pthread_mutex_unlock(&self->inbox.lock);
    pthread_cond_broadcast(&self->inbox.changed);
    do {
        natsMsg_Destroy(self->lent);
    } while ((self->lent = take(&self->inbox, 0)) != NULL);
    for (uint32_t at = 0; at < self->subscription_count; at++) {
        natsSubscription_Destroy(self->subscriptions[at]);
    }
    await_feeders(&self->inbox);
    natsConnection_Destroy(self->connection);
    /* Its threads use the inbox until they have ended. */
    if (nats_CloseAndWait(BROKER_ANSWER_MS) != NATS_TIMEOUT) {
        free(self);
    }
}

static wb_status open_client(const wb_config *config, const wb_node_config *graph, void **opened,
                             char *address)
{
    client *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    pthread_mutex_init(&self->inbox.lock, NULL);
    pthread_cond_init(&self->inbox.changed, NULL);
    wb_status status = broker_find(&self->broker, &kind, config, graph);
    if (status != WB_OK) {
        free(self);
        return status;
    }
    status = join(self);
    if (status != WB_OK) {
        close_client(self);
        return status;
    }
    snprintf(address, WB_ADDRESS_MAX, "none");
    *opened = self;
    return WB_OK;
}

static wb_status open_end(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    return open_client(config, NULL, opened, address);
}

static wb_status open_node(const wb_node_config *graph, void **opened,
                           char address[WB_NODE_ADDRESS_MAX])
{
    return open_client(graph->common, graph, opened, address);
}

/* The library has no send that does not wait for room in the socket. */
static wb_status publish(void *opened, uint32_t topic, const void *bytes, size_t length)
{
    const client *self = opened;
    return conclude(self, natsConnection_Publish(self->connection, self->broker.subjects[topic],
                                                 bytes, (int)length));
}

static wb_status send_message(void *opened, const void *bytes, size_t length)
{
    return publish(opened, ((client *)opened)->broker.config->role, bytes, length);
}

/* The library's only flush also waits for the broker's answer, which is not needed here. */
static wb_status flush(void *opened)
{
    const client *self = opened;
    if (!self->flushes || natsConnection_Buffered(self->connection) <= 0) {
        return WB_OK;
    }
    const natsStatus result = natsConnection_FlushTimeout(self->connection, 1);
    return conclude(self, result == NATS_TIMEOUT ? NATS_OK : result);
}

static wb_status receive_any(void *opened, uint32_t *topic, wb_message *message, int64_t timeout_ns)
{
    client *self = opened;
    natsMsg_Destroy(self->lent);
    self->lent = NULL;
    if (self->uses_inbox) {
        self->lent = take(&self->inbox, timeout_ns);
    } else {
        natsSubscription_NextMsg(&self->lent, self->subscriptions[0],
                                 (timeout_ns + 999999) / 1000000);
    }
    if (self->lent == NULL) {
        return natsConnection_IsClosed(self->connection) ? conclude(self, NATS_CONNECTION_CLOSED)
                                                         : WB_AGAIN;
    }
    if (topic != NULL) {
        *topic = broker_topic_of(&self->broker, natsMsg_GetSubject(self->lent));
    }
    *message = (wb_message){natsMsg_GetData(self->lent), (size_t)natsMsg_GetDataLength(self->lent)};
    return WB_OK;
}

static wb_status receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    return receive_any(opened, NULL, message, timeout_ns);
}

/* As shipped, a subscription holds 65,536 messages or 64 MiB, and drops the rest. */
static void traits(void *opened, wb_traits *found)
{
    found->window_messages = plugin_messages_in(
        ((client *)opened)->broker.config->max_payload_bytes, 16 * PLUGIN_MIB, 2, WINDOW_MESSAGES);
}

static void describe(void *opened, const wb_describer *describer)
{
    const client *self = opened;
    describer->text(describer->context, "library_version", nats_GetVersion());
    broker_describe(&self->broker, describer);
    if (self->broker.graph == NULL) {
        describer->text(describer->context, "reliability", "best_effort");
    }
    for (uint32_t at = 0; at < self->subscription_count; at++) {
        int64_t dropped = 0;
        natsSubscription_GetDropped(self->subscriptions[at], &dropped);
        describer->counter(describer->context, "slow_consumer_drops", (uint64_t)dropped);
    }
}

static wb_status describe_service(const wb_config *config, const wb_node_config *graph,
                                  wb_service *service)
{
    return broker_describe_service(&kind, config, graph, service);
}

static const wb_pubsub pubsub = {
    .struct_size = sizeof(wb_pubsub),
    .open = open_node,
    .connect = broker_connect_node,
    .ready = broker_node_ready,
    .publish = publish,
    .receive = receive_any,
    .given_qos = broker_given_qos,
    .describe = describe,
    .close = close_client,
};

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "nats",
    .summary = "core NATS: the C client, through a broker",
    .flags = WB_OWN_THREADS | WB_CROSSES_HOSTS | WB_CAN_BLOCK | WB_KEEPS_TO_PORTS,
    .medium = WB_MEDIUM_TCP,
    .max_payload_bytes = PLUGIN_MAX_PAYLOAD_BYTES,
    .no_send_reason = "a send only reaches the client's buffer or the broker",
    .options = options,
    .option_count = PLUGIN_COUNT(options),
    .open = open_end,
    .connect = broker_connect,
    .send = send_message,
    .flush = flush,
    .receive = receive,
    .traits = traits,
    .describe = describe,
    .close = close_client,
    .pubsub = &pubsub,
    .service = describe_service,
};
