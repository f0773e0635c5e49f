#include "common/plugin.h"

#include <limits.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>

void plugin_explain(const wb_config *config, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(config->error->text, WB_ERROR_MAX, format, arguments);
    va_end(arguments);
}

void plugin_keep_freed_memory(const wb_config *config)
{
    mallopt(M_MMAP_THRESHOLD, (int)(16 * PLUGIN_MIB));
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    if (config->max_payload_bytes > 4 * PLUGIN_MIB) {
        /* Only the main arena keeps blocks of any size. */
        mallopt(M_MMAP_MAX, 0);
        mallopt(M_ARENA_MAX, 1);
    }
}

uint32_t plugin_messages_in(size_t payload_bytes, size_t bytes, uint32_t least, uint32_t most)
{
    const size_t fitting = bytes / payload_bytes;
    return fitting < least ? least : fitting > most ? most : (uint32_t)fitting;
}
