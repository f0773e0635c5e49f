#include "transport/socket/group.h"

#include "base/random.h"

#include <arpa/inet.h>

#define FIRST_GROUP UINT32_C(0xEFC00000)

enum { GROUPS = 1 << 18, FIRST_PORT = 20000, PORTS = 12000 };

wb_address wb_group_address(const char *run_id, uint32_t number)
{
    wb_random random = {0};
    for (const char *at = run_id; *at != '\0'; at++) {
        random = (wb_random){wb_random_next(&random) ^ (uint8_t)*at};
    }
    wb_address group = {.v4.sin_family = AF_INET, .length = sizeof group.v4};
    group.v4.sin_addr.s_addr =
        htonl(FIRST_GROUP + (uint32_t)((wb_random_next(&random) + number) % GROUPS));
    wb_address_set_port(&group, (uint16_t)(FIRST_PORT + wb_random_below(&random, PORTS)));
    return group;
}

static wb_status refuse(const wb_address *interface, wb_error *error)
{
    char host[INET_ADDRSTRLEN];
    inet_ntop(AF_INET, &interface->v4.sin_addr, host, sizeof host);
    return wb_fail_errno(error, WB_UNSUPPORTED, "this host cannot multicast at %s", host);
}

wb_status wb_group_send_from(int fd, const wb_address *interface, wb_error *error)
{
    if (interface->any.sa_family != AF_INET) {
        return wb_fail(error, WB_UNSUPPORTED, "multicast=on needs IPv4");
    }
    const struct in_addr *host = &interface->v4.sin_addr;
    return setsockopt(fd, SOL_IP, IP_MULTICAST_IF, host, sizeof *host) == 0 &&
                   wb_socket_set(fd, SOL_IP, IP_MULTICAST_TTL, 1)
               ? WB_OK
               : refuse(interface, error);
}

wb_status wb_group_join(const wb_address *group, const wb_address *interface, int *fd,
                        wb_error *error)
{
    WB_TRY(wb_socket_open(AF_INET, SOCK_DGRAM, fd, error));
    wb_socket_set(*fd, SOL_SOCKET, SO_REUSEADDR, 1);
    wb_socket_set(*fd, SOL_IP, IP_MULTICAST_ALL, 0);
    if (bind(*fd, &group->any, group->length) != 0) {
        return wb_fail_errno(error, WB_FAILED, "cannot bind the multicast group %s",
                             wb_address_format(group).text);
    }
    const struct ip_mreq request = {group->v4.sin_addr, interface->v4.sin_addr};
    return setsockopt(*fd, SOL_IP, IP_ADD_MEMBERSHIP, &request, sizeof request) == 0
               ? WB_OK
               : refuse(interface, error);
}
