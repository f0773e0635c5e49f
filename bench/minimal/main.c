/* Usage: PROGRAM near|far rtt|stream PORT BYTES WINDOW
 *
 * The far end prints a line once it has joined, and runs until it is killed. The near end prints
 * the median round trip in nanoseconds, or the messages that arrived in a second. */
#include "minimal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_SAMPLES = 1 << 20, WARM_UP = 20, ANSWERS_PER_WINDOW = 4 };

#define SPAN_NS 3e8

void require(bool held, const char *what)
{
    if (!held) {
        fprintf(stderr, "cannot %s\n", what);
        exit(1);
    }
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int ascending(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

static double median_round_trip(const void *bytes, size_t length)
{
    static double samples[MOST_SAMPLES];
    size_t count = 0;
    const double until = now_ns() + SPAN_NS;
    while (count <= WARM_UP || (count < MOST_SAMPLES && now_ns() < until)) {
        const double sent_at = now_ns();
        put(bytes, length);
        get();
        samples[count++] = now_ns() - sent_at;
    }
    qsort(samples + WARM_UP, count - WARM_UP, sizeof *samples, ascending);
    return samples[(WARM_UP + count) / 2];
}

/* The far end answers each `step` messages, so that no broker has to drop one. */
static double rate(const void *bytes, size_t length, long step)
{
    const double began_at = now_ns();
    long steps = 0;
    for (; steps < ANSWERS_PER_WINDOW || now_ns() < began_at + SPAN_NS; steps++) {
        if (steps >= ANSWERS_PER_WINDOW) {
            get();
        }
        for (long at = 0; at < step; at++) {
            put(bytes, length);
        }
    }
    push();
    for (int at = 0; at < ANSWERS_PER_WINDOW; at++) {
        get();
    }
    return (double)(steps * step) * 1e9 / (now_ns() - began_at);
}

int main(int count, char **words)
{
    require(count == 6, "go on without: near|far rtt|stream PORT BYTES WINDOW");
    const bool is_far = strcmp(words[1], "far") == 0;
    const bool streams = strcmp(words[2], "stream") == 0;
    const size_t length = strtoul(words[4], NULL, 10);
    const long step = strtol(words[5], NULL, 10) / ANSWERS_PER_WINDOW;
    char *bytes = malloc(length);
    require(bytes != NULL && step > 0, "use that size and window");
    memset(bytes, 1, length);
    join(is_far, streams, (int)strtol(words[3], NULL, 10));
    if (is_far) {
        puts("joined");
        fflush(stdout);
        for (long got = 1;; got++) {
            const void *message = get();
            if (!streams || got % step == 0) {
                put(message, streams ? 1 : length);
            }
        }
    }
    printf("%f\n", streams ? rate(bytes, length, step) : median_round_trip(bytes, length));
    free(bytes);
    return 0;
}
