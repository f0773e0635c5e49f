#include "host/counters.h"

#include "base/clock.h"
#include "host/cgroup.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define LEAST_TEXT_BYTES (16 * WB_KIB)

/* The columns of a CPU's line in /proc/stat. */
enum { IRQ_COLUMN = 5, SOFTIRQ_COLUMN, STEAL_COLUMN, COLUMNS };

struct wb_counter_files {
    int schedstat;
    int throttling;
    int stat;
    int interrupts;
    cpu_set_t cpus;
    int64_t tick_ns;
    int64_t stops;
    char *text;
    size_t capacity;
};

/* As much of the file as fits; "" when it is not open. */
static char *read_text(const wb_counter_files *self, int fd, bool is_long)
{
    size_t length = 0;
    ssize_t count;
    do {
        count = fd >= 0 ? pread(fd, self->text + length, self->capacity - length - 1, (off_t)length)
                        : 0;
        length += (size_t)WB_MAX(count, 0);
    } while (is_long && count > 0);
    self->text[length] = '\0';
    return self->text;
}

static int open_below(wb_pool *pool, const char *root, const char *path)
{
    return open(wb_pool_text(pool, "%s%s", root, path), O_RDONLY | O_CLOEXEC);
}

wb_counter_files *wb_counters_open(wb_pool *pool, const char *root)
{
    wb_counter_files *self = wb_pool_alloc(pool, 1, sizeof *self);
    self->schedstat = open_below(pool, root, "/proc/thread-self/schedstat");
    self->stat = open_below(pool, root, "/proc/stat");
    self->interrupts = open_below(pool, root, "/proc/interrupts");
    self->throttling = wb_cgroup_open_throttling(root);
    self->tick_ns = WB_SECOND / sysconf(_SC_CLK_TCK);
    sched_getaffinity(0, sizeof self->cpus, &self->cpus);
    do {
        self->capacity = WB_MAX(4 * self->capacity, LEAST_TEXT_BYTES);
        self->text = wb_pool_alloc(pool, self->capacity, 1);
    } while (2 * strlen(read_text(self, self->interrupts, true)) > self->capacity);
    explicit_bzero(self->text, self->capacity);
    return self;
}

void wb_counters_close(const wb_counter_files *files)
{
    const int all[] = {files->schedstat, files->throttling, files->stat, files->interrupts};
    for (size_t at = 0; at < WB_COUNT(all); at++) {
        if (all[at] >= 0) {
            close(all[at]);
        }
    }
}

static bool was_continued(void)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCONT);
    return sigtimedwait(&wanted, NULL, &(struct timespec){0}) == SIGCONT;
}

void wb_counters_read_thread(wb_counter_files *files, wb_counters *counters)
{
    /* Asking for its CPU time can end a thread's turn, so the times of waiting are read later. */
    counters->running_ns = wb_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    counters->other_threads_ns = wb_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - counters->running_ns;
    counters->span_ns = wb_now_ns();
    char *rest;
    (void)strtoll(read_text(files, files->schedstat, false), &rest, 10);
    counters->queued_ns = strtoll(rest, NULL, 10);
    counters->throttled_ns = wb_cgroup_throttled_ns(read_text(files, files->throttling, false));
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    counters->sleeps = usage.ru_nvcsw;
    counters->minor_faults = usage.ru_minflt;
    counters->major_faults = usage.ru_majflt;
    files->stops += was_continued();
    counters->stops = files->stops;
}

static bool is_own(const wb_counter_files *self, size_t cpu)
{
    return cpu < CPU_SETSIZE && CPU_ISSET(cpu, &self->cpus);
}

/* The first line is the sum of all CPUs. */
static void read_times(const wb_counter_files *self, wb_counters *counters)
{
    counters->steal_ns = counters->interrupt_ns = 0;
    for (char *at = read_text(self, self->stat, false); (at = strstr(at, "\ncpu")) != NULL;) {
        const size_t cpu = strtoul(at + strlen("\ncpu"), &at, 10);
        int64_t ticks[COLUMNS] = {0};
        for (size_t column = 0; column < COLUMNS && is_own(self, cpu); column++) {
            ticks[column] = strtoll(at, &at, 10);
        }
        counters->steal_ns += ticks[STEAL_COLUMN] * self->tick_ns;
        counters->interrupt_ns += (ticks[IRQ_COLUMN] + ticks[SOFTIRQ_COLUMN]) * self->tick_ns;
    }
}

/* The first line names a CPU for each column. The others read "NAME: COUNT COUNT .. WORDS". */
static int64_t count_interrupts(const wb_counter_files *self)
{
    char *lines = read_text(self, self->interrupts, true);
    cpu_set_t own_columns;
    CPU_ZERO(&own_columns);
    size_t columns = 0;
    for (char *at = strsep(&lines, "\n"); columns < CPU_SETSIZE && (at = strstr(at, "CPU")) != NULL;
         columns++) {
        if (is_own(self, strtoul(at + strlen("CPU"), &at, 10))) {
            CPU_SET(columns, &own_columns);
        }
    }
    int64_t sum = 0;
    while (lines != NULL) {
        char *at = strsep(&lines, "\n");
        strsep(&at, ":");
        for (size_t column = 0; at != NULL && column < columns; column++) {
            const int64_t count = strtoll(at, &at, 10);
            sum += CPU_ISSET(column, &own_columns) ? count : 0;
        }
    }
    return sum;
}

void wb_counters_read_cpus(wb_counter_files *files, wb_counters *counters)
{
    read_times(files, counters);
    counters->interrupts = count_interrupts(files);
}
