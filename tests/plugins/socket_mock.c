/* A preloaded library that plays another host under the socket options. MOCK has some of:
 *
 *   card            a card that stamps on a clock of its own, CARD_NS from each kernel stamp
 *   late_clock      a wall clock that is an hour ahead
 *   slow_send       each send() waits PLANTED_NS before the kernel has the message
 *   slow_receive    each recvmsg() waits PLANTED_NS after the kernel gave it a message
 *   silent_driver   a driver that stamps nothing that it sends
 *   no_busy_poll, no_timestamping, no_uring    a kernel that refuses these */
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { CARD_NS = 200000, PLANTED_NS = 10000000, HOUR_S = 3600, SECOND_NS = 1000000000 };

#define REAL(name) ((__typeof__(name) *)real_function(#name))

typedef void any_function(void);

static any_function *real_function(const char *name)
{
    any_function *found;
    *(void **)&found = dlsym(RTLD_NEXT, name);
    return found;
}

static bool mocks(const char *what)
{
    const char *all = getenv("MOCK");
    return all != NULL && strstr(all, what) != NULL;
}

/* As the default filter of a container does. */
__attribute__((constructor)) static void forbid_uring(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    if (mocks("no_uring")) {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){sizeof steps / sizeof *steps, steps});
    }
}

/* The kernel's stamp, one that is not used, and the card's; or NULL. */
static struct timespec *stamps_of(struct msghdr *packet)
{
    for (struct cmsghdr *control = CMSG_FIRSTHDR(packet); control != NULL;
         control = CMSG_NXTHDR(packet, control)) {
        if (control->cmsg_level == SOL_SOCKET && control->cmsg_type == SCM_TIMESTAMPING) {
            return (void *)CMSG_DATA(control);
        }
    }
    return NULL;
}

static void adjust(struct timespec *stamps, long card_ns)
{
    if (stamps != NULL && mocks("card")) {
        const long ns = stamps[0].tv_nsec + card_ns + SECOND_NS;
        stamps[2] = (struct timespec){stamps[0].tv_sec - 1000L * getpid() / 7 + ns / SECOND_NS,
                                      ns % SECOND_NS};
    }
    if (stamps != NULL && mocks("late_clock")) {
        stamps[0].tv_sec += HOUR_S;
    }
}

static void wait_if(const char *what)
{
    if (mocks(what)) {
        nanosleep(&(struct timespec){.tv_nsec = PLANTED_NS}, NULL);
    }
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int clock_gettime(clockid_t clock, struct timespec *now)
{
    const int result = (int)syscall(SYS_clock_gettime, clock, now);
    now->tv_sec += clock == CLOCK_REALTIME && mocks("late_clock") ? HOUR_S : 0;
    return result;
}

int setsockopt(int fd, int level, int option, const void *value, socklen_t length)
{
    if (level == SOL_SOCKET && ((option == SO_BUSY_POLL && mocks("no_busy_poll")) ||
                                (option == SO_TIMESTAMPING && mocks("no_timestamping")))) {
        errno = option == SO_BUSY_POLL ? EPERM : ENOPROTOOPT;
        return -1;
    }
    return REAL(setsockopt)(fd, level, option, value, length);
}

ssize_t send(int fd, const void *bytes, size_t length, int flags)
{
    if (length == 64 || length == 68) { /* the tests' messages, with or without a prefix */
        wait_if("slow_send");
    }
    return REAL(send)(fd, bytes, length, flags);
}

ssize_t recvmsg(int fd, struct msghdr *packet, int flags)
{
    const ssize_t length = REAL(recvmsg)(fd, packet, flags);
    if (length > 0 && stamps_of(packet) != NULL) {
        adjust(stamps_of(packet), -CARD_NS);
        wait_if("slow_receive");
    }
    return length;
}

/* The kernel tells of a departure twice, with one stamp each time. */
int recvmmsg(int fd, struct mmsghdr *packets, unsigned count, int flags, struct timespec *timeout)
{
    const bool departures = (flags & MSG_ERRQUEUE) != 0;
    const bool twice = departures && mocks("card");
    const int got = REAL(recvmmsg)(fd, packets, twice ? count / 2 : count, flags, timeout);
    for (int at = 0; departures && at < got; at++) {
        struct msghdr *first = &packets[at].msg_hdr;
        adjust(stamps_of(first), CARD_NS);
        if (twice) {
            struct msghdr *second = &packets[got + at].msg_hdr;
            second->msg_controllen = first->msg_controllen;
            memcpy(second->msg_control, first->msg_control, first->msg_controllen);
            stamps_of(first)[2] = stamps_of(second)[0] = (struct timespec){0};
        }
    }
    return departures && mocks("silent_driver") ? 0 : twice && got > 0 ? 2 * got : got;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
