#include "transport/contract/suite.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/units.h"
#include "transport/contract/checks.h"
#include "transport/registry.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ENDS = WB_CHECK_NODES, SERVICE = MAX_ENDS };

/* One check in hand. Ends 0 and 1 are the first pair, by wb_role; 2 and 3 are the second.
 * In a graph they are the nodes, and then the successor of the last. The process that keeps the
 * service comes after all of them. */
typedef struct check_run {
    const wb_contract_request *request;
    const wb_check *check;
    char folder[PATH_MAX];
    wb_end_notes *notes;
    pid_t processes[MAX_ENDS + 1]; /* 0 once reaped */
    size_t process_count;          /* of ends */
    const char *service_address;
} check_run;

static wb_status check_settings(const wb_contract_request *request, const wb_transport *transport,
                                wb_error *error)
{
    for (size_t given = 0; given < request->setting_count; given++) {
        const char *key = request->settings[given].key;
        size_t at = 0;
        while (at < transport->option_count && strcmp(transport->options[at].name, key) != 0) {
            at++;
        }
        if (at == transport->option_count) {
            return wb_fail(error, WB_BAD_INPUT,
                           "%s has no option '%s'; `wirebench list` shows its options",
                           transport->name, key);
        }
    }
    return WB_OK;
}

static wb_status run_end(const check_run *self, size_t index)
{
    wb_error *error = &self->notes[index].error;
    wb_transport transport;
    wb_options options;
    WB_TRY(wb_registry_load(self->request->transport, &transport, error));
    WB_TRY(check_settings(self->request, &transport, error));
    WB_TRY(wb_options_resolve(&transport, self->request->settings, self->request->setting_count,
                              &options, error));

    const wb_check *check = self->check;
    const size_t group = check->graph != NULL ? 0 : index / 2;
    self->notes[index].has_service = transport.service != NULL;
    self->notes[index].has_pubsub = transport.pubsub != NULL;
    if (check->graph != NULL && transport.pubsub == NULL) {
        return wb_fail(error, WB_UNSUPPORTED, "it has no pubsub table");
    }

    /* The random part of the folder's name. */
    char run_id[64];
    snprintf(run_id, sizeof run_id, "c%s_%zu", strrchr(self->folder, '-') + 1, group);
    for (char *at = run_id; *at != '\0'; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    char scratch_dir[PATH_MAX + 8];
    snprintf(scratch_dir, sizeof scratch_dir, "%s/%zu", self->folder, group);
    if (mkdir(scratch_dir, 0700) != 0 && errno != EEXIST) {
        return wb_fail_errno(error, WB_FAILED, "cannot make %s", scratch_dir);
    }

    wb_end end = {.transport = &transport,
                  .config = {.struct_size = sizeof(wb_config),
                             .role = index == SERVICE ? WB_RESPONDER : (wb_role)(index % 2),
                             .pattern = check->pattern,
                             .wait = check->blocks ? WB_WAIT_BLOCK : WB_WAIT_BACKOFF,
                             .batch = WB_MAX(check->batch, 1),
                             .max_payload_bytes =
                                 WB_MIN(check->max_payload_bytes, transport.max_payload_bytes),
                             .run_id = run_id,
                             .scratch_dir = scratch_dir,
                             .options = options.values,
                             .error = error,
                             .service_address = self->service_address},
                  .keeps_service = index == SERVICE,
                  .notes = &self->notes[index],
                  .peers = &self->notes[check->graph != NULL || index == SERVICE ? 0 : index ^ 1],
                  .seed = group + 1,
                  .timeout_ns = self->request->timeout_ns};
    wb_end other = end;
    other.config.role = WB_RESPONDER;
    other.notes = &self->notes[1];
    const wb_status status = wb_check_run(check, &end, &other);
    if (status == WB_AGAIN) {
        return wb_fail(error, WB_FAILED, "open(), connect() or commit() said WB_AGAIN");
    }
    return status;
}

static _Noreturn void end_main(const check_run *self, size_t index, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A library's logging must stay out of the results. */
    if (getppid() != parent || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
        _exit(EXIT_FAILURE);
    }
    self->notes[index].status = run_end(self, index);
    atomic_store(&self->notes[index].finished, true);
    /* An end that has failed stays, so that the other does not fail in turn and hide the cause. */
    while (self->notes[index].status != WB_OK) {
        pause();
    }
    _exit(EXIT_SUCCESS);
}

static const char *name_of(const check_run *self, size_t index)
{
    static const char *const nodes[MAX_ENDS] = {"node 0", "node 1", "node 2", "node 3"};
    if (index == SERVICE) {
        return "the process that keeps the service";
    }
    if (self->check->graph != NULL) {
        return index < self->check->graph->node_count ? nodes[index] : "the restarted node";
    }
    if (self->process_count == 1) {
        return "the process";
    }
    return index % 2 == WB_INITIATOR ? "the initiator" : "the responder";
}

/* With both ends in one process, either may have been the one in a call. */
static const char *operation_of(const check_run *self, size_t index)
{
    const char *operation = self->notes[index].operation;
    return self->process_count == 1 && operation[0] == '\0' ? self->notes[1].operation : operation;
}

static wb_status explain_death(const check_run *self, size_t index, int how, wb_error *reason)
{
    const char *operation = operation_of(self, index);
    char place[32] = "";
    if (operation[0] != '\0') {
        snprintf(place, sizeof place, " in %.15s()", operation);
    }
    if (WIFSIGNALED(how)) {
        return wb_fail(reason, WB_FAILED, "%s crashed%s: %s", name_of(self, index), place,
                       strsignal(WTERMSIG(how)));
    }
    return wb_fail(reason, WB_FAILED, "%s exited with code %d%s", name_of(self, index),
                   WEXITSTATUS(how), place);
}

static int64_t allowed_ns(const check_run *self)
{
    int64_t sum_ns = self->request->timeout_ns;
    for (size_t index = 0; index < self->process_count; index++) {
        sum_ns += self->notes[index].extra_ns;
    }
    return sum_ns;
}

static wb_status explain_overrun(const check_run *self, wb_error *reason)
{
    /* Of two pairs, the first that is doing something speaks for both. */
    const size_t voices = self->check->graph != NULL ? MAX_ENDS : 2;
    char doings[MAX_ENDS][140] = {""};
    for (size_t index = self->process_count; index-- > 0;) {
        const char *operation = operation_of(self, index);
        char *doing = doings[index % voices];
        if (self->processes[index] != 0 && operation[0] != '\0') {
            snprintf(doing, sizeof doings[0], "; %s was in %.15s()", name_of(self, index),
                     operation);
        } else if (self->processes[index] != 0 && self->notes[index].awaited[0] != '\0') {
            snprintf(doing, sizeof doings[0], "; %s was waiting for %.95s", name_of(self, index),
                     self->notes[index].awaited);
        }
    }
    return wb_fail(reason, WB_FAILED, "not done after %s%s%s%s%s",
                   wb_format_ns((double)allowed_ns(self)).text, doings[0], doings[1], doings[2],
                   doings[3]);
}

static bool is_interrupted(const wb_contract_request *request)
{
    return request->interrupted != NULL && *request->interrupted != 0;
}

static wb_status check_service(check_run *self, wb_error *reason)
{
    const wb_end_notes *notes = &self->notes[SERVICE];
    int how;
    if (notes->finished) {
        return wb_fail(reason, notes->status, "%.*s", WB_ERROR_MAX - 1, notes->error.text);
    }
    if (self->processes[SERVICE] != 0 && waitpid(self->processes[SERVICE], &how, WNOHANG) > 0) {
        self->processes[SERVICE] = 0;
        return explain_death(self, SERVICE, how, reason);
    }
    return WB_OK;
}

/* Until every end has passed, or the first has not. */
static wb_status await_ends(check_run *self, wb_error *reason)
{
    const int64_t start_ns = wb_now_ns();
    for (size_t running = self->process_count; running > 0; wb_sleep_ns(WB_MS)) {
        for (size_t index = 0; index < self->process_count; index++) {
            wb_end_notes *notes = &self->notes[index];
            int how;
            if (self->processes[index] != 0 && waitpid(self->processes[index], &how, WNOHANG) > 0) {
                self->processes[index] = 0;
                running--;
                atomic_store(&notes->gone, true);
                if (!notes->finished) {
                    return explain_death(self, index, how, reason);
                }
            }
            if (notes->finished && notes->status != WB_OK) {
                return wb_fail(reason, notes->status, "%.*s", WB_ERROR_MAX - 1, notes->error.text);
            }
        }
        WB_TRY(check_service(self, reason));
        if (running > 0 &&
            (wb_now_ns() - start_ns > allowed_ns(self) || is_interrupted(self->request))) {
            return explain_overrun(self, reason);
        }
    }
    return WB_OK;
}

static wb_status start_process(check_run *self, size_t index, wb_error *reason)
{
    const pid_t parent = getpid();
    fflush(NULL);
    const pid_t child = fork();
    if (child < 0) {
        return wb_fail_errno(reason, WB_FAILED, "cannot start a process");
    }
    if (child == 0) {
        end_main(self, index, parent);
    }
    self->processes[index] = child;
    return WB_OK;
}

/* The daemon has the timeout to get ready in, and as much again to explain why it did not. */
static wb_status start_service(check_run *self, wb_error *reason)
{
    WB_TRY(start_process(self, SERVICE, reason));
    const int64_t deadline_ns = wb_now_ns() + 2 * self->request->timeout_ns;
    for (; !self->notes[SERVICE].opened; wb_sleep_ns(WB_MS)) {
        WB_TRY(check_service(self, reason));
        if (wb_now_ns() > deadline_ns || is_interrupted(self->request)) {
            return wb_fail(reason, WB_FAILED, "service() or its probe() did not return");
        }
    }
    const char *address = self->notes[SERVICE].address;
    self->service_address = address[0] != '\0' ? address : NULL;
    return WB_OK;
}

static void stop_service(const check_run *self)
{
    if (self->processes[SERVICE] == 0) {
        return;
    }
    wb_end_notes *notes = &self->notes[SERVICE];
    atomic_store(&notes->dismissed, true);
    const int64_t deadline_ns = wb_now_ns() + self->request->timeout_ns;
    while (notes->opened && !notes->finished && wb_now_ns() < deadline_ns) {
        wb_sleep_ns(WB_MS);
    }
    kill(self->processes[SERVICE], SIGKILL);
    waitpid(self->processes[SERVICE], NULL, 0);
}

static wb_status start_ends(check_run *self, wb_error *reason)
{
    static const size_t ends_of[] = {[WB_LAYOUT_LOADER] = 1,
                                     [WB_LAYOUT_ONE_THREAD] = 1,
                                     [WB_LAYOUT_PAIR] = 2,
                                     [WB_LAYOUT_TWO_PAIRS] = 4};
    const wb_check_graph *graph = self->check->graph;
    const size_t count =
        graph != NULL ? graph->node_count + graph->restarts : ends_of[self->check->layout];
    for (; self->process_count < count; self->process_count++) {
        WB_TRY(start_process(self, self->process_count, reason));
    }
    return WB_OK;
}

/* An end that was already dying is the cause of whatever the other end reported. */
static wb_status stop_ends(const check_run *self, wb_status status, wb_error *reason)
{
    for (size_t index = 0; index < self->process_count; index++) {
        const pid_t process = self->processes[index];
        int how;
        if (process != 0 && kill(process, SIGKILL) == 0 && waitpid(process, &how, 0) > 0 &&
            !self->notes[index].finished && !(WIFSIGNALED(how) && WTERMSIG(how) == SIGKILL)) {
            status = explain_death(self, index, how, reason);
        }
    }
    return status;
}

/* What the check `load` found in the table. */
typedef struct extras {
    bool pubsub;
    bool service;
} extras;

static wb_status run_check(const wb_contract_request *request, const wb_check *check, extras *known,
                           wb_error *reason)
{
    check_run self = {.request = request, .check = check};
    const char *temporary = getenv("TMPDIR");
    snprintf(self.folder, sizeof self.folder, "%s/wirebench-XXXXXX",
             temporary != NULL && temporary[0] != '\0' ? temporary : "/tmp");
    if (mkdtemp(self.folder) == NULL) {
        return wb_fail_errno(reason, WB_FAILED, "cannot make %s", self.folder);
    }
    const size_t shared_bytes = (MAX_ENDS + 1) * sizeof *self.notes;
    self.notes =
        mmap(NULL, shared_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    wb_status status = self.notes != MAP_FAILED ? WB_OK : wb_fail_memory(reason);
    if (status == WB_OK && known->service) {
        status = start_service(&self, reason);
    }
    if (status == WB_OK) {
        status = start_ends(&self, reason);
    }
    if (status == WB_OK) {
        status = await_ends(&self, reason);
    }
    status = stop_ends(&self, status, reason);
    if (self.notes != MAP_FAILED) {
        stop_service(&self);
        known->pubsub |= self.notes[0].has_pubsub;
        known->service |= self.notes[0].has_service;
        munmap(self.notes, shared_bytes);
    }
    wb_remove_tree(self.folder);
    return status;
}

static wb_status check_choice(const char *only, wb_error *error)
{
    char names[WB_ERROR_MAX * 3 / 4] = "";
    for (size_t at = 0; at < wb_check_count; at++) {
        if (only == NULL || strcasecmp(only, wb_checks[at].name) == 0) {
            return WB_OK;
        }
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", at > 0 ? ", " : "", wb_checks[at].name);
    }
    return wb_fail(error, WB_BAD_INPUT, "there is no check '%.64s'; there are %s", only, names);
}

wb_status wb_contract_run(const wb_contract_request *request, wb_contract_results *results,
                          wb_error *error)
{
    *results = (wb_contract_results){0};
    WB_TRY(check_choice(request->only, error));
    const wb_check *blocker = NULL;
    extras known = {0};
    for (size_t at = 0; at < wb_check_count; at++) {
        const wb_check *check = &wb_checks[at];
        const bool wanted = request->only != NULL ? strcasecmp(request->only, check->name) == 0
                                                  : check->graph == NULL || known.pubsub;
        if (!wanted && check->layout != WB_LAYOUT_LOADER) {
            continue;
        }
        wb_error reason = {""};
        const wb_status status = blocker == NULL ? run_check(request, check, &known, &reason)
                                                 : wb_fail(&reason, WB_UNSUPPORTED,
                                                           "the check '%s' failed", blocker->name);
        if (is_interrupted(request)) {
            return wb_fail(error, WB_FAILED, "interrupted");
        }
        /* With no setting given, only the transport can be to blame for what open() refuses. */
        if (status == WB_BAD_INPUT &&
            (check->layout == WB_LAYOUT_LOADER || request->setting_count > 0)) {
            *error = reason;
            return status;
        }
        const wb_check_status outcome = status == WB_OK            ? WB_CHECK_PASS
                                        : status == WB_UNSUPPORTED ? WB_CHECK_SKIPPED
                                                                   : WB_CHECK_FAIL;
        if (check->essential && outcome == WB_CHECK_FAIL) {
            blocker = check;
        }
        results->items[results->count++] =
            (wb_check_result){check->name, check->promise, outcome, reason};
        results->with_status[outcome]++;
    }
    return WB_OK;
}
