/* Warnings as a document holds them: `warnings: [{kind, text}]`. */
#ifndef WB_CODEC_WARNINGS_H
#define WB_CODEC_WARNINGS_H

#include "base/json.h"
#include "base/warnings.h"

/* Appends them to the object's `warnings`, which it makes if there is any to append. */
void wb_warnings_encode(json_t *object, const wb_warnings *warnings);

#endif
