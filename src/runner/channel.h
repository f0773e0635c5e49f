/* The control channel: one JSON object on each line, with a "type". Other lines, such as a login
 * banner, are passed over. docs/architecture.md lists the messages. */
#ifndef WB_RUNNER_CHANNEL_H
#define WB_RUNNER_CHANNEL_H

#include "base/error.h"
#include "base/json.h"
#include "base/numbers.h"

#define WB_MAX_LINE_BYTES (4 * WB_MIB)

enum {
    WB_PROTOCOL = 1,        /* changes only when an older wirebench could no longer be driven */
    WB_SILENCE_SECONDS = 10 /* after which the other side is taken as gone or hung */
};

/* Starts as {.in = .., .out = ..}. */
typedef struct wb_channel {
    int in;
    int out;
    char *buffer;
    size_t length;
    size_t capacity;
    char noise[200]; /* the latest line that was passed over */
} wb_channel;

/* Frees the buffer, and leaves the descriptors alone. */
void wb_channel_free(wb_channel *channel);

json_t *wb_message_new(const char *type);
bool wb_message_is(const json_t *message, const char *type);
/* A message of the type "error", with `status` and `text`. */
json_t *wb_message_error(wb_status status, const wb_error *error);

/* Writes the message, and frees it. False when the other side is gone, or takes nothing for
 * WB_SILENCE_SECONDS. */
bool wb_channel_send(const wb_channel *channel, json_t *message);

/* Reads once; call it when `in` is readable. False at the end of input, or at a line over
 * WB_MAX_LINE_BYTES. */
bool wb_channel_fill(wb_channel *channel);

/* The next whole message that has been read, or NULL. The caller owns it. */
json_t *wb_channel_next(wb_channel *channel);

#endif
