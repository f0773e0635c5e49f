/* The flags that say on which hosts the two ends run. */
#include "cli/selection.h"
#include "cli/slurm.h"

#include <ctype.h>
#include <net/if.h>
#include <netdb.h>
#include <string.h>

enum { LAUNCH = 0x500, HOST, PEER_PROGRAM, LOCAL_ADDR, PEER_ADDR, PORTS, SLURM };
enum { COMMAND_MAX = 8192, ADDRESS_MAX = 64 };

/* Copies one word without its quotes, and gives what follows it; NULL if a quote stays open. */
static const char *copy_word(const char *from, char **to)
{
    char quote = '\0';
    for (; *from != '\0' && (quote != '\0' || !isspace((unsigned char)*from)); from++) {
        if (*from == '\\' && from[1] != '\0' &&
            (quote == '\0' || (quote == '"' && strchr("\"\\$`", from[1]) != NULL))) {
            *(*to)++ = *++from;
        } else if (*from == quote) {
            quote = '\0';
        } else if (quote == '\0' && (*from == '"' || *from == '\'')) {
            quote = *from;
        } else {
            *(*to)++ = *from;
        }
    }
    *(*to)++ = '\0';
    return quote == '\0' ? from : NULL;
}

char *const *wb_cli_split_command(const struct argp_state *state, const char *flag,
                                  const char *text)
{
    const size_t length = strlen(text);
    if (length > COMMAND_MAX) {
        argp_error(state, "%s: a command has at most %d characters", flag, COMMAND_MAX);
    }
    char **words = wb_pool_alloc(wb_cli_pool(), length / 2 + 2, sizeof *words);
    char *to = wb_pool_alloc(wb_cli_pool(), length + 1, 1);
    size_t count = 0;
    while (text != NULL && *(text += strspn(text, " \t\r\n\v\f")) != '\0') {
        words[count++] = to;
        text = copy_word(text, &to);
    }
    if (text == NULL || count == 0) {
        argp_error(state, "%s: %s", flag, text == NULL ? "a quote is not closed" : "it is empty");
    }
    return words;
}

/* NULL when it has no address of that family. An interface after a % is left for its own host. */
static const char *look_up(const char *text, int family, int *code)
{
    char name[NI_MAXHOST] = "";
    char scope[IF_NAMESIZE + 1] = "";
    sscanf(text + strspn(text, " \t["), "%1024[^]% \t\r\n]%16[^] \t\r\n]", name, scope);
    struct addrinfo *found;
    *code = getaddrinfo(name, NULL, &(struct addrinfo){.ai_family = family}, &found);
    if (*code != 0) {
        return NULL;
    }
    char address[ADDRESS_MAX] = "";
    getnameinfo(found->ai_addr, found->ai_addrlen, address, ADDRESS_MAX, NULL, 0, NI_NUMERICHOST);
    freeaddrinfo(found);
    const bool mapped = strncmp(address, "::ffff:", 7) == 0 && strchr(address, '.') != NULL;
    return wb_pool_text(wb_cli_pool(), "%s%s", address + (mapped ? 7 : 0),
                        scope[0] == '%' ? scope : "");
}

/* Both hosts must mean the same by it, so a name is resolved here, once. */
static const char *read_host(const struct argp_state *state, const char *flag, const char *text)
{
    int code;
    const char *address = look_up(text, AF_UNSPEC, &code);
    if (address == NULL) {
        argp_error(state, "%s: '%s' is not an IP address without a port: %s", flag, text,
                   gai_strerror(code));
    } else if (strcmp(address, "0.0.0.0") == 0 || strcmp(address, "::") == 0) {
        argp_error(state, "%s: %s stands for every interface; name the address of one", flag, text);
    } else if (strncmp(address, "fe80:", 5) == 0 && strchr(address, '%') == NULL) {
        argp_error(state, "%s: a link-local address needs its host's interface, as in %s%%eth0",
                   flag, address);
    }
    return address;
}

/* A name may have addresses of both families, and the two ends need one that they share. */
static void read_hosts(const struct argp_state *state, wb_session_config *config)
{
    const char *const texts[] = {config->local_address, config->peer_address};
    config->local_address = read_host(state, "--local-addr", texts[0]);
    config->peer_address = read_host(state, "--peer-addr", texts[1]);
    for (int try = 0; (strchr(config->local_address, ':') == NULL) !=
                      (strchr(config->peer_address, ':') == NULL);
         try++) {
        int code;
        const char *local = look_up(texts[0], try == 0 ? AF_INET : AF_INET6, &code);
        const char *peer = look_up(texts[1], try == 0 ? AF_INET : AF_INET6, &code);
        if (try == 2) {
            argp_error(state, "--local-addr and --peer-addr must both be IPv4, or both IPv6");
        } else if (local != NULL && peer != NULL) {
            config->local_address = local;
            config->peer_address = peer;
        }
    }
}

void wb_cli_add_host(const struct argp_state *state, const char *source, const char *name,
                     const char *address, const char *command, wb_session_config *config)
{
    const char *resolved = read_host(state, source, address);
    if (command == NULL || strcmp(name, "local") == 0) {
        config->local_address = resolved;
        return;
    }
    for (size_t at = 0; at < config->far_count; at++) {
        if (strcmp(config->far_hosts[at].name, name) == 0) {
            argp_error(state, "%s: the host %s is given twice", source, name);
        }
    }
    if (config->far_count + 1 == WB_MAX_HOSTS) {
        argp_error(state, "%s: that is over the limit of %d hosts", source, WB_MAX_HOSTS);
    }
    *WB_APPEND(wb_cli_pool(), config->far_hosts, config->far_count) =
        (wb_far_host){name, command, wb_cli_split_command(state, source, command), resolved};
    config->launch = config->far_hosts->launch;
    config->peer_address = config->far_hosts->address;
}

static void take_host(const struct argp_state *state, const char *text, wb_session_config *config)
{
    char *command = (char *)wb_pool_text(wb_cli_pool(), "%s", text + strspn(text, " \t"));
    char *name = strsep(&command, "=");
    const char *address = strsep(&command, "=");
    name[strcspn(name, " \t")] = '\0';
    if (name[0] == '\0' || address == NULL || (command == NULL) != (strcmp(name, "local") == 0)) {
        argp_error(state, "--host: '%.64s' is not NAME=ADDRESS=COMMAND, or local=ADDRESS", text);
    } else {
        wb_cli_add_host(state, "--host", name, address, command, config);
    }
}

static void check_hosts(const struct argp_state *state, wb_session_config *config)
{
    if (config->far_count > 0 && config->launch_command != NULL) {
        argp_error(state, "give --launch or --host, not both");
    } else if (config->far_count == 0 &&
               (config->local_address == NULL) != (config->peer_address == NULL)) {
        const bool local = config->local_address != NULL;
        read_host(state, local ? "--local-addr" : "--peer-addr",
                  local ? config->local_address : config->peer_address);
        argp_error(state, "--local-addr and --peer-addr go together");
    } else if (config->far_count == 0 && config->launch != NULL && config->local_address == NULL) {
        argp_error(state, "--launch needs --local-addr and --peer-addr: the IP addresses of this "
                          "host and the far one, on the link to measure");
    } else if (config->local_address != NULL && config->peer_address != NULL) {
        read_hosts(state, config);
    } else if (config->local_address != NULL) {
        config->local_address = read_host(state, "--local-addr", config->local_address);
    }
}

static error_t parse_launch(int key, char *text, struct argp_state *state)
{
    wb_session_config *config = state->input;
    wb_error error;
    switch (key) {
    case LAUNCH:
        config->launch_command = text;
        config->launch = wb_cli_split_command(state, "--launch", text);
        return 0;
    case HOST:
        take_host(state, text, config);
        return 0;
    case PEER_PROGRAM:
        config->peer_program = text;
        return 0;
    case LOCAL_ADDR:
        config->local_address = text;
        return 0;
    case PEER_ADDR:
        config->peer_address = text;
        return 0;
    case PORTS:
        if (wb_port_range_parse(text, &config->ports, &error) != WB_OK) {
            argp_error(state, "--ports: %s", error.text);
        }
        return 0;
    case SLURM:
        config->slurm = true;
        return 0;
    case ARGP_KEY_END:
        if (config->slurm) {
            wb_cli_add_slurm_hosts(state, config);
        }
        check_hosts(state, config);
        if (config->launch != NULL && config->far_count == 0) {
            *WB_APPEND(wb_cli_pool(), config->far_hosts, config->far_count) =
                (wb_far_host){"peer", config->launch_command, config->launch, config->peer_address};
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp wb_launch_flags = {
    .options =
        (const struct argp_option[]){
            {.doc = "Other hosts:"},
            {"host", HOST, "NAME=IP=COMMAND", 0,
             "a host for a scenario's nodes or fanout's subscribers, with its address and a prefix "
             "as for --launch; may be repeated",
             0},
            {"launch", LAUNCH, "COMMAND", 0, "start the far end behind this prefix, as 'ssh HOST'",
             0},
            {"slurm", SLURM, NULL, 0, "take the hosts from the Slurm allocation that this runs in",
             0},
            {"peer-program", PEER_PROGRAM, "PATH", 0,
             "wirebench on the far host (default: this program's path)", 0},
            {"local-addr", LOCAL_ADDR, "IP", 0, "this host's address on the link to measure", 0},
            {"peer-addr", PEER_ADDR, "IP", 0, "the far host's", 0},
            {"ports", PORTS, "A-B", 0,
             "keep to these UDP and TCP ports, which a firewall opens on both hosts", 0},
            {0}},
    .parser = parse_launch};
