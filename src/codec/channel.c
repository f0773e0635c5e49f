#include "codec/channel.h"

#include "codec/control.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define READ_BYTES (16 * WB_KIB)

void wb_channel_free(wb_channel *channel)
{
    free(channel->buffer);
    *channel = (wb_channel){.in = -1, .out = -1};
}

/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
static bool write_all(int fd, const char *bytes, size_t length)
{
    while (length > 0) {
        const int ready =
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, WB_SILENCE_SECONDS * 1000);
        const ssize_t written = ready > 0 ? write(fd, bytes, WB_MIN(length, PIPE_BUF)) : -1;
        if (ready == 0 || (written < 0 && errno != EINTR && errno != EAGAIN)) {
            return false;
        }
        bytes += WB_MAX(written, 0);
        length -= (size_t)WB_MAX(written, 0);
    }
    return true;
}

bool wb_channel_send(const wb_channel *channel, const wb_control *message)
{
    char *text = wb_control_encode(message);
    if (text == NULL) {
        return false;
    }
    const size_t length = strlen(text);
    text[length] = '\n';
    const bool sent = channel->out >= 0 && write_all(channel->out, text, length + 1);
    free(text);
    return sent;
}

bool wb_channel_relay(const wb_channel *from, const wb_channel *to)
{
    return to->out >= 0 &&
           write_all(to->out, from->buffer + from->line_start, from->line_end - from->line_start);
}

bool wb_channel_fill(wb_channel *channel)
{
    if (channel->line_end > 0) {
        channel->length -= channel->line_end;
        memmove(channel->buffer, channel->buffer + channel->line_end, channel->length);
        channel->line_start = channel->line_end = 0;
    }
    if (channel->capacity - channel->length < READ_BYTES) {
        const size_t capacity = 2 * WB_MAX(channel->capacity, READ_BYTES);
        char *buffer =
            channel->length <= WB_MAX_LINE_BYTES ? realloc(channel->buffer, capacity) : NULL;
        if (buffer == NULL) {
            return false;
        }
        channel->buffer = buffer;
        channel->capacity = capacity;
    }
    const ssize_t count =
        read(channel->in, channel->buffer + channel->length, channel->capacity - channel->length);
    channel->length += (size_t)WB_MAX(count, 0);
    return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

bool wb_channel_next_line(wb_channel *channel)
{
    const size_t start = channel->line_end;
    const char *end = start < channel->length
                          ? memchr(channel->buffer + start, '\n', channel->length - start)
                          : NULL;
    if (end != NULL) {
        channel->line_start = start;
        channel->line_end = (size_t)(end - channel->buffer) + 1;
    }
    return end != NULL;
}

bool wb_channel_next(wb_channel *channel, wb_pool *pool, wb_control *message)
{
    while (wb_channel_next_line(channel)) {
        const char *line = channel->buffer + channel->line_start;
        const size_t length = channel->line_end - channel->line_start - 1;
        if (wb_control_decode(pool, line, length, message)) {
            return true;
        }
        if (length > 1) {
            snprintf(channel->noise, sizeof channel->noise, "%.*s",
                     (int)WB_MIN(length, sizeof channel->noise), line);
        }
    }
    return false;
}
