/* shim.h: liborc, as C sees it. shim.cc is built as a library of its own, libweir-orc.so, so that
 * only a process that writes ORC loads liborc and protobuf. It calls nothing in weir. */
#pragma once

#include "column/batch.h"

typedef struct orc_writer orc_writer;
typedef void orc_sink(void *context, const void *bytes, size_t len);

typedef struct {
    /* Writes one file after another to `sink`. Each is a single stripe with row indexes, and is not
     * compressed. `schema` must outlive the writer. NULL on failure. */
    orc_writer *(*open)(const field *schema, orc_sink *sink, void *context, error *err);
    /* The first batch starts a file. */
    bool (*add)(orc_writer *w, const batch *b, error *err);
    /* Ends a file that was started. */
    bool (*finish)(orc_writer *w, error *err);
    void (*close)(orc_writer *w);
} orc_calls;

/* The library's one symbol. */
extern const orc_calls weir_orc_calls;
