#include "runner/channel.h"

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

json_t *wb_message_new(const char *type)
{
    return json_pack("{ss}", "type", type);
}

bool wb_message_is(const json_t *message, const char *type)
{
    return strcmp(wb_json_text(message, "type"), type) == 0;
}

json_t *wb_message_error(wb_status status, const wb_error *error)
{
    json_t *message = wb_message_new("error");
    wb_json_set_count(message, "status", status);
    wb_json_set_text(message, "text", error->text);
    return message;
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

bool wb_channel_send(const wb_channel *channel, json_t *message)
{
    char *text = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    if (text == NULL) {
        return false;
    }
    const size_t length = strlen(text);
    text[length] = '\n';
    const bool sent = channel->out >= 0 && write_all(channel->out, text, length + 1);
    free(text);
    return sent;
}

bool wb_channel_fill(wb_channel *channel)
{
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

static json_t *parse_line(wb_channel *channel, const char *line, size_t length)
{
    json_t *message;
    wb_json_parse(line, length, &message, &(wb_error){0});
    if (wb_json_text(message, "type")[0] != '\0') {
        return message;
    }
    json_decref(message);
    if (length > 1) {
        snprintf(channel->noise, sizeof channel->noise, "%.*s",
                 (int)WB_MIN(length, sizeof channel->noise), line);
    }
    return NULL;
}

json_t *wb_channel_next(wb_channel *channel)
{
    json_t *message = NULL;
    size_t used = 0;
    while (message == NULL && used < channel->length) {
        const char *line = channel->buffer + used;
        const char *end = memchr(line, '\n', channel->length - used);
        if (end == NULL) {
            break;
        }
        message = parse_line(channel, line, (size_t)(end - line));
        used += (size_t)(end - line) + 1;
    }
    if (used > 0) {
        channel->length -= used;
        memmove(channel->buffer, channel->buffer + used, channel->length);
    }
    return message;
}
