/* `wirebench link` */
#include "cli/cli.h"
#include "cli/commands.h"
#include "link/namespaces.h"
#include "link/relay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FAR_HEAD_START_NS (300 * WB_MS)
#define EXIT_GRACE_NS (2 * WB_SECOND)
#define EXIT_POLL_NS (2 * WB_MS)

enum { FAR = 0x100, EXIT_NOT_STARTED = 127, EXIT_SIGNALLED = 128 };

typedef struct request {
    wb_relay_config config;
    char *far;
    char **near;
} request;

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
    request *asked = state->input;
    wb_error error;
    if (key == FAR) {
        asked->far = text;
    } else if (key == ARGP_KEY_ARG && state->arg_num == 0) {
        wb_cli_check_flag(state, "SPEC",
                          wb_link_spec_parse(text, &asked->config.network.link, &error), &error);
    } else if (key == ARGP_KEY_ARGS) {
        asked->near = state->argv + state->next;
    } else if (key == ARGP_KEY_END && asked->near == NULL) {
        argp_error(state, "give a link and a command, as in: wifi -- ping -c 5 %s",
                   wb_emulated_address(WB_RESPONDER).text);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

/* The far command gets a session, so that its children can be ended with it. */
static pid_t start_on(const wb_relay *relay, wb_role host, char *const *words)
{
    const pid_t pid = fork();
    if (pid == 0) {
        if (host == WB_RESPONDER) {
            setsid();
        }
        signal(SIGPIPE, SIG_DFL);
        wb_error error;
        if (wb_namespaces_enter(wb_relay_namespace(relay, host).text, &error) == WB_OK) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            execvp(words[0], words);
            wb_error_set_errno(&error, "cannot start %s", words[0]);
        }
        wb_cli_say("%s", error.text);
        _exit(EXIT_NOT_STARTED);
    }
    if (pid < 0) {
        wb_cli_say("cannot start %s: %s", words[0], strerror(errno));
    }
    return pid;
}

/* A process that ends that group, should this one be killed. */
static pid_t start_guard(pid_t group)
{
    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid == 0) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, NULL);
        setsid();
        prctl(PR_SET_PDEATHSIG, SIGHUP);
        while (getppid() == parent) {
            sigwaitinfo(&all, NULL);
        }
        kill(-group, SIGKILL);
        _exit(0);
    }
    return pid;
}

/* `target` is a child, or its group when negative. Gives how the child ended. */
static int end(pid_t target)
{
    kill(target, SIGTERM);
    siginfo_t ended = {0};
    const int64_t deadline = wb_now_ns() + EXIT_GRACE_NS;
    while (waitid(P_PID, (id_t)abs(target), &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           ended.si_pid == 0 && wb_now_ns() < deadline) {
        wb_sleep_ns(EXIT_POLL_NS);
    }
    kill(target, SIGKILL);
    int status = 0;
    waitpid(abs(target), &status, 0);
    return status;
}

static int run_commands(const request *asked, const wb_relay *relay)
{
    pid_t far = 0;
    pid_t guard = 0;
    if (asked->far != NULL) {
        far = start_on(relay, WB_RESPONDER, (char *const[]){"sh", "-c", asked->far, NULL});
        guard = far > 0 ? start_guard(far) : 0;
        wb_sleep_ns(FAR_HEAD_START_NS);
    }
    const volatile sig_atomic_t *interrupted = wb_cli_catch_interrupts();
    const pid_t near = far < 0 ? -1 : start_on(relay, WB_INITIATOR, asked->near);
    int status = W_EXITCODE(EXIT_NOT_STARTED, 0);
    if (near > 0 && (*interrupted != 0 || waitpid(near, &status, 0) < 0)) {
        status = end(near);
    }
    if (far > 0) {
        end(-far);
    }
    if (guard > 0) {
        kill(guard, SIGKILL);
        waitpid(guard, NULL, 0);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
}

int wb_command_link(int argc, char **argv)
{
    const struct argp parser = {
        .options = (const struct argp_option[]){{"far", FAR, "COMMAND", 0,
                                                 "a shell command for the far host, such as a "
                                                 "server; it starts first, and is ended last",
                                                 0},
                                                {0}},
        .parser = parse_flag,
        .args_doc = "SPEC -- COMMAND...",
        .doc = "Runs any program over an emulated link.\v"
               "SPEC is what --link takes, such as wifi or rate=54M,delay=5ms,loss=1%. The command "
               "runs on 10.201.0.1, and the far host is 10.201.0.2. The exit code is the "
               "command's, or 3 if the link could not be held."};
    request asked = {.config = {.network.host_count = 2, .busy_cpus = ""}};
    wb_cli_parse(&parser, argc, argv, &asked);

    wb_relay relay;
    wb_error error;
    wb_status status = wb_relay_start(&relay, &asked.config, &error);
    if (status != WB_OK) {
        return wb_cli_fail(status, &error);
    }
    const int exit_code = run_commands(&asked, &relay);
    wb_relay_record *record = wb_pool_alloc(wb_cli_pool(), 1, sizeof *record);
    status = wb_relay_stop(&relay, record, &error);
    const wb_link_counts counts = wb_relay_summarise(record);
    wb_cli_say("of %s packets, the link lost %s and its queue dropped %s; the relay was late by "
               "%s (p50) and %s (p99)",
               wb_format_count(counts.packets).text, wb_format_count(counts.lost).text,
               wb_format_count(counts.queue_drops).text, wb_format_ns(counts.lateness_p50_ns).text,
               wb_format_ns(counts.lateness_p99_ns).text);
    status = status == WB_OK ? wb_relay_check(&counts, &asked.config.network.link, &error) : status;
    return status == WB_OK ? exit_code : wb_cli_fail(status, &error);
}
