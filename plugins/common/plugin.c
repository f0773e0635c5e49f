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

void plugin_keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, (int)(4 * PLUGIN_MAX_PAYLOAD_BYTES));
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
}

uint32_t plugin_messages_in(const wb_config *config, size_t bytes, uint32_t least, uint32_t most)
{
    const size_t fitting = bytes / config->max_payload_bytes;
    return fitting < least ? least : fitting > most ? most : (uint32_t)fitting;
}
