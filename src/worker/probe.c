#include "measure/probe/probe.h"

#include "worker/jobs.h"

static wb_status take_part(wb_orders *orders, wb_probe **probe)
{
    char address[WB_ADDRESS_MAX];
    wb_control order;
    WB_TRY(wb_orders_await(orders, WB_CONTROL_OPEN, NULL, NULL));
    WB_TRY(wb_probe_open(&orders->context, probe, address));
    wb_orders_answer(orders, (wb_control){.type = WB_CONTROL_OPENED, .address = address});
    WB_TRY(wb_orders_await(orders, WB_CONTROL_CONNECT, NULL, &order));
    WB_TRY(wb_probe_connect(*probe, order.address));
    wb_orders_answer(orders, (wb_control){.type = WB_CONTROL_READY});
    WB_TRY(wb_orders_await(orders, WB_CONTROL_GO, NULL, NULL));
    return wb_probe_run(*probe);
}

void wb_job_probe(wb_orders *orders)
{
    wb_probe *probe = NULL;
    wb_orders_conclude(orders, take_part(orders, &probe));
    if (probe != NULL) {
        wb_probe_close(probe);
    }
}
