#include "server/flush.h"
#include "cli/report.h"
#include "table/lake.h"

static bool flush(invocation *call, error *err) {
    if (call->argument_count > 1)
        return fail(err, ERR_USAGE, "flush takes one stream, or none for all");
    const char *stream = call->argument_count ? call->arguments[0] : NULL;
    lake l;
    if (!lake_connect(&l, call->lake, LAKE_EXISTING, err))
        return false;
    lake_close(&l);
    return flush_streams(call->lake, stream, call->config->threads, call->config->memory, err);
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
