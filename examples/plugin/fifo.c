/* `fifo`: a whole wirebench transport in one file. Each end reads a named pipe of its own and
 * writes to the other's.
 *
 *   cc -O2 -shared -fPIC -D_GNU_SOURCE fifo.c -o fifo.so
 *   wirebench check ./fifo.so
 *   WIREBENCH_PLUGIN_PATH=$PWD wirebench run --transport fifo
 */
#include <wirebench/transport.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct endpoint {
    const wb_config *config;
    int in;
    int out;
    char received[PIPE_BUF];
} endpoint;

static wb_status fail(const wb_config *config, const char *action)
{
    snprintf(config->error->text, WB_ERROR_MAX, "cannot %s: %s", action, strerror(errno));
    return WB_FAILED;
}

static wb_status fifo_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    /* The harness removes scratch_dir, even after a crash. */
    snprintf(address, WB_ADDRESS_MAX, "%s/%s_%u", config->scratch_dir, config->run_id,
             config->role);
    endpoint *self = malloc(sizeof *self);
    /* With O_RDWR the pipe always has a writer, so it never reads as closed. */
    if (self == NULL || mkfifo(address, 0600) != 0 ||
        (self->in = open(address, O_RDWR | O_NONBLOCK)) < 0) {
        free(self);
        return fail(config, "make the pipe");
    }
    self->config = config;
    self->out = -1;
    *opened = self;
    return WB_OK;
}

static wb_status fifo_connect(void *opened, const char *address)
{
    endpoint *self = opened;
    self->out = open(address, O_WRONLY | O_NONBLOCK);
    /* O_DIRECT makes each write one packet, which one read takes whole. */
    if (self->out < 0 || fcntl(self->out, F_SETFL, O_NONBLOCK | O_DIRECT) != 0) {
        return fail(self->config, "open the other end's pipe");
    }
    return WB_OK;
}

static wb_status fifo_send(void *opened, const void *bytes, size_t length)
{
    const endpoint *self = opened;
    if (write(self->out, bytes, length) >= 0) {
        return WB_OK;
    }
    return errno == EAGAIN ? WB_AGAIN : fail(self->config, "write");
}

static wb_status fifo_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    if (timeout_ns > 0) {
        const struct timespec timeout = {timeout_ns / 1000000000, timeout_ns % 1000000000};
        ppoll(&(struct pollfd){.fd = self->in, .events = POLLIN}, 1, &timeout, NULL);
    }
    const ssize_t length = read(self->in, self->received, sizeof self->received);
    if (length < 0) {
        return errno == EAGAIN ? WB_AGAIN : fail(self->config, "read");
    }
    *message = (wb_message){self->received, (size_t)length};
    return WB_OK;
}

static void fifo_close(void *opened)
{
    endpoint *self = opened;
    close(self->in);
    close(self->out);
    free(self);
}

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "fifo",
    .summary = "named pipes in packet mode",
    .flags = WB_CAN_BLOCK,
    .medium = WB_MEDIUM_UNIX_DATAGRAM, /* the nearest floor */
    .max_payload_bytes = PIPE_BUF,
    .limit_name = "4 KiB cap of an atomic write",
    .open = fifo_open,
    .connect = fifo_connect,
    .send = fifo_send,
    .receive = fifo_receive,
    .close = fifo_close,
};
