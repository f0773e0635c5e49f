#include "transport/socket/multicast.h"

#include "base/random.h"

#include <unistd.h>

#define FIRST_GROUP UINT32_C(0xefff0100)

/* The groups leave out 239.255.0.x and 239.255.255.x, where DDS and SSDP have theirs. The ports are
 * below those that the kernel hands out. */
enum { GROUPS = 254 * 256, FIRST_PORT = 20000, PORTS = 12000 };

wb_status wb_multicast_group(const char *run_id, uint32_t topic, const wb_address *local,
                             wb_address *group, wb_error *error)
{
    if (local->any.sa_family != AF_INET) {
        return wb_fail(error, WB_UNSUPPORTED, "multicast needs IPv4");
    }
    wb_random random = {0};
    for (const char *at = run_id; *at != '\0'; at++) {
        random.state = wb_random_next(&random) ^ (uint8_t)*at;
    }
    const uint32_t offset = (uint32_t)((wb_random_below(&random, GROUPS) + topic) % GROUPS);
    *group = *local;
    group->v4.sin_addr.s_addr = htonl(FIRST_GROUP + offset);
    wb_address_set_port(group,
                        (uint16_t)(FIRST_PORT + (wb_random_below(&random, PORTS) + topic) % PORTS));
    return WB_OK;
}

wb_status wb_multicast_send_from(int fd, const wb_address *local, wb_error *error)
{
    if (setsockopt(fd, SOL_IP, IP_MULTICAST_IF, &local->v4.sin_addr, sizeof local->v4.sin_addr) !=
            0 ||
        !wb_socket_set(fd, SOL_IP, IP_MULTICAST_TTL, 1)) {
        return wb_fail_errno(error, WB_UNSUPPORTED, "cannot send multicast from %s",
                             wb_address_format(local).text);
    }
    return WB_OK;
}

wb_status wb_multicast_join(const wb_address *group, const wb_address *local, int *fd,
                            wb_error *error)
{
    WB_TRY(wb_socket_open(AF_INET, SOCK_DGRAM, fd, error));
    const struct ip_mreq request = {group->v4.sin_addr, local->v4.sin_addr};
    if (wb_socket_set(*fd, SOL_SOCKET, SO_REUSEADDR, 1) &&
        wb_socket_set(*fd, SOL_IP, IP_MULTICAST_ALL, 0) &&
        bind(*fd, &group->any, group->length) == 0 &&
        setsockopt(*fd, SOL_IP, IP_ADD_MEMBERSHIP, &request, sizeof request) == 0) {
        return WB_OK;
    }
    const wb_status status = wb_fail_errno(error, WB_FAILED, "cannot join the multicast group %s",
                                           wb_address_format(group).text);
    close(*fd);
    *fd = -1;
    return status;
}
