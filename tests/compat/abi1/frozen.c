/* A plugin as it was written for ABI 1, against the copy of the header beside it. Neither file may
 * change. It uses every field of the ABI, and reports what it saw, so that a moved one shows. */
#include "transport.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { LARGEST = 2048, WINDOW = 8 };

typedef struct endpoint {
    const wb_config *config;
    int socket;
    size_t claimed;
    uint64_t commits, flushes, releases;
    char out[LARGEST], in[LARGEST];
} endpoint;

static wb_status outcome(const wb_config *config, ssize_t result)
{
    if (result >= 0 || errno == EAGAIN) {
        return result >= 0 ? WB_OK : WB_AGAIN;
    }
    snprintf(config->error->text, WB_ERROR_MAX, "frozen: %s", strerror(errno));
    return WB_FAILED;
}

static wb_status open_end(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    if (config->options[0].number != 0) {
        snprintf(config->error->text, WB_ERROR_MAX, "asked to decline");
        return WB_UNSUPPORTED;
    }
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path, sizeof name.sun_path, "%s/%s_%u", config->scratch_dir, config->run_id,
             config->role);
    snprintf(address, WB_ADDRESS_MAX, "%s", name.sun_path);
    const int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL || bind(descriptor, (struct sockaddr *)&name, sizeof name) != 0) {
        free(self);
        return outcome(config, -1);
    }
    self->config = config;
    self->socket = descriptor;
    *opened = self;
    return WB_OK;
}

static wb_status connect_end(void *opened, const char *address)
{
    const endpoint *self = opened;
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path, sizeof name.sun_path, "%s", address);
    return outcome(self->config, connect(self->socket, (struct sockaddr *)&name, sizeof name));
}

static wb_status nothing_to_do(void *opened)
{
    (void)opened;
    return WB_OK;
}

static wb_status send_bytes(void *opened, const void *bytes, size_t length)
{
    const endpoint *self = opened;
    return outcome(self->config, send(self->socket, bytes, length, 0));
}

static wb_status claim(void *opened, size_t length, void **bytes)
{
    endpoint *self = opened;
    self->claimed = length;
    *bytes = self->out;
    return poll(&(struct pollfd){.fd = self->socket, .events = POLLOUT}, 1, 0) ? WB_OK : WB_AGAIN;
}

static wb_status commit(void *opened)
{
    endpoint *self = opened;
    self->commits++;
    return send_bytes(self, self->out, self->claimed);
}

static wb_status flush(void *opened)
{
    ((endpoint *)opened)->flushes++;
    return WB_OK;
}

static wb_status receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    poll(&(struct pollfd){.fd = self->socket, .events = POLLIN}, 1, (int)(timeout_ns / 1000000));
    const ssize_t length = recv(self->socket, self->in, sizeof self->in, 0);
    *message = (wb_message){self->in, (size_t)length};
    return outcome(self->config, length);
}

static void release(void *opened)
{
    ((endpoint *)opened)->releases++;
}

static void traits(void *opened, wb_traits *found)
{
    (void)opened;
    found->window_messages = WINDOW;
}

static void describe(void *opened, const wb_describer *describer)
{
    const endpoint *self = opened;
    const wb_config *config = self->config;
    char seen[128];
    snprintf(seen, sizeof seen, "pattern %u, wait %u, batch %u, %zu B, %s, %s", config->pattern,
             config->wait, config->batch, config->max_payload_bytes,
             config->local_host || config->peer_host ? "two hosts" : "one host",
             config->options[1].text);
    describer->text(describer->context, "seen", seen);
    describer->number(describer->context, "seen_bytes", (int64_t)config->options[2].number);
    describer->counter(describer->context, "commits", self->commits);
    describer->counter(describer->context, "flushes", self->flushes);
    describer->counter(describer->context, "releases", self->releases);
}

static void close_end(void *opened)
{
    endpoint *self = opened;
    close(self->socket);
    free(self);
}

static const wb_option options[] = {{"decline", WB_OPTION_CHOICE, "no", "no|yes", "skip the point"},
                                    {"label", WB_OPTION_TEXT, "none", NULL, "any text"},
                                    {"bytes", WB_OPTION_SIZE, "1k", NULL, "any size"}};

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "frozen",
    .summary = "written for ABI 1",
    .flags = WB_CAN_BLOCK | WB_BATCHES,
    .medium = WB_MEDIUM_UNIX_DATAGRAM,
    .max_payload_bytes = LARGEST,
    .limit_name = "frozen cap",
    .no_send_reason = "the frozen reason",
    .wire_protocol = "frozen",
    .options = options,
    .option_count = sizeof options / sizeof options[0],
    .open = open_end,
    .connect = connect_end,
    .ready = nothing_to_do,
    .send = send_bytes,
    .claim = claim,
    .commit = commit,
    .flush = flush,
    .receive = receive,
    .release = release,
    .progress = nothing_to_do,
    .traits = traits,
    .describe = describe,
    .close = close_end,
};
