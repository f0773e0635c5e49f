/* Sends and receives on the pairs of a node. */
#include "transport/pairs_internal.h"

#include "base/clock.h"

#include <string.h>

/* How often an endpoint that is joining, or that only sends, gets to do its own work. */
#define DRIVE_NS WB_MS

/* WB_OK too when the pair breaks, since nothing waits for it then. */
static wb_status send_on(wb_pairs_node *self, wb_pair_end *pair, const void *bytes, size_t length)
{
    const wb_transport *duplex = self->duplex;
    wb_status status = duplex->send(pair->endpoint, bytes, length);
    pair->unflushed |= status == WB_OK && duplex->flush != NULL;
    if (WB_UNLIKELY(status == WB_AGAIN)) {
        self->refused = true;
        if (duplex->progress == NULL || duplex->progress(pair->endpoint) <= WB_AGAIN) {
            return WB_AGAIN;
        }
    }
    if (WB_UNLIKELY(status != WB_OK)) {
        wb_pair_set_state(self, pair, WB_PAIR_BROKEN);
    }
    return WB_OK;
}

/* Offers the held message to the pairs that have not taken it. False while any is left. */
static bool send_held(wb_pairs_node *self, wb_pair_topic *topic)
{
    for (wb_pair_end *pair = topic->pairs; topic->owed > 0 && pair < topic->pairs + topic->count;
         pair++) {
        if (pair->owed && send_on(self, pair, topic->held, topic->held_length) == WB_OK) {
            topic->owed -= pair->owed; /* breaking has cleared it already */
            pair->owed = false;
        }
    }
    return topic->owed == 0;
}

wb_status wb_pairs_publish(void *node, uint32_t number, const void *bytes, size_t length)
{
    wb_pairs_node *self = node;
    wb_pair_topic *topic = &self->topics[number];
    if (WB_UNLIKELY(length > self->config->topics[number]->payload_bytes)) {
        return wb_fail(self->config->common->error, WB_FAILED,
                       "a message of %zu bytes is longer than its topic's", length);
    }
    if (!send_held(self, topic)) {
        return WB_AGAIN;
    }
    wb_pair_end *const end = topic->pairs + topic->count;
    bool taken = false;
    for (wb_pair_end *pair = topic->pairs; pair < end; pair++) {
        if (pair->state != WB_PAIR_JOINED) {
            continue;
        }
        if (WB_LIKELY(send_on(self, pair, bytes, length) == WB_OK)) {
            taken = true;
        } else if (topic->holds) {
            pair->owed = true;
            topic->owed++;
        } else {
            self->dropped++;
        }
    }
    if (WB_LIKELY(topic->owed == 0)) {
        return WB_OK;
    }
    if (taken) {
        memcpy(topic->held, bytes, length);
        topic->held_length = length;
        return WB_OK;
    }
    for (wb_pair_end *pair = topic->pairs; pair < end; pair++) {
        pair->owed = false;
    }
    topic->owed = 0;
    return WB_AGAIN;
}

wb_status wb_pairs_flush(void *node)
{
    wb_pairs_node *self = node;
    bool done = true;
    for (wb_pair_end *pair = self->pairs; pair < self->pairs + self->count; pair++) {
        wb_pair_topic *topic = &self->topics[pair->topic];
        if (pair == topic->pairs) {
            done &= send_held(self, topic);
        }
        const wb_status status = pair->unflushed ? self->duplex->flush(pair->endpoint) : WB_OK;
        pair->unflushed = status == WB_AGAIN;
        done &= status != WB_AGAIN;
        if (status > WB_AGAIN) {
            wb_pair_set_state(self, pair, WB_PAIR_BROKEN);
        }
    }
    return done ? WB_OK : WB_AGAIN;
}

void wb_pairs_release(void *node)
{
    const wb_pairs_node *self = node;
    if (self->duplex->release != NULL) {
        self->duplex->release(self->lender);
    }
}

/* Whether the pair lends a message. */
static bool receive_on(wb_pairs_node *self, wb_pair_end *pair, wb_message *message,
                       int64_t timeout_ns)
{
    const wb_transport *duplex = self->duplex;
    if (WB_UNLIKELY(pair->former != NULL)) {
        self->lender = pair->former;
        if (duplex->receive(pair->former, message, 0) == WB_OK) {
            return true;
        }
        duplex->close(pair->former);
        pair->former = NULL;
    }
    if (pair->state != WB_PAIR_JOINED || !pair->readable) {
        return false;
    }
    self->lender = pair->endpoint;
    const wb_status status = duplex->receive(pair->endpoint, message, timeout_ns);
    if (WB_UNLIKELY(status > WB_AGAIN)) {
        wb_pair_set_state(self, pair, WB_PAIR_BROKEN);
    } else if (pair->publishes) {
        pair->readable = false;
        if (status == WB_OK) {
            wb_pairs_release(self); /* no subscriber sends, so it is a stray */
        }
    } else if (status == WB_AGAIN) {
        pair->readable = duplex->descriptor == NULL;
    }
    return status == WB_OK && !pair->publishes;
}

/* Looks at the pairs whose turn has not come since the last look at them all. */
static bool receive_in_turn(wb_pairs_node *self, uint32_t *topic, wb_message *message)
{
    while (self->turn < self->count) {
        wb_pair_end *pair = &self->pairs[self->turn++];
        if (receive_on(self, pair, message, 0)) {
            *topic = pair->topic;
            return true;
        }
    }
    return false;
}

static void poll_descriptors(wb_pairs_node *self, int64_t timeout_ns)
{
    const struct timespec timeout = wb_timespec(timeout_ns);
    if (ppoll(self->polls, self->count, &timeout, NULL) > 0) {
        for (size_t at = 0; at < self->count; at++) {
            self->pairs[at].readable |= self->polls[at].revents != 0;
        }
    }
}

/* Lets the endpoints that are joining get on, and gives those that only send their next receive().
 * Says how long the node may then sleep. */
static int64_t drive(wb_pairs_node *self, int64_t timeout_ns)
{
    const bool timers = self->inputs < self->count && self->duplex->descriptor == NULL;
    if (self->joining == 0 && !timers) {
        return timeout_ns;
    }
    const int64_t now = wb_now_ns();
    if (self->refused || now - self->driven_ns >= DRIVE_NS) {
        self->driven_ns = now;
        self->refused = false;
        for (wb_pair_end *pair = self->pairs; pair < self->pairs + self->count; pair++) {
            pair->readable |= pair->publishes;
            if (pair->state == WB_PAIR_JOINING && wb_pair_ready(self, pair) > WB_AGAIN) {
                wb_pair_set_state(self, pair, WB_PAIR_BROKEN);
            }
        }
    }
    const bool urgent = self->joining > 0 || (timers && self->duplex->progress != NULL);
    return urgent ? WB_MIN(timeout_ns, DRIVE_NS) : timeout_ns;
}

/* The one pair that a message can come on, if the node may sleep in its receive(). */
static wb_pair_end *only_input(const wb_pairs_node *self)
{
    if (self->inputs != 1 || !(self->duplex->flags & WB_CAN_BLOCK)) {
        return NULL;
    }
    wb_pair_end *pair = self->pairs;
    while (pair->publishes) {
        pair++;
    }
    return pair->state == WB_PAIR_JOINED ? pair : NULL;
}

static bool has_unread(const wb_pairs_node *self)
{
    for (const wb_pair_end *pair = self->pairs; pair < self->pairs + self->count; pair++) {
        if (pair->former != NULL || (pair->state == WB_PAIR_JOINED && pair->readable)) {
            return true;
        }
    }
    return false;
}

wb_status wb_pairs_receive(void *node, uint32_t *topic, wb_message *message, int64_t timeout_ns)
{
    wb_pairs_node *self = node;
    wb_pair_end *only = self->count == 1 || timeout_ns > 0 ? only_input(self) : NULL;
    if (only == NULL || self->count > 1) {
        if (receive_in_turn(self, topic, message)) {
            return WB_OK;
        }
        timeout_ns = drive(self, timeout_ns);
        const bool polled = self->duplex->descriptor != NULL;
        if (polled) {
            poll_descriptors(self, has_unread(self) ? 0 : timeout_ns);
        }
        self->turn = 0;
        if (receive_in_turn(self, topic, message)) {
            return WB_OK;
        }
        if (polled || timeout_ns == 0) {
            return WB_AGAIN;
        }
    }
    if (only != NULL) {
        *topic = only->topic;
        only->readable = true;
        return receive_on(self, only, message, timeout_ns) ? WB_OK : WB_AGAIN;
    }
    wb_sleep_ns(wb_pairs_must_poll(self) ? WB_MIN(timeout_ns, WB_PAIR_POLL_NS) : timeout_ns);
    return WB_AGAIN;
}
