#include "json/pairs.h"

#include "base/memory.h"
#include "base/number_text.h"
#include "json/pair_reader.h"

void pair_reader_clear(pair_reader *r) {
    free(r->buckets);
    r->buckets = NULL;
    arena_free(&r->shapes);
    buf_free(&r->keys);
}

span pair_double_text(span number, buf *scratch) {
    double value;
    if (number_to_double(number, &value) == FIT_NONE)
        return number;
    scratch->len = 0;
    real_text_add(value, false, scratch);
    return buf_span(scratch);
}

void pairs_rewrite(span record, const guide *how, buf *out) {
    ISA_CALL(rewrite_pairs)(record.ptr, how, out);
}
