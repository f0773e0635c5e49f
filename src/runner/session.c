#include "runner/exchange.h"
#include "runner/inside.h"
#include "transport/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 256 };

static wb_status spawn(wb_session *session, wb_role role, wb_error *error)
{
    const wb_session_config *config = &session->config;
    const bool launched = role == WB_RESPONDER && config->launch != NULL;
    char *const *given = launched ? config->launch : config->program;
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
    session->agents.ends[role].launched = launched;
    return wb_agents_spawn(&session->agents, role, words, error);
}

static wb_status explain_no_hello(const wb_session *session, wb_error *error)
{
    const wb_session_config *config = &session->config;
    const wb_agent *ends = session->agents.ends;
    const wb_agent *agent = &ends[ends[WB_INITIATOR].lost ? WB_INITIATOR : WB_RESPONDER];
    const char *said = agent->channel.noise[0] != '\0' ? "; it last said: " : "";
    if (!agent->lost || (config->interrupted != NULL && *config->interrupted != 0)) {
        return WB_FAILED;
    }
    if (agent->launched) {
        return wb_fail(error, WB_FAILED,
                       "--launch: %s did not start a wirebench on the far host, where it must have "
                       "this one's path, or that of --peer-program%s%s",
                       config->launch[0], said, agent->channel.noise);
    }
    if (config->program != NULL) {
        return wb_fail(error, WB_BAD_INPUT, "the command %s does not start a wirebench%s%s",
                       config->program[0], said, agent->channel.noise);
    }
    return WB_FAILED;
}

static wb_status greet(wb_session *session, wb_error *error)
{
    const json_t *hellos[2];
    for (wb_role role = WB_INITIATOR; role <= WB_RESPONDER; role++) {
        if (wb_agents_await(&session->agents, role, "hello", &hellos[role], error) != WB_OK) {
            return explain_no_hello(session, error);
        }
        if (wb_json_count(hellos[role], "protocol") != WB_PROTOCOL) {
            return wb_fail(error, WB_BAD_INPUT,
                           "the other wirebench (version %s) speaks control protocol %g, and this "
                           "one %d; install the same version",
                           wb_json_text(json_object_get(hellos[role], "build"), "version"),
                           wb_json_number(hellos[role], "protocol"), WB_PROTOCOL);
        }
    }
    const char *here = wb_json_text(json_object_get(hellos[WB_INITIATOR], "build"), "version");
    const char *there = wb_json_text(json_object_get(hellos[WB_RESPONDER], "build"), "version");
    if (strcmp(here, there) != 0) {
        return wb_fail(error, WB_BAD_INPUT,
                       "the far host has wirebench version %s, and this one %s; install the same "
                       "version on both",
                       there, here);
    }
    return WB_OK;
}

/* Each of two hosts is asked only about its own half of --cpus. */
static json_t *cpus_for(const wb_session_config *config, wb_role role)
{
    const char *cpus = config->placement.cpus;
    const char *comma = cpus != NULL ? strchr(cpus, ',') : NULL;
    if (config->launch == NULL || comma == NULL || strchr(comma + 1, ',') != NULL) {
        return cpus != NULL ? wb_json_string(cpus) : json_null();
    }
    const char *half = role == WB_INITIATOR ? cpus : comma + 1;
    const int length = (int)strcspn(half, ",");
    char both[4 * WB_CPU_LIST_MAX];
    snprintf(both, sizeof both, "%.*s,%.*s", length, half, length, half);
    return wb_json_string(both);
}

static wb_status place(wb_session *session, wb_error *error)
{
    const wb_session_config *config = &session->config;
    for (wb_role role = WB_INITIATOR; role <= WB_RESPONDER; role++) {
        wb_agents_send(&session->agents, role,
                       json_pack("{ss so si si sb sb}", "type", "place", "cpus",
                                 cpus_for(config, role), "numa_node", config->placement.numa_node,
                                 "rt_priority", config->placement.rt_priority, "responder",
                                 role == WB_RESPONDER, "launched",
                                 session->agents.ends[role].launched));
    }
    for (wb_role role = WB_INITIATOR; role <= WB_RESPONDER; role++) {
        const json_t *placed;
        WB_TRY(wb_agents_await(&session->agents, role, "placed", &placed, error));
        session->agents.ends[role].facts = json_incref((json_t *)placed);
    }
    return WB_OK;
}

static wb_status start(wb_session *session, wb_error *error)
{
    WB_TRY(spawn(session, WB_INITIATOR, error));
    WB_TRY(spawn(session, WB_RESPONDER, error));
    WB_TRY(greet(session, error));
    return place(session, error);
}

wb_status wb_session_open(const wb_session_config *config, wb_session **session, wb_error *error)
{
    wb_session *opened = calloc(1, sizeof *opened);
    if (opened == NULL) {
        return wb_fail_memory(error);
    }
    opened->config = *config;
    opened->agents.interrupted = config->interrupted;
    opened->transports[WB_INITIATOR] = json_object();
    opened->transports[WB_RESPONDER] = json_object();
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
        json_decref(session->transports[WB_INITIATOR]);
        json_decref(session->transports[WB_RESPONDER]);
        free(session);
    }
}

const json_t *wb_session_agent(const wb_session *session, wb_role role)
{
    return session->agents.ends[role].facts;
}

bool wb_session_spans_hosts(const wb_session *session)
{
    return session->config.launch != NULL;
}

wb_status wb_session_transport(wb_session *session, wb_role role, const char *name,
                               const json_t **description, wb_error *error)
{
    role = wb_session_spans_hosts(session) ? role : WB_INITIATOR;
    if (json_object_get(session->transports[role], name) == NULL) {
        json_t *found = NULL;
        const wb_status status = wb_exchange_describe(&session->agents, role, name, &found, error);
        if (status != WB_OK && (session->agents.broken || status == WB_BAD_INPUT)) {
            return status;
        }
        if (status != WB_OK) {
            wb_error_prefix(error, "loading %s failed", name);
            found = wb_catalog_unavailable(name, error->text);
            wb_json_set_bool(found, "crashed", true);
        }
        json_object_set_new(session->transports[role], name, found);
    }
    *description = json_object_get(session->transports[role], name);
    return WB_OK;
}
