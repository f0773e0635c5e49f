#include "model/job.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void wb_job_follow_address(wb_job *job, const char *address)
{
    if (job->initiator_address[0] == '\0' && strstr(address, "[::1]") != NULL) {
        job->initiator_address = job->responder_address = "::1";
    }
}

wb_hosts wb_job_hosts(wb_pool *pool, const wb_job *job, wb_role role)
{
    const char *const given[] = {job->initiator_address, job->responder_address};
    const wb_network *network = job->network;
    const bool nat = network != NULL && network->nat;
    const char *const *own = nat ? network->own_address : given;
    wb_hosts hosts = {own[role], nat ? network->outer_address[!role] : own[!role], own[!role]};
    /* A link-local address ends in the name of an interface, and each host has its own names. */
    const char *scope = strchr(hosts.local, '%');
    if (scope != NULL) {
        hosts.peer = wb_pool_text(pool, "%.*s%s", (int)strcspn(hosts.peer, "%"), hosts.peer, scope);
    }
    return hosts;
}

const char *wb_hosts_translate(wb_pool *pool, wb_hosts hosts, const char *address)
{
    const size_t length = strlen(hosts.peer_at_home);
    for (const char *at = address; length > 0 && (at = strstr(at, hosts.peer_at_home)) != NULL;
         at++) {
        if ((at == address || !isalnum((unsigned char)at[-1])) &&
            !isalnum((unsigned char)at[length])) {
            const size_t before = (size_t)(at - address);
            address = wb_pool_text(pool, "%.*s%s%s", (int)before, address, hosts.peer, at + length);
            at = address + before + strlen(hosts.peer) - 1;
        }
    }
    return address;
}

const char *wb_job_temporary(void)
{
    const char *temporary = getenv("TMPDIR");
    return temporary != NULL && temporary[0] != '\0' ? temporary : "/tmp";
}

bool wb_job_scratch_path(const wb_job *job, uint32_t worker, const char *temporary, char *path,
                         size_t size)
{
    /* With a precision of 0, worker and host 0 have no digit, as in release 0.1.0. */
    const int length = snprintf(path, size, "%s/wirebench-%s-%.0u%c%.0u", temporary, job->run_id,
                                worker, job->responder ? 'r' : 'i', job->host);
    return wb_is_name(job->run_id) && (size_t)length < size;
}
