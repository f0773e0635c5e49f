/* `awkward`: abstract Unix datagrams that keep the contract, on a link with the trait that `trait`
 * names. It also counts the page faults of the timed part. */
#include <wirebench/transport.h>

#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { LARGEST = 4096, TIMED_PHASE = 2, STRUCK_MESSAGE = 50 };

typedef struct endpoint {
    const wb_config *config;
    int fd;
    int phase;     /* a run of data between marks: 1 is the warm-up */
    long in_phase; /* data messages sent in it; 0 after a mark */
    long first_faults;
    long faults;
    char received[LARGEST];
} endpoint;

static bool has(const endpoint *self, const char *trait, wb_role role)
{
    return self->config->role == role && strcmp(self->config->options[0].text, trait) == 0;
}

static wb_status fail(const wb_config *config)
{
    snprintf(config->error->text, WB_ERROR_MAX, "%s", strerror(errno));
    return errno == EAGAIN ? WB_AGAIN : WB_FAILED;
}

static struct sockaddr_un socket_address(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    return address;
}

static wb_status open_end(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    snprintf(address, WB_ADDRESS_MAX, "awkward_%s_%u", config->run_id, config->role);
    const struct sockaddr_un own = socket_address(address);
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    endpoint *self = malloc(sizeof *self);
    if (self == NULL || bind(fd, (const struct sockaddr *)&own, sizeof own) != 0) {
        free(self);
        return fail(config);
    }
    *self = (endpoint){.config = config, .fd = fd};
    *opened = self;
    return WB_OK;
}

static wb_status connect_end(void *opened, const char *address)
{
    const endpoint *self = opened;
    const struct sockaddr_un peer = socket_address(address);
    return connect(self->fd, (const struct sockaddr *)&peer, sizeof peer) == 0 ? WB_OK
                                                                               : fail(self->config);
}

/* `send` has no marks, so there it all counts but the first messages. */
static bool is_timed(const endpoint *self)
{
    return self->phase == TIMED_PHASE || self->config->pattern == WB_PATTERN_SEND;
}

static long first_counted(const endpoint *self)
{
    return self->config->pattern == WB_PATTERN_SEND ? 2 * STRUCK_MESSAGE : 1;
}

static void count_sent(endpoint *self, bool is_data)
{
    self->phase += is_data && self->in_phase == 0;
    self->in_phase = is_data ? self->in_phase + 1 : 0;
    struct rusage usage;
    if (is_data && is_timed(self) && getrusage(RUSAGE_SELF, &usage) == 0) {
        self->first_faults =
            self->in_phase <= first_counted(self) ? usage.ru_minflt : self->first_faults;
        self->faults = usage.ru_minflt - self->first_faults;
    }
}

static wb_status send_message(void *opened, const void *bytes, size_t length)
{
    endpoint *self = opened;
    const bool is_data = length > WB_MIN_PAYLOAD_BYTES;
    const bool struck = is_data && is_timed(self) && self->in_phase == STRUCK_MESSAGE;
    const bool dropped = has(self, "dead", WB_INITIATOR) ||
                         (is_data && has(self, "drop_data", WB_INITIATOR)) ||
                         (struck && has(self, "drop_one", WB_INITIATOR));
    if (is_data && has(self, "slow_echo", WB_RESPONDER)) {
        usleep(1000);
    }
    if (struck && has(self, "stall", WB_INITIATOR)) {
        usleep(100000);
    }
    if (!dropped && send(self->fd, bytes, length, 0) < 0) {
        return fail(self->config);
    }
    count_sent(self, is_data);
    return WB_OK;
}

static wb_status receive_message(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    if (timeout_ns > 0) {
        const struct timespec span = {timeout_ns / 1000000000, timeout_ns % 1000000000};
        ppoll(&(struct pollfd){.fd = self->fd, .events = POLLIN}, 1, &span, NULL);
    }
    const ssize_t length = recv(self->fd, self->received, LARGEST, 0);
    if (length < 0) {
        return errno == EAGAIN ? WB_AGAIN : fail(self->config);
    }
    if (length > WB_MIN_PAYLOAD_BYTES && has(self, "slow_reader", WB_RESPONDER)) {
        usleep(1000);
    }
    *message = (wb_message){self->received, (size_t)length};
    return WB_OK;
}

static void describe(void *opened, const wb_describer *describer)
{
    describer->counter(describer->context, "timed_faults", (uint64_t)((endpoint *)opened)->faults);
}

static void close_end(void *opened)
{
    close(((endpoint *)opened)->fd);
    free(opened);
}

static const wb_option options[] = {{"trait", WB_OPTION_CHOICE, "none",
                                     "none|slow_echo|slow_reader|stall|drop_one|drop_data|dead",
                                     "what the link does"}};

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "awkward",
    .summary = "delays or loses messages on request",
    .flags = WB_CAN_BLOCK,
    .medium = WB_MEDIUM_UNIX_DATAGRAM,
    .max_payload_bytes = LARGEST,
    .options = options,
    .option_count = 1,
    .open = open_end,
    .connect = connect_end,
    .send = send_message,
    .receive = receive_message,
    .describe = describe,
    .close = close_end,
};
