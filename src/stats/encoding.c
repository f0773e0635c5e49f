#include "stats/encoding.h"

#include <stdlib.h>

char *wb_histogram_encode(const wb_histogram *histogram)
{
    (void)histogram;
    return NULL;
}
