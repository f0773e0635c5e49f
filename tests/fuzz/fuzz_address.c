/* Addresses. Names are not looked up: that is the C library's work, and would leave the host. */
#include "transport/socket/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *text = strndup((const char *)bytes, length);
    wb_error error;
    char host[WB_ADDRESS_MAX];
    uint16_t port;
    if (wb_address_split(text, host, &port, &error) == WB_OK) {
        char written[2 * WB_ADDRESS_MAX];
        snprintf(written, sizeof written,
                 text[strspn(text, " \t\r\n")] == '[' ? "[%s]:%u" : "%s:%u", host, port);
        char same_host[WB_ADDRESS_MAX];
        uint16_t same_port;
        if (wb_address_split(written, same_host, &same_port, &error) != WB_OK ||
            strcmp(same_host, host) != 0 || same_port != port) {
            abort();
        }
    }
    wb_address address;
    if (text[0] != '\0' && wb_address_unix(text, &address, &error) == WB_OK &&
        strcmp(wb_address_format(&address).text, text) != 0) {
        abort();
    }
    free(text);
    return 0;
}
