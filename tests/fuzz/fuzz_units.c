/* Sizes, and the other quantities that people type. */
#include "base/units.h"

#include <stdlib.h>
#include <string.h>

static void require(int condition)
{
    if (!condition) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *text = strndup((const char *)bytes, length);
    wb_error error;
    size_t size;
    size_t again;
    if (wb_parse_size(text, &size, &error) == WB_OK) {
        require(wb_parse_size(wb_format_size(size).text, &again, &error) == WB_OK && again == size);
    }
    int64_t ns;
    require(wb_parse_duration(text, &ns, &error) != WB_OK || ns > 0);
    uint64_t count;
    require(wb_parse_count(text, 2, 5000, &count, &error) != WB_OK ||
            (count >= 2 && count <= 5000));
    double number;
    require(wb_parse_rate(text, &number, &error) != WB_OK || (number >= 1 && number <= 1e9));
    require(wb_parse_percent(text, &number, &error) != WB_OK || number >= 0);
    unsigned index;
    require(wb_parse_choice(text, "spin|yield|block", &index, &error) != WB_OK || index < 3);
    free(text);
    return 0;
}
