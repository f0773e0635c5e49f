/* Unlike ucx_perftest, which sends the same clean buffer every time, it echoes what it got. */
#include "minimal.h"

#include <arpa/inet.h>
#include <ucp/api/ucp.h>

static const ucp_request_param_t plainly = {0};
static ucp_worker_h worker;
static ucp_ep_h other;
static int side = -1;
static struct {
    char bytes[4096];
} address;
static _Alignas(4096) char inbox[1 << 20];

/* Each end sends its worker's address in one datagram, the near end first. */
static void meet(const struct sockaddr_in *far)
{
    ucp_address_t *own;
    size_t length;
    struct sockaddr_in to = far != NULL ? *far : (struct sockaddr_in){0};
    socklen_t size = sizeof to;
    require(
        ucp_worker_get_address(worker, &own, &length) == UCS_OK &&
            (far != NULL || recvfrom(side, &address, sizeof address, 0, (void *)&to, &size) > 0) &&
            sendto(side, own, length, 0, (void *)&to, size) > 0 &&
            (far == NULL || recv(side, &address, sizeof address, 0) > 0),
        "swap addresses");
    const ucp_ep_params_t wanted = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                    .address = (void *)&address};
    require(ucp_ep_create(worker, &wanted, &other) == UCS_OK, "make an endpoint");
}

void join(bool is_far, bool streams, int port)
{
    (void)streams;
    const ucp_params_t wanted = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG};
    ucp_config_t *settings;
    ucp_context_h context;
    require(ucp_config_read(NULL, NULL, &settings) == UCS_OK &&
                ucp_config_modify(settings, "TLS", "sm") == UCS_OK &&
                ucp_init(&wanted, settings, &context) == UCS_OK &&
                ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) == UCS_OK,
            "start UCX");
    const struct sockaddr_in far = {.sin_family = AF_INET,
                                    .sin_port = htons((uint16_t)port),
                                    .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    side = socket(AF_INET, SOCK_DGRAM, 0);
    if (is_far) {
        require(bind(side, (const void *)&far, sizeof far) == 0, "bind");
    } else {
        meet(&far);
    }
}

static void finish(void *request)
{
    ucs_status_t status = UCS_PTR_STATUS(request);
    if (UCS_PTR_IS_PTR(request)) {
        while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
            ucp_worker_progress(worker);
        }
        ucp_request_free(request);
    }
    require(status == UCS_OK, "move a message");
}

void put(const void *bytes, size_t length)
{
    finish(ucp_tag_send_nbx(other, bytes, length, 1, &plainly));
}

void push(void)
{
}

const void *get(void)
{
    if (other == NULL) {
        meet(NULL);
    }
    finish(ucp_tag_recv_nbx(worker, inbox, sizeof inbox, 1, (ucp_tag_t)-1, &plainly));
    return inbox;
}
