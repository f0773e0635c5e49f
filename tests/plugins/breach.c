/* `breach`: abstract Unix datagrams, with the one breach of the contract that `fault` names. */
#include <wirebench/transport.h>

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

enum { LARGEST = 4096 };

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
};
