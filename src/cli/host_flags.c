/* The flags that say on which hosts the two ends run. */
#include "cli/selection.h"

#include <ctype.h>
#include <netdb.h>
#include <string.h>

enum { LAUNCH = 0x500, PEER_PROGRAM, LOCAL_ADDR, PEER_ADDR };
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

/* Both hosts must mean the same by it, so a name is resolved here, once. */
static const char *read_host(const struct argp_state *state, const char *flag, const char *text)
{
    char name[NI_MAXHOST] = "";
    sscanf(text + strspn(text, " \t["), "%1024[^] \t\r\n]", name);
    char *address = wb_pool_alloc(wb_cli_pool(), ADDRESS_MAX, 1);
    struct addrinfo *found;
    const int code = getaddrinfo(name, NULL, NULL, &found);
    if (code != 0) {
        argp_error(state, "%s: '%s' is not an IP address without a port: %s", flag, text,
                   gai_strerror(code));
        return NULL;
    }
    getnameinfo(found->ai_addr, found->ai_addrlen, address, ADDRESS_MAX, NULL, 0, NI_NUMERICHOST);
    freeaddrinfo(found);
    return address;
}

static void check_hosts(const struct argp_state *state, const wb_session_config *config)
{
    if ((config->local_address == NULL) != (config->peer_address == NULL)) {
        argp_error(state, "--local-addr and --peer-addr go together");
    } else if (config->launch != NULL && config->local_address == NULL) {
        argp_error(state, "--launch needs --local-addr and --peer-addr: the IP addresses of this "
                          "host and the far one, on the link to measure");
    } else if (config->local_address != NULL && config->peer_address != NULL &&
               (strchr(config->local_address, ':') == NULL) !=
                   (strchr(config->peer_address, ':') == NULL)) {
        argp_error(state, "--local-addr and --peer-addr must both be IPv4, or both IPv6");
    }
    if (config->peer_program != NULL && config->launch == NULL) {
        argp_error(state, "--peer-program needs --launch");
    }
}

static error_t parse_launch(int key, char *text, struct argp_state *state)
{
    wb_session_config *config = state->input;
    switch (key) {
    case LAUNCH:
        config->launch = wb_cli_split_command(state, "--launch", text);
        return 0;
    case PEER_PROGRAM:
        config->peer_program = text;
        return 0;
    case LOCAL_ADDR:
        config->local_address = read_host(state, "--local-addr", text);
        return 0;
    case PEER_ADDR:
        config->peer_address = read_host(state, "--peer-addr", text);
        return 0;
    case ARGP_KEY_END:
        check_hosts(state, config);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp wb_launch_flags = {
    .options =
        (const struct argp_option[]){
            {.doc = "Two hosts:"},
            {"launch", LAUNCH, "COMMAND", 0, "start the far end behind this prefix, as 'ssh HOST'",
             0},
            {"peer-program", PEER_PROGRAM, "PATH", 0,
             "wirebench on the far host (default: this program's path)", 0},
            {"local-addr", LOCAL_ADDR, "IP", 0, "this host's address on the link to measure", 0},
            {"peer-addr", PEER_ADDR, "IP", 0, "the far host's", 0},
            {0}},
    .parser = parse_launch};
