/* Any file that `report` accepts must render, alone and against itself, in every format. */
#include "report/report.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    wb_source sources[2];
    wb_error error;
    wb_pool *pool = wb_pool_new();
    if (wb_source_parse(pool, (const char *)bytes, length, "input", 1, &sources[0], &error) !=
        WB_OK) {
        wb_pool_free(pool);
        return 0;
    }
    sources[1] = sources[0];
    FILE *out = fopen("/dev/null", "we");
    if (out == NULL) {
        abort();
    }
    for (wb_report_format format = WB_REPORT_HTML; format <= WB_REPORT_BENCHER; format++) {
        const wb_report_request request = {.format = format,
                                           .sources = sources,
                                           .count = 1 + length % 2,
                                           .threshold_percent = 10,
                                           .compare = length % 4 == 1};
        wb_report_write(pool, out, &request, &error);
    }
    fclose(out);
    wb_pool_free(pool);
    return 0;
}
