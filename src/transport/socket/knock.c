#include "transport/socket/knock.h"

#include <string.h>

#define FIRST_PAUSE_NS (10 * WB_MS)
#define LONGEST_PAUSE_NS (200 * WB_MS)

wb_knock wb_knock_of(const wb_config *config)
{
    wb_knock self = {.opening = config->opening, .pause_ns = FIRST_PAUSE_NS};
    if (config->opening != WB_OPENING_EITHER) {
        memcpy(self.word, config->run_id, strnlen(config->run_id, sizeof self.word));
    }
    return self;
}

/* Takes one datagram, and says whether that was a knock of this pair. */
static bool hear(const wb_knock *self, int fd, wb_address *from)
{
    char word[WB_KNOCK_BYTES];
    const int flags = MSG_DONTWAIT | MSG_TRUNC;
    if (self->met && recv(fd, word, sizeof word, flags | MSG_PEEK) != sizeof word) {
        return false;
    }
    *from = (wb_address){.length = sizeof from->v6};
    return recvfrom(fd, word, sizeof word, flags, &from->any, &from->length) == sizeof word &&
           memcmp(word, self->word, sizeof word) == 0;
}

wb_status wb_knock_meet(wb_knock *self, int fd, wb_address *peer, wb_error *error)
{
    if (self->opening == WB_OPENING_EITHER) {
        return WB_OK;
    }
    wb_address from;
    if (hear(self, fd, &from)) {
        if (self->opening == WB_OPENING_ANSWERS && !self->met) {
            *peer = from;
            WB_TRY(wb_socket_connect(fd, peer, error));
        }
        if (self->opening == WB_OPENING_ANSWERS) {
            send(fd, self->word, sizeof self->word, MSG_DONTWAIT);
        }
        self->met = true;
    }
    if (self->opening == WB_OPENING_CALLS && !self->met && wb_now_ns() >= self->next_ns) {
        send(fd, self->word, sizeof self->word, MSG_DONTWAIT);
        self->next_ns = wb_now_ns() + self->pause_ns;
        self->pause_ns = WB_MIN(2 * self->pause_ns, LONGEST_PAUSE_NS);
    }
    return self->met ? WB_OK : WB_AGAIN;
}
