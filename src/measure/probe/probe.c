/* How the two ends of a probe find each other, and what that says of firewalls and NAT. */
#include "measure/probe/probe.h"

#include "measure/probe/wire.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* How long it calls: when nothing passes; when the protocols disagree, as loss can make them; and
 * when both pass outwards only. */
#define SILENCE_NS (4 * WB_SECOND)
#define OTHER_PROTOCOL_NS (2500 * WB_MS)
#define OTHER_WAY_NS (300 * WB_MS)
#define FIRST_PAUSE_NS (5 * WB_MS)
#define LONGEST_PAUSE_NS (100 * WB_MS)

static wb_status open_socket(const wb_probe *self, int type, int *fd, uint16_t *port)
{
    wb_address bound = self->local;
    WB_TRY(wb_socket_open_bound(&bound, type | SOCK_NONBLOCK, fd, &self->context->error));
    *port = wb_address_port(&bound);
    if (type == SOCK_STREAM) {
        wb_socket_set(*fd, IPPROTO_TCP, TCP_NODELAY, 1);
        wb_socket_reset_on_close(*fd);
    } else {
        wb_socket_set(*fd, SOL_SOCKET, SO_TIMESTAMPNS, 1);
        wb_socket_ask_buffer(*fd, SO_RCVBUF, 4 * WB_MIB);
        wb_socket_ask_buffer(*fd, SO_SNDBUF, 4 * WB_MIB);
    }
    return WB_OK;
}

/* An address that is not this host's may be one that NAT passes on to it. Then the probe binds the
 * address from which the other host is reached. */
static wb_status find_own_address(wb_probe *self, const wb_hosts *hosts, const char *flag)
{
    wb_error *error = &self->context->error;
    if (wb_address_resolve(hosts->local, 0, AF_UNSPEC, &self->local, error) == WB_OK &&
        !wb_socket_is_foreign(&self->local)) {
        return WB_OK;
    }
    wb_address peer;
    int fd;
    if (wb_address_resolve(hosts->peer, 1, AF_UNSPEC, &peer, error) == WB_OK &&
        wb_socket_is_foreign(&peer) &&
        wb_socket_open(peer.any.sa_family, SOCK_DGRAM, &fd, error) == WB_OK) {
        self->local = (wb_address){.length = sizeof self->local.v6};
        const bool routed = connect(fd, &peer.any, peer.length) == 0 &&
                            getsockname(fd, &self->local.any, &self->local.length) == 0;
        close(fd);
        wb_address_set_port(&self->local, 0);
        if (routed) {
            return WB_OK;
        }
    }
    return wb_fail(error, WB_BAD_INPUT, "%s %s is not an address of that host", flag, hosts->local);
}

wb_status wb_probe_open(wb_worker_context *context, wb_probe **opened, char address[WB_ADDRESS_MAX])
{
    const wb_job *job = &context->job;
    const wb_role role = wb_job_role(job);
    wb_probe *self = *opened = wb_pool_alloc(context->pool, 1, sizeof *self);
    self->context = context;
    self->token = strtoull(job->run_id, NULL, 16);
    self->listener = -1;
    for (wb_probe_way way = 0; way < WB_PROBE_WAYS; way++) {
        self->lines[way].fd = -1;
        self->lines[way].stream = self->lines[way].refused = way >= WB_TCP_OUT;
    }
    const wb_hosts hosts = wb_job_hosts(context->pool, job, role);
    WB_TRY(find_own_address(self, &hosts, wb_job_address_flag(role)));
    self->local.first_port = (uint16_t)job->ports.first;
    self->local.last_port = (uint16_t)job->ports.last;
    wb_probe_host_of(&self->local, self->own_host[role]);
    uint16_t ports[WB_PROBE_WAYS];
    for (wb_probe_way way = 0; way < WB_PROBE_WAYS; way++) {
        WB_TRY(open_socket(self, self->lines[way].stream ? SOCK_STREAM : SOCK_DGRAM,
                           way == WB_TCP_IN ? &self->listener : &self->lines[way].fd, &ports[way]));
    }
    if (listen(self->listener, SOMAXCONN) != 0) {
        return wb_fail_errno(&context->error, WB_FAILED, "cannot listen for TCP");
    }
    snprintf(address, WB_ADDRESS_MAX, "%u %u %s", ports[WB_UDP_IN], ports[WB_TCP_IN],
             self->own_host[role]);
    return WB_OK;
}

wb_status wb_probe_connect(wb_probe *self, const char *address)
{
    wb_worker_context *context = self->context;
    const wb_role role = wb_job_role(&context->job);
    const char *host = wb_job_hosts(context->pool, &context->job, role).peer;
    char *rest = (char *)address;
    for (wb_probe_way way = WB_UDP_OUT; way <= WB_TCP_OUT; way += WB_TCP_OUT) {
        WB_TRY(wb_address_resolve(host, (uint16_t)strtoul(rest, &rest, 10), AF_UNSPEC,
                                  &self->lines[way].peer, &context->error));
    }
    sscanf(rest, "%45s", self->own_host[!role]);
    return WB_OK;
}

void wb_probe_close(wb_probe *self)
{
    for (wb_probe_way way = 0; way <= WB_PROBE_WAYS; way++) {
        const int fd = way < WB_PROBE_WAYS ? self->lines[way].fd : self->listener;
        if (fd >= 0) {
            close(fd);
        }
    }
}

/* TCP repeats a lost SYN only after a second, so a call that is overdue starts afresh. */
static void call(wb_probe *self, bool overdue)
{
    for (wb_probe_way way = WB_UDP_OUT; way <= WB_TCP_OUT; way += WB_TCP_OUT) {
        wb_probe_line *line = &self->lines[way];
        if (line->heard) {
            continue;
        }
        const bool sent =
            !line->refused && wb_probe_send(self, line, (wb_probe_packet){.kind = WB_PROBE_CALL});
        if (line->stream && !sent && (line->refused || overdue)) {
            (void)!connect(line->fd, &(struct sockaddr){.sa_family = AF_UNSPEC},
                           sizeof(struct sockaddr));
            line->refused =
                connect(line->fd, &line->peer.any, line->peer.length) != 0 && errno != EINPROGRESS;
        }
    }
}

static wb_passage passage_of(const wb_probe *self, wb_probe_way out)
{
    const bool in = self->lines[out + 1].heard;
    return self->lines[out].heard ? in ? WB_PASSES_BOTH_WAYS : WB_PASSES_OUT
           : in                   ? WB_PASSES_IN
                                  : WB_PASSES_NOT;
}

static const wb_probe_line *best_line(const wb_probe *self)
{
    for (wb_probe_way way = 0; way < WB_PROBE_WAYS; way++) {
        if (self->lines[way].heard) {
            return &self->lines[way];
        }
    }
    return NULL;
}

static bool was_answered(const wb_probe *self)
{
    return self->lines[WB_UDP_OUT].heard || self->lines[WB_TCP_OUT].heard;
}

/* How long the initiator goes on calling, once something has been heard after `trip_ns`. */
static int64_t calling_ns(const wb_probe *self, int64_t trip_ns)
{
    const wb_job *job = &self->context->job;
    const wb_passage udp = passage_of(self, WB_UDP_OUT);
    const wb_passage tcp = passage_of(self, WB_TCP_OUT);
    if (job->probe != WB_PROBE_LINK) {
        const bool awaits_udp = udp == WB_PASSES_NOT &&
                                wb_network_passage(job->network, WB_MEDIUM_UDP) != WB_PASSES_NOT;
        return awaits_udp ? 2 * trip_ns + LONGEST_PAUSE_NS : 0;
    }
    if (udp == WB_PASSES_BOTH_WAYS && tcp == WB_PASSES_BOTH_WAYS) {
        return 0;
    }
    const bool sure = udp == tcp && was_answered(self);
    return 6 * trip_ns + (sure ? OTHER_WAY_NS : OTHER_PROTOCOL_NS);
}

/* Calls and answers: a responder until it is told to stop. `trip_ns` is a first guess. */
static wb_status meet(wb_probe *self, int64_t *trip_ns)
{
    const int64_t start = wb_now_ns();
    int64_t call_at = start;
    int64_t redial_at = start;
    bool answered = false;
    for (int64_t now = start, pause_ns = FIRST_PAUSE_NS;; now = wb_now_ns()) {
        /* A call that came in shows only one direction, and an answer the whole round trip. */
        if (*trip_ns == 0 ? best_line(self) != NULL : !answered && was_answered(self)) {
            *trip_ns = now - start + 1;
            answered = was_answered(self);
        }
        if (!self->context->job.responder &&
            now - start > (*trip_ns > 0 ? calling_ns(self, *trip_ns) : SILENCE_NS)) {
            return WB_OK;
        }
        if (now >= call_at) {
            const bool overdue = answered && now - redial_at > 2 * *trip_ns + LONGEST_PAUSE_NS;
            call(self, overdue);
            redial_at = overdue ? now : redial_at;
            call_at = now + pause_ns;
            pause_ns = WB_MIN(2 * pause_ns, LONGEST_PAUSE_NS);
        }
        WB_TRY(wb_probe_listen(self, call_at - now));
    }
}

static bool is_host(const char *given, const char *host)
{
    return strcspn(given, "%") == strlen(host) && strncmp(given, host, strlen(host)) == 0;
}

/* An address that was given must be its host's own, or be shown to lead there. */
static wb_status note_addresses(const wb_probe *self, wb_network *network)
{
    wb_worker_context *context = self->context;
    const char *const given[] = {context->job.initiator_address, context->job.responder_address};
    const wb_probe_line *lines = self->lines;
    const wb_probe_line *in = &lines[lines[WB_UDP_IN].heard ? WB_UDP_IN : WB_TCP_IN];
    const bool reached[] = {in->heard, was_answered(self)};
    char caller[WB_PROBE_HOST_MAX] = "";
    if (in->heard) {
        wb_probe_host_of(&in->peer, caller);
    }
    const char *const seen_as[] = {self->seen_as, caller};
    const char *outer[2];
    for (wb_role role = WB_INITIATOR; role <= WB_RESPONDER; role++) {
        const char *own = self->own_host[role];
        const bool translated = seen_as[role][0] != '\0' && strcmp(seen_as[role], own) != 0;
        if (!is_host(given[role], own) && !reached[role] && !translated) {
            return wb_fail(&context->error, WB_BAD_INPUT,
                           "%s %s is not an address of that host, and no NAT passes it on",
                           wb_job_address_flag(role), given[role]);
        }
        const bool calls = (role == WB_INITIATOR) == reached[WB_RESPONDER];
        outer[role] = calls && seen_as[role][0] != '\0' ? seen_as[role] : given[role];
        network->nat |= !is_host(outer[role], own);
    }
    for (wb_role role = WB_INITIATOR; network->nat && role <= WB_RESPONDER; role++) {
        network->own_address[role] = self->own_host[role];
        network->outer_address[role] = wb_pool_text(context->pool, "%s", outer[role]);
    }
    return WB_OK;
}

wb_status wb_probe_run(wb_probe *self)
{
    wb_worker_context *context = self->context;
    int64_t trip_ns = 0;
    const wb_status status = meet(self, &trip_ns);
    if (context->job.responder) {
        return WB_OK;
    }
    WB_TRY(status);
    wb_network *network = wb_pool_alloc(context->pool, 1, sizeof *network);
    if (context->job.probe == WB_PROBE_LINK) {
        network->udp = passage_of(self, WB_UDP_OUT);
        network->tcp = passage_of(self, WB_TCP_OUT);
        WB_TRY(note_addresses(self, network));
        context->report.network = network;
    }
    if (best_line(self) == NULL) {
        return wb_fail(
            &context->error, WB_FAILED, "neither UDP nor TCP passes, in either direction%s",
            context->job.probe != WB_PROBE_LINK
                ? ""
                : ". Check the addresses. Through a firewall, open a range of ports and name it "
                  "with --ports. Behind NAT, one of the hosts must be reachable from the other");
    }
    return wb_probe_survey(self, best_line(self), trip_ns, network, &context->report.clock);
}
