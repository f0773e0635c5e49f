/* The program is put together here, with the address and port as constants in its instructions.
 * So the build needs no BPF compiler, and a packet costs no look-up but that of its socket. */
#include "xdp/filter.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <netinet/ip.h>
#include <string.h>
#include <unistd.h>

#include <linux/if_link.h>

enum { MOST_INSTRUCTIONS = 64 };

/* Registers. CONTEXT, END and FALLBACK end up as the arguments of bpf_redirect_map(). */
enum { RESULT, CONTEXT, END, FALLBACK, FRAME, VALUE };

typedef struct program {
    struct bpf_insn code[MOST_INSTRUCTIONS];
    size_t length;
} program;

static void emit(program *self, int operation, unsigned to, unsigned from, size_t offset,
                 int32_t constant)
{
    self->code[self->length++] =
        (struct bpf_insn){(uint8_t)operation, to & 0xfU, from & 0xfU, (int16_t)offset, constant};
}

static void load(program *self, int size, unsigned to, unsigned from, size_t offset)
{
    emit(self, BPF_LDX | BPF_MEM | size, to, from, offset, 0);
}

/* Leaves the 16 bits at this offset of the frame in VALUE, as a number. */
static void load_word(program *self, size_t offset)
{
    load(self, BPF_H, VALUE, FRAME, offset);
    emit(self, BPF_ALU | BPF_END | BPF_TO_BE, VALUE, 0, 0, 16);
}

/* Each conditional jump goes to the last instruction; finish() sees to that. */
static void pass_if(program *self, int comparison, int32_t constant)
{
    emit(self, BPF_JMP | BPF_K | comparison, VALUE, 0, 0, constant);
}

static void require(program *self, size_t offset, int32_t mask, int32_t value)
{
    load_word(self, offset);
    if (mask != UINT16_MAX) {
        emit(self, BPF_ALU | BPF_AND | BPF_K, VALUE, 0, 0, mask);
    }
    pass_if(self, BPF_JNE, value);
}

static void finish(program *self, int sockets)
{
    const size_t tests = self->length;
    load(self, BPF_W, END, CONTEXT, offsetof(struct xdp_md, rx_queue_index));
    emit(self, BPF_LD | BPF_DW, CONTEXT, BPF_PSEUDO_MAP_FD, 0, sockets);
    emit(self, 0, 0, 0, 0, 0); /* the upper half of that constant */
    emit(self, BPF_ALU64 | BPF_MOV, FALLBACK, 0, 0, XDP_PASS);
    emit(self, BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_redirect_map);
    for (size_t at = 0; at < tests; at++) {
        if (BPF_CLASS(self->code[at].code) == BPF_JMP) {
            self->code[at].off = (int16_t)(self->length - at - 1);
        }
    }
    emit(self, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

static program assemble(const xdp_route *route, size_t max_payload_bytes, int sockets)
{
    const size_t payload = frame_header_bytes(route->ip6);
    program self = {.length = 0};
    emit(&self, BPF_ALU64 | BPF_MOV, RESULT, 0, 0, XDP_PASS);
    load(&self, BPF_W, FRAME, CONTEXT, offsetof(struct xdp_md, data));
    load(&self, BPF_W, END, CONTEXT, offsetof(struct xdp_md, data_end));
    emit(&self, BPF_ALU64 | BPF_MOV | BPF_X, VALUE, FRAME, 0, 0);
    emit(&self, BPF_ALU64 | BPF_ADD, VALUE, 0, 0, (int32_t)payload);
    emit(&self, BPF_JMP | BPF_JGT | BPF_X, VALUE, END, 0, 0);

    require(&self, payload - FRAME_DESTINATION_PORT, UINT16_MAX, route->own.port);
    require(&self, FRAME_TYPE, UINT16_MAX, route->ip6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP);
    if (route->ip6) {
        require(&self, FRAME_IP6_PROTOCOL, 0xff00, IPPROTO_UDP << 8);
    } else {
        require(&self, FRAME_IP, 0xff00, 0x4500); /* no options */
        require(&self, FRAME_IP4_FRAGMENT, IP_MF | IP_OFFMASK, 0);
        require(&self, FRAME_IP4_PROTOCOL - 1, 0xff, IPPROTO_UDP);
    }
    const size_t address_bytes = frame_address_bytes(route->ip6);
    for (size_t at = 0; at < address_bytes; at += 2) {
        require(&self, payload - FRAME_UDP_BYTES - address_bytes + at, UINT16_MAX,
                route->own.ip[at] << 8 | route->own.ip[at + 1]);
    }
    load_word(&self, payload - FRAME_UDP_LENGTH);
    pass_if(&self, BPF_JGT, (int32_t)(FRAME_UDP_BYTES + max_payload_bytes));
    finish(&self, sockets);
    return self;
}

static wb_status explain(const wb_config *config, const char *action)
{
    return errno == EPERM
               ? plugin_fail(config, WB_UNSUPPORTED,
                             "this user may not use XDP; run as root, or with CAP_BPF, "
                             "CAP_NET_ADMIN, CAP_NET_RAW and CAP_IPC_LOCK")
               : plugin_fail(config, WB_UNSUPPORTED,
                             "the kernel cannot %s (%s); it needs Linux 5.9 with XDP sockets",
                             action, strerror(errno));
}

static bool try_mode(xdp_filter *self, int interface, bool native)
{
    const struct bpf_link_create_opts options = {
        .sz = sizeof options, .flags = native ? XDP_FLAGS_DRV_MODE : XDP_FLAGS_SKB_MODE};
    self->native = native;
    self->link = bpf_link_create(self->program, interface, BPF_XDP, &options);
    return self->link >= 0;
}

wb_status filter_attach(xdp_filter *self, const xdp_route *route, filter_mode mode,
                        const wb_config *config)
{
    *self = FILTER_DETACHED;
    self->sockets = bpf_map_create(BPF_MAP_TYPE_XSKMAP, "wirebench", sizeof(uint32_t), sizeof(int),
                                   route->queue_count, NULL);
    if (self->sockets < 0) {
        return explain(config, "make a map of XDP sockets");
    }
    const program made = assemble(route, config->max_payload_bytes, self->sockets);
    self->program = bpf_prog_load(BPF_PROG_TYPE_XDP, "wirebench", "", made.code, made.length, NULL);
    if (self->program < 0) {
        return explain(config, "load the XDP program");
    }
    if (try_mode(self, route->index, mode != FILTER_GENERIC) ||
        (mode == FILTER_AUTO && try_mode(self, route->index, false))) {
        return WB_OK;
    }
    if (errno == EBUSY || errno == EEXIST) {
        return plugin_fail(config, WB_UNSUPPORTED,
                           "%s already has an XDP program, which is left alone; each xdp end needs "
                           "an interface to itself",
                           route->interface);
    }
    if (mode == FILTER_NATIVE && errno != EPERM) {
        return plugin_fail(config, WB_UNSUPPORTED,
                           "the %s driver of %s refuses native XDP (%s); use --opt mode=generic",
                           route->driver, route->interface, strerror(errno));
    }
    return explain(config, "attach the XDP program");
}

wb_status filter_add_socket(const xdp_filter *self, uint32_t queue, int socket,
                            const wb_config *config)
{
    return bpf_map_update_elem(self->sockets, &queue, &socket, BPF_ANY) == 0
               ? WB_OK
               : explain(config, "give the XDP program its socket");
}

void filter_detach(xdp_filter *self)
{
    const int descriptors[] = {self->link, self->program, self->sockets};
    for (size_t at = 0; at < PLUGIN_COUNT(descriptors); at++) {
        if (descriptors[at] >= 0) {
            close(descriptors[at]);
        }
    }
}
