/* `planted`: the calibration transport. Abstract Unix datagrams that keep the contract, with the
 * behaviour that its options plant on the way from the initiator, so that a test knows the true
 * figure. Every planted time is a lower bound. PLANTED="key=value,.." in the environment overrides
 * the options, which gives the two sides of `ab` different behaviour.
 *
 * The timed part is taken to be the second phase, so `_at` options do not go with --warmup.
 * It also counts the page faults of the timed part. */
#include <wirebench/transport.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST = 4096, TIMED_PHASE = 2, MOST_HELD = 8192, UNCOUNTED_SENDS = 100 };
enum { START_MARK = 0xb5e701, MARK_SHIFT = 40 };

enum {
    DELAY_US,
    MARK_US,
    SERVICE_US,
    TAIL_EVERY,
    TAIL_US,
    LATE_EVERY,
    LATE_US,
    BLOCK_AT,
    BLOCK_US,
    DROP_EVERY,
    DROP_AT,
    DEAD,
    STALL_AT,
    STALL_AT_US,
    STALL_US,
    COLD_US,
    COLD_DELAY_US,
    SLOW_US,
    SLOW_OF_4,
    CPU_US,
    CPU_EVERY,
    SLOWER_PERCENT,
    FAULT_EVERY,
    FAULT_PAGES,
    MEMORY,
    UDP_FLOOR,
    DIGIT,
    COUNTER,
    OPTIONS
};

#define NUMBER(name, help)                                                                         \
    {                                                                                              \
        name, WB_OPTION_NUMBER, "0", NULL, help                                                    \
    }

static const wb_option options[OPTIONS] = {
    NUMBER("delay_us", "every message is on its way for this long, and holds up no other"),
    NUMBER("mark_us", "sending one of the harness's marks takes this long"),
    NUMBER("service_us", "the link carries one message in this time, and the others queue"),
    NUMBER("tail_every", "one send() in this many.."),
    NUMBER("tail_us", "..takes this much longer"),
    NUMBER("late_every", "one message in this many.."),
    NUMBER("late_us", "..is held for this long, while the others overtake it"),
    NUMBER("block_at", "this message of the timed part.."),
    NUMBER("block_us", "..is held for this long, with all that follows it"),
    NUMBER("drop_every", "one message in this many is lost"),
    NUMBER("drop_at", "this message of the timed part is lost, counting from 1"),
    NUMBER("dead", "1 loses everything, the harness's marks too"),
    NUMBER("stall_at", "at this message of the timed part, or.."),
    NUMBER("stall_at_us", "..this long after the first message, one send().."),
    NUMBER("stall_us", "..takes this much longer"),
    NUMBER("cold_us", "for this long after the first message, each send().."),
    NUMBER("cold_delay_us", "..takes this much longer"),
    NUMBER("slow_us", "each send() takes this much longer.."),
    NUMBER("slow_of_4", "..in this many processes of four; see `counter`"),
    NUMBER("cpu_us", "each send() uses this much CPU time, or.."),
    NUMBER("cpu_every", "..only one in this many does"),
    NUMBER("slower_percent", "each send() adds this share of the median time between two"),
    NUMBER("fault_every", "one send() in this many.."),
    NUMBER("fault_pages", "..touches this many pages that are new to it"),
    {"memory", WB_OPTION_SIZE, "0", NULL, "each end keeps this much resident"},
    NUMBER("udp_floor", "1 takes the floor of UDP, which a test can slow or break on its own"),
    NUMBER("digit", "each initiator appends this.."),
    {"counter", WB_OPTION_TEXT, "", NULL, "..to this file"}};

/* What crosses the socket. */
typedef struct parcel {
    int64_t due_ns; /* the receiver keeps it back until then */
    uint32_t length;
    uint32_t overtaken;
    char bytes[];
} parcel;

typedef struct endpoint {
    const wb_config *config;
    int64_t planted[OPTIONS];
    int fd;
    char *ballast;

    uint64_t start_mark;
    int phase;        /* 1 is the warm-up */
    int64_t sent;     /* data messages */
    int64_t in_phase; /* those of this phase */
    int64_t first_ns;
    int64_t link_free_ns;
    int64_t resumed_ns; /* when the latest send() went on, after `slower_percent` */
    int64_t usual_gap_ns;
    bool stalled;
    bool retrying; /* the next send() has had its planted time already */
    long first_faults;
    long faults;

    size_t stride;
    char *parcels; /* one to send, one at the head of the line, then a queue of overtaken ones */
    bool has_head;
    size_t held_from;
    size_t held_to;
} endpoint;

static int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static struct timespec span_of(int64_t ns)
{
    return (struct timespec){ns / 1000000000, ns % 1000000000};
}

static void spin(clockid_t clock, int64_t us)
{
    for (const int64_t end = us > 0 ? clock_ns(clock) + 1000 * us : 0;
         end > 0 && clock_ns(clock) < end;) {
    }
}

/* A sleep is too coarse for a short time. */
static void take_time(int64_t us)
{
    if (us >= 1000) {
        usleep((useconds_t)us);
    } else {
        spin(CLOCK_MONOTONIC, us);
    }
}

static void touch_new_pages(int64_t pages)
{
    const size_t page = (size_t)getpagesize();
    const size_t bytes = (size_t)pages * page;
    char *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block != MAP_FAILED) {
        madvise(block, bytes, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < bytes; at += page) {
            ((volatile char *)block)[at] = 1;
        }
        munmap(block, bytes);
    }
}

static wb_status fail(const wb_config *config)
{
    const int cause = errno;
    if (cause != EAGAIN) {
        snprintf(config->error->text, WB_ERROR_MAX, "%s", strerror(cause));
    }
    return cause == EAGAIN ? WB_AGAIN : WB_FAILED;
}

static parcel *parcel_at(const endpoint *self, size_t index)
{
    return (parcel *)(void *)(self->parcels + index * self->stride);
}

static parcel *held_at(const endpoint *self, size_t position)
{
    return parcel_at(self, 2 + position % MOST_HELD);
}

static struct sockaddr_un socket_address(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    return address;
}

/* How many initiators came before this one. */
static off_t take_turn(const char *path, char digit)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (fd < 0) {
        return 0;
    }
    const off_t turn = write(fd, &digit, 1) == 1 ? lseek(fd, 0, SEEK_CUR) - 1 : 0;
    close(fd);
    return turn;
}

static void read_plan(endpoint *self)
{
    const char *variable = getenv("PLANTED");
    char overrides[1024];
    snprintf(overrides, sizeof overrides, ",%s", variable != NULL ? variable : "");
    for (size_t at = 0; at < COUNTER; at++) {
        char key[64];
        const int length = snprintf(key, sizeof key, ",%s=", options[at].name);
        const char *found = strstr(overrides, key);
        self->planted[at] = (int64_t)(found != NULL ? strtod(found + length, NULL)
                                                    : self->config->options[at].number);
    }
    const char digit = (char)('0' + self->planted[DIGIT] % 10);
    if (self->config->role == WB_INITIATOR &&
        take_turn(self->config->options[COUNTER].text, digit) % 4 >= self->planted[SLOW_OF_4]) {
        self->planted[SLOW_US] = 0;
    }
}

static char *resident(size_t bytes)
{
    char *block = malloc(bytes + 1);
    return block != NULL ? memset(block, 1, bytes + 1) : NULL;
}

static void close_end(void *opened)
{
    endpoint *self = opened;
    close(self->fd);
    free(self->ballast);
    free(self->parcels);
    free(self);
}

static wb_status open_end(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    snprintf(address, WB_ADDRESS_MAX, "planted_%s_%u", config->run_id, config->role);
    const struct sockaddr_un own = socket_address(address);
    endpoint *self = malloc(sizeof *self);
    if (self == NULL) {
        return fail(config);
    }
    *self = (endpoint){.config = config,
                       .fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0),
                       .stride = (sizeof(parcel) + config->max_payload_bytes + 7) / 8 * 8};
    read_plan(self);
    self->ballast = resident((size_t)self->planted[MEMORY]);
    self->parcels =
        resident(self->stride * (2 + (self->planted[LATE_EVERY] > 0 ? (size_t)MOST_HELD : 0)));
    if (self->ballast == NULL || self->parcels == NULL ||
        bind(self->fd, (const struct sockaddr *)&own, sizeof own) != 0) {
        fail(config);
        close_end(self);
        return WB_FAILED;
    }
    *opened = self;
    return WB_OK;
}

static wb_status connect_end(void *opened, const char *address)
{
    const endpoint *self = opened;
    const struct sockaddr_un peer = socket_address(address);
    return connect(self->fd, (const struct sockaddr *)&peer, sizeof peer) == 0 ? WB_OK
                                                                               : fail(self->config);
}

/* `send` has no marks, so there it all counts. */
static bool is_timed(const endpoint *self)
{
    return self->phase >= TIMED_PHASE || self->config->pattern == WB_PATTERN_SEND;
}

static bool is_every(const endpoint *self, int option)
{
    return self->planted[option] > 0 && (self->sent + 1) % self->planted[option] == 0;
}

static bool is_at(const endpoint *self, int option)
{
    return is_timed(self) && self->in_phase + 1 == self->planted[option];
}

/* Small steps towards each gap follow the median, whatever speed the host has just now. */
static void slow_in_proportion(endpoint *self, int64_t now)
{
    const int64_t gap_ns = now - self->resumed_ns;
    const int64_t step_ns = self->usual_gap_ns / 32 + 1;
    self->usual_gap_ns += gap_ns > self->usual_gap_ns ? step_ns : -step_ns;
    const int64_t end_ns = now + self->usual_gap_ns * self->planted[SLOWER_PERCENT] / 100;
    while (now < end_ns) {
        now = clock_ns(CLOCK_MONOTONIC);
    }
    self->resumed_ns = now;
}

static void take_planted_time(endpoint *self)
{
    const int64_t *planted = self->planted;
    const int64_t now = clock_ns(CLOCK_MONOTONIC);
    self->first_ns = self->sent == 0 ? now : self->first_ns;
    const int64_t age_us = (now - self->first_ns) / 1000;
    const bool stalls =
        !self->stalled &&
        (is_at(self, STALL_AT) || (planted[STALL_AT_US] > 0 && age_us >= planted[STALL_AT_US]));
    self->stalled |= stalls;
    slow_in_proportion(self, now);
    take_time(planted[SLOW_US] + (stalls ? planted[STALL_US] : 0) +
              (is_every(self, TAIL_EVERY) ? planted[TAIL_US] : 0) +
              (age_us < planted[COLD_US] ? planted[COLD_DELAY_US] : 0));
    if (planted[CPU_EVERY] == 0 || is_every(self, CPU_EVERY)) {
        spin(CLOCK_THREAD_CPUTIME_ID, planted[CPU_US]);
    }
    if (is_every(self, FAULT_EVERY)) {
        touch_new_pages(planted[FAULT_PAGES]);
    }
}

static void count_sent(endpoint *self)
{
    self->sent++;
    self->in_phase++;
    struct rusage usage;
    if (is_timed(self) && getrusage(RUSAGE_SELF, &usage) == 0) {
        const int64_t uncounted = self->config->pattern == WB_PATTERN_SEND ? UNCOUNTED_SENDS : 1;
        self->first_faults = self->in_phase <= uncounted ? usage.ru_minflt : self->first_faults;
        self->faults = usage.ru_minflt - self->first_faults;
    }
}

static wb_status post(const endpoint *self, const void *bytes, size_t length, int64_t due_ns,
                      bool overtaken)
{
    parcel *out = parcel_at(self, 0);
    *out = (parcel){due_ns, (uint32_t)length, overtaken};
    memcpy(out->bytes, bytes, length);
    return send(self->fd, out, sizeof *out + length, 0) >= 0 ? WB_OK : fail(self->config);
}

static wb_status send_mark(endpoint *self, const void *bytes, size_t length)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    if (word >> MARK_SHIFT == START_MARK && word != self->start_mark) {
        self->start_mark = word;
        self->phase++;
        self->in_phase = 0;
    }
    take_time(self->planted[MARK_US]);
    return self->planted[DEAD] ? WB_OK : post(self, bytes, length, 0, false);
}

static wb_status send_message(void *opened, const void *bytes, size_t length)
{
    endpoint *self = opened;
    const int64_t *planted = self->planted;
    if (self->config->role == WB_RESPONDER) {
        return post(self, bytes, length, 0, false);
    }
    if (length <= WB_MIN_PAYLOAD_BYTES) {
        return send_mark(self, bytes, length);
    }
    if (!self->retrying) {
        take_planted_time(self);
    }
    const int64_t now = clock_ns(CLOCK_MONOTONIC);
    const int64_t carried_ns =
        (now > self->link_free_ns ? now : self->link_free_ns) +
        1000 * (planted[SERVICE_US] + (is_at(self, BLOCK_AT) ? planted[BLOCK_US] : 0));
    const bool late = is_every(self, LATE_EVERY);
    const int64_t due_ns = carried_ns + 1000 * (planted[DELAY_US] + (late ? planted[LATE_US] : 0));
    const bool dropped = planted[DEAD] || is_every(self, DROP_EVERY) || is_at(self, DROP_AT);
    const wb_status status = dropped ? WB_OK : post(self, bytes, length, due_ns, late);
    self->retrying = status == WB_AGAIN;
    if (status == WB_OK) {
        self->link_free_ns = carried_ns;
        count_sent(self);
    }
    return status;
}

/* Reads until one that nothing may overtake is at the head of the line. */
static wb_status fill(endpoint *self)
{
    parcel *head = parcel_at(self, 1);
    while (!self->has_head && self->held_to - self->held_from < MOST_HELD) {
        if (recv(self->fd, head, self->stride, 0) < 0) {
            return errno == EAGAIN ? WB_OK : fail(self->config);
        }
        self->has_head = !head->overtaken;
        if (head->overtaken) {
            memcpy(held_at(self, self->held_to++), head, self->stride);
        }
    }
    return WB_OK;
}

/* The parcel that is due first, or NULL. */
static const parcel *earliest(const endpoint *self)
{
    const parcel *head = self->has_head ? parcel_at(self, 1) : NULL;
    const parcel *held = self->held_from < self->held_to ? held_at(self, self->held_from) : NULL;
    return held != NULL && (head == NULL || held->due_ns < head->due_ns) ? held : head;
}

static wb_status receive_message(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    for (;; timeout_ns = 0) {
        if (fill(self) != WB_OK) {
            return WB_FAILED;
        }
        const parcel *next = earliest(self);
        const int64_t left_ns = next != NULL ? next->due_ns - clock_ns(CLOCK_MONOTONIC) : INT64_MAX;
        if (next != NULL && left_ns <= 0) {
            self->held_from += next->overtaken;
            self->has_head &= next->overtaken != 0;
            *message = (wb_message){next->bytes, next->length};
            return WB_OK;
        }
        if (timeout_ns == 0) {
            return WB_AGAIN;
        }
        const struct timespec span = span_of(left_ns < timeout_ns ? left_ns : timeout_ns);
        ppoll(&(struct pollfd){.fd = self->has_head ? -1 : self->fd, .events = POLLIN}, 1, &span,
              NULL);
    }
}

static void traits(void *opened, wb_traits *given)
{
    if (((const endpoint *)opened)->planted[UDP_FLOOR]) {
        given->medium = WB_MEDIUM_UDP;
    }
}

static void describe(void *opened, const wb_describer *describer)
{
    describer->counter(describer->context, "timed_faults", (uint64_t)((endpoint *)opened)->faults);
}

const wb_transport wirebench_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "planted",
    .summary = "delays, reorders or loses messages on request",
    .flags = WB_CAN_BLOCK,
    .medium = WB_MEDIUM_UNIX_DATAGRAM,
    .max_payload_bytes = LARGEST,
    .options = options,
    .option_count = OPTIONS,
    .open = open_end,
    .connect = connect_end,
    .send = send_message,
    .receive = receive_message,
    .traits = traits,
    .describe = describe,
    .close = close_end,
};
