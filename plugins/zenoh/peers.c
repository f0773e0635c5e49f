#include "zenoh/peers.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Zenoh sets SO_REUSEADDR too, so it can listen on the port while this socket keeps others off. */
static wb_status reserve_port(zenoh_peers *peers, const char *host, char port[NI_MAXSERV])
{
    const wb_config *config = peers->graph->common;
    struct addrinfo *found;
    if (getaddrinfo(host, "0", &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found) != 0) {
        return plugin_fail(config, WB_BAD_INPUT, "%s is no IP address", host);
    }
    const int own = peers->reserved = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool bound = own >= 0 && bind(own, found->ai_addr, found->ai_addrlen) == 0 &&
                       setsockopt(own, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                       getsockname(own, found->ai_addr, &found->ai_addrlen) == 0 &&
                       getnameinfo(found->ai_addr, found->ai_addrlen, NULL, 0, port, NI_MAXSERV,
                                   NI_NUMERICSERV) == 0;
    const wb_status status =
        bound ? WB_OK : plugin_fail(config, WB_FAILED, "cannot bind %s: %s", host, strerror(errno));
    freeaddrinfo(found);
    return status;
}

wb_status zenoh_peers_open(zenoh_peers *peers, const wb_node_config *graph, char *address)
{
    const char *host = graph->common->local_host != NULL ? graph->common->local_host : "127.0.0.1";
    char port[NI_MAXSERV];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    peers->graph = graph;
    peers->birth_ns = now.tv_sec * PLUGIN_SECOND + now.tv_nsec;
    const wb_status status = reserve_port(peers, host, port);
    if (status == WB_OK) {
        snprintf(peers->own, sizeof peers->own, strchr(host, ':') ? "tcp/[%s]:%s" : "tcp/%s:%s",
                 host, port);
        snprintf(address, WB_ADDRESS_MAX, "%" PRId64 "@%s", peers->birth_ns, peers->own);
    }
    return status;
}

wb_status zenoh_peers_add(zenoh_peers *peers, uint32_t other, const char *address)
{
    const wb_config *config = peers->graph->common;
    char *rest;
    const int64_t birth_ns = strtoll(address, &rest, 10);
    if (*rest != '@' || strlen(rest) > ZENOH_LOCATOR_MAX || other >= WB_MAX_NODES) {
        return plugin_fail(config, WB_FAILED, "'%s' is no address of this plugin", address);
    }
    if (birth_ns > peers->birth_ns || (birth_ns == peers->birth_ns && other > peers->graph->node)) {
        return WB_OK;
    }
    if (peers->joined) {
        return plugin_fail(config, WB_FAILED,
                           "a restarted node cannot come back, since its host's clock is behind "
                           "this one's; synchronise the clocks");
    }
    strcpy(peers->elders[other], rest + 1); /* NOLINT: its length is checked above */
    return WB_OK;
}

wb_status zenoh_peers_join(zenoh_peers *peers, zenoh_settings *settings, z_owned_session_t *session)
{
    char list[WB_MAX_NODES * (ZENOH_LOCATOR_MAX + 3) + 3];
    snprintf(list, sizeof list, "[\"%s\"]", peers->own);
    wb_status status = zenoh_settings_force(settings, "listen/endpoints", list);
    char *end = list + 1;
    for (uint32_t node = 0; node < peers->graph->node_count; node++) {
        if (peers->elders[node][0] != '\0') {
            end = stpcpy(stpcpy(stpcpy(end, "\""), peers->elders[node]), "\",");
        }
    }
    memcpy(end, "]", 2);
    if (status == WB_OK) {
        status = zenoh_settings_force(settings, "connect/endpoints", list);
    }
    peers->joined = true;
    return status == WB_OK
               ? zenoh_check(settings->config, z_open(session, z_move(settings->chosen), NULL),
                             "open a session")
               : status;
}

static void note_token(z_loaned_sample_t *sample, void *context)
{
    zenoh_peers *peers = context;
    z_view_string_t view;
    char key[ZENOH_KEY_MAX];
    z_keyexpr_as_view_string(z_sample_keyexpr(sample), &view);
    snprintf(key, sizeof key, "%.*s", (int)z_string_len(z_loan(view)), z_string_data(z_loan(view)));
    const char *slash = strrchr(key, '/');
    const unsigned long node = slash != NULL ? strtoul(slash + 1, NULL, 10) : WB_MAX_NODES;
    if (node < WB_MAX_NODES && z_sample_kind(sample) == Z_SAMPLE_KIND_PUT) {
        peers->alive[node] = true;
    }
}

wb_status zenoh_peers_announce(zenoh_peers *peers, const z_loaned_session_t *session,
                               z_owned_liveliness_token_t *token)
{
    const wb_config *config = peers->graph->common;
    char text[ZENOH_KEY_MAX];
    z_view_keyexpr_t key;
    z_owned_closure_sample_t callback;
    z_liveliness_subscriber_options_t options;
    z_closure_sample(&callback, note_token, NULL, peers);
    z_liveliness_subscriber_options_default(&options);
    options.history = true;
    snprintf(text, sizeof text, "wirebench/%s/node/*", config->run_id);
    z_view_keyexpr_from_str_unchecked(&key, text);
    z_result_t result = z_liveliness_declare_background_subscriber(session, z_loan(key),
                                                                   z_move(callback), &options);
    if (result == Z_OK) {
        snprintf(text, sizeof text, "wirebench/%s/node/%u", config->run_id, peers->graph->node);
        z_view_keyexpr_from_str_unchecked(&key, text);
        result = z_liveliness_declare_token(session, token, z_loan(key), NULL);
    }
    return zenoh_check(config, result, "declare a liveliness token");
}

bool zenoh_peers_are_alive(const zenoh_peers *peers, const uint32_t *nodes, uint32_t count)
{
    for (uint32_t at = 0; at < count; at++) {
        if (!peers->alive[nodes[at]]) {
            return false;
        }
    }
    return true;
}

void zenoh_peers_close(zenoh_peers *peers)
{
    if (peers->reserved >= 0) {
        close(peers->reserved);
    }
}
