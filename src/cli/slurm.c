#include "cli/slurm.h"

#include "cli/selection.h"
#include "model/graph.h"

#include <limits.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One task that may use all that the job has on its node, beside any other step. Its output is not
 * held back, and it gets Ctrl-C at once. */
#define SRUN                                                                                       \
    "srun --nodes=1 --ntasks=1 --overlap --whole --cpu-bind=none --mpi=none --quiet "              \
    "--disable-status"

enum { NAME_BYTES = 256 };

typedef struct slurm_node {
    char name[NAME_BYTES];
    char address[NAME_BYTES];
    char host_name[NAME_BYTES];
} slurm_node;

typedef struct allocation {
    slurm_node *nodes;
    size_t count;
} allocation;

static void copy_value(const char *line, const char *key, char value[NAME_BYTES])
{
    const char *found = strstr(line, key);
    if (found != NULL) {
        sscanf(found + strlen(key), "%255[^ \t\r\n]", value);
    }
}

static allocation list_nodes(const struct argp_state *state)
{
    allocation found = {0};
    // NOLINTNEXTLINE(cert-env33-c): the command is fixed, and the shell quotes the variable
    FILE *out = popen("scontrol --oneliner show node \"$SLURM_JOB_NODELIST\"", "re");
    char *line = NULL;
    for (size_t room = 0; out != NULL && getline(&line, &room, out) > 0;) {
        if (strncmp(line, "NodeName=", strlen("NodeName=")) == 0) {
            slurm_node *node = WB_APPEND(wb_cli_pool(), found.nodes, found.count);
            copy_value(line, "NodeName=", node->name);
            copy_value(line, "NodeName=", node->address);
            copy_value(line, " NodeAddr=", node->address);
            copy_value(line, " NodeHostName=", node->host_name);
        }
    }
    free(line);
    if (out == NULL || pclose(out) != 0 || found.count == 0) {
        argp_error(state, "--slurm: scontrol did not describe the nodes %.200s",
                   getenv("SLURM_JOB_NODELIST"));
    }
    return found;
}

static bool is_same_host(const char *one, const char *other)
{
    const size_t length = strcspn(one, ".");
    return length == strcspn(other, ".") && strncasecmp(one, other, length) == 0;
}

/* NULL when this host is none of them. */
static const slurm_node *find_own(allocation all)
{
    const char *own = getenv("SLURMD_NODENAME");
    char host_name[NAME_BYTES] = "";
    gethostname(host_name, sizeof host_name - 1);
    for (const slurm_node *node = all.nodes; node < all.nodes + all.count; node++) {
        if (own != NULL ? strcmp(own, node->name) == 0 : is_same_host(host_name, node->host_name)) {
            return node;
        }
    }
    return NULL;
}

static void move_to(const struct argp_state *state, const slurm_node *node)
{
    wb_pool *pool = wb_cli_pool();
    char program[PATH_MAX] = "";
    if (getenv("SLURM_STEP_ID") != NULL || realpath("/proc/self/exe", program) == NULL) {
        argp_error(state, "--slurm: this host is not a node of the allocation; run it on one");
    }
    wb_texts words = {0};
    for (char *const *word = wb_cli_split_command(state, "--slurm", SRUN); *word != NULL; word++) {
        wb_texts_add(pool, &words, *word);
    }
    wb_texts_add(pool, &words, wb_pool_text(pool, "--nodelist=%s", node->name));
    wb_texts_add(pool, &words, program);
    for (char *const *word = wb_cli_command() + 1; *word != NULL; word++) {
        wb_texts_add(pool, &words, *word);
    }
    *WB_APPEND(pool, words.items, words.count) = NULL;
    wb_cli_say("this host is not in the allocation, so the command runs on %s", node->name);
    execvp(words.items[0], (char *const *)words.items);
    argp_error(state, "--slurm: cannot start srun: %s", strerror(errno));
}

/* A host's own name often stands for loopback there, so this asks the routes. Nothing is sent. */
static const char *address_towards(const struct argp_state *state, const wb_far_host *far)
{
    char *text = wb_pool_alloc(wb_cli_pool(), NI_MAXHOST, 1);
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM};
    struct addrinfo *found;
    if (getaddrinfo(far->address, "9", &hints, &found) == 0) {
        struct sockaddr_storage own;
        socklen_t length = sizeof own;
        const int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        if (fd >= 0 && connect(fd, found->ai_addr, found->ai_addrlen) == 0 &&
            getsockname(fd, (struct sockaddr *)&own, &length) == 0) {
            getnameinfo((struct sockaddr *)&own, length, text, NI_MAXHOST, NULL, 0, NI_NUMERICHOST);
        }
        if (fd >= 0) {
            close(fd);
        }
        freeaddrinfo(found);
    }
    if (text[0] == '\0') {
        argp_error(state, "--slurm: this host has no route to %s, at %s", far->name, far->address);
    }
    return text;
}

void wb_cli_add_slurm_hosts(const struct argp_state *state, wb_session_config *config)
{
    wb_pool *pool = wb_cli_pool();
    const char *list = getenv("SLURM_JOB_NODELIST");
    if (config->launch != NULL) {
        argp_error(state, "--slurm finds the hosts itself, so it takes no --launch or --host");
    } else if (list == NULL || list[0] == '\0') {
        argp_error(state, "--slurm: this is not inside a Slurm allocation (SLURM_JOB_NODELIST is "
                          "not set); run it under sbatch or salloc, with --nodes=2 or more");
    }
    const char *task = getenv("SLURM_PROCID");
    if (task != NULL && strtol(task, NULL, 10) > 0) {
        argp_error(state, "--slurm starts the other nodes itself, so run it as one task");
    }
    const allocation all = list_nodes(state);
    const slurm_node *own = find_own(all);
    if (all.count < 2) {
        argp_error(state, "--slurm: the allocation has only the node %s; ask for --nodes=2 or more",
                   list);
        return;
    }
    if (own == NULL) {
        move_to(state, all.nodes);
    }
    const char *given = config->peer_address;
    for (const slurm_node *node = all.nodes; node < all.nodes + all.count; node++) {
        if (node != own && config->far_count + 1 < WB_MAX_HOSTS) {
            wb_cli_add_host(state, wb_pool_text(pool, "--slurm: node %s", node->name), node->name,
                            config->far_count == 0 && given != NULL ? given : node->address,
                            wb_pool_text(pool, SRUN " --unbuffered --nodelist=%s", node->name),
                            config);
        }
    }
    if (all.count > WB_MAX_HOSTS) {
        wb_cli_warn("ignored", "%zu nodes of the allocation are ignored: the limit is %d hosts",
                    all.count - WB_MAX_HOSTS, WB_MAX_HOSTS);
    }
    if (config->local_address == NULL) {
        config->local_address = address_towards(state, config->far_hosts);
    }
}
