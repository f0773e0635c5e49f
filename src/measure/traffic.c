#include "measure/traffic.h"

#include "base/numbers.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LEAST_BYTES_PER_SECOND = 1024 };

/* On every interface but loopback. */
static uint64_t received_bytes(void)
{
    char table[16384];
    size_t length = 0;
    const int fd = open("/proc/self/net/dev", O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return 0;
    }
    for (ssize_t got; (got = read(fd, table + length, sizeof table - 1 - length)) > 0;) {
        length += (size_t)got;
    }
    close(fd);
    table[length] = '\0';
    uint64_t sum = 0;
    for (const char *colon = table; (colon = strchr(colon, ':')) != NULL; colon++) {
        const bool loopback = colon >= table + 3 && strncmp(colon - 3, " lo", 3) == 0;
        sum += loopback ? 0 : strtoull(colon + 1, NULL, 10);
    }
    return sum;
}

bool wb_traffic_flows(wb_traffic *self, int64_t now_ns)
{
    const int64_t since_ns = now_ns - self->read_ns;
    if (since_ns >= WB_SECOND) {
        const uint64_t bytes = received_bytes();
        self->silent = since_ns < 2 * WB_SECOND && bytes - self->bytes < LEAST_BYTES_PER_SECOND;
        self->bytes = bytes;
        self->read_ns = now_ns;
    }
    return !self->silent;
}
