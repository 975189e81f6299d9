/* sql_child.h: the process in which a statement from the network runs: how it starts, and what it
 * does. It is weir itself, started afresh, so it has nothing of the server's but its order. */
#pragma once

#include "server/sql_wire.h"

/* Starts it, with `scratch` as its temporary folder. It writes a packed outcome to `*report_fd`,
 * which the caller closes, and it is killed if the calling thread ends. */
MUST_USE bool sql_child_start(const sql_order *order, const char *scratch, int *pid, int *report_fd,
                              error *err);

/* The memory that a process holds, not counting files that it has mapped. */
uint64_t process_memory(int pid);

/* Says that a statement has passed its limit. Returns false. */
bool fail_for_memory(const query_limits *limits, error *err);

/* For main. If this process is such a child, the call does not return. */
void sql_child_run_if_called(int argument_count, char **arguments);
