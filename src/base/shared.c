#include "base/shared.h"

#include "base/numbers.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1; glibc 2.36 lacks the name */
#endif

/* Beyond this, small pages collide in the second-level cache differently in every process. */
#define HUGE_FROM_BYTES (128 * WB_KIB)

static size_t mapped_length(size_t length)
{
    return length >= HUGE_FROM_BYTES ? wb_round_up(length, WB_HUGE_PAGE) : length;
}

/* Maps the file at a multiple of the huge page size, which the kernel does not do by itself. */
static wb_status map_aligned(int fd, size_t length, wb_shared *shared, wb_error *error)
{
    const size_t span = wb_round_up(length, WB_HUGE_PAGE);
    char *area = mmap(NULL, span + WB_HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) {
        return wb_fail_errno(error, WB_FAILED, "cannot map shared memory");
    }
    const size_t lead = wb_round_up((size_t)area, WB_HUGE_PAGE) - (size_t)area;
    munmap(area, lead);
    munmap(area + lead + span, WB_HUGE_PAGE - lead);
    if (mmap(area + lead, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
        MAP_FAILED) {
        wb_error_set_errno(error, "cannot map shared memory");
        munmap(area + lead, span);
        return WB_FAILED;
    }
    *shared = (wb_shared){.bytes = area + lead, .length = length};
    return WB_OK;
}

/* Writes to every page without changing it, so that a timed loop takes no fault of any kind. */
static void touch(const wb_shared *shared, size_t stride)
{
    for (size_t at = 0; at < shared->length; at += stride) {
        __atomic_fetch_add((volatile char *)shared->bytes + at, 0, __ATOMIC_RELAXED);
    }
}

static void write_address(int process, int fd, char address[WB_ADDRESS_MAX])
{
    snprintf(address, WB_ADDRESS_MAX, "/proc/%d/fd/%d", process, fd);
}

wb_status wb_shared_create_compact(size_t length, wb_shared *shared, wb_error *error)
{
    const int fd = memfd_create("wirebench", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* The seal keeps the other process from taking pages away under this one. */
    const wb_status status =
        fd < 0 || fchmod(fd, 0600) != 0 || ftruncate(fd, (off_t)length) != 0 ||
                fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0
            ? wb_fail_errno(error, WB_FAILED, "cannot make %zu bytes of shared memory", length)
            : map_aligned(fd, length, shared, error);
    if (status != WB_OK) {
        if (fd >= 0) {
            close(fd);
        }
        return status;
    }
    shared->fd = fd;
    if (length >= WB_HUGE_PAGE) {
        /* A range with no page in it is not collapsed. Small pages do where this fails. */
        touch(shared, WB_HUGE_PAGE);
        madvise(shared->bytes, length & ~(WB_HUGE_PAGE - 1), MADV_COLLAPSE);
    }
    touch(shared, WB_PAGE);
    return WB_OK;
}

wb_status wb_shared_create(size_t length, wb_shared *shared, char address[WB_ADDRESS_MAX],
                           wb_error *error)
{
    WB_TRY(wb_shared_create_compact(mapped_length(length), shared, error));
    write_address(getpid(), shared->fd, address);
    return WB_OK;
}

/* WB_AGAIN, with a cause, when there is no such file. */
static wb_status attach(const char *address, size_t length, wb_shared *shared, wb_error *error)
{
    const int fd = open(address, O_RDWR | O_CLOEXEC);
    if (fd < 0) {
        const bool missing = errno == ENOENT || errno == ESRCH;
        return wb_fail_errno(error, missing ? WB_AGAIN : WB_FAILED,
                             "cannot open the shared memory at %s", address);
    }
    struct stat file;
    const wb_status status =
        fcntl(fd, F_GET_SEALS) < 0 || fstat(fd, &file) != 0 || (size_t)file.st_size < length
            ? wb_fail(error, WB_FAILED, "%s is not %zu bytes of shared memory", address, length)
            : map_aligned(fd, length, shared, error);
    close(fd);
    if (status == WB_OK) {
        touch(shared, WB_PAGE);
    }
    return status;
}

wb_status wb_shared_attach(const char *address, size_t length, wb_shared *shared, wb_error *error)
{
    return attach(address, mapped_length(length), shared, error) == WB_OK ? WB_OK : WB_FAILED;
}

wb_status wb_shared_attach_compact(int process, int fd, size_t length, wb_shared *shared,
                                   wb_error *error)
{
    char address[WB_ADDRESS_MAX];
    write_address(process, fd, address);
    return attach(address, length, shared, error);
}

void wb_shared_release(wb_shared *shared)
{
    if (shared->bytes != NULL) {
        munmap(shared->bytes, wb_round_up(shared->length, WB_HUGE_PAGE));
    }
    if (shared->fd > 0) {
        close(shared->fd);
    }
    *shared = (wb_shared){0};
}
