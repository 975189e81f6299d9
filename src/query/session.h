/* session.h: SQL over a lake's tables and on files. Each statement reads a fresh snapshot of the
 * tables that it names, and holds it only until it ends. No statement changes the lake. */
#pragma once

#include "query/statement.h"

typedef struct session session;

/* `lake_folder` is borrowed, and need not hold a lake. */
MUST_USE session *session_open(const char *lake_folder, database_limits limits, error *err);
void session_close(session *s);

/* Starts one statement, given without its `;`. The result belongs to the session. */
MUST_USE statement *session_start(session *s, span sql, result_use use, error *err);

/* Ends the statement, whether or not it started. */
void session_finish(session *s);
