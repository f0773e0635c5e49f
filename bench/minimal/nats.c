#include "minimal.h"

#include <nats/nats.h>

static natsConnection *connection;
static natsSubscription *subscription;
static const char *outgoing;

void join(bool is_far, bool streams, int port)
{
    char url[40];
    snprintf(url, sizeof url, "nats://127.0.0.1:%d", port);
    outgoing = is_far ? "near" : "far";
    natsOptions *options = NULL;
    require(natsOptions_Create(&options) == NATS_OK &&
                natsOptions_SetURL(options, url) == NATS_OK &&
                natsOptions_SetSendAsap(options, is_far || !streams) == NATS_OK &&
                natsConnection_Connect(&connection, options) == NATS_OK &&
                natsConnection_SubscribeSync(&subscription, connection, is_far ? "far" : "near") ==
                    NATS_OK,
            "join");
    natsOptions_Destroy(options);
    push();
}

void put(const void *bytes, size_t length)
{
    require(natsConnection_Publish(connection, outgoing, bytes, (int)length) == NATS_OK, "publish");
}

void push(void)
{
    require(natsConnection_Flush(connection) == NATS_OK, "flush");
}

const void *get(void)
{
    static natsMsg *message;
    natsMsg_Destroy(message);
    require(natsSubscription_NextMsg(&message, subscription, 10000) == NATS_OK, "receive");
    return natsMsg_GetData(message);
}
