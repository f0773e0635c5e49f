/* What `bisect --json` prints. */
#ifndef WB_CODEC_BISECTION_H
#define WB_CODEC_BISECTION_H

#include "model/bisection.h"

#include <stdio.h>

void wb_bisection_print(FILE *out, const wb_bisection *bisection);

/* Whole or not at all; see wb_file_write(). */
wb_status wb_bisection_write(const wb_bisection *bisection, const char *path, wb_error *error);

#endif
