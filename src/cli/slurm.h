/* The nodes of the Slurm allocation that this program runs in. */
#ifndef WB_CLI_SLURM_H
#define WB_CLI_SLURM_H

#include "controller/session.h"

#include <argp.h>

/* In an argp parser: adds the other nodes as far hosts, and gives this one its address unless it
 * has one. It exits with a message when it cannot. On a host outside the allocation, such as a
 * login node, it does not return: srun runs the same command on the first node instead. */
void wb_cli_add_slurm_hosts(const struct argp_state *state, wb_session_config *config);

#endif
