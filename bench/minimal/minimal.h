/* The least that a program needs of a library. Each call ends the program if it fails. */
#ifndef WB_BENCH_MINIMAL_H
#define WB_BENCH_MINIMAL_H

#include <stdbool.h>
#include <stddef.h>

/* The far end listens on that port of 127.0.0.1, or a broker does. */
void join(bool is_far, bool streams, int port);
void put(const void *bytes, size_t length);
/* Pushes out what put() has held back. */
void push(void);
/* Waits for a message, which lasts until the next call. */
const void *get(void);

void require(bool held, const char *what);

#endif
