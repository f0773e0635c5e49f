#include "nng/socket.h"

#include <stdio.h>
#include <unistd.h>

enum { OPTION_PATH, OPTION_TUNING };
enum { PATH_AUTO, PATH_IPC, PATH_TCP };

const wb_option sp_options[SP_OPTIONS] = {
    [OPTION_PATH] = {"path", WB_OPTION_CHOICE, "auto", "auto|ipc|tcp",
                     "ipc on one host and tcp between two, unless one is named"},
    [OPTION_TUNING] = {"tuning", WB_OPTION_CHOICE, "tuned", "defaults|tuned",
                       "tuned fits the sockets' queues to 16 MiB"}};

bool sp_over_tcp(const wb_config *config)
{
    return (int)config->options[OPTION_PATH].number == PATH_TCP || config->local_host != NULL;
}

wb_medium sp_medium(const wb_config *config)
{
    return sp_over_tcp(config) ? WB_MEDIUM_TCP : WB_MEDIUM_UNIX_STREAM;
}

wb_status sp_start(const wb_config *config)
{
    plugin_keep_freed_memory(config);
    return (int)config->options[OPTION_PATH].number == PATH_IPC && config->local_host != NULL
               ? plugin_fail(config, WB_UNSUPPORTED, "path=ipc cannot cross hosts")
               : WB_OK;
}

wb_status sp_conclude(const wb_config *config, const char *action, int result)
{
    if (result == NNG_EAGAIN || result == NNG_ETIMEDOUT) {
        return WB_AGAIN;
    }
    return result == 0
               ? WB_OK
               : plugin_fail(config, WB_FAILED, "cannot %s: %s", action, nng_strerror(result));
}

static void count_peer(nng_pipe pipe, nng_pipe_ev event, void *context)
{
    (void)pipe;
    (void)event;
    ((sp_socket *)context)->peers++;
}

wb_status sp_open(const wb_config *config, int (*open)(nng_socket *), size_t payload_bytes,
                  sp_socket *socket)
{
    int result = open(&socket->handle);
    if (result == 0) {
        /* As shipped, it drops the connection on a message of over 1 MiB. */
        result = nng_socket_set_size(socket->handle, NNG_OPT_RECVMAXSZ, 0);
    }
    if (result == 0) {
        result = nng_pipe_notify(socket->handle, NNG_PIPE_EV_ADD_POST, count_peer, socket);
    }
    if (result == 0 && config->options[OPTION_TUNING].number != 0) {
        /* A socket that only sends or only receives may refuse the other one. */
        const int length =
            (int)plugin_messages_in(payload_bytes, 16 * PLUGIN_MIB, 4, SP_LONGEST_QUEUE);
        nng_socket_set_int(socket->handle, NNG_OPT_SENDBUF, length);
        nng_socket_set_int(socket->handle, NNG_OPT_RECVBUF, length);
    }
    return sp_conclude(config, "make a socket", result);
}

wb_status sp_listen(const wb_config *config, const sp_socket *socket, uint32_t number,
                    char url[WB_ADDRESS_MAX])
{
    int result = NNG_EADDRINUSE;
    /* Another node may take a port between finding and binding it. */
    for (int tries = 0; result == NNG_EADDRINUSE && tries < WB_MAX_NODES; tries++) {
        net_place place;
        if (!sp_over_tcp(config)) {
            snprintf(url, WB_ADDRESS_MAX, "ipc://%s/%s.%d_%u", config->scratch_dir, config->run_id,
                     getpid(), number);
        } else if (net_find_port(config, &place) == WB_OK) {
            net_format("tcp://", &place, url);
        } else {
            return WB_FAILED;
        }
        result = nng_listen(socket->handle, url, NULL, 0);
    }
    return result == 0 ? WB_OK
                       : plugin_fail(config, WB_FAILED, "cannot listen on %s: %s", url,
                                     nng_strerror(result));
}

wb_status sp_receive(const wb_config *config, const sp_socket *socket, int flags, nng_msg **lent,
                     wb_message *message)
{
    nng_msg_free(*lent);
    *lent = NULL;
    const int result = nng_recvmsg(socket->handle, lent, flags);
    if (result == 0) {
        *message = (wb_message){nng_msg_body(*lent), nng_msg_len(*lent)};
    }
    return sp_conclude(config, "receive", result);
}

void sp_describe(const wb_config *config, const wb_describer *describer)
{
    describer->text(describer->context, "library_version", nng_version());
    describer->text(describer->context, "path", sp_over_tcp(config) ? "tcp" : "ipc");
    describer->text(describer->context, "tuning", config->options[OPTION_TUNING].text);
}
