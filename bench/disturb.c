/* Plants spikes on the CPU that it runs on, every 25 ms, until it is killed. It prints a line when
 * it is ready.
 *
 *   disturb work     takes the CPU for 2 ms
 *   disturb timers   sets off a burst of timer interrupts there, while it sleeps itself */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/timerfd.h>
#include <time.h>

enum { PERIOD_NS = 25000000, WORK_NS = 2000000, TIMERS = 900, TIMER_GAP_NS = 1500 };

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static struct timespec time_of(int64_t ns)
{
    return (struct timespec){ns / 1000000000, ns % 1000000000};
}

static void sleep_for(int64_t ns)
{
    const struct timespec span = time_of(ns);
    nanosleep(&span, NULL);
}

static void work(void)
{
    for (const int64_t end = now_ns() + WORK_NS; now_ns() < end;) {
    }
}

/* Setting them takes the CPU too, so that is done a few at a time, and well before they go off. */
static void set_timers(const int *timers)
{
    enum { AT_A_TIME = 30 };
    const int64_t first_ns = now_ns() + PERIOD_NS / 2;
    for (int at = 0; at < TIMERS; at++) {
        const struct itimerspec once = {.it_value = time_of(first_ns + (int64_t)at * TIMER_GAP_NS)};
        timerfd_settime(timers[at], TFD_TIMER_ABSTIME, &once, NULL);
        if (at % AT_A_TIME == 0) {
            sleep_for(WORK_NS / 20);
        }
    }
}

int main(int argc, char **argv)
{
    const int works = argc == 2 && strcmp(argv[1], "work") == 0;
    if (!works && (argc != 2 || strcmp(argv[1], "timers") != 0)) {
        fputs("usage: disturb work|timers\n", stderr);
        return 2;
    }
    int timers[TIMERS];
    for (int at = 0; !works && at < TIMERS; at++) {
        if ((timers[at] = timerfd_create(CLOCK_MONOTONIC, 0)) < 0) {
            perror("timerfd_create");
            return 3;
        }
    }
    puts("ready");
    fflush(stdout);
    for (;; sleep_for(PERIOD_NS)) {
        if (works) {
            work();
        } else {
            set_timers(timers);
        }
    }
}
