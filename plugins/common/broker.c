#include "common/broker.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool skip_scheme(const char **text, const char *scheme)
{
    const bool found = strncasecmp(*text, scheme, strlen(scheme)) == 0;
    *text += found ? strlen(scheme) : 0;
    return found;
}

static wb_status parse_address(const broker_kind *kind, const wb_config *config, const char *typed,
                               net_place *place)
{
    if (strchr(typed, '@') != NULL) {
        return plugin_fail(config, WB_BAD_INPUT,
                           "broker takes no user or password, since results store it");
    }
    const char *text = typed + strspn(typed, " \t");
    if (!skip_scheme(&text, kind->scheme)) {
        skip_scheme(&text, "tcp://");
    }
    size_t length = strlen(text);
    while (length > 0 && (text[length - 1] == '/' || isspace((unsigned char)text[length - 1]))) {
        length--;
    }
    place->port = kind->default_port;
    if (!net_parse(text, length, place)) {
        return plugin_fail(
            config, WB_BAD_INPUT,
            "broker is HOST, HOST:PORT or %sHOST:PORT, without TLS, and not '%.100s'", kind->scheme,
            typed);
    }
    return WB_OK;
}

static bool answers(const net_place *place, int timeout_ms, const char **cause)
{
    const int fd = net_dial(place, timeout_ms, cause);
    if (fd >= 0) {
        close(fd);
    }
    return fd >= 0;
}

static wb_status probe(const wb_config *config, const char *address)
{
    (void)config;
    net_place place = {0};
    const char *cause;
    return net_parse(address, strlen(address), &place) && answers(&place, 10, &cause) ? WB_OK
                                                                                      : WB_AGAIN;
}

/* Debian puts brokers in /usr/sbin, which is not in an ordinary user's PATH. */
static const char *locate(const char *program)
{
    static char path[PATH_MAX];
    const char *folders = getenv("PATH");
    while (folders != NULL && *folders != '\0') {
        const size_t length = strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s/%s", (int)length, folders, program);
        if (access(path, X_OK) == 0) {
            return path;
        }
        folders += length + (folders[length] == ':');
    }
    snprintf(path, sizeof path, "/usr/sbin/%s", program);
    return access(path, X_OK) == 0 ? path : NULL;
}

wb_status broker_describe_service(const broker_kind *kind, const wb_config *config,
                                  const wb_node_config *graph, wb_service *service)
{
    if (!broker_is_ours(config) || (graph != NULL ? graph->node != 0 : !net_listens(config))) {
        return WB_OK;
    }
    const char *program = locate(kind->program);
    if (program == NULL) {
        return plugin_fail(config, WB_UNSUPPORTED, "it needs %s, or --opt broker=HOST:PORT",
                           kind->needs);
    }
    net_place place;
    const wb_status status = net_find_port(config, &place);
    if (status != WB_OK) {
        return status;
    }
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/broker.conf", config->scratch_dir);
    FILE *file = fopen(path, "we");
    if (file != NULL) {
        kind->configure(config, &place, file);
    }
    if (file == NULL || fclose(file) != 0) {
        return plugin_fail(config, WB_FAILED, "cannot write %s: %s", path, strerror(errno));
    }
    service->name = kind->program;
    service->argv[0] = program;
    service->argv[1] = "-c";
    service->argv[2] = path;
    service->probe = probe;
    net_format("", &place, service->address);
    return WB_OK;
}

wb_status broker_find(broker_client *client, const broker_kind *kind, const wb_config *config,
                      const wb_node_config *graph)
{
    client->config = config;
    client->graph = graph;
    client->topic_count = graph != NULL ? graph->topic_count : 2;
    const char *address = broker_is_ours(config) ? config->service_address
                                                 : config->options[BROKER_OPTION_ADDRESS].text;
    if (address == NULL) {
        return plugin_fail(config, WB_FAILED, "no %s was started for this end", kind->program);
    }
    const wb_status status = parse_address(kind, config, address, &client->place);
    if (status != WB_OK) {
        return status;
    }
    net_format("", &client->place, client->address);
    for (uint32_t topic = 0; topic < client->topic_count; topic++) {
        snprintf(client->subjects[topic], BROKER_SUBJECT_MAX, "wb%c%.64s%c%u", kind->separator,
                 config->run_id, kind->separator, topic);
    }
    client->stem_length = strlen(client->subjects[0]) - 1;
    plugin_keep_freed_memory(config);
    const char *cause;
    return answers(&client->place, BROKER_ANSWER_MS, &cause) ? WB_OK
                                                             : broker_fail(client, "reach", cause);
}

bool broker_subscribes(const broker_client *client, uint32_t topic)
{
    return client->graph != NULL
               ? wb_topic_has_subscriber(client->graph->topics[topic], client->graph->node)
               : topic != (uint32_t)client->config->role;
}

uint32_t broker_topic_of(const broker_client *client, const char *subject)
{
    return strlen(subject) > client->stem_length
               ? (uint32_t)strtoul(subject + client->stem_length, NULL, 10)
               : UINT32_MAX;
}

wb_status broker_fail(const broker_client *client, const char *action, const char *cause)
{
    return plugin_fail(client->config, WB_FAILED, "cannot %s the broker at %s: %s", action,
                       client->address, cause);
}

void broker_describe(const broker_client *client, const wb_describer *describer)
{
    describer->text(describer->context, "path", "broker");
    describer->text(describer->context, "tuning",
                    client->config->options[BROKER_OPTION_TUNING].text);
    if (!broker_is_ours(client->config)) {
        describer->text(describer->context, "warning_borrowed_service",
                        "the broker was running already, so it was neither placed nor counted");
    }
}

wb_status broker_connect(void *client, const char *address)
{
    (void)client;
    (void)address;
    return WB_OK;
}

wb_status broker_connect_node(void *client, uint32_t other, const char *address)
{
    (void)other;
    return broker_connect(client, address);
}

wb_status broker_node_ready(void *client, uint32_t topic)
{
    (void)client;
    (void)topic;
    return WB_OK;
}

/* No subscriber holds up a publisher: when its queue is full, it loses the newest messages. */
void broker_given_qos(void *client, uint32_t topic, wb_qos *qos)
{
    (void)client;
    (void)topic;
    *qos = (wb_qos){WB_BEST_EFFORT, 0};
}
