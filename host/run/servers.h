/* The servers that a run's modules use, and what is known of each. For this folder only. */
#ifndef RUN_SERVERS_H
#define RUN_SERVERS_H

#include "run/context.h"

struct run_servers *run_servers_create(struct run_context *context);
void run_servers_destroy(struct run_servers *servers);

/* The one server that a module's command and values name, or NULL. The caller frees it. */
char *run_servers_sole_named(const struct run_context *context, uint32_t module);

/* Whether any module of the plan would wait for a server. */
bool run_servers_are_minded(const struct project *project);
/* For the scheduler. NULL while no server has had trouble, and for a module that waits for none. */
struct waiter *run_servers_waiter(void *servers, uint32_t module);

void run_servers_note_success(struct run_servers *servers, uint32_t module);
/* Once the chain has answered. It sets hearing->wait. */
void run_servers_note_failure(struct run_servers *servers, uint32_t module,
                              struct hearing *hearing);

#endif
