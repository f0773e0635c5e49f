#include "zeromq/socket.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { OPTION_PATH, OPTION_HIGH_WATER, OPTION_TUNING };
enum { PATH_AUTO, PATH_IPC, PATH_TCP };

const wb_option zeromq_options[ZEROMQ_OPTIONS] = {
    [OPTION_PATH] = {"path", WB_OPTION_CHOICE, "auto", "auto|ipc|tcp",
                     "auto is ipc, or tcp when addresses are given"},
    [OPTION_HIGH_WATER] = {"high_water", WB_OPTION_NUMBER, "0", NULL,
                           "messages that a queue holds; 0 leaves that to the tuning"},
    [OPTION_TUNING] = PLUGIN_TUNING_OPTION};

wb_status zeromq_fail(const zeromq_context *self, const char *action)
{
    return plugin_fail(self->config, WB_FAILED, "cannot %s: %s", action, zmq_strerror(zmq_errno()));
}

wb_status zeromq_again_or_fail(const zeromq_context *self, const char *action)
{
    return zmq_errno() == EAGAIN || zmq_errno() == EINTR ? WB_AGAIN : zeromq_fail(self, action);
}

bool zeromq_set(void *socket, int option, int value)
{
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

int zeromq_get(void *socket, int option)
{
    int value = 0;
    zmq_getsockopt(socket, option, &value, &(size_t){sizeof value});
    return value;
}

wb_status zeromq_start(zeromq_context *self, const wb_config *config)
{
    const int path = (int)config->options[OPTION_PATH].number;
    if (path == PATH_IPC && config->local_host != NULL) {
        return plugin_fail(config, WB_UNSUPPORTED, "path=ipc cannot cross hosts");
    }
    const double high_water = config->options[OPTION_HIGH_WATER].number;
    if (high_water > 1e6 || high_water != (int)high_water) {
        return plugin_fail(config, WB_BAD_INPUT, "high_water is a whole number, at most 1000000");
    }
    const bool tuned = config->options[OPTION_TUNING].number != 0;
    if (tuned) {
        plugin_keep_freed_memory(config);
    }
    *self = (zeromq_context){.config = config,
                             .handle = zmq_ctx_new(),
                             .high_water = (int)high_water,
                             .tuned = tuned,
                             .over_tcp = path == PATH_TCP || config->local_host != NULL};
    return self->handle != NULL ? WB_OK : zeromq_fail(self, "make a context");
}

void *zeromq_make_socket(const zeromq_context *self, int type, size_t payload_bytes)
{
    /* ZeroMQ's own 1,000 stalls small messages. Large ones would take gigabytes, so even as shipped
     * a queue has a limit in bytes. */
    const uint32_t fitted = self->tuned
                                ? plugin_messages_in(payload_bytes, 16 * PLUGIN_MIB, 4, 10000)
                                : plugin_messages_in(payload_bytes, 256 * PLUGIN_MIB, 4, 1000);
    const int high_water = self->high_water > 0 ? self->high_water : (int)fitted;
    const char *host = self->config->local_host;
    void *socket = zmq_socket(self->handle, type);
    if (socket != NULL &&
        !(zeromq_set(socket, ZMQ_LINGER, 0) && zeromq_set(socket, ZMQ_SNDHWM, high_water) &&
          zeromq_set(socket, ZMQ_RCVHWM, high_water) &&
          zeromq_set(socket, ZMQ_IPV6, host != NULL && strchr(host, ':') != NULL))) {
        zmq_close(socket);
        return NULL;
    }
    return socket;
}

/* `address` ends in the * that stands for any port. */
static bool bind_in_range(const zeromq_context *self, void *socket, const char *address)
{
    const wb_config *config = self->config;
    if (!self->over_tcp || config->struct_size < sizeof *config || config->first_port == 0) {
        return zmq_bind(socket, address) == 0;
    }
    for (unsigned port = config->first_port; port <= config->last_port; port++) {
        char exact[WB_ADDRESS_MAX];
        snprintf(exact, sizeof exact, "%.*s%u", (int)strlen(address) - 1, address, port);
        if (zmq_bind(socket, exact) == 0) {
            return true;
        }
    }
    return false;
}

wb_status zeromq_bind(const zeromq_context *self, void *socket, const char *name,
                      char address[WB_ADDRESS_MAX])
{
    const wb_config *config = self->config;
    const char *host = config->local_host != NULL ? config->local_host : "127.0.0.1";
    if (self->over_tcp) {
        snprintf(address, WB_ADDRESS_MAX, strchr(host, ':') ? "tcp://[%s]:*" : "tcp://%s:*", host);
    } else {
        snprintf(address, WB_ADDRESS_MAX, "ipc://%s/%s.zmq", config->scratch_dir, name);
    }
    if (!bind_in_range(self, socket, address)) {
        return plugin_fail(config, WB_FAILED, "cannot bind %s: %s", address,
                           zmq_strerror(zmq_errno()));
    }
    zmq_getsockopt(socket, ZMQ_LAST_ENDPOINT, address, &(size_t){WB_ADDRESS_MAX});
    return WB_OK;
}

void zeromq_describe_context(const zeromq_context *self, const wb_describer *describer)
{
    int major, minor, patch;
    zmq_version(&major, &minor, &patch);
    char version[40];
    snprintf(version, sizeof version, "%d.%d.%d", major, minor, patch);
    describer->text(describer->context, "library_version", version);
    describer->text(describer->context, "tuning", self->tuned ? "tuned" : "defaults");
    describer->text(describer->context, "path", self->over_tcp ? "tcp" : "ipc");
}
