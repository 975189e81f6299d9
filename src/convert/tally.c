#include "convert/tally.h"

#include "base/memory.h"
#include "base/units.h"

void tally_init(tally *t, const layout *l) {
    *t = (tally){.layout = l};
    pthread_mutex_init(&t->lock, NULL);
}

void tally_free(tally *t) {
    for (size_t i = 0; i < COUNT(t->keys); i++)
        free(t->keys[i].jq_failure);
    names_free(&t->totals.extra_paths);
    free(t->totals.extra_counts);
    pthread_mutex_destroy(&t->lock);
}

void tally_batch(tally *t, const batch *b) {
    const column *keys = &b->root.children[t->layout->files.child_count];
    for (size_t i = 0; i < t->layout->key_count; i++)
        t->keys[i].null_rows += b->rows - keys[i].count;
}

void tally_parser(tally *t, const parser_totals *totals) {
    pthread_mutex_lock(&t->lock);
    t->totals.extra_rows += totals->extra_rows;
    t->totals.whole_records += totals->whole_records;
    t->totals.dropped_keys += totals->dropped_keys;
    t->totals.half_pairs += totals->half_pairs;
    for (size_t i = 0; i < totals->extra_paths.count; i++)
        parser_totals_count(&t->totals, totals->extra_paths.names[i], totals->extra_counts[i]);
    pthread_mutex_unlock(&t->lock);
}

void tally_jq_failure(tally *t, size_t key, const char *failure) {
    pthread_mutex_lock(&t->lock);
    if (!t->keys[key].jq_failure)
        t->keys[key].jq_failure = text_copy(failure);
    pthread_mutex_unlock(&t->lock);
}

static int commonest_first(const void *a, const void *b) {
    const extra_field *left = a, *right = b;
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return strcmp(left->path, right->path);
}

void tally_report(const tally *t, convert_result *result) {
    const parser_totals *totals = &t->totals;
    result->records = totals->whole_records;
    result->dropped_keys = totals->dropped_keys;
    result->extra_rows = totals->extra_rows;
    for (size_t i = 0; i < totals->extra_paths.count; i++)
        *PUSH(result->extra_fields, result->extra_field_count) =
            (extra_field){text_from_span(totals->extra_paths.names[i]), totals->extra_counts[i]};
    if (result->extra_fields)
        qsort(result->extra_fields, result->extra_field_count, sizeof(extra_field),
              commonest_first);
    if (totals->half_pairs)
        *PUSH(result->notes, result->note_count) =
            text_format("%s half surrogate pair%s became U+FFFD",
                        count_text(totals->half_pairs).text, plural(totals->half_pairs));

    const field *keys = &t->layout->batches.children[t->layout->files.child_count];
    for (size_t i = 0; i < t->layout->key_count; i++) {
        uint64_t rows = t->keys[i].null_rows;
        const char *failure = t->keys[i].jq_failure;
        if (rows)
            *PUSH(result->notes, result->note_count) =
                text_format("%s row%s had no usable %s, and went to " NULL_PARTITION "%s%s",
                            count_text(rows).text, plural(rows), keys[i].name,
                            failure ? "; jq said: " : "", failure ? failure : "");
    }
}
