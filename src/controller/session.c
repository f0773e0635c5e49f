#include "controller/emulation.h"
#include "controller/exchange.h"
#include "controller/session_internal.h"
#include "host/placement.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 256 };

static wb_status spawn(wb_session *session, const wb_far_host *far, wb_error *error)
{
    const wb_session_config *config = &session->config;
    const bool launched = far != NULL;
    char *const *given = launched ? far->launch : config->program;
    char *words[MOST_WORDS + 3];
    size_t count = 0;
    for (; given != NULL && given[count] != NULL; count++) {
        if (count == MOST_WORDS) {
            return wb_fail(error, WB_BAD_INPUT, "a command has at most %d words", MOST_WORDS);
        }
        words[count] = given[count];
    }
    char program[PATH_MAX];
    if (launched && config->peer_program != NULL) {
        words[count++] = (char *)config->peer_program;
    } else if (launched || given == NULL) {
        if (realpath("/proc/self/exe", program) == NULL) {
            return wb_fail_errno(error, WB_FAILED, "cannot find this program through /proc");
        }
        words[count++] = program;
    }
    words[count++] = "peer";
    words[count] = NULL;
    return wb_agents_spawn(&session->agents,
                           launched ? wb_pool_text(session->pool, "the agent on %s", far->name)
                                    : "this host's agent",
                           launched, words, error);
}

static wb_status explain_no_hello(const wb_session *session, wb_error *error)
{
    const wb_session_config *config = &session->config;
    const wb_agent *agents = session->agents.agents;
    const wb_agent *agent = agents;
    while (!agent->lost && agent + 1 < agents + session->agents.agent_count) {
        agent++;
    }
    const char *said = agent->channel.noise[0] != '\0' ? "; it last said: " : "";
    if (!agent->lost || (config->interrupted != NULL && *config->interrupted != 0)) {
        return WB_FAILED;
    }
    if (agent->launched) {
        const wb_far_host *far = &config->far_hosts[agent - agents - 1];
        return wb_fail(error, WB_FAILED,
                       "%s did not start a wirebench on the far host %s, where it must have "
                       "this one's path, or that of --peer-program%s%s",
                       far->launch[0], far->name, said, agent->channel.noise);
    }
    if (config->program != NULL) {
        return wb_fail(error, WB_BAD_INPUT, "the command %s does not start a wirebench%s%s",
                       config->program[0], said, agent->channel.noise);
    }
    return WB_FAILED;
}

static wb_status greet(wb_session *session, wb_error *error)
{
    wb_agent_pool *agents = &session->agents;
    if (wb_agents_await_all(agents, WB_CONTROL_HELLO, error) != WB_OK) {
        return explain_no_hello(session, error);
    }
    const char *here = wb_fields_text(&agents->agents[0].hello->build, "version");
    for (size_t at = 0; at < agents->agent_count; at++) {
        const wb_control *hello = agents->agents[at].hello;
        const char *there = wb_fields_text(&hello->build, "version");
        if (hello->protocol != WB_PROTOCOL) {
            return wb_fail(error, WB_BAD_INPUT,
                           "the other wirebench (version %s) speaks control protocol %u, and this "
                           "one %d; install the same version",
                           there, hello->protocol, WB_PROTOCOL);
        }
        if (strcmp(here, there) != 0) {
            return wb_fail(error, WB_BAD_INPUT,
                           "the far host has wirebench version %s, and this one %s; install the "
                           "same version on both",
                           there, here);
        }
    }
    return WB_OK;
}

/* Each of two hosts is asked only about its own half of --cpus. */
static const char *cpus_for(const wb_session *session, bool far)
{
    const char *cpus = session->config.where.cpus;
    const char *comma = strchr(cpus, ',');
    if (!wb_session_spans_hosts(session) || comma == NULL || strchr(comma + 1, ',') != NULL) {
        return cpus;
    }
    const char *half = far ? comma + 1 : cpus;
    const int length = (int)strcspn(half, ",");
    return wb_pool_text(session->pool, "%.*s,%.*s", length, half, length, half);
}

static wb_status place(wb_session *session, wb_error *error)
{
    wb_agent_pool *agents = &session->agents;
    for (wb_agent *agent = agents->agents; agent < agents->agents + agents->agent_count; agent++) {
        wb_control order = {
            .type = WB_CONTROL_PLACE, .where = session->config.where, .far = agent->launched};
        order.where.cpus = cpus_for(session, agent->launched);
        wb_agents_send(agents, agent, &order);
    }
    WB_TRY(wb_agents_await_all(agents, WB_CONTROL_PLACED, error));
    for (size_t at = 0; at < agents->agent_count; at++) {
        const wb_host_placement *placement = agents->agents[at].placed->placement;
        if (placement == NULL || placement->cpus.count != 2) {
            return wb_fail(error, WB_FAILED, "%s did not name its CPUs", agents->agents[at].name);
        }
    }
    return WB_OK;
}

/* The nodes of a graph may well reach each other where this host does not reach them, so only a
 * pair needs its probe to succeed. One failure ends the probing, since each takes seconds. */
static wb_status probe_links(wb_session *session, wb_error *error)
{
    const wb_session_config *config = &session->config;
    wb_status status = wb_session_level(session) < 2 ? WB_AGAIN : WB_OK;
    for (size_t at = 0; at < config->far_count; at++) {
        wb_far_link *link = WB_APPEND(session->pool, session->links.items, session->links.count);
        *link = (wb_far_link){
            .agents = {wb_session_agent(session, 0), wb_session_agent(session, at + 1)},
            .addresses = {config->local_address, config->far_hosts[at].address},
            .ports = config->ports};
        status = status == WB_OK ? wb_link_probe(&session->agents, link, error) : status;
    }
    const bool needed = config->launch_command != NULL || session->agents.broken;
    return needed && status != WB_AGAIN ? status : WB_OK;
}

static wb_status start(wb_session *session, wb_error *error)
{
    if (!wb_session_spans_hosts(session) && session->config.peer_program != NULL) {
        return wb_fail(error, WB_BAD_INPUT, "--peer-program needs --launch, or another far host");
    }
    if (wb_session_spans_hosts(session) && session->config.local_address == NULL) {
        return wb_fail(error, WB_BAD_INPUT,
                       "the far hosts need this host's address: give --local-addr, or in a "
                       "scenario an `addr` for the host `local`");
    }
    WB_TRY(spawn(session, NULL, error));
    for (size_t at = 0; at < session->config.far_count; at++) {
        WB_TRY(spawn(session, &session->config.far_hosts[at], error));
    }
    WB_TRY(greet(session, error));
    /* An agent of level 1 has one worker, so each end needs its own. */
    if (session->agents.agent_count == 1 && wb_session_level(session) < 2) {
        WB_TRY(spawn(session, NULL, error));
        WB_TRY(greet(session, error));
    }
    WB_TRY(place(session, error));
    return probe_links(session, error);
}

wb_status wb_session_open(wb_pool *pool, const wb_session_config *config, wb_session **session,
                          wb_error *error)
{
    wb_session *opened = wb_pool_alloc(pool, 1, sizeof *opened);
    opened->pool = opened->agents.pool = opened->agents.lasting_pool = pool;
    opened->config = *config;
    opened->agents.interrupted = config->interrupted;
    opened->agents.keeps_interrupted_round = config->keeps_interrupted_round;
    opened->agents.say_lost = config->say_lost;
    opened->agents.say_progress = config->say_progress;
    const wb_status status = start(opened, error);
    if (status != WB_OK) {
        wb_session_close(opened);
        return status;
    }
    *session = opened;
    return WB_OK;
}

void wb_session_close(wb_session *session)
{
    if (session != NULL) {
        wb_agents_close(&session->agents);
    }
}

const wb_session_config *wb_session_config_of(const wb_session *session)
{
    return &session->config;
}

size_t wb_session_host_count(const wb_session *session)
{
    return 1 + session->config.far_count;
}

const char *wb_session_host_name(const wb_session *session, size_t host)
{
    return host == 0 ? "local" : session->config.far_hosts[host - 1].name;
}

const char *wb_session_host_address(const wb_session *session, size_t host)
{
    return host == 0 ? session->config.local_address : session->config.far_hosts[host - 1].address;
}

const wb_control *wb_session_host(const wb_session *session, size_t host)
{
    return wb_session_agent((wb_session *)session, host)->placed;
}

bool wb_session_share_kernel(const wb_session *session, size_t one, size_t other)
{
    return wb_agents_share_kernel(&session->agents.agents[one], &session->agents.agents[other]);
}

const char *wb_session_host_loss(const wb_session *session, size_t host)
{
    return session->agents.agents[host].lost;
}

bool wb_session_spans_hosts(const wb_session *session)
{
    return session->config.far_count > 0;
}

const wb_network *wb_session_network(const wb_session *session, const wb_spec *spec)
{
    return wb_spec_has(spec, WB_SETTING_link) ? wb_emulation_network(session->pool, spec->link)
           : session->links.count > 0         ? session->links.items->network
                                              : NULL;
}

bool wb_session_ends_overlap(const wb_session *session)
{
    const wb_host_placement *here = wb_session_host(session, WB_INITIATOR)->placement;
    const wb_host_placement *there = wb_session_host(session, WB_RESPONDER)->placement;
    if (!wb_session_spans_hosts(session)) {
        return here->overlaps;
    }
    return wb_session_share_kernel(session, WB_INITIATOR, WB_RESPONDER) &&
           wb_cpu_lists_overlap(here->cpus.items[WB_INITIATOR], there->cpus.items[WB_RESPONDER]);
}

uint32_t wb_session_level(const wb_session *session)
{
    uint32_t level = WB_PROTOCOL_LEVEL;
    for (size_t at = 0; at < session->agents.agent_count; at++) {
        level = WB_MIN(level, session->agents.agents[at].hello->level);
    }
    return WB_MAX(level, 1);
}

static wb_transport_info *find(const wb_known_transports *known, const char *name)
{
    for (size_t at = 0; at < known->count; at++) {
        if (strcmp(known->items[at]->name, name) == 0) {
            return known->items[at];
        }
    }
    return NULL;
}

static wb_status check_path(const wb_session *session, const wb_transport_info *info,
                            const wb_transport_info *namesake, wb_error *error)
{
    if (wb_session_level(session) < 2) {
        return wb_fail(error, WB_BAD_INPUT,
                       "that wirebench is too old to load a plugin by its path; use its name and "
                       "WIREBENCH_PLUGIN_PATH");
    }
    if (info->available && (wb_registry_is_builtin(info->name) ||
                            (namesake != NULL && strcmp(namesake->path, info->path) != 0))) {
        return wb_fail(error, WB_BAD_INPUT,
                       "%s calls itself %s, as another transport of this run does; `wirebench ab` "
                       "compares two builds of one plugin",
                       info->path, info->name);
    }
    return info->available ? WB_OK : wb_fail(error, WB_BAD_INPUT, "%s", info->reason);
}

wb_status wb_session_transport(wb_session *session, wb_role role, const char *name,
                               const wb_transport_info **info, wb_error *error)
{
    role = wb_session_spans_hosts(session) ? role : WB_INITIATOR;
    wb_known_transports *known = &session->transports[role];
    if ((*info = find(known, name)) != NULL) {
        return WB_OK;
    }
    /* The far host has a plugin where this one has it. */
    const wb_transport_info *here = find(&session->transports[WB_INITIATOR], name);
    const char *source = here != NULL && here->named_by_path ? here->path : name;
    wb_transport_info *found = wb_pool_alloc(session->pool, 1, sizeof *found);
    const wb_status status = wb_exchange_describe(&session->agents, wb_session_agent(session, role),
                                                  role, source, found, error);
    if (status != WB_OK && (session->agents.broken || status == WB_BAD_INPUT)) {
        return status;
    }
    if (status != WB_OK) {
        wb_error_prefix(error, "loading %s failed", source);
        *found = wb_transport_info_unavailable(session->pool, name, error->text);
        found->crashed = true;
    }
    found->named_by_path = strchr(source, '/') != NULL;
    if (strchr(name, '/') != NULL) {
        WB_TRY(check_path(session, found, find(known, found->name), error));
    } else {
        found->name = wb_pool_text(session->pool, "%s", name);
    }
    *info = *WB_APPEND(session->pool, known->items, known->count) = found;
    return WB_OK;
}

void wb_session_rename_transport(wb_session *session, const char *from, const char *to)
{
    find(&session->transports[WB_INITIATOR], from)->name = to;
}
