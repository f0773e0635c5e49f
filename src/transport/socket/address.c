#include "transport/socket/address.h"

#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static wb_status refuse(const char *text, const char *cause, wb_error *error)
{
    return wb_fail(error, WB_BAD_INPUT,
                   "'%.80s' %s; write an address as 127.0.0.1:7400, [::1]:7400 or host:7400", text,
                   cause);
}

wb_status wb_address_split(const char *text, char host[WB_ADDRESS_MAX], uint16_t *port,
                           wb_error *error)
{
    static const char blanks[] = " \t\r\n";
    text += strspn(text, blanks);
    const bool bracketed = text[0] == '[';
    const char *name = text + bracketed;
    const size_t name_length = strcspn(name, bracketed ? "]" : ":");
    const char *colon = name + name_length + (name[name_length] == ']');
    if (*colon != ':') {
        return refuse(text, "has no port", error);
    }
    if (!bracketed && strchr(colon + 1, ':') != NULL) {
        return refuse(text, "has several colons outside brackets", error);
    }
    if (name_length == 0 || name_length >= WB_ADDRESS_MAX) {
        return refuse(text, name_length == 0 ? "has no host" : "has too long a host name", error);
    }
    char *end;
    const unsigned long number = strtoul(colon + 1, &end, 10);
    if (!isdigit((unsigned char)colon[1]) || end[strspn(end, blanks)] != '\0' ||
        number > UINT16_MAX) {
        return refuse(text, "has no port from 0 to 65535", error);
    }
    memcpy(host, name, name_length);
    host[name_length] = '\0';
    *port = (uint16_t)number;
    return WB_OK;
}

wb_status wb_address_resolve(const char *host, uint16_t port, int family, wb_address *address,
                             wb_error *error)
{
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    const struct addrinfo hints = {
        .ai_family = family, .ai_socktype = SOCK_DGRAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    const int result = getaddrinfo(host, service, &hints, &found);
    if (result != 0) {
        const char *kind = family == AF_INET ? "IPv4" : family == AF_INET6 ? "IPv6" : "IP";
        return wb_fail(error, WB_BAD_INPUT, "'%.80s' has no %s address: %s", host, kind,
                       gai_strerror(result));
    }
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *next = found->ai_next; next != NULL; next = next->ai_next) {
        if (chosen->ai_family != AF_INET && next->ai_family == AF_INET) {
            chosen = next;
        }
    }
    *address = (wb_address){.length = chosen->ai_addrlen};
    memcpy(&address->v6, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return WB_OK;
}

wb_status wb_address_parse(const char *text, int family, wb_address *address, wb_error *error)
{
    char host[WB_ADDRESS_MAX];
    uint16_t port;
    WB_TRY(wb_address_split(text, host, &port, error));
    return wb_address_resolve(host, port, family, address, error);
}

wb_status wb_address_unix(const char *text, wb_address *address, wb_error *error)
{
    const size_t length = strlen(text);
    if (length >= sizeof address->local.sun_path) {
        return wb_fail(error, WB_FAILED,
                       "the socket path %s is over the kernel's limit of %zu bytes; set TMPDIR to "
                       "a shorter folder",
                       text, sizeof address->local.sun_path - 1);
    }
    *address = (wb_address){.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)};
    address->local = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->local.sun_path, text, length);
    if (text[0] == '@') {
        address->local.sun_path[0] = '\0';
    }
    return WB_OK;
}

wb_address_text wb_address_format(const wb_address *address)
{
    wb_address_text out;
    if (address->any.sa_family == AF_UNIX) {
        const char *path = address->local.sun_path;
        const bool abstract = path[0] == '\0';
        snprintf(out.text, sizeof out.text, "%s%s", abstract ? "@" : "", path + abstract);
        return out;
    }
    char host[WB_ADDRESS_MAX / 2] = "?";
    getnameinfo(&address->any, address->length, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    snprintf(out.text, sizeof out.text, address->any.sa_family == AF_INET6 ? "[%s]:%u" : "%s:%u",
             host, wb_address_port(address));
    return out;
}

uint16_t wb_address_port(const wb_address *address)
{
    return ntohs(address->any.sa_family == AF_INET6 ? address->v6.sin6_port : address->v4.sin_port);
}

void wb_address_set_port(wb_address *address, uint16_t port)
{
    *(address->any.sa_family == AF_INET6 ? &address->v6.sin6_port : &address->v4.sin_port) =
        htons(port);
}

bool wb_address_is_wildcard(const wb_address *address)
{
    return address->any.sa_family == AF_INET6 ? IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr)
                                              : address->v4.sin_addr.s_addr == INADDR_ANY;
}

bool wb_address_same_host(const wb_address *one, const wb_address *other)
{
    if (one->any.sa_family != other->any.sa_family) {
        return false;
    }
    return one->any.sa_family == AF_INET6
               ? IN6_ARE_ADDR_EQUAL(&one->v6.sin6_addr, &other->v6.sin6_addr)
               : one->v4.sin_addr.s_addr == other->v4.sin_addr.s_addr;
}

bool wb_address_is_loopback(const wb_address *address)
{
    if (address->any.sa_family != AF_INET6) {
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    const struct in6_addr *host = &address->v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(host) ||
           (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET);
}
