/* One cache line that two ends take turns to write, in front of their two rings.
 *
 * A message through a ring moves its line twice: the writer takes it from the reader that polls it,
 * and the reader takes it back. An end that answers in the line that it has just read already owns
 * that line, so the answer moves it once.
 *
 * The line is all payload. The signal is that its first word changes, and the two ends store that
 * word with opposite bits, so an echo changes it too. A message goes through the ring if it would
 * leave the word as it is, has another length than the mailbox's, or comes out of turn. Each record
 * there ends in a byte that counts its sender's letters, which keeps all messages in order.
 *
 * Whatever is scribbled in the shared memory, only bytes inside the ring or the end are lent. */
#ifndef WB_PROTOCOL_MAILBOX_H
#define WB_PROTOCOL_MAILBOX_H

#include "protocol/ring/ring.h"

#include <string.h>

#define WB_MAILBOX_MAX_LENGTH WB_CACHE_LINE

enum { WB_MAILBOX_WORDS = WB_MAILBOX_MAX_LENGTH / sizeof(uint64_t) };

/* Starts as zeros. */
typedef struct wb_mailbox {
    _Alignas(128) _Atomic uint64_t first;
    uint64_t rest[WB_MAILBOX_WORDS - 1];
} wb_mailbox;

/* A letter is a message that goes through the mailbox. */
typedef struct wb_mailbox_end {
    /* The answer overwrites the line, so a letter is lent from this copy. */
    _Alignas(WB_CACHE_LINE) uint64_t received[WB_MAILBOX_WORDS];
    uint64_t draft[WB_MAILBOX_WORDS];
    wb_mailbox *box;
    size_t length;  /* of a letter */
    uint64_t mask;  /* the bits that this end flips in the first word */
    uint64_t first; /* the line's first word, as this end last wrote or took it */
    bool has_turn;
    bool lent_record;
    uint8_t letters_sent;
    uint8_t letters_taken;
} wb_mailbox_end;

/* `length` is from 16 to WB_MAILBOX_MAX_LENGTH. Exactly one of the two ends `starts`. */
static inline wb_mailbox_end wb_mailbox_open(wb_mailbox *box, size_t length, bool starts)
{
    return (wb_mailbox_end){
        .box = box, .length = length, .mask = starts ? 0 : UINT64_MAX, .has_turn = starts};
}

/* Sends the message as a letter. False when it has to go through the ring. */
static inline bool wb_mailbox_put(wb_mailbox_end *end, const void *bytes, size_t length)
{
    if (!end->has_turn || length != end->length) {
        return false;
    }
    uint64_t first;
    memcpy(&first, bytes, sizeof first);
    first ^= end->mask;
    if (WB_UNLIKELY(first == end->first)) {
        return false;
    }
    const unsigned char *rest = (const unsigned char *)bytes + sizeof first;
    if (length == WB_MAILBOX_MAX_LENGTH || bytes == end->received || bytes == end->draft) {
        /* In the pieces that wrote them, so that no load waits for two stores. */
        memcpy(end->box->rest, rest, sizeof first);
        memcpy(end->box->rest + 1, rest + sizeof first, sizeof end->box->rest - sizeof first);
    } else {
        memcpy(end->box->rest, rest, length - sizeof first);
    }
    /* Release: pairs with the acquire in wb_mailbox_has_letter(), so the rest comes first. */
    atomic_store_explicit(&end->box->first, first, memory_order_release);
    end->first = first;
    end->has_turn = false;
    end->letters_sent++;
    return true;
}

/* Bytes to claim in the ring for a message of `length`. */
static inline size_t wb_mailbox_record_bytes(size_t length)
{
    return length + 1;
}

/* Commits the claimed `record`, whose message has been written. */
static inline void wb_mailbox_commit_record(const wb_mailbox_end *end, wb_ring_producer *producer,
                                            void *record)
{
    ((uint8_t *)record)[producer->length - 1] = end->letters_sent;
    wb_ring_commit(producer);
}

static inline bool wb_mailbox_has_letter(const wb_mailbox_end *end, uint64_t *first)
{
    if (end->has_turn) {
        return false;
    }
    /* A plain load would get a shared copy, and the answer would have to ask for the line again. */
    wb_prefetch_for_write(end->box);
    *first = atomic_load_explicit(&end->box->first, memory_order_acquire);
    return *first != end->first;
}

/* As wb_ring_peek(), over the letters and the ring together. Release each message before the next
 * call. */
static WB_ALWAYS_INLINE wb_status wb_mailbox_receive(wb_mailbox_end *end,
                                                     wb_ring_consumer *consumer,
                                                     wb_message *message)
{
    /* The line first: a letter seen there makes all earlier records visible. */
    uint64_t first = 0;
    bool has_letter = wb_mailbox_has_letter(end, &first);
    const wb_status status = wb_ring_peek(consumer, message);
    if (WB_UNLIKELY(status == WB_OK)) {
        if (message->length == 0) {
            return WB_FAILED;
        }
        if (((const uint8_t *)message->bytes)[--message->length] == end->letters_taken) {
            end->lent_record = true;
            return WB_OK;
        }
        has_letter = wb_mailbox_has_letter(end, &first);
        if (!has_letter) {
            return WB_FAILED;
        }
    } else if (!has_letter || status != WB_AGAIN) {
        return status;
    }
    end->received[0] = first ^ ~end->mask;
    end->received[1] = end->box->rest[0];
    memcpy(end->received + 2, end->box->rest + 1, sizeof end->received - 2 * sizeof first);
    end->first = first;
    end->has_turn = true;
    end->letters_taken++;
    end->lent_record = false;
    *message = (wb_message){end->received, end->length};
    return WB_OK;
}

/* As wb_ring_release(). */
static inline bool wb_mailbox_release(const wb_mailbox_end *end, wb_ring_consumer *consumer)
{
    return end->lent_record && wb_ring_release(consumer);
}

#endif
