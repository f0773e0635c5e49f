/* One end of a transport, with no harness: it echoes messages of up to 1,000 bytes.
 * Usage: echo_end PLUGIN LOCAL_HOST PORT PEER_HOST PEER_ADDRESS OPTION=VALUE
 * It prints "ready", and when its input closes, one line for each setting and counter. */
#include "base/clock.h"
#include "transport/options.h"
#include "transport/registry.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

static void print_text(void *context, const char *key, const char *value)
{
    fprintf(context, "%s %s\n", key, value);
}

static void print_number(void *context, const char *key, int64_t value)
{
    fprintf(context, "%s %" PRId64 "\n", key, value);
}

static void print_counter(void *context, const char *key, uint64_t value)
{
    fprintf(context, "%s %" PRIu64 "\n", key, value);
}

static wb_status echo(const wb_transport *table, void *end, const char *peer)
{
    WB_TRY(table->connect(end, peer));
    wb_status status;
    while ((status = table->ready(end)) == WB_AGAIN) {
        wb_sleep_ns(WB_MS);
    }
    WB_TRY(status);
    puts("ready");
    fflush(stdout);
    while (status <= WB_AGAIN && poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0) {
        wb_message message;
        if ((status = table->receive(end, &message, 20 * WB_MS)) == WB_OK) {
            status = table->send(end, message.bytes, message.length);
        }
    }
    table->describe(end, &(wb_describer){stdout, print_text, print_number, print_counter});
    return status == WB_AGAIN ? WB_OK : status;
}

static wb_status run(char **words, wb_error *error)
{
    static wb_options options;
    wb_transport table;
    WB_TRY(wb_registry_load(words[0], &table, error));
    wb_option_text option;
    WB_TRY(wb_option_text_parse(words[5], &option, error));
    WB_TRY(wb_options_resolve(&table, &option, 1, &options, error));
    const uint16_t port = (uint16_t)strtoul(words[2], NULL, 10);
    const wb_config config = {.struct_size = sizeof config,
                              .role = WB_RESPONDER,
                              .pattern = WB_PATTERN_RTT,
                              .wait = WB_WAIT_BLOCK,
                              .batch = 1,
                              .max_payload_bytes = 1000,
                              .local_host = words[1],
                              .peer_host = words[3],
                              .first_port = port,
                              .last_port = port,
                              .options = options.values,
                              .error = error};
    void *end;
    char address[WB_ADDRESS_MAX];
    WB_TRY(table.open(&config, &end, address));
    const wb_status status = echo(&table, end, words[4]);
    table.close(end);
    return status;
}

int main(int argc, char **argv)
{
    wb_error error = {"usage: echo_end PLUGIN LOCAL_HOST PORT PEER_HOST PEER_ADDRESS OPTION=VALUE"};
    if (argc == 7 && run(argv + 1, &error) == WB_OK) {
        return EXIT_SUCCESS;
    }
    puts(error.text);
    return EXIT_FAILURE;
}
