/* Parameter lists, which hold inline QoS and discovery data. */
#ifndef WB_PROTOCOL_RTPS_PARAMETERS_H
#define WB_PROTOCOL_RTPS_PARAMETERS_H

#include "protocol/rtps/wire.h"

enum {
    WB_RTPS_PID_SENTINEL = 0x01,
    WB_RTPS_PID_LEASE = 0x02,
    WB_RTPS_PID_TOPIC = 0x05,
    WB_RTPS_PID_TYPE = 0x07,
    WB_RTPS_PID_DOMAIN = 0x0f,
    WB_RTPS_PID_VERSION = 0x15,
    WB_RTPS_PID_VENDOR = 0x16,
    WB_RTPS_PID_RELIABILITY = 0x1a,
    WB_RTPS_PID_DURABILITY = 0x1d,
    WB_RTPS_PID_PARTITION = 0x29,
    WB_RTPS_PID_USER_DATA = 0x2c,
    WB_RTPS_PID_ENDPOINT_LOCATOR = 0x2f,
    WB_RTPS_PID_GROUP_LOCATOR = 0x30,
    WB_RTPS_PID_DATA_LOCATOR = 0x31,
    WB_RTPS_PID_DISCOVERY_LOCATOR = 0x32,
    WB_RTPS_PID_PARTICIPANT_GUID = 0x50,
    WB_RTPS_PID_BUILTIN_ENDPOINTS = 0x58,
    WB_RTPS_PID_ENDPOINT_GUID = 0x5a,
    WB_RTPS_PID_KEY_HASH = 0x70,
    WB_RTPS_PID_STATUS = 0x71
};

typedef struct wb_rtps_parameters {
    const uint8_t *at;
    const uint8_t *end;
    bool little_endian;
} wb_rtps_parameters;

typedef struct wb_rtps_parameter {
    uint16_t id;
    uint16_t length;
    const uint8_t *value;
} wb_rtps_parameter;

/* WB_OK with the next parameter, WB_AGAIN once past the sentinel, WB_BAD_INPUT when the bytes end
 * before that. */
static inline wb_status wb_rtps_parameters_next(wb_rtps_parameters *list,
                                                wb_rtps_parameter *parameter)
{
    if (list->end - list->at < 4) {
        return WB_BAD_INPUT;
    }
    parameter->id = wb_rtps_load16(list->at, list->little_endian);
    parameter->length = wb_rtps_load16(list->at + 2, list->little_endian);
    parameter->value = list->at += 4;
    if (parameter->id == WB_RTPS_PID_SENTINEL) {
        return WB_AGAIN;
    }
    if (parameter->length > list->end - list->at) {
        return WB_BAD_INPUT;
    }
    list->at += parameter->length;
    return WB_OK;
}

#endif
