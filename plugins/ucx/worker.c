#include "ucx/worker.h"

#include <errno.h>
#include <glob.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH_AUTO, PATH_SHM, PATH_TCP };
enum { DIAL_MS = 4000, LIST_MAX = 1024 };

const wb_option ucx_options[UCX_OPTIONS] = {
    {"path", WB_OPTION_CHOICE, "auto", "auto|shm|tcp",
     "auto is shm on one host, and UCX's choice of RDMA or tcp between two"}};

static int path_of(const wb_config *config)
{
    return (int)config->options[0].number;
}

bool ucx_uses_memory(const wb_config *config)
{
    return path_of(config) != PATH_TCP && config->local_host == NULL;
}

wb_status ucx_fail(const ucx_worker *self, const char *action, ucs_status_t status)
{
    return plugin_fail(self->config, WB_FAILED, "cannot %s: %s", action, ucs_status_string(status));
}

/* The interface that has this end's address, so that TCP uses no other. */
static void name_interface(const wb_config *config, char list[LIST_MAX])
{
    struct addrinfo *own = NULL;
    struct ifaddrs *all = NULL;
    char wanted[NI_MAXHOST] = "";
    if (getaddrinfo(net_local_host(config), NULL, NULL, &own) == 0) {
        getnameinfo(own->ai_addr, own->ai_addrlen, wanted, sizeof wanted, NULL, 0, NI_NUMERICHOST);
        setenv("UCX_TCP_AF_PRIO", own->ai_family == AF_INET6 ? "inet6" : "inet", 1);
        freeaddrinfo(own);
    }
    /* All of 127/8 is loopback's, though it lists one address. */
    snprintf(list, LIST_MAX, "%s", strncmp(wanted, "127.", 4) == 0 ? "lo" : "");
    if (getifaddrs(&all) != 0) {
        return;
    }
    for (const struct ifaddrs *each = all; each != NULL; each = each->ifa_next) {
        char host[NI_MAXHOST];
        if (each->ifa_addr != NULL &&
            getnameinfo(each->ifa_addr, sizeof(struct sockaddr_in6), host, sizeof host, NULL, 0,
                        NI_NUMERICHOST) == 0 &&
            strcmp(host, wanted) == 0) {
            snprintf(list, LIST_MAX, "%s", each->ifa_name);
        }
    }
    freeifaddrs(all);
}

/* As "mlx5_0:1". */
static void add_rdma_ports(char list[LIST_MAX])
{
    glob_t ports = {0};
    glob("/sys/class/infiniband/*/ports/*", 0, NULL, &ports);
    for (size_t at = 0; at < ports.gl_pathc; at++) {
        char device[64], port[8];
        if (sscanf(ports.gl_pathv[at], "/sys/class/infiniband/%63[^/]/ports/%7s", device, port) ==
            2) {
            snprintf(list + strlen(list), LIST_MAX - strlen(list), ",%s:%s", device, port);
        }
    }
    globfree(&ports);
}

static wb_status make_context(ucx_worker *self)
{
    const wb_config *config = self->config;
    char devices[LIST_MAX] = "all";
    const char *transports = "sm";
    if (!ucx_uses_memory(config)) {
        name_interface(config, devices);
        if (devices[0] == '\0') {
            return plugin_fail(config, WB_FAILED, "no interface has the address %s",
                               net_local_host(config));
        }
        transports = path_of(config) == PATH_TCP ? "tcp" : "^sm,self";
        if (path_of(config) == PATH_AUTO) {
            add_rdma_ports(devices);
        }
    }
    ucp_config_t *settings;
    ucs_status_t status = ucp_config_read(NULL, NULL, &settings);
    if (status != UCS_OK) {
        return ucx_fail(self, "read the UCX_ variables", status);
    }
    const ucp_params_t wanted = {
        .field_mask = UCP_PARAM_FIELD_FEATURES,
        .features = UCP_FEATURE_TAG | (config->wait == WB_WAIT_BLOCK ? UCP_FEATURE_WAKEUP : 0)};
    status = ucp_config_modify(settings, "TLS", transports);
    status = status == UCS_OK ? ucp_config_modify(settings, "NET_DEVICES", devices) : status;
    status = status == UCS_OK ? ucp_init(&wanted, settings, &self->context) : status;
    ucp_config_release(settings);
    return status == UCS_OK ? WB_OK : ucx_fail(self, "start UCX", status);
}

wb_status ucx_worker_start(ucx_worker *self, const wb_config *config, char address[WB_ADDRESS_MAX])
{
    *self = (ucx_worker){.config = config, .events = -1, .listener = -1, .side = -1};
    if (path_of(config) == PATH_SHM && config->local_host != NULL) {
        return plugin_fail(config, WB_UNSUPPORTED, "path=shm cannot cross hosts");
    }
    wb_status status = make_context(self);
    if (status != WB_OK) {
        return status;
    }
    const ucp_worker_params_t wanted = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                        .thread_mode = UCS_THREAD_MODE_SINGLE};
    ucs_status_t made = ucp_worker_create(self->context, &wanted, &self->handle);
    if (made == UCS_OK && config->wait == WB_WAIT_BLOCK) {
        made = ucp_worker_get_efd(self->handle, &self->events);
    }
    if (made != UCS_OK) {
        return ucx_fail(self, "make a worker", made);
    }
    net_place place = {"none", 0};
    status = net_listens(config) ? net_listen(config, &place, &self->listener) : WB_OK;
    net_format("", &place, address);
    return status;
}

/* An address goes behind its length, as two bytes, low one first. */
static wb_status introduce(const ucx_worker *self)
{
    ucp_address_t *own;
    size_t length;
    const ucs_status_t status = ucp_worker_get_address(self->handle, &own, &length);
    if (status != UCS_OK) {
        return ucx_fail(self, "get the worker's address", status);
    }
    const uint8_t prefix[] = {(uint8_t)length, (uint8_t)(length >> 8)};
    const bool sent = length + sizeof prefix <= UCX_ADDRESS_MAX &&
                      send(self->side, prefix, sizeof prefix, MSG_NOSIGNAL | MSG_MORE) > 0 &&
                      send(self->side, own, length, MSG_NOSIGNAL) == (ssize_t)length;
    ucp_worker_release_address(self->handle, own);
    return sent ? WB_OK
                : plugin_fail(self->config, WB_FAILED,
                              "cannot send the worker's address of %zu bytes", length);
}

wb_status ucx_worker_connect(ucx_worker *self, const char *address)
{
    if (self->listener >= 0) {
        return WB_OK;
    }
    net_place place = {0};
    const char *cause = "it is no address";
    if (net_parse(address, strlen(address), &place)) {
        self->side = net_dial(&place, DIAL_MS, &cause);
    }
    if (self->side < 0) {
        return plugin_fail(self->config, WB_FAILED, "cannot connect to %s: %s", address, cause);
    }
    return introduce(self);
}

wb_status ucx_worker_meet(ucx_worker *self)
{
    if (self->far != NULL) {
        return WB_OK;
    }
    if (self->side < 0) {
        self->side = accept4(self->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        return self->side < 0 || introduce(self) == WB_OK ? WB_AGAIN : WB_FAILED;
    }
    const ssize_t got =
        recv(self->side, self->heard + self->heard_bytes, UCX_ADDRESS_MAX - self->heard_bytes, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN)) {
        return plugin_fail(self->config, WB_FAILED, "the far end did not send its address");
    }
    self->heard_bytes += got > 0 ? (size_t)got : 0;
    if (self->heard_bytes < (size_t)2 + self->heard[0] + (size_t)256 * self->heard[1]) {
        return WB_AGAIN;
    }
    const ucp_ep_params_t wanted = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                    .address = (const void *)(self->heard + 2)};
    const ucs_status_t status = ucp_ep_create(self->handle, &wanted, &self->far);
    return status == UCS_OK ? WB_OK : ucx_fail(self, "reach the far worker", status);
}

void ucx_worker_sleep(const ucx_worker *self, int64_t timeout_ns)
{
    if (ucp_worker_arm(self->handle) == UCS_OK) {
        const struct timespec span = plugin_timespec(timeout_ns);
        ppoll(&(struct pollfd){.fd = self->events, .events = POLLIN}, 1, &span, NULL);
    }
}

wb_status ucx_worker_check_far(const ucx_worker *self)
{
    return poll(&(struct pollfd){.fd = self->side, .events = POLLRDHUP}, 1, 0) > 0
               ? plugin_fail(self->config, WB_FAILED, "the far end has gone")
               : WB_OK;
}

/* Before 1.14 the library names its choice only in print, as "lane[0]:  2:posix/memory.0 md[2]". */
static void list_lanes(const ucx_worker *self, char list[LIST_MAX])
{
    char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (file == NULL) {
        return;
    }
    ucp_ep_print_info(self->far, file);
    fclose(file);
    for (const char *lane = text; (lane = strstr(lane, "lane[")) != NULL; lane++) {
        char name[32];
        if (sscanf(lane, "lane[%*[0-9]]: %*[0-9]:%31[^/]", name) == 1 &&
            strstr(list, name) == NULL) {
            const size_t used = strlen(list);
            snprintf(list + used, LIST_MAX - used, "%s%s", used > 0 ? "," : "", name);
        }
    }
    free(text);
}

void ucx_worker_describe(const ucx_worker *self, const wb_describer *describer)
{
    char lanes[LIST_MAX] = "";
    if (self->far != NULL) {
        list_lanes(self, lanes);
    }
    const bool only_tcp = lanes[0] == '\0' || strcmp(lanes, "tcp") == 0;
    describer->text(describer->context, "library_version", ucp_get_version_string());
    describer->text(describer->context, "path",
                    ucx_uses_memory(self->config) ? "shm"
                    : only_tcp                    ? "tcp"
                                                  : "rdma");
    describer->text(describer->context, "lanes", lanes);
    describer->text(describer->context, "reliability", "reliable");
    if (getenv("UCX_TLS") != NULL || getenv("UCX_NET_DEVICES") != NULL) {
        describer->text(describer->context, "warning_ignored",
                        "UCX_TLS and UCX_NET_DEVICES have no effect: the plugin sets them from "
                        "--opt path and this end's address");
    }
}

/* Destroying the worker ends its endpoint without waiting for the far end. */
void ucx_worker_stop(ucx_worker *self)
{
    if (self->handle != NULL) {
        ucp_worker_destroy(self->handle);
    }
    if (self->context != NULL) {
        ucp_cleanup(self->context);
    }
    close(self->listener);
    close(self->side);
}
