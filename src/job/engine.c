#include "job/engine.h"

#include "job/engine_trino.h"
#include "job/engine_weir.h"
#include "query/trino/client.h"

bool engine_takes_ddl(const char *url) {
    return span_starts_with(span_of(url), SPAN("http://")) ||
           span_starts_with(span_of(url), SPAN("https://"));
}

bool engine_check(const char *url, error *err) {
    if (!is_trino_url(url))
        return engine_takes_ddl(url) ||
               fail(err, ERR_USAGE, "expected trino://HOST, or another weir's http://HOST:PORT");
    trino_address at;
    bool ok = trino_address_parse(url, &at, err);
    trino_address_free(&at);
    return ok;
}

bool engine_start(const sql_options *options, span sql, result_use use, sql_result *out,
                  error *err) {
    return (is_trino_url(options->engine) ? engine_trino_start : engine_weir_start)(options, sql,
                                                                                    use, out, err);
}
