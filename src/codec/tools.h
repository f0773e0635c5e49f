/* The JSON of roundtrip-1us, smoke and ddsperf: one object, with the command, labels, host, build
 * and warnings of `about`. */
#ifndef WB_CODEC_TOOLS_H
#define WB_CODEC_TOOLS_H

#include "base/json.h"
#include "model/document.h"
#include "model/tools.h"

#include <stdio.h>

void wb_tool_point_print(FILE *out, const wb_tool_point *result, wb_document about);
void wb_smoke_print(FILE *out, const wb_smoke_result *result, wb_document about);

/* Adds to the JSON of smoke or ddsperf the keys that make it a lone point. Leaves any other. */
void wb_tool_make_point(json_t *in);

#endif
