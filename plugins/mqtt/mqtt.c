/* `mqtt`: libmosquitto, driven from the caller's thread, through a Mosquitto broker. */
#include "common/broker.h"

#include <errno.h>
#include <mosquitto.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum { OPTION_QOS = BROKER_OPTIONS };
enum { QOS_AUTO = 3, KEEPALIVE_SECONDS = 60, SUBSCRIPTION_REFUSED = 0x80 };
enum { SHIPPED_IN_FLIGHT = 20, TUNED_IN_FLIGHT = 100, SHIPPED_QUEUE = 1000, TUNED_QUEUE = 20000 };

#define ROOM_WAIT_NS (PLUGIN_SECOND / 10)

static const wb_option options[] = {
    BROKER_OPTION_ROWS("tuned turns Nagle's algorithm off, and lengthens the broker's queues"),
    {"qos", WB_OPTION_CHOICE, "auto", "0|1|2|auto", "auto is 1 on a reliable topic, else 0"}};

/* The library frees a message when its callback returns, so each is copied into one of these. */
typedef struct letter {
    struct letter *next;
    uint32_t topic;
    size_t length;
    size_t capacity;
    char bytes[];
} letter;

typedef struct client {
    broker_client broker;
    struct mosquitto *handle;
    const char *refusal; /* what a callback could not go on with */
    uint32_t answers_due;
    uint32_t in_flight; /* not yet written or, above QoS 0, acknowledged */
    uint32_t most_in_flight;
    letter *inbox;
    letter **inbox_end;
    letter *lent;
    letter *spare;
} client;

/* Somebody else's broker is taken to have the limits that Mosquitto ships with. */
static bool has_tuned_broker(const wb_config *config)
{
    return broker_is_tuned(config) && broker_is_ours(config);
}

static uint32_t queue_messages(const wb_config *config)
{
    return has_tuned_broker(config)
               ? plugin_messages_in(config->max_payload_bytes, 1024 * PLUGIN_MIB, 16, TUNED_QUEUE)
               : SHIPPED_QUEUE;
}

static void configure(const wb_config *config, const net_place *place, FILE *file)
{
    /* Started as root, it would otherwise change to a user that may not exist. */
    fprintf(file, "listener %u %s\nallow_anonymous true\nlog_type error\nuser root\n", place->port,
            place->host);
    if (broker_is_tuned(config)) {
        fprintf(file, "set_tcp_nodelay true\nmax_inflight_messages %d\nmax_queued_messages %u\n",
                TUNED_IN_FLIGHT, queue_messages(config));
    }
}

static const broker_kind kind = {"mqtt://", 1883, '/', "mosquitto", "the package mosquitto",
                                 configure};

static int qos_of(const client *self, uint32_t topic)
{
    const wb_node_config *graph = self->broker.graph;
    const int asked = (int)self->broker.config->options[OPTION_QOS].number;
    return asked != QOS_AUTO
               ? asked
               : graph != NULL && graph->topics[topic]->qos.reliability == WB_RELIABLE;
}

static void on_connect(struct mosquitto *handle, void *opened, int code)
{
    (void)handle;
    client *self = opened;
    self->answers_due--;
    if (code != 0) {
        self->refusal = mosquitto_connack_string(code);
    }
}

static void on_subscribe(struct mosquitto *handle, void *opened, int id, int count,
                         const int *granted)
{
    (void)handle;
    (void)id;
    client *self = opened;
    self->answers_due--;
    if (count != 1 || granted[0] == SUBSCRIPTION_REFUSED) {
        self->refusal = "it refused a subscription under wb/";
    }
}

static void on_publish(struct mosquitto *handle, void *opened, int id)
{
    (void)handle;
    (void)id;
    ((client *)opened)->in_flight--;
}

static void on_message(struct mosquitto *handle, void *opened,
                       const struct mosquitto_message *message)
{
    (void)handle;
    client *self = opened;
    const size_t length = (size_t)message->payloadlen;
    letter *copy = self->spare;
    self->spare = copy != NULL ? copy->next : NULL;
    if (copy == NULL || copy->capacity < length) {
        free(copy);
        copy = malloc(sizeof *copy + length);
        if (copy == NULL) {
            self->refusal = "out of memory";
            return;
        }
        copy->capacity = length;
    }
    copy->next = NULL;
    copy->topic = broker_topic_of(&self->broker, message->topic);
    copy->length = length;
    if (length > 0) {
        memcpy(copy->bytes, message->payload, length);
    }
    *self->inbox_end = copy;
    self->inbox_end = &copy->next;
}

static wb_status conclude(const client *self, int result)
{
    if (result == MOSQ_ERR_SUCCESS && self->refusal == NULL) {
        return WB_OK;
    }
    return broker_fail(&self->broker, "talk to",
                       self->refusal != NULL ? self->refusal : mosquitto_strerror(result));
}

static wb_status write_some(const client *self)
{
    return mosquitto_want_write(self->handle)
               ? conclude(self, mosquitto_loop_write(self->handle, 1))
               : WB_OK;
}

/* One turn of the library's loop. mosquitto_loop() counts in milliseconds, which is too coarse for
 * a node that also paces publishers. */
static wb_status turn(client *self, int64_t timeout_ns)
{
    if (timeout_ns > 0) {
        struct pollfd file = {.fd = mosquitto_socket(self->handle),
                              .events =
                                  mosquitto_want_write(self->handle) ? POLLIN | POLLOUT : POLLIN};
        const struct timespec span = plugin_timespec(timeout_ns);
        ppoll(&file, 1, &span, NULL);
    }
    int result = mosquitto_loop_read(self->handle, 1);
    if (result == MOSQ_ERR_SUCCESS) {
        result = mosquitto_loop_misc(self->handle);
    }
    const wb_status status = conclude(self, result);
    return status == WB_OK ? write_some(self) : status;
}

static wb_status await_answers(client *self)
{
    const int64_t deadline_ns = broker_now_ns() + BROKER_ANSWER_MS * (PLUGIN_SECOND / 1000);
    wb_status status = WB_OK;
    while (status == WB_OK && self->answers_due > 0) {
        status = broker_now_ns() < deadline_ns
                     ? turn(self, ROOM_WAIT_NS)
                     : broker_fail(&self->broker, "talk to", "it does not answer in MQTT");
    }
    return status;
}

static wb_status join(client *self)
{
    const broker_client *broker = &self->broker;
    self->handle = mosquitto_new(NULL, true, self);
    if (self->handle == NULL) {
        return plugin_fail(broker->config, WB_FAILED, "cannot make a client: %s", strerror(errno));
    }
    mosquitto_connect_callback_set(self->handle, on_connect);
    mosquitto_subscribe_callback_set(self->handle, on_subscribe);
    mosquitto_publish_callback_set(self->handle, on_publish);
    mosquitto_message_callback_set(self->handle, on_message);
    self->most_in_flight = has_tuned_broker(broker->config) ? TUNED_IN_FLIGHT : SHIPPED_IN_FLIGHT;
    mosquitto_int_option(self->handle, MOSQ_OPT_SEND_MAXIMUM, (int)self->most_in_flight);
    mosquitto_int_option(self->handle, MOSQ_OPT_TCP_NODELAY, broker_is_tuned(broker->config));
    self->answers_due = 1;
    wb_status status =
        conclude(self, mosquitto_connect(self->handle, broker->place.host, (int)broker->place.port,
                                         KEEPALIVE_SECONDS));
    status = status == WB_OK ? await_answers(self) : status;
    for (uint32_t topic = 0; status == WB_OK && topic < broker->topic_count; topic++) {
        if (broker_subscribes(broker, topic)) {
            self->answers_due++;
            status = conclude(self, mosquitto_subscribe(self->handle, NULL, broker->subjects[topic],
                                                        qos_of(self, topic)));
        }
    }
    return status == WB_OK ? await_answers(self) : status;
}

static void free_letters(letter *first)
{
    for (letter *next; first != NULL; first = next) {
        next = first->next;
        free(first);
    }
}

static void mqtt_close(void *opened)
{
    client *self = opened;
    if (self->handle != NULL) {
        mosquitto_disconnect(self->handle);
        mosquitto_destroy(self->handle);
    }
    mosquitto_lib_cleanup();
    free_letters(self->inbox);
    free_letters(self->spare);
    free(self->lent);
    free(self);
}

static wb_status open_client(const wb_config *config, const wb_node_config *graph, void **opened,
                             char *address)
{
    client *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    self->inbox_end = &self->inbox;
    mosquitto_lib_init();
    wb_status status = broker_find(&self->broker, &kind, config, graph);
    status = status == WB_OK ? join(self) : status;
    if (status != WB_OK) {
        mqtt_close(self);
        return status;
    }
    snprintf(address, WB_ADDRESS_MAX, "none");
    *opened = self;
    return WB_OK;
}

static wb_status mqtt_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    return open_client(config, NULL, opened, address);
}

static wb_status node_open(const wb_node_config *graph, void **opened,
                           char address[WB_NODE_ADDRESS_MAX])
{
    return open_client(graph->common, graph, opened, address);
}

/* The library would queue without limit, and so hide that the broker is behind. */
static bool is_full(const client *self)
{
    return self->in_flight >= self->most_in_flight || mosquitto_want_write(self->handle);
}

static wb_status mqtt_publish(void *opened, uint32_t topic, const void *bytes, size_t length)
{
    client *self = opened;
    if (is_full(self)) {
        const bool sleeps =
            self->broker.graph == NULL && self->broker.config->wait == WB_WAIT_BLOCK;
        const wb_status status = turn(self, sleeps ? ROOM_WAIT_NS : 0);
        if (status != WB_OK || is_full(self)) {
            return status != WB_OK ? status : WB_AGAIN;
        }
    }
    self->in_flight++;
    return conclude(self, mosquitto_publish(self->handle, NULL, self->broker.subjects[topic],
                                            (int)length, bytes, qos_of(self, topic), false));
}

static wb_status mqtt_send(void *opened, const void *bytes, size_t length)
{
    return mqtt_publish(opened, ((client *)opened)->broker.config->role, bytes, length);
}

static wb_status mqtt_progress(void *opened)
{
    client *self = opened;
    const wb_status status = self->in_flight > 0 ? turn(self, 0) : WB_OK;
    return status == WB_OK && self->in_flight > 0 ? WB_AGAIN : status;
}

static wb_status node_flush(void *opened)
{
    const client *self = opened;
    const wb_status status = write_some(self);
    return status == WB_OK && mosquitto_want_write(self->handle) ? WB_AGAIN : status;
}

static wb_status node_receive(void *opened, uint32_t *topic, wb_message *message,
                              int64_t timeout_ns)
{
    client *self = opened;
    if (self->lent != NULL) {
        self->lent->next = self->spare;
        self->spare = self->lent;
        self->lent = NULL;
    }
    const wb_status status = self->inbox == NULL ? turn(self, timeout_ns) : WB_OK;
    if (status != WB_OK || self->inbox == NULL) {
        return status != WB_OK ? status : WB_AGAIN;
    }
    self->lent = self->inbox;
    self->inbox = self->lent->next;
    if (self->inbox == NULL) {
        self->inbox_end = &self->inbox;
    }
    *topic = self->lent->topic;
    *message = (wb_message){self->lent->bytes, self->lent->length};
    return WB_OK;
}

static wb_status mqtt_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    return node_receive(opened, &(uint32_t){0}, message, timeout_ns);
}

/* The broker drops what its queue for a client cannot hold, at any QoS. */
static void mqtt_traits(void *opened, wb_traits *traits)
{
    const wb_config *config = ((client *)opened)->broker.config;
    traits->window_messages = plugin_messages_in(config->max_payload_bytes, 16 * PLUGIN_MIB, 2,
                                                 queue_messages(config) / 2);
}

static void mqtt_describe(void *opened, const wb_describer *describer)
{
    const client *self = opened;
    int major, minor, patch;
    mosquitto_lib_version(&major, &minor, &patch);
    char version[40];
    snprintf(version, sizeof version, "%d.%d.%d", major, minor, patch);
    describer->text(describer->context, "library_version", version);
    describer->number(describer->context, "in_flight_messages", self->most_in_flight);
    broker_describe(&self->broker, describer);
    if (self->broker.graph == NULL) {
        const int qos = qos_of(self, 0);
        describer->text(describer->context, "qos", (char[]){(char)('0' + qos), '\0'});
        describer->text(describer->context, "reliability", qos > 0 ? "reliable" : "best_effort");
    }
}

static wb_status mqtt_service(const wb_config *config, const wb_node_config *graph,
                              wb_service *service)
{
    return broker_describe_service(&kind, config, graph, service);
}

static const wb_pubsub pubsub = {
    .struct_size = sizeof(wb_pubsub),
    .open = node_open,
    .connect = broker_connect_node,
    .ready = broker_node_ready,
    .publish = mqtt_publish,
    .flush = node_flush,
    .receive = node_receive,
    .given_qos = broker_given_qos,
    .describe = mqtt_describe,
    .close = mqtt_close,
};

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "mqtt",
    .summary = "MQTT 3.1.1: libmosquitto, through a broker",
    /* It has no threads, but a spinner would starve the broker as it would those. */
    .flags = WB_OWN_THREADS | WB_CROSSES_HOSTS | WB_CAN_BLOCK | WB_KEEPS_TO_PORTS,
    .medium = WB_MEDIUM_TCP,
    .max_payload_bytes = PLUGIN_MAX_PAYLOAD_BYTES,
    .no_send_reason = "a send only reaches the broker, which does the rest",
    .options = options,
    .option_count = PLUGIN_COUNT(options),
    .open = mqtt_open,
    .connect = broker_connect,
    .send = mqtt_send,
    .receive = mqtt_receive,
    .progress = mqtt_progress,
    .traits = mqtt_traits,
    .describe = mqtt_describe,
    .close = mqtt_close,
    .pubsub = &pubsub,
    .service = mqtt_service,
};
