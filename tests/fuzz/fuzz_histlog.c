/* Histogram logs: the input as a log, as one histogram, and as the inflated bytes of one. */
#include "base/bytes.h"
#include "stats/histlog.h"

#include <resolv.h>
#include <stdlib.h>
#include <zlib.h>

static void read_log(const char *text, size_t length)
{
    wb_histlog *log;
    wb_error error;
    if (wb_histlog_parse(text, length, &log, &error) != WB_OK) {
        return;
    }
    wb_histogram *sum = wb_distribution_round(&log->series[0].sum);
    uint64_t total = 0;
    for (size_t bucket = 0; bucket < WB_HISTOGRAM_BUCKETS; bucket++) {
        total += sum->counts[bucket];
    }
    if (total != log->series[0].sum.total ||
        !(log->series[0].sum.min <= wb_distribution_percentile(&log->series[0].sum, 50))) {
        abort();
    }
    free(sum);
    wb_histlog_free(log);
}

/* A fuzzer does not get through base64 and zlib's checksum by itself. */
static void read_encoded(const uint8_t *bytes, size_t length)
{
    const size_t capacity = 2 * length + 32;
    char *row = malloc(capacity);
    const size_t used = (size_t)snprintf(row, capacity, "0,1,0,");
    b64_ntop(bytes, length, row + used, capacity - used);
    read_log(row, strlen(row));
    free(row);
}

static void read_wrapped(const uint8_t *plain, size_t length)
{
    uLongf packed_length = compressBound(length);
    uint8_t *wrapper = malloc(8 + packed_length);
    compress2(wrapper + 8, &packed_length, plain, length, Z_NO_COMPRESSION);
    wb_store_be32(wrapper, 0x1c849314);
    wb_store_be32(wrapper + 4, (uint32_t)packed_length);
    read_encoded(wrapper, 8 + packed_length);
    free(wrapper);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    read_log((const char *)bytes, length);
    read_encoded(bytes, length);
    read_wrapped(bytes, length);
    return 0;
}
