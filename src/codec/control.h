/* Control messages as JSON, and the list of transports that `wirebench list --json` prints. */
#ifndef WB_CODEC_CONTROL_H
#define WB_CODEC_CONTROL_H

#include "model/control.h"

#include <stdio.h>

/* One line, without its end; NULL when memory is short. Give it back with free(). */
char *wb_control_encode(const wb_control *message);

/* False when the line is no message. One of a type that this release does not know is a message. */
bool wb_control_decode(wb_pool *pool, const char *line, size_t length, wb_control *message);

void wb_transports_print(FILE *out, const wb_transport_info *transports, size_t count);

#endif
