/* The control channel: one message on each line. Other lines, such as a login banner, are passed
 * over. */
#ifndef WB_CODEC_CHANNEL_H
#define WB_CODEC_CHANNEL_H

#include "model/control.h"

#define WB_MAX_LINE_BYTES (64 * WB_MIB)

/* Starts as {.in = .., .out = ..}. */
typedef struct wb_channel {
    int in;
    int out;
    char *buffer;
    size_t length;
    size_t capacity;
    size_t line_start; /* the bounds in `buffer` of the line that was taken last */
    size_t line_end;
    char noise[200]; /* the latest line that was passed over */
} wb_channel;

/* Frees the buffer, and leaves the descriptors alone. */
void wb_channel_free(wb_channel *channel);

/* False when the other side is gone, or takes nothing for WB_SILENCE_SECONDS. */
bool wb_channel_send(const wb_channel *channel, const wb_control *message);

/* Reads once; call it when `in` is readable. False at the end of input, or at a line over
 * WB_MAX_LINE_BYTES. */
bool wb_channel_fill(wb_channel *channel);

/* Takes the next whole line that has been read, if there is one. */
bool wb_channel_next_line(wb_channel *channel);

/* Takes lines until one is a message, if there is one. */
bool wb_channel_next(wb_channel *channel, wb_pool *pool, wb_control *message);

/* Sends the line that was taken last from `from`, as it is. Fails as wb_channel_send() does. */
bool wb_channel_relay(const wb_channel *from, const wb_channel *to);

#endif
