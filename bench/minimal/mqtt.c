#include "minimal.h"

#include <mosquitto.h>
#include <string.h>

static struct mosquitto *client;
static const char *outgoing;
static bool subscribed;
static int unread;
static char last[1 << 20];

static void on_subscribe(struct mosquitto *from, void *context, int id, int count, const int *qos)
{
    (void)from, (void)context, (void)id, (void)count, (void)qos;
    subscribed = true;
}

static void on_message(struct mosquitto *from, void *context, const struct mosquitto_message *got)
{
    (void)from, (void)context;
    require((size_t)got->payloadlen <= sizeof last, "hold so long a message");
    memcpy(last, got->payload, (size_t)got->payloadlen);
    unread++;
}

static void turn(void)
{
    require(mosquitto_loop(client, 1000, 1) == MOSQ_ERR_SUCCESS, "talk to the broker");
}

void join(bool is_far, bool streams, int port)
{
    (void)streams;
    outgoing = is_far ? "near" : "far";
    mosquitto_lib_init();
    client = mosquitto_new(NULL, true, NULL);
    require(client != NULL, "make a client");
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_subscribe_callback_set(client, on_subscribe);
    mosquitto_message_callback_set(client, on_message);
    require(mosquitto_connect(client, "127.0.0.1", port, 60) == MOSQ_ERR_SUCCESS &&
                mosquitto_subscribe(client, NULL, is_far ? "far" : "near", 0) == MOSQ_ERR_SUCCESS,
            "join");
    while (!subscribed) {
        turn();
    }
}

void put(const void *bytes, size_t length)
{
    require(mosquitto_publish(client, NULL, outgoing, (int)length, bytes, 0, false) ==
                MOSQ_ERR_SUCCESS,
            "publish");
}

void push(void)
{
}

const void *get(void)
{
    while (unread == 0) {
        turn();
    }
    unread--;
    return last;
}
