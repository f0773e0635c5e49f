/* `breach`: abstract Unix datagrams, with the one breach of the contract that `fault` names. */
#include <wirebench/pubsub.h>

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { LARGEST = 4096, NODES = 8 };

typedef struct endpoint {
    const wb_config *config;
    int fd;
    unsigned long sent;
    const void *held; /* a message that send() took and flush() sends */
    size_t held_length;
    size_t claimed_length;
    char slot[LARGEST];
    char received[LARGEST];
} endpoint;

static bool has(const wb_config *config, const char *fault)
{
    return strcmp(config->options[0].text, fault) == 0;
}

static wb_status fail(const wb_config *config)
{
    snprintf(config->error->text, WB_ERROR_MAX, "%s", strerror(errno));
    return WB_FAILED;
}

static struct sockaddr_un socket_address(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    return address;
}

static wb_status breach_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    puts("a library's chatter on standard output");
    fflush(stdout);
    if (has(config, "exit")) {
        _exit(0);
    }
    if (has(config, "mute")) {
        return WB_FAILED;
    }
    if (has(config, "unsupported")) {
        snprintf(config->error->text, WB_ERROR_MAX, "no such device here");
        return WB_UNSUPPORTED;
    }
    if (has(config, "fixed_name")) {
        snprintf(address, WB_ADDRESS_MAX, "breach_%d_%u", getppid(), config->role);
    } else {
        snprintf(address, WB_ADDRESS_MAX, "breach_%s_%u", config->run_id, config->role);
    }
    const struct sockaddr_un own = socket_address(address);
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL || bind(fd, (const struct sockaddr *)&own, sizeof own) != 0) {
        free(self);
        return fail(config);
    }
    self->config = config;
    self->fd = fd;
    *opened = self;
    if (has(config, "fixed_name")) {
        usleep(300000); /* so that two pairs surely overlap */
    }
    return WB_OK;
}

static wb_status breach_connect(void *opened, const char *address)
{
    const endpoint *self = opened;
    const struct sockaddr_un peer = socket_address(address);
    return connect(self->fd, (const struct sockaddr *)&peer, sizeof peer) == 0 ? WB_OK
                                                                               : fail(self->config);
}

static wb_status breach_ready(void *opened)
{
    const endpoint *self = opened;
    return has(self->config, "never_ready") ? WB_AGAIN : WB_OK;
}

static wb_status put(endpoint *self, const void *bytes, size_t length)
{
    if (send(self->fd, bytes, length, 0) >= 0) {
        self->sent++;
        return WB_OK;
    }
    if (errno != EAGAIN) {
        return fail(self->config);
    }
    return has(self->config, "drop_when_full") ? WB_OK : WB_AGAIN;
}

static wb_status breach_send(void *opened, const void *bytes, size_t length)
{
    endpoint *self = opened;
    const wb_config *config = self->config;
    if (has(config, "crash") && self->sent == 5) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    while ((has(config, "hang") && self->sent == 5) ||
           (has(config, "one_thread") && config->pattern == WB_PATTERN_SEND)) {
        pause();
    }
    if ((has(config, "keep_bytes") && config->pattern == WB_PATTERN_RTT) ||
        (has(config, "no_flush") && config->batch > 1 && config->role == WB_RESPONDER)) {
        self->held = bytes;
        self->held_length = length;
        return WB_OK;
    }
    if (has(config, "one_buffer")) {
        bytes = memmove(self->received, bytes, length);
    }
    if (has(config, "duplicate") && self->sent == 100) {
        put(self, bytes, length);
    }
    return put(self, bytes, length);
}

static wb_status breach_claim(void *opened, size_t length, void **bytes)
{
    endpoint *self = opened;
    self->claimed_length = length;
    *bytes = self->slot;
    return WB_OK;
}

static wb_status breach_commit(void *opened)
{
    endpoint *self = opened;
    const size_t length = has(self->config, "short_commit") ? 16 : self->claimed_length;
    wb_status status;
    while ((status = put(self, self->slot, length)) == WB_AGAIN) {
        poll(&(struct pollfd){.fd = self->fd, .events = POLLOUT}, 1, 10);
    }
    return status;
}

static wb_status breach_flush(void *opened)
{
    endpoint *self = opened;
    const void *held = self->held;
    self->held = NULL;
    return held == NULL || has(self->config, "no_flush") ? WB_OK
                                                         : put(self, held, self->held_length);
}

static wb_status breach_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    const wb_config *config = self->config;
    const int timeout_ms = has(config, "always_block") ? 2 : (int)((timeout_ns + 999999) / 1000000);
    if (timeout_ms > 0 && !has(config, "spin")) {
        const int watched = has(config, "deaf") ? -1 : self->fd;
        poll(&(struct pollfd){.fd = watched, .events = POLLIN}, 1, timeout_ms);
    }
    const size_t room = has(config, "truncate") ? 2048 : LARGEST;
    const ssize_t length = recv(self->fd, self->received, room, 0);
    if (length < 0) {
        return errno == EAGAIN ? WB_AGAIN : fail(config);
    }
    if (has(config, "corrupt") && length == LARGEST) {
        self->received[3000] ^= 1;
    }
    *message = (wb_message){self->received, (size_t)length};
    return WB_OK;
}

static void breach_describe(void *opened, const wb_describer *describer)
{
    const endpoint *self = opened;
    describer->number(describer->context, has(self->config, "bad_key") ? "Slot Size" : "slot_bytes",
                      LARGEST);
}

static void breach_close(void *opened)
{
    endpoint *self = opened;
    close(self->fd);
    free(self);
}

/* A datagram of the second table. Each subscriber is sent its own. */
typedef struct letter {
    uint32_t topic;
    char bytes[LARGEST];
} letter;

typedef struct node {
    const wb_node_config *graph;
    const wb_config *config;
    int fd;
    int peers[NODES];
    unsigned owed; /* a bit for each node that has yet to be sent `out` */
    unsigned long published;
    letter out;
    letter in;
} node;

static wb_status node_open(const wb_node_config *graph, void **opened,
                           char address[WB_NODE_ADDRESS_MAX])
{
    if (has(graph->common, "unsupported")) {
        return breach_open(graph->common, opened, address);
    }
    snprintf(address, WB_NODE_ADDRESS_MAX, "breach_%s_%d", graph->common->run_id, getpid());
    const struct sockaddr_un own = socket_address(address);
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    node *self = calloc(1, sizeof *self);
    if (self == NULL || graph->node_count > NODES ||
        bind(fd, (const struct sockaddr *)&own, sizeof own) != 0) {
        free(self);
        return fail(graph->common);
    }
    *self = (node){.graph = graph, .config = graph->common, .fd = fd};
    *opened = self;
    return WB_OK;
}

static wb_status node_connect(void *opened, uint32_t other, const char *address)
{
    node *self = opened;
    const struct sockaddr_un peer = socket_address(address);
    if (self->peers[other] != 0 && has(self->config, "connect_once")) {
        return WB_OK;
    }
    self->peers[other] = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    return connect(self->peers[other], (const struct sockaddr *)&peer, sizeof peer) == 0
               ? WB_OK
               : fail(self->config);
}

static void node_disconnect(void *opened, uint32_t other)
{
    node *self = opened;
    self->owed &= ~(1U << other);
    if (has(self->config, "deaf_after_death")) {
        self->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    }
}

static wb_status node_ready(void *opened, uint32_t topic)
{
    const node *self = opened;
    return has(self->config, "never_matched") && topic == 2 ? WB_AGAIN : WB_OK;
}

static void node_given_qos(void *opened, uint32_t topic, wb_qos *qos)
{
    const node *self = opened;
    (void)topic;
    if (qos->depth > 0 && !has(self->config, "newest_lost")) {
        *qos = (wb_qos){WB_BEST_EFFORT, 1};
    }
}

static wb_status node_flush(void *opened)
{
    node *self = opened;
    const wb_topic *topic = self->graph->topics[self->out.topic];
    const bool waits = has(self->config, "always_wait") ||
                       (topic->qos.reliability == WB_RELIABLE && topic->qos.depth == 0 &&
                        !has(self->config, "never_wait"));
    for (uint32_t other = 0; other < NODES; other++) {
        if ((self->owed >> other & 1) != 0 &&
            (send(self->peers[other], &self->out, offsetof(letter, bytes) + topic->payload_bytes,
                  0) >= 0 ||
             !(errno == EAGAIN ? waits : has(self->config, "wait_for_dead")))) {
            self->owed &= ~(1U << other);
        }
    }
    return self->owed == 0 ? WB_OK : WB_AGAIN;
}

static wb_status node_claim(void *opened, uint32_t topic, size_t length, void **bytes)
{
    node *self = opened;
    (void)topic;
    (void)length;
    *bytes = has(self->config, "false_slot") ? self->in.bytes : self->out.bytes;
    return node_flush(self);
}

static wb_status node_commit(void *opened, uint32_t number)
{
    node *self = opened;
    const wb_topic *topic = self->graph->topics[number];
    self->out.topic = number;
    self->published++;
    for (uint32_t at = 0; at < topic->subscriber_count; at++) {
        if (!(has(self->config, "skip_third") && at == 2 && self->published == 100)) {
            self->owed |= 1U << topic->subscribers[at];
        }
    }
    if (has(self->config, "one_publisher") && topic->publishers[0] != self->graph->node) {
        self->owed = 0;
    }
    node_flush(self);
    return WB_OK;
}

static wb_status node_publish(void *opened, uint32_t topic, const void *bytes, size_t length)
{
    node *self = opened;
    if (node_flush(self) != WB_OK) {
        return WB_AGAIN;
    }
    memcpy(self->out.bytes, bytes,
           has(self->config, "short_publish") && length > 2000 ? 2000 : length);
    return node_commit(self, topic);
}

static wb_status node_receive(void *opened, uint32_t *topic, wb_message *message,
                              int64_t timeout_ns)
{
    node *self = opened;
    if (timeout_ns > 0 && !has(self->config, "node_spin")) {
        const bool deaf = has(self->config, "one_topic_wakes") && self->in.topic == 1;
        poll(&(struct pollfd){.fd = deaf ? -1 : self->fd, .events = POLLIN}, 1,
             (int)((timeout_ns + 999999) / 1000000));
    }
    if (recv(self->fd, &self->in, sizeof self->in, 0) < 0) {
        return errno == EAGAIN ? WB_AGAIN : fail(self->config);
    }
    const wb_topic *found = self->graph->topics[self->in.topic];
    /* The check of depth has only the one topic. */
    while (found->qos.depth > 0 && !has(self->config, "keep_old") &&
           recv(self->fd, &self->in, sizeof self->in, 0) >= 0) {
    }
    *topic = has(self->config, "wrong_topic") && self->in.topic == 2 ? 0 : self->in.topic;
    *message = (wb_message){self->in.bytes, found->payload_bytes};
    return WB_OK;
}

static void node_close(void *opened)
{
    node *self = opened;
    close(self->fd);
    free(self);
}

static const wb_pubsub pubsub = {
    .struct_size = sizeof(wb_pubsub),
    .open = node_open,
    .connect = node_connect,
    .disconnect = node_disconnect,
    .ready = node_ready,
    .publish = node_publish,
    .claim = node_claim,
    .commit = node_commit,
    .flush = node_flush,
    .receive = node_receive,
    .given_qos = node_given_qos,
    .close = node_close,
};

static const wb_option options[] = {{"fault", WB_OPTION_TEXT, "none", NULL, "what to get wrong"}};

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "breach",
    .summary = "breaks the contract on request",
    .flags = WB_CAN_BLOCK | WB_BATCHES,
    .medium = WB_MEDIUM_UNIX_DATAGRAM,
    .max_payload_bytes = LARGEST,
    .options = options,
    .option_count = 1,
    .open = breach_open,
    .connect = breach_connect,
    .ready = breach_ready,
    .send = breach_send,
    .claim = breach_claim,
    .commit = breach_commit,
    .flush = breach_flush,
    .receive = breach_receive,
    .describe = breach_describe,
    .close = breach_close,
    .pubsub = &pubsub,
};
