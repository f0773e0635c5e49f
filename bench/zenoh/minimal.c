/* The least that a Zenoh program can be, as the yardstick of the plugin.
 * Usage: zenoh_minimal ping|pong|pub|sub BYTES channel|callback
 * `ping` prints its median round trip in nanoseconds, and `sub` its messages a second. They
 * connect to `pong` and `pub`, which go on until they are killed. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <zenoh.h>

enum { CHANNEL_MESSAGES = 4096, WARM_UP_PINGS = 500, PINGS = 3000 };

static z_owned_publisher_t publisher;
static z_owned_fifo_handler_sample_t channel;
static atomic_long received;
static bool by_callback;
static uint8_t *message;
static size_t message_bytes;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void put(void)
{
    z_owned_bytes_t payload;
    z_bytes_from_static_buf(&payload, message, message_bytes);
    z_publisher_put(z_loan(publisher), z_move(payload), NULL);
}

static void count(__attribute__((unused)) z_loaned_sample_t *sample,
                  __attribute__((unused)) void *context)
{
    received++;
}

/* Reads every byte, as our receivers do. */
static void take(void)
{
    z_owned_sample_t sample;
    if (z_recv(z_loan(channel), &sample) != Z_OK) {
        exit(EXIT_FAILURE);
    }
    z_bytes_reader_t reader = z_bytes_get_reader(z_sample_payload(z_loan(sample)));
    z_bytes_reader_read(&reader, message, message_bytes);
    z_drop(z_move(sample));
}

static int ascending(const void *left, const void *right)
{
    const double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

/* A ping is lost until each side knows the other's subscriber. It leaves the channel empty. */
static void await_echo(void)
{
    z_owned_sample_t sample;
    for (bool heard = false; !heard;) {
        put();
        for (usleep(300000); z_try_recv(z_loan(channel), &sample) == Z_OK; usleep(300000)) {
            z_drop(z_move(sample));
            heard = true;
        }
    }
}

static double median_round_trip_ns(void)
{
    static double times[PINGS];
    await_echo();
    for (int at = 0; at < WARM_UP_PINGS + PINGS; at++) {
        const double start = now_ns();
        put();
        take();
        times[at % PINGS] = now_ns() - start;
    }
    qsort(times, PINGS, sizeof *times, ascending);
    return times[PINGS / 2];
}

static double rate_over(double span_ns)
{
    const double start = now_ns();
    const long before = received;
    long taken = 0;
    while (now_ns() - start < span_ns) {
        if (by_callback) {
            usleep(10000);
        }
        for (int at = 0; !by_callback && at < 64; at++, taken++) {
            take();
        }
    }
    return (double)(taken + received - before) * 1e9 / (now_ns() - start);
}

static bool join(z_owned_session_t *session, bool connects)
{
    z_owned_config_t config;
    z_config_default(&config);
    z_loaned_config_t *keys = z_loan_mut(config);
    zc_config_insert_json5(keys, "scouting/multicast/enabled", "false");
    zc_config_insert_json5(keys, "transport/shared_memory/enabled", "false");
    zc_config_insert_json5(keys, "listen/endpoints", "[]");
    zc_config_insert_json5(keys, connects ? "connect/endpoints" : "listen/endpoints",
                           "['tcp/127.0.0.1:7447']");
    z_owned_closure_sample_t callback;
    if (by_callback) {
        z_closure_sample(&callback, count, NULL, NULL);
    } else {
        z_fifo_channel_sample_new(&callback, &channel,
                                  message_bytes > 4096 ? 16 : CHANNEL_MESSAGES);
    }
    z_view_keyexpr_t out;
    z_view_keyexpr_t in;
    z_view_keyexpr_from_str(&out, connects ? "there" : "back");
    z_view_keyexpr_from_str(&in, connects ? "back" : "there");
    z_publisher_options_t options;
    z_publisher_options_default(&options);
    options.congestion_control = Z_CONGESTION_CONTROL_BLOCK;
    return z_open(session, z_move(config), NULL) == Z_OK &&
           z_declare_publisher(z_loan(*session), &publisher, z_loan(out), &options) == Z_OK &&
           z_declare_background_subscriber(z_loan(*session), z_loan(in), z_move(callback), NULL) ==
               Z_OK;
}

int main(int count, char **words)
{
    if (count != 4) {
        fputs("usage: zenoh_minimal ping|pong|pub|sub BYTES channel|callback\n", stderr);
        return 2;
    }
    const bool pings = strcmp(words[1], "ping") == 0;
    const bool measures = pings || strcmp(words[1], "sub") == 0;
    const bool echoes = strcmp(words[1], "pong") == 0;
    message_bytes = strtoul(words[2], NULL, 10);
    by_callback = strcmp(words[3], "callback") == 0;
    message = malloc(message_bytes);
    z_owned_session_t session;
    if (message == NULL || !join(&session, measures)) {
        fputs("zenoh_minimal: cannot open a session\n", stderr);
        return 1;
    }
    memset(message, 1, message_bytes);
    if (!measures) {
        for (;; put()) {
            if (echoes) {
                take();
            }
        }
    }
    if (!pings) {
        rate_over(3e8);
    }
    printf("%.0f\n", pings ? median_round_trip_ns() : rate_over(1e9));
    fflush(stdout);
    _exit(0); /* closing would wait for the thread that a full channel holds up */
}
