#include "format/orc/library.h"

#include <pthread.h>

#include "base/library.h"

const orc_calls *liborc;

static error load_error;

static void discard(void *context, const void *bytes, size_t len) {
    (void)context, (void)bytes, (void)len;
}

/* liborc reads a zone's file at its first timestamp, even for UTC, and then keeps it. */
static bool write_a_timestamp(const orc_calls *calls, error *err) {
    field schema = {.kind = TYPE_STRUCT};
    field_add(&schema, "time", TYPE_TIMESTAMP);
    batch b;
    batch_init(&b, &schema);
    column_reserve(&b.root, 1);
    COLUMN_PUT(&b.root.children[0], 0, int64_t, 0);
    batch_finish(&b, 1);
    orc_writer *w = calls->open(&schema, discard, NULL, err);
    bool ok = w && calls->add(w, &b, err);
    calls->close(w);
    batch_free(&b);
    field_free(&schema);
    return ok;
}

static void load(void) {
    const orc_calls *calls = NULL;
    library_symbol table = {"weir_orc_calls", (void *)&calls};
    if (library_load("libweir-orc.so", "the ORC writer", &table, 1, &load_error) &&
        write_a_timestamp(calls, &load_error))
        liborc = calls;
}

bool orc_load(error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return liborc || fail(err, load_error.code, "%s", load_error.text);
}
