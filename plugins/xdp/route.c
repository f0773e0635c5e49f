#include "xdp/route.h"

#include <errno.h>
#include <net/if_arp.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>

enum { RESOLVE_SECONDS = 8 }; /* less than the harness waits, so that the cause is named */

typedef union ip_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} ip_address;

typedef struct netlink_message {
    struct nlmsghdr header;
    union {
        struct rtmsg route;
        struct ndmsg neighbour;
        int error;
    };
    uint8_t attributes[1024];
} netlink_message;

_Static_assert(sizeof(struct rtmsg) == sizeof(struct ndmsg), "attributes start at the same place");

static netlink_message request_of(uint16_t type, uint16_t flags)
{
    return (netlink_message){.header = {.nlmsg_len = offsetof(netlink_message, attributes),
                                        .nlmsg_type = type,
                                        .nlmsg_flags = NLM_F_REQUEST | flags}};
}

static void add_attribute(netlink_message *message, uint16_t type, const void *bytes, size_t length)
{
    const struct rtattr head = {(uint16_t)RTA_LENGTH(length), type};
    memcpy(mempcpy((uint8_t *)message + message->header.nlmsg_len, &head, sizeof head), bytes,
           length);
    message->header.nlmsg_len += (uint32_t)RTA_SPACE(length);
}

/* Copies at most `room` bytes of an attribute, and says whether the message has it. */
static bool read_attribute(const netlink_message *message, uint16_t type, void *bytes, size_t room)
{
    struct rtattr head;
    for (size_t at = offsetof(netlink_message, attributes); at < message->header.nlmsg_len;
         at += RTA_ALIGN(head.rta_len)) {
        memcpy(&head, (const uint8_t *)message + at, sizeof head);
        if (head.rta_type == type) {
            const size_t length = head.rta_len - sizeof head;
            memcpy(bytes, (const uint8_t *)message + at + sizeof head,
                   length < room ? length : room);
            return true;
        }
    }
    return false;
}

/* The answer takes the request's place. False leaves the cause in errno. */
static bool ask(const xdp_route *self, netlink_message *message)
{
    if (send(self->netlink, message, message->header.nlmsg_len, 0) < 0 ||
        recv(self->netlink, message, sizeof *message, 0) < 0) {
        return false;
    }
    errno = message->header.nlmsg_len > sizeof *message ? EMSGSIZE
            : message->header.nlmsg_type == NLMSG_ERROR ? -message->error
                                                        : 0;
    return errno == 0;
}

static wb_status parse_host(const wb_config *config, const char *host, int family,
                            ip_address *address)
{
    struct addrinfo *found;
    const int result = getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = family}, &found);
    if (result != 0) {
        return plugin_fail(config, WB_BAD_INPUT, "cannot use '%s': %s", host, gai_strerror(result));
    }
    memcpy(address, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return WB_OK;
}

static void note_address(const ip_address *address, frame_end *end)
{
    const bool ip6 = address->any.sa_family == AF_INET6;
    memcpy(end->ip, ip6 ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr,
           frame_address_bytes(ip6));
    end->port = ntohs(address->v4.sin_port); /* at the same place in both families */
}

static wb_status bind_port(xdp_route *self, const wb_config *config, ip_address *own)
{
    self->socket = socket(own->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    for (unsigned port = config->first_port; self->socket >= 0 && port <= config->last_port;
         port++) {
        own->v4.sin_port = htons((uint16_t)port);
        if (bind(self->socket, &own->any, sizeof *own) == 0 &&
            getsockname(self->socket, &own->any, &(socklen_t){sizeof *own}) == 0) {
            note_address(own, &self->own);
            return WB_OK;
        }
    }
    return plugin_fail(config, WB_FAILED, "cannot bind a port on %s: %s", config->local_host,
                       strerror(errno));
}

static wb_status look_up(xdp_route *self, const wb_config *config, const ip_address *peer)
{
    const size_t address_bytes = frame_address_bytes(self->ip6);
    netlink_message message = request_of(RTM_GETROUTE, 0);
    message.route = (struct rtmsg){.rtm_family = (uint8_t)peer->any.sa_family,
                                   .rtm_dst_len = (uint8_t)(8 * address_bytes),
                                   .rtm_src_len = (uint8_t)(8 * address_bytes)};
    add_attribute(&message, RTA_DST, self->peer.ip, address_bytes);
    add_attribute(&message, RTA_SRC, self->own.ip, address_bytes);
    if (self->ip6 && peer->v6.sin6_scope_id != 0) {
        add_attribute(&message, RTA_OIF, &peer->v6.sin6_scope_id, sizeof peer->v6.sin6_scope_id);
    }
    self->netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (self->netlink < 0 || !ask(self, &message) ||
        !read_attribute(&message, RTA_OIF, &self->index, sizeof self->index) ||
        if_indextoname((unsigned)self->index, self->interface) == NULL) {
        return plugin_fail(config, WB_FAILED, "there is no route to %s: %s", config->peer_host,
                           strerror(errno));
    }
    struct {
        sa_family_t family;
        uint8_t ip[sizeof self->hop];
    } via = {.family = peer->any.sa_family};
    memcpy(via.ip, self->peer.ip, sizeof via.ip);
    read_attribute(&message, RTA_GATEWAY, via.ip, sizeof via.ip);
    read_attribute(&message, RTA_VIA, &via, sizeof via); /* a gateway of the other family */
    self->hop_family = (uint8_t)via.family;
    memcpy(self->hop, via.ip, sizeof self->hop);
    return WB_OK;
}

static struct ifreq ask_interface(const xdp_route *self, unsigned long question, void *data)
{
    struct ifreq request = {.ifr_data = data};
    memcpy(request.ifr_name, self->interface, sizeof request.ifr_name);
    ioctl(self->socket, question, &request);
    return request;
}

static wb_status inspect_interface(xdp_route *self, const wb_config *config)
{
    const struct sockaddr hardware = ask_interface(self, SIOCGIFHWADDR, NULL).ifr_hwaddr;
    if (hardware.sa_family != ARPHRD_ETHER) {
        return plugin_fail(config, WB_UNSUPPORTED,
                           "it needs Ethernet between its ends, but the way to %s is through %s",
                           config->peer_host, self->interface);
    }
    memcpy(self->own.ethernet, hardware.sa_data, ETH_ALEN);
    struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO, .driver = "unknown"};
    ask_interface(self, SIOCETHTOOL, &info);
    snprintf(self->driver, sizeof self->driver, "%s", info.driver);
    struct ethtool_channels channels = {.cmd = ETHTOOL_GCHANNELS};
    ask_interface(self, SIOCETHTOOL, &channels);
    const uint32_t queues = channels.combined_count + channels.rx_count;
    self->queue_count = queues > 0 ? queues : 1;
    return WB_OK;
}

/* Only a connected socket tells the path's MTU. With no port given, it hears any port there. */
static wb_status check_mtu(const xdp_route *self, const wb_config *config, const ip_address *peer)
{
    int mtu = 0;
    if (connect(self->socket, &peer->any, sizeof *peer) != 0 ||
        getsockopt(self->socket, self->ip6 ? SOL_IPV6 : SOL_IP, self->ip6 ? IPV6_MTU : IP_MTU, &mtu,
                   &(socklen_t){sizeof mtu}) != 0) {
        return plugin_fail(config, WB_FAILED, "cannot reach %s: %s", config->peer_host,
                           strerror(errno));
    }
    const size_t most = (size_t)mtu + ETH_HLEN - frame_header_bytes(self->ip6);
    return config->max_payload_bytes <= most
               ? WB_OK
               : plugin_fail(config, WB_UNSUPPORTED,
                             "over the %zu B that fit the path's MTU; xdp does not fragment", most);
}

wb_status route_open(xdp_route *self, const wb_config *config)
{
    *self = (xdp_route){.socket = -1, .netlink = -1};
    ip_address own = {.v6 = {0}};
    ip_address peer = {.v6 = {0}};
    PLUGIN_TRY(parse_host(config, config->local_host, AF_UNSPEC, &own));
    PLUGIN_TRY(parse_host(config, config->peer_host, own.any.sa_family, &peer));
    self->ip6 = own.any.sa_family == AF_INET6;
    note_address(&peer, &self->peer);
    PLUGIN_TRY(bind_port(self, config, &own));
    PLUGIN_TRY(look_up(self, config, &peer));
    PLUGIN_TRY(inspect_interface(self, config));
    return check_mtu(self, config, &peer);
}

static netlink_message about_next_hop(const xdp_route *self, uint16_t type, uint16_t flags)
{
    netlink_message message = request_of(type, flags);
    message.neighbour = (struct ndmsg){.ndm_family = self->hop_family, .ndm_ifindex = self->index};
    add_attribute(&message, NDA_DST, self->hop, frame_address_bytes(self->hop_family == AF_INET6));
    return message;
}

wb_status route_resolve(xdp_route *self, const wb_config *config)
{
    /* Some cards lose their carrier for a while when a program is attached. */
    const bool running = (ask_interface(self, SIOCGIFFLAGS, NULL).ifr_flags & IFF_RUNNING) != 0;
    netlink_message message = about_next_hop(self, RTM_GETNEIGH, 0);
    const bool listed = ask(self, &message);
    const bool known =
        listed && read_attribute(&message, NDA_LLADDR, self->peer.ethernet, ETH_ALEN);
    if (running && known) {
        return WB_OK;
    }
    if (running && !(listed && message.neighbour.ndm_state == NUD_INCOMPLETE)) {
        /* As if it had a packet to send there, the kernel starts ARP or neighbour discovery. */
        message = about_next_hop(self, RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_ACK);
        message.neighbour.ndm_flags = NTF_USE;
        if (!ask(self, &message)) {
            return plugin_fail(config, WB_FAILED, "cannot look for the next hop on %s: %s",
                               self->interface, strerror(errno));
        }
    }
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const int64_t now_ns = now.tv_sec * PLUGIN_SECOND + now.tv_nsec;
    if (self->resolve_by_ns == 0) {
        self->resolve_by_ns = now_ns + RESOLVE_SECONDS * PLUGIN_SECOND;
    }
    return now_ns < self->resolve_by_ns
               ? WB_AGAIN
               : plugin_fail(config, WB_FAILED, "%s has had %s for %d s", self->interface,
                             running ? "no answer from the next hop" : "no carrier",
                             RESOLVE_SECONDS);
}

bool route_got_datagram(const xdp_route *self)
{
    return recv(self->socket, &(char){0}, 1, MSG_DONTWAIT | MSG_PEEK) >= 0;
}

void route_close(xdp_route *self)
{
    if (self->netlink >= 0) {
        close(self->netlink);
    }
    if (self->socket >= 0) {
        close(self->socket);
    }
}
