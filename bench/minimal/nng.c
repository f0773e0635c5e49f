#include "minimal.h"

#include <nng/nng.h>
#include <nng/protocol/pair0/pair.h>
#include <stdio.h>

enum { QUEUE_MESSAGES = 8192 };

static nng_socket pair;

void join(bool is_far, bool streams, int port)
{
    (void)streams;
    char url[40];
    snprintf(url, sizeof url, "tcp://127.0.0.1:%d", port);
    require(nng_pair0_open(&pair) == 0 &&
                nng_socket_set_int(pair, NNG_OPT_SENDBUF, QUEUE_MESSAGES) == 0 &&
                nng_socket_set_int(pair, NNG_OPT_RECVBUF, QUEUE_MESSAGES) == 0 &&
                (is_far ? nng_listen(pair, url, NULL, 0) : nng_dial(pair, url, NULL, 0)) == 0,
            "join");
}

void put(const void *bytes, size_t length)
{
    require(nng_send(pair, (void *)bytes, length, 0) == 0, "send");
}

void push(void)
{
}

const void *get(void)
{
    static nng_msg *message;
    nng_msg_free(message);
    require(nng_recvmsg(pair, &message, 0) == 0, "receive");
    return nng_msg_body(message);
}
