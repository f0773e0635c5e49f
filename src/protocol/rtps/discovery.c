#include "protocol/rtps/discovery.h"

#include "protocol/rtps/encode.h"
#include "protocol/rtps/parameters.h"

#include <fnmatch.h>

#define DEFAULT_LEASE_NS (100 * WB_SECOND)

enum {
    PL_CDR_BE = 2,
    PL_CDR_LE = 3,
    LOCATOR_BYTES = 24,
    BEST_EFFORT = 1,
    RELIABLE = 2,
    /* The announcers and detectors of participants, publications and subscriptions. */
    OUR_BUILTIN_ENDPOINTS = 0x3f
};

/* Adds a parameter, and gives its zeroed value to fill in. */
static uint8_t *add(uint8_t **end, uint16_t id, size_t length)
{
    uint8_t *value = *end + 4;
    length = wb_round_up(length, 4);
    wb_store_le16(*end, id);
    wb_store_le16(*end + 2, (uint16_t)length);
    memset(value, 0, length);
    *end = value + length;
    return value;
}

static void put_counted(uint8_t *at, const void *bytes, size_t length)
{
    wb_store_le32(at, (uint32_t)length);
    memcpy(at + 4, bytes, length);
}

static void add_text(uint8_t **end, uint16_t id, const char *text)
{
    put_counted(add(end, id, 4 + strlen(text) + 1), text, strlen(text) + 1);
}

static void add_guid(uint8_t **end, uint16_t id, const wb_rtps_prefix *prefix, uint32_t entity)
{
    uint8_t *value = add(end, id, WB_RTPS_GUID_BYTES);
    memcpy(value, prefix, WB_RTPS_PREFIX_BYTES);
    wb_store_be32(value + WB_RTPS_PREFIX_BYTES, entity);
}

static void add_locator(uint8_t **end, uint16_t id, const wb_rtps_locator *locator)
{
    uint8_t *value = add(end, id, LOCATOR_BYTES);
    wb_store_le32(value, locator->kind);
    wb_store_le32(value + 4, locator->port);
    memcpy(value + 8, locator->address, sizeof locator->address);
}

static uint8_t *start_list(uint8_t *bytes, const wb_rtps_prefix *prefix)
{
    wb_store_be32(bytes, PL_CDR_LE << 16);
    uint8_t *end = bytes + 4;
    wb_store_be16(add(&end, WB_RTPS_PID_VERSION, 2), 2 << 8 | WB_RTPS_MINOR_VERSION);
    add(&end, WB_RTPS_PID_VENDOR, 2);
    add_guid(&end, WB_RTPS_PID_PARTICIPANT_GUID, prefix, WB_RTPS_PARTICIPANT);
    return end;
}

size_t wb_rtps_participant_encode(const wb_rtps_participant_data *data,
                                  uint8_t bytes[WB_RTPS_DESCRIPTION_BYTES])
{
    uint8_t *end = start_list(bytes, &data->prefix);
    if (data->domain != WB_RTPS_NO_DOMAIN) {
        wb_store_le32(add(&end, WB_RTPS_PID_DOMAIN, 4), data->domain);
    }
    wb_store_le32(add(&end, WB_RTPS_PID_BUILTIN_ENDPOINTS, 4), OUR_BUILTIN_ENDPOINTS);
    wb_rtps_put_pair(add(&end, WB_RTPS_PID_LEASE, 8), wb_rtps_stamp(data->lease_ns));
    add_locator(&end, WB_RTPS_PID_DISCOVERY_LOCATOR, &data->discovery);
    add_locator(&end, WB_RTPS_PID_DATA_LOCATOR, &data->data);
    if (data->user_data_bytes > 0) {
        put_counted(add(&end, WB_RTPS_PID_USER_DATA, 4 + data->user_data_bytes), data->user_data,
                    data->user_data_bytes);
    }
    add(&end, WB_RTPS_PID_SENTINEL, 0);
    return (size_t)(end - bytes);
}

size_t wb_rtps_endpoint_encode(const wb_rtps_endpoint_data *data,
                               uint8_t bytes[WB_RTPS_DESCRIPTION_BYTES])
{
    uint8_t *end = start_list(bytes, &data->guid.prefix);
    add_guid(&end, WB_RTPS_PID_ENDPOINT_GUID, &data->guid.prefix, data->guid.entity);
    add_text(&end, WB_RTPS_PID_TOPIC, data->topic);
    add_text(&end, WB_RTPS_PID_TYPE, data->type);
    wb_store_le32(add(&end, WB_RTPS_PID_RELIABILITY, 12), data->reliable ? RELIABLE : BEST_EFFORT);
    wb_store_le32(add(&end, WB_RTPS_PID_DURABILITY, 4), data->durable);
    if (data->partition_count > 0) {
        const size_t length = strlen(data->partitions[0]) + 1;
        uint8_t *value = add(&end, WB_RTPS_PID_PARTITION, 8 + length);
        wb_store_le32(value, 1);
        put_counted(value + 4, data->partitions[0], length);
    }
    if (data->group.kind != 0) {
        add_locator(&end, WB_RTPS_PID_GROUP_LOCATOR, &data->group);
    }
    add(&end, WB_RTPS_PID_SENTINEL, 0);
    return (size_t)(end - bytes);
}

/* A parameter's value, read from the front. After one overrun, `sound` stays false. */
typedef struct field {
    const uint8_t *at;
    size_t left;
    bool little_endian;
    bool sound;
} field;

/* NULL when the value is too short. */
static const uint8_t *take(field *from, size_t length)
{
    if (!from->sound || length > from->left) {
        from->sound = false;
        return NULL;
    }
    const uint8_t *bytes = from->at;
    length = WB_MIN(wb_round_up(length, 4), from->left);
    from->at += length;
    from->left -= length;
    return bytes;
}

static uint32_t take_number(field *from)
{
    const uint8_t *bytes = take(from, 4);
    return bytes != NULL ? wb_rtps_load32(bytes, from->little_endian) : 0;
}

/* NULL too for a text that is sound but over the limit. */
static const char *take_text(field *from)
{
    const uint32_t length = take_number(from);
    const char *text = (const char *)take(from, length);
    if (text == NULL || length == 0 || text[length - 1] != '\0') {
        /* Fast DDS may write an empty text without its terminator. */
        from->sound = from->sound && length == 0;
        return "";
    }
    return length <= WB_RTPS_NAME_MAX ? text : NULL;
}

static void take_guid(field *from, wb_rtps_guid *guid)
{
    const uint8_t *bytes = take(from, WB_RTPS_GUID_BYTES);
    if (bytes != NULL) {
        memcpy(&guid->prefix, bytes, WB_RTPS_PREFIX_BYTES);
        guid->entity = wb_load_be32(bytes + WB_RTPS_PREFIX_BYTES);
    }
}

static void take_locator(field *from, const wb_rtps_locator *host, wb_rtps_locator *kept)
{
    const uint32_t kind = take_number(from);
    const uint32_t port = take_number(from);
    const uint8_t *address = take(from, sizeof host->address);
    if (address != NULL && kind == host->kind && port > 0 && port <= UINT16_MAX &&
        (kept->kind == 0 || (memcmp(address, host->address, sizeof host->address) == 0 &&
                             memcmp(kept->address, host->address, sizeof host->address) != 0))) {
        *kept = (wb_rtps_locator){.kind = kind, .port = port};
        memcpy(kept->address, address, sizeof kept->address);
    }
}

static int64_t take_duration_ns(field *from)
{
    const int64_t seconds = take_number(from);
    return seconds * WB_SECOND + ((take_number(from) * WB_SECOND) >> 32);
}

static void take_partitions(field *from, wb_rtps_endpoint_data *data)
{
    data->partition_count = 0;
    for (uint32_t left = take_number(from);
         left > 0 && from->sound && data->partition_count < WB_RTPS_MAX_PARTITIONS; left--) {
        data->partitions[data->partition_count++] = take_text(from);
    }
}

typedef struct decoding {
    const wb_rtps_locator *host;
    wb_rtps_guid guid;
    wb_rtps_participant_data *participant;
    wb_rtps_endpoint_data *endpoint;
} decoding;

typedef void visitor(decoding *state, uint16_t id, field *value);

static bool visit_list(const uint8_t *bytes, size_t length, visitor *visit, decoding *state)
{
    if (length < 4 || (wb_load_be16(bytes) != PL_CDR_BE && wb_load_be16(bytes) != PL_CDR_LE)) {
        return false;
    }
    wb_rtps_parameters list = {bytes + 4, bytes + length, bytes[1] == PL_CDR_LE};
    wb_rtps_parameter parameter;
    wb_status status;
    while ((status = wb_rtps_parameters_next(&list, &parameter)) == WB_OK) {
        field value = {parameter.value, parameter.length, list.little_endian, true};
        visit(state, parameter.id, &value);
        if (!value.sound) {
            return false;
        }
    }
    return status == WB_AGAIN && state->guid.entity != WB_RTPS_ANY_ENTITY;
}

static void visit_participant(decoding *state, uint16_t id, field *value)
{
    wb_rtps_participant_data *data = state->participant;
    switch (id) {
    case WB_RTPS_PID_PARTICIPANT_GUID:
        take_guid(value, &state->guid);
        break;
    case WB_RTPS_PID_DOMAIN:
        data->domain = take_number(value);
        break;
    case WB_RTPS_PID_LEASE:
        data->lease_ns = take_duration_ns(value);
        break;
    case WB_RTPS_PID_DISCOVERY_LOCATOR:
        take_locator(value, state->host, &data->discovery);
        break;
    case WB_RTPS_PID_DATA_LOCATOR:
        take_locator(value, state->host, &data->data);
        break;
    case WB_RTPS_PID_USER_DATA:
        data->user_data_bytes = take_number(value);
        data->user_data = take(value, data->user_data_bytes);
        break;
    default:
        break;
    }
}

static void visit_key(decoding *state, uint16_t id, field *value)
{
    if (id == WB_RTPS_PID_ENDPOINT_GUID) {
        take_guid(value, &state->guid);
    }
}

static void visit_endpoint(decoding *state, uint16_t id, field *value)
{
    wb_rtps_endpoint_data *data = state->endpoint;
    switch (id) {
    case WB_RTPS_PID_TOPIC:
        data->topic = take_text(value);
        break;
    case WB_RTPS_PID_TYPE:
        data->type = take_text(value);
        break;
    case WB_RTPS_PID_RELIABILITY:
        data->reliable = take_number(value) >= RELIABLE;
        break;
    case WB_RTPS_PID_DURABILITY:
        data->durable = take_number(value) != 0;
        break;
    case WB_RTPS_PID_PARTITION:
        take_partitions(value, data);
        break;
    case WB_RTPS_PID_ENDPOINT_LOCATOR:
        take_locator(value, state->host, &data->locator);
        break;
    case WB_RTPS_PID_GROUP_LOCATOR:
        take_locator(value, state->host, &data->group);
        break;
    default:
        visit_key(state, id, value);
    }
}

bool wb_rtps_participant_decode(const uint8_t *bytes, size_t length, const wb_rtps_locator *host,
                                wb_rtps_participant_data *data)
{
    *data = (wb_rtps_participant_data){.domain = WB_RTPS_NO_DOMAIN, .lease_ns = DEFAULT_LEASE_NS};
    decoding state = {.host = host, .participant = data};
    const bool sound = visit_list(bytes, length, visit_participant, &state);
    data->prefix = state.guid.prefix;
    return sound;
}

bool wb_rtps_endpoint_decode(const uint8_t *bytes, size_t length, const wb_rtps_locator *host,
                             bool is_writer, wb_rtps_endpoint_data *data)
{
    /* A policy that is left out has its DDS default. */
    *data = (wb_rtps_endpoint_data){.reliable = is_writer};
    decoding state = {.host = host, .endpoint = data};
    const bool sound = visit_list(bytes, length, visit_endpoint, &state);
    data->guid = state.guid;
    return sound;
}

bool wb_rtps_endpoint_decode_key(const uint8_t *bytes, size_t length, wb_rtps_content content,
                                 wb_rtps_guid *guid)
{
    decoding state = {0};
    if (content == WB_RTPS_KEY_HASH) {
        take_guid(&(field){bytes, length, false, true}, &state.guid);
    } else if (!visit_list(bytes, length, visit_key, &state)) {
        return false;
    }
    *guid = state.guid;
    return guid->entity != WB_RTPS_ANY_ENTITY;
}

static bool same_name(const char *a, const char *b)
{
    return a != NULL && b != NULL && strcmp(a, b) == 0;
}

static const char *partition_at(const wb_rtps_endpoint_data *data, size_t at)
{
    return data->partition_count > 0 ? data->partitions[at] : "";
}

static bool share_partition(const wb_rtps_endpoint_data *a, const wb_rtps_endpoint_data *b)
{
    for (size_t in_a = 0; in_a < WB_MAX(a->partition_count, 1); in_a++) {
        for (size_t in_b = 0; in_b < WB_MAX(b->partition_count, 1); in_b++) {
            const char *one = partition_at(a, in_a);
            const char *other = partition_at(b, in_b);
            if (one != NULL && other != NULL &&
                (fnmatch(one, other, 0) == 0 || fnmatch(other, one, 0) == 0)) {
                return true;
            }
        }
    }
    return false;
}

bool wb_rtps_endpoints_match(const wb_rtps_endpoint_data *writer,
                             const wb_rtps_endpoint_data *reader)
{
    return same_name(writer->topic, reader->topic) && same_name(writer->type, reader->type) &&
           writer->reliable >= reader->reliable && writer->durable >= reader->durable &&
           share_partition(writer, reader);
}
