/* `null`: one slot, from which an endpoint gets its own message back. What is left to measure is
 * the harness, and its writing and reading of the payload. */
#include "base/error.h"
#include "base/memory.h"
#include "base/payload.h"
#include "transport/builtin.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct endpoint {
    const wb_config *config;
    size_t length;
    bool full;
    _Alignas(WB_CACHE_LINE) uint8_t slot[];
} endpoint;

static wb_status null_open(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    endpoint *self = wb_alloc_resident(sizeof *self + config->max_payload_bytes);
    if (self == NULL) {
        return wb_fail_memory(config->error);
    }
    self->config = config;
    snprintf(address, WB_ADDRESS_MAX, "self");
    *opened = self;
    return WB_OK;
}

static wb_status null_connect(void *opened, const char *address)
{
    (void)opened;
    (void)address;
    return WB_OK;
}

static wb_status null_claim(void *opened, size_t length, void **bytes)
{
    endpoint *self = opened;
    if (WB_UNLIKELY(length > self->config->max_payload_bytes)) {
        return wb_fail(self->config->error, WB_FAILED, "%zu bytes do not fit the slot", length);
    }
    if (self->full) {
        return WB_AGAIN;
    }
    self->length = length;
    *bytes = self->slot;
    return WB_OK;
}

static wb_status null_commit(void *opened)
{
    ((endpoint *)opened)->full = true;
    return WB_OK;
}

static wb_status null_send(void *opened, const void *bytes, size_t length)
{
    void *slot;
    WB_TRY(null_claim(opened, length, &slot));
    memcpy(slot, bytes, length);
    return null_commit(opened);
}

static wb_status null_receive(void *opened, wb_message *message, int64_t timeout_ns)
{
    (void)timeout_ns;
    const endpoint *self = opened;
    *message = (wb_message){self->slot, self->length};
    return self->full ? WB_OK : WB_AGAIN;
}

static void null_release(void *opened)
{
    ((endpoint *)opened)->full = false;
}

const wb_transport wb_null_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "null",
    .summary = "no transport at all: the harness's own cost",
    .medium = WB_MEDIUM_NONE,
    .max_payload_bytes = WB_MAX_PAYLOAD_BYTES,
    .open = null_open,
    .connect = null_connect,
    .send = null_send,
    .claim = null_claim,
    .commit = null_commit,
    .receive = null_receive,
    .release = null_release,
    .close = free,
};
