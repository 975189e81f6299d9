#include "server/flush.h"

#include <unistd.h>

#include "base/threads.h"
#include "query/reread.h"
#include "server/client.h"
#include "stream/hub.h"

enum { PAUSE_MICROS = 50000 };

static bool flush_directly(const hub_options *options, const char *stream, error *err) {
    hub *h = hub_open(options, err);
    bool ok = h && hub_flush(h, stream, err);
    hub_close(h);
    return ok;
}

bool flush_streams(const char *lake_folder, const char *stream, size_t threads, size_t memory,
                   error *err) {
    hub_options options = {lake_folder, threads, memory, .is_manual = true,
                           .reader = &duckdb_table_reader};
    /* Neither way works while a server starts or stops, or another flush runs. */
    while (!(client_finds_server(lake_folder) ? client_flush(lake_folder, stream, err)
                                              : flush_directly(&options, stream, err))) {
        if (err->code != ERR_CONFLICT || !interrupt_check(err))
            return false;
        usleep(PAUSE_MICROS);
    }
    return true;
}
