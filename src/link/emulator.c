#include "link/emulator.h"

#include "base/numbers.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Room for packets in flight. The newest free slot is used first, so few links get past the part
 * that is resident from the start. */
enum { STORE_BYTES = 512 << 20, RESIDENT_BYTES = 8 << 20, SLOT_ALIGNMENT = 64 };

typedef struct packet {
    struct packet *next;
    int64_t sent_ns; /* when its last bit has left the queue */
    int64_t due_ns;
    size_t to;
    size_t length;
    bool lost; /* it takes its turn on the link all the same */
    unsigned char bytes[];
} packet;

/* One direction of one link. Packets leave it in the order in which they came. */
typedef struct lane {
    wb_link_way way;
    wb_random random;
    bool losing;
    packet *first;
    packet *last;
    packet *first_queued;
    size_t queued_packets;
    size_t queued_bytes;
    int64_t free_ns; /* when the queue will be empty */
} lane;

struct wb_emulator {
    wb_emulator_config config;
    size_t header_bytes;
    wb_link_counts *counts;
    bool cuts_timed;
    int64_t start_ns;
    unsigned char *store;
    size_t slot_bytes;
    size_t used_bytes;
    packet *free_slots;
    lane lanes[]; /* by host, then by wb_link_direction */
};

wb_emulator *wb_emulator_new(const wb_emulator_config *config, size_t header_bytes,
                             wb_link_counts *counts)
{
    const size_t lanes = config->host_count * WB_DIRECTIONS;
    wb_emulator *self = calloc(1, sizeof *self + lanes * sizeof(lane));
    void *store = self == NULL ? MAP_FAILED
                               : mmap(NULL, STORE_BYTES, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (store == MAP_FAILED) {
        free(self);
        return NULL;
    }
    self->config = *config;
    self->header_bytes = header_bytes;
    self->counts = counts;
    self->store = memset(store, 0, RESIDENT_BYTES);
    self->slot_bytes = (sizeof(packet) + header_bytes + config->link.mtu + SLOT_ALIGNMENT) &
                       -(size_t)SLOT_ALIGNMENT;
    wb_random seeds = {config->link.seed << 32 | config->round};
    for (size_t at = WB_DIRECTIONS; at < lanes; at++) {
        lane *path = &self->lanes[at];
        path->way = config->link.ways[at % WB_DIRECTIONS];
        path->random.state = wb_random_next(&seeds);
        path->losing = 100 * wb_random_fraction(&path->random) < path->way.loss_percent;
    }
    return self;
}

void wb_emulator_free(wb_emulator *self)
{
    munmap(self->store, STORE_BYTES);
    free(self);
}

void wb_emulator_time_cuts(wb_emulator *self, int64_t start_ns)
{
    self->cuts_timed = true;
    self->start_ns = start_ns;
}

static packet *take_slot(wb_emulator *self)
{
    packet *slot = self->free_slots;
    if (slot != NULL) {
        self->free_slots = slot->next;
    } else if (self->used_bytes + self->slot_bytes <= STORE_BYTES) {
        slot = (void *)(self->store + self->used_bytes);
        self->used_bytes += self->slot_bytes;
    }
    return slot;
}

static void free_slot(wb_emulator *self, packet *slot)
{
    slot->next = self->free_slots;
    self->free_slots = slot;
}

/* Bursts follow Gilbert's model: one state loses every packet, and the other none. */
static bool draw_loss(lane *path)
{
    const double loss = path->way.loss_percent / 100;
    const double ending = 1 / path->way.burst;
    const double chance = path->way.burst <= 1 ? loss
                          : path->losing       ? 1 - ending
                                               : ending * loss / (1 - loss);
    path->losing = wb_random_fraction(&path->random) < chance;
    return path->losing;
}

static void leave_queue(const wb_emulator *self, lane *path, int64_t now_ns)
{
    while (path->first_queued != NULL && path->first_queued->sent_ns <= now_ns) {
        path->queued_packets--;
        path->queued_bytes -= path->first_queued->length - self->header_bytes;
        path->first_queued = path->first_queued->next;
    }
}

static bool has_room(const lane *path, size_t bytes)
{
    return path->way.bits_per_sec == 0 ||
           (path->way.queue_packets > 0
                ? (double)path->queued_packets < path->way.queue_packets
                : (double)(path->queued_bytes + bytes) <= path->way.queue_bytes);
}

static void enter(wb_emulator *self, size_t host, wb_link_direction direction,
                  const wb_frame *frame)
{
    lane *path = &self->lanes[host * WB_DIRECTIONS + direction];
    const wb_link_way *way = &path->way;
    const size_t bytes = frame->length - self->header_bytes;
    self->counts->packets += host != 0;
    self->counts->bytes += host != 0 ? bytes : 0;
    leave_queue(self, path, frame->time_ns);
    if (!has_room(path, bytes)) {
        self->counts->queue_drops++;
        return;
    }
    packet *entry = take_slot(self);
    if (entry == NULL) {
        self->counts->relay_drops++;
        return;
    }
    path->free_ns = WB_MAX(path->free_ns, frame->time_ns) +
                    (way->bits_per_sec > 0 ? llround((double)bytes * 8e9 / way->bits_per_sec) : 0);
    const double jitter_ns = way->jitter_ns * (2 * wb_random_fraction(&path->random) - 1);
    *entry = (packet){.sent_ns = path->free_ns,
                      .due_ns = path->free_ns + llround(way->delay_ns + jitter_ns),
                      .to = frame->host,
                      .length = frame->length,
                      .lost = draw_loss(path)};
    memcpy(entry->bytes, frame->bytes, frame->length);
    if (path->first == NULL) {
        path->first = entry;
    } else {
        entry->due_ns = WB_MAX(entry->due_ns, path->last->due_ns);
        path->last->next = entry;
    }
    path->last = entry;
    path->first_queued = path->first_queued != NULL ? path->first_queued : entry;
    path->queued_packets++;
    path->queued_bytes += bytes;
}

void wb_emulator_send(wb_emulator *self, size_t from, const wb_frame *frame)
{
    if (frame->length >= self->header_bytes &&
        frame->length - self->header_bytes <= self->config.link.mtu) {
        enter(self, from, WB_INWARD, frame);
    } else {
        self->counts->relay_drops++;
    }
}

static int64_t due_of(const lane *path)
{
    return path->first != NULL ? path->first->due_ns : WB_NOTHING_DUE;
}

static size_t earliest_lane(const wb_emulator *self)
{
    size_t earliest = 0;
    for (size_t at = 1; at < self->config.host_count * WB_DIRECTIONS; at++) {
        earliest = due_of(&self->lanes[at]) < due_of(&self->lanes[earliest]) ? at : earliest;
    }
    return earliest;
}

int64_t wb_emulator_next_due(const wb_emulator *self)
{
    return due_of(&self->lanes[earliest_lane(self)]);
}

/* Whether it was on its way at any moment of a cut. */
static bool was_cut(const wb_emulator *self, size_t host, const packet *entry)
{
    for (size_t at = 0; self->cuts_timed && at < self->config.cut_count; at++) {
        const wb_cut *cut = &self->config.cuts[at];
        const int64_t from_ns = self->start_ns + cut->at_ns;
        if (cut->host == host && entry->due_ns >= from_ns &&
            entry->sent_ns < from_ns + cut->for_ns) {
            return true;
        }
    }
    return false;
}

static void pass_switch(wb_emulator *self, size_t from, const wb_frame *frame)
{
    for (size_t host = 0; host < self->config.host_count; host++) {
        if (host != from && (frame->host == host || frame->host == WB_EVERY_HOST)) {
            enter(self, host, WB_OUTWARD, frame);
        }
    }
}

bool wb_emulator_receive(wb_emulator *self, int64_t now_ns, wb_frame *frame)
{
    for (;;) {
        const size_t at = earliest_lane(self);
        lane *path = &self->lanes[at];
        packet *entry = path->first;
        if (entry == NULL || entry->due_ns > now_ns) {
            return false;
        }
        leave_queue(self, path, entry->sent_ns);
        path->first = entry->next;
        const size_t host = at / WB_DIRECTIONS;
        const bool cut = was_cut(self, host, entry);
        const bool crossed = !cut && !entry->lost;
        self->counts->cut_drops += cut;
        self->counts->lost += !cut && entry->lost;
        *frame = (wb_frame){entry->bytes, entry->length, entry->to, entry->due_ns};
        if (crossed && at % WB_DIRECTIONS == WB_INWARD) {
            pass_switch(self, host, frame);
        }
        free_slot(self, entry);
        if (crossed && at % WB_DIRECTIONS == WB_OUTWARD) {
            frame->host = host;
            return true;
        }
    }
}
