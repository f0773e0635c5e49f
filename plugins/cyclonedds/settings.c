#include "cyclonedds/settings.h"

#include <dds/ddsrt/xmlparser.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* What Cyclone puts in a datagram beside one fragment. */
enum { HEADERS_BYTES = 128 };
enum { MAX_NESTING = 16, NAME_BYTES = 64 };

/* Cyclone would add a profile's peers and interfaces to ours, so the profile is copied without what
 * the plugin must set. Each element keeps its line, for Cyclone's messages. */
typedef struct profile_copy {
    link_plan *plan;
    FILE *out;
    int line;
    char open[MAX_NESTING][NAME_BYTES];
    int depth;
    int skipped_depth; /* of the elements that are open inside one that is left out */
    bool in_tag;       /* attributes may still follow */
    char domain[NAME_BYTES];
    char cause[WB_ERROR_MAX];
} profile_copy;

/* Cyclone takes any letter case, and the start of a name for the whole. */
static bool stands_for(const char *typed, const char *name)
{
    return strncasecmp(typed, name, strlen(typed)) == 0;
}

static bool note_if_ours(link_plan *plan, const char *parent, const char *name)
{
    const struct {
        const char *parent;
        const char *name;
        bool ours;
    } settings[] = {{"General", "Interfaces", true},
                    {"General", "NetworkInterfaceAddress", true},
                    {"General", "ExternalNetworkAddress", true},
                    {"General", "ExternalNetworkMask", true},
                    {"General", "AllowMulticast", true},
                    {"General", "Transport", true},
                    {"General", "UseIPv6", true},
                    {"General", "MaxMessageSize", plan->datagram_bytes != 0},
                    {"General", "MaxRexmitMessageSize", plan->datagram_bytes != 0},
                    {"General", "FragmentSize", plan->datagram_bytes != 0},
                    {"Discovery", "Peers", true},
                    {"Discovery", "Ports", true},
                    {"Discovery", "ParticipantIndex", true},
                    {"Discovery", "ExternalDomainId", true},
                    {"Discovery", "SPDPInterval", true},
                    {"Discovery", "LeaseDuration", plan->lease_ns != 0},
                    {"Internal", "SocketReceiveBufferSize", plan->buffer_bytes != 0},
                    {"Internal", "SocketSendBufferSize", plan->buffer_bytes != 0},
                    {"Internal", "WriteBatch", true},
                    {"Compatibility", "ManySocketsMode", true},
                    {"TCP", "Enable", true},
                    {"Domain", "Id", true},
                    {"Domain", "Partitioning", true},
                    {"Domain", "SharedMemory", true},
                    {"CycloneDDS", "Partitioning", true},
                    {"CycloneDDS", "SharedMemory", true}};
    for (size_t at = 0; at < PLUGIN_COUNT(settings); at++) {
        if (settings[at].ours && stands_for(parent, settings[at].parent) &&
            stands_for(name, settings[at].name)) {
            profile_note_override(&plan->profile, settings[at].name);
            return true;
        }
    }
    return false;
}

static void end_tag(profile_copy *copy)
{
    fputs(copy->in_tag ? ">" : "", copy->out);
    copy->in_tag = false;
}

static void put_escaped(FILE *out, const char *text)
{
    for (; *text != '\0'; text++) {
        if (strchr("<&\"", *text) != NULL) {
            fputs(*text == '<' ? "&lt;" : *text == '&' ? "&amp;" : "&quot;", out);
        } else {
            fputc(*text, out);
        }
    }
}

static void note_error(void *context, const char *message, int line)
{
    profile_copy *copy = context;
    if (copy->cause[0] == '\0') {
        snprintf(copy->cause, sizeof copy->cause, "is broken at line %d: %s", line, message);
    }
}

static int open_element(void *context, __attribute__((unused)) uintptr_t parent, uintptr_t *handle,
                        const char *name, int line)
{
    profile_copy *copy = context;
    *handle = 0;
    if (copy->depth == 0 && strcasecmp(name, "CycloneDDS") != 0) {
        note_error(copy, "the outermost element is not <CycloneDDS>", line);
        return -1;
    }
    if (copy->depth + copy->skipped_depth == MAX_NESTING || strlen(name) >= NAME_BYTES) {
        note_error(copy, "Cyclone DDS has no such element", line);
        return -1;
    }
    if (copy->skipped_depth > 0 ||
        (copy->depth > 0 && note_if_ours(copy->plan, copy->open[copy->depth - 1], name))) {
        copy->skipped_depth++;
        return 0;
    }
    end_tag(copy);
    for (; copy->line < line; copy->line++) {
        fputc('\n', copy->out);
    }
    fprintf(copy->out, "<%s", name);
    copy->in_tag = true;
    snprintf(copy->open[copy->depth++], NAME_BYTES, "%s", name);
    return 0;
}

/* The run is in domain 0, where Cyclone would pass over the settings for any other. */
static int drop_domain_id(profile_copy *copy, const char *id, int line)
{
    if (strcasecmp(id, "any") == 0) {
        return 0;
    }
    if (copy->domain[0] != '\0' && strcmp(copy->domain, id) != 0) {
        note_error(copy, "it sets up a second domain; keep the one to measure", line);
        return -1;
    }
    snprintf(copy->domain, sizeof copy->domain, "%s", id);
    if (strcmp(id, "0") != 0) {
        profile_note_override(&copy->plan->profile, "Id");
    }
    return 0;
}

static int copy_attribute(void *context, __attribute__((unused)) uintptr_t handle, const char *name,
                          const char *value, int line)
{
    profile_copy *copy = context;
    if (copy->skipped_depth > 0) {
        return 0;
    }
    if (copy->depth == 2 && stands_for(copy->open[1], "Domain") && stands_for(name, "Id")) {
        return drop_domain_id(copy, value, line);
    }
    fprintf(copy->out, " %s=\"", name);
    put_escaped(copy->out, value);
    fputc('"', copy->out);
    return 0;
}

static int copy_data(void *context, __attribute__((unused)) uintptr_t handle, const char *data,
                     __attribute__((unused)) int line)
{
    profile_copy *copy = context;
    if (copy->skipped_depth == 0) {
        end_tag(copy);
        put_escaped(copy->out, data);
    }
    return 0;
}

static int close_element(void *context, __attribute__((unused)) uintptr_t handle,
                         __attribute__((unused)) int line)
{
    profile_copy *copy = context;
    if (copy->skipped_depth > 0) {
        copy->skipped_depth--;
    } else {
        end_tag(copy);
        fprintf(copy->out, "</%s>", copy->open[--copy->depth]);
    }
    return 0;
}

static wb_status put_profile(link_plan *plan, FILE *out)
{
    static const struct ddsrt_xmlp_callbacks callbacks = {open_element, copy_attribute, copy_data,
                                                          close_element, note_error};
    profile_copy copy = {.plan = plan, .out = out, .line = 1};
    struct ddsrt_xmlp_state *parser = ddsrt_xmlp_new_string(plan->profile.text, &copy, &callbacks);
    const int result = ddsrt_xmlp_parse(parser);
    ddsrt_xmlp_free(parser);
    if (result < 0 || ftell(out) == 0) {
        note_error(&copy, "it has no whole <CycloneDDS> element", copy.line);
        return profile_refuse(&plan->profile, plan->config, copy.cause);
    }
    fputc(',', out);
    return WB_OK;
}

static void put_general(const link_plan *plan, FILE *out)
{
    fprintf(out,
            "<General><Interfaces><NetworkInterface address=\"%s\"/></Interfaces>"
            "<AllowMulticast>false</AllowMulticast>",
            plan->own.host);
    if (plan->datagram_bytes != 0) {
        fprintf(out,
                "<MaxMessageSize>%dB</MaxMessageSize>"
                "<MaxRexmitMessageSize>%dB</MaxRexmitMessageSize><FragmentSize>%dB</FragmentSize>",
                plan->datagram_bytes, plan->datagram_bytes,
                (plan->datagram_bytes - HEADERS_BYTES) & ~3);
    }
    fputs("</General>", out);
}

static void put_discovery(const link_plan *plan, FILE *out)
{
    /* A port is Base plus its offset. */
    fprintf(out,
            "<Discovery><ParticipantIndex>0</ParticipantIndex>"
            "<Ports><Base>1</Base><UnicastMetaOffset>%d</UnicastMetaOffset>"
            "<UnicastDataOffset>%d</UnicastDataOffset></Ports>"
            "<SPDPInterval>1s</SPDPInterval><Peers>",
            plan->own.port - 1, plan->data_port - 1);
    for (size_t at = 0; at < plan->peer_count; at++) {
        fprintf(out, "<Peer address=\"%s:%d\"/>", plan->peers[at].host, plan->peers[at].port);
    }
    fputs("</Peers>", out);
    if (plan->lease_ns != 0) {
        fprintf(out, "<LeaseDuration>%" PRId64 "ns</LeaseDuration>", plan->lease_ns);
    }
    fputs("</Discovery>", out);
}

static void put_internal(const link_plan *plan, FILE *out)
{
    fputs("<Internal>", out);
    if (plan->buffer_bytes != 0) {
        fprintf(out, "<SocketReceiveBufferSize max=\"%dB\"/><SocketSendBufferSize max=\"%dB\"/>",
                plan->buffer_bytes, plan->buffer_bytes);
    }
    if (!CYCLONE_BATCHES_BY_QOS && plan->config->batch > 1) {
        fputs("<WriteBatch>true</WriteBatch>", out);
    }
    if (plan->tuning != LINK_DEFAULTS) {
        /* As much as the reader's socket holds. By default the limit starts at 30 kB and adapts, so
         * a short round would measure the climb. */
        fprintf(out,
                "<Watermarks><WhcHigh>%dB</WhcHigh><WhcHighInit>%dB</WhcHighInit></Watermarks>",
                plan->granted_bytes / 2, plan->granted_bytes / 2);
    }
    if (plan->tuning == LINK_TUNED) {
        /* Cyclone halves the interval as its history fills, and doubles it while a reader is
         * silent. NackDelay holds back a second request for the same samples. */
        fprintf(out,
                "<HeartbeatInterval min=\"1ms\" minsched=\"5ms\" max=\"%dns\">%dns"
                "</HeartbeatInterval>"
                "<NackDelay>1ms</NackDelay><AutoReschedNackDelay>%dns</AutoReschedNackDelay>",
                LINK_TUNED_HEARTBEAT_NS, LINK_TUNED_HEARTBEAT_NS, LINK_TUNED_HEARTBEAT_NS);
    }
    fputs("</Internal>", out);
}

wb_status cyclone_write_settings(link_plan *plan, char **xml)
{
    size_t length;
    FILE *out = open_memstream(xml, &length);
    if (out == NULL) {
        return plugin_fail(plan->config, WB_FAILED, "out of memory");
    }
    const wb_status status = plan->profile.text != NULL ? put_profile(plan, out) : WB_OK;
    put_general(plan, out);
    put_discovery(plan, out);
    put_internal(plan, out);
    if (plan->over_shm) {
        fputs("<SharedMemory><Enable>true</Enable><LogLevel>error</LogLevel></SharedMemory>", out);
    }
    if (fclose(out) != 0) {
        return plugin_fail(plan->config, WB_FAILED, "out of memory");
    }
    return status;
}
