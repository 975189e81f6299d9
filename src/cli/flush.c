#include <unistd.h>

#include "base/threads.h"
#include "cli/report.h"
#include "query/reread.h"
#include "server/client.h"

enum { PAUSE_MICROS = 50000 };

static bool flush_directly(const invocation *call, const char *stream, error *err) {
    hub_options options = {call->lake, call->config->threads, call->config->memory,
                           .is_manual = true, .reader = &duckdb_table_reader};
    hub *h = hub_open(&options, err);
    bool ok = h && hub_flush(h, stream, err);
    hub_close(h);
    return ok;
}

static bool flush(invocation *call, error *err) {
    if (call->argument_count > 1)
        return fail(err, ERR_USAGE, "flush takes one stream, or none for all");
    const char *stream = call->argument_count ? call->arguments[0] : NULL;
    lake l;
    if (!lake_connect(&l, call->lake, LAKE_EXISTING, err))
        return false;
    lake_close(&l);
    /* Neither way works while a server starts or stops, or another flush runs. */
    while (!(client_finds_server(call->lake) ? client_flush(call->lake, stream, err)
                                             : flush_directly(call, stream, err))) {
        if (err->code != ERR_CONFLICT || !interrupt_check(err))
            return false;
        usleep(PAUSE_MICROS);
    }
    return true;
}

const command command_flush = {
    .name = "flush",
    .usage = "[STREAM]",
    .summary = "Deliver what streams have buffered, and wait for it",
    .description =
        "Turns every acknowledged record of a stream, or of all streams, into files, and "
        "waits until those are in their tables' folders or buckets. A running server "
        "does the work; without one, this command does.\n"
        "`weir query` needs no flush. It is for other readers of the files.",
    .examples =
        {
            {"Before another engine reads the files", "weir flush"},
            {"One stream", "weir flush clicks"},
        },
    .run = flush,
};
