/* A preloaded library that makes each send() of `uds_fs` SLOW_PERCENT slower, and nothing else. It
 * knows that transport by its socket: no other, and no floor, connects to a path. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

/* Reading the clock around every call would itself cost several percent. */
enum { TIMED_EVERY = 16, CALIBRATION_STEPS = 5000 };

static ssize_t (*real_send)(int, const void *, size_t, int);
static int (*real_connect)(int, const struct sockaddr *, socklen_t);
static int slowed_fd = -1;
static double steps_per_ns; /* of delay, for each nanosecond that a call takes */

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* A chain of multiplications, whose pace depends on nothing but the clock speed. */
static void spin(uint64_t steps)
{
    for (uint64_t value = 3; steps > 0; steps--) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

static void calibrate(void)
{
    double shortest = 1e9;
    for (int attempt = 0; attempt < 5; attempt++) {
        const double start = now_ns();
        spin(CALIBRATION_STEPS);
        const double took = now_ns() - start;
        shortest = took < shortest ? took : shortest;
    }
    const char *percent = getenv("SLOW_PERCENT");
    steps_per_ns = percent != NULL ? strtod(percent, NULL) / 100 * CALIBRATION_STEPS / shortest : 0;
}

__attribute__((constructor)) static void find_real_calls(void)
{
    *(void **)&real_send = dlsym(RTLD_NEXT, "send");
    *(void **)&real_connect = dlsym(RTLD_NEXT, "connect");
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int connect(int fd, const struct sockaddr *address, socklen_t length)
{
    if (address->sa_family == AF_UNIX && ((const struct sockaddr_un *)address)->sun_path[0] != 0) {
        slowed_fd = fd;
        calibrate();
    } else if (fd == slowed_fd) {
        slowed_fd = -1;
    }
    return real_connect(fd, address, length);
}

static double middle_of(const double three[3])
{
    const double low = three[0] < three[1] ? three[0] : three[1];
    const double high = three[0] < three[1] ? three[1] : three[0];
    return three[2] < low ? low : (three[2] > high ? high : three[2]);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t send(int fd, const void *bytes, size_t length, int flags)
{
    static uint64_t calls;
    static uint64_t steps;
    static double recent_ns[3];
    if (fd != slowed_fd) {
        return real_send(fd, bytes, length, flags);
    }
    const int timed = calls < 3 || calls % TIMED_EVERY == 0;
    const double start = timed ? now_ns() : 0;
    const ssize_t sent = real_send(fd, bytes, length, flags);
    if (timed) {
        recent_ns[calls % 3] = now_ns() - start;
        steps = (uint64_t)(middle_of(recent_ns) * steps_per_ns);
    }
    calls++;
    spin(steps);
    return sent;
}
