#include "convert/tally.h"

#include "base/memory.h"
#include "base/units.h"

static size_t formula_count(const tally *t) {
    return t->layout->shaping ? t->layout->shaping->shape->formula_count : 0;
}

void tally_init(tally *t, const layout *l) {
    *t = (tally){.layout = l};
    t->formula_failures = NEW_ARRAY(char *, formula_count(t));
    t->formula_matches = NEW_ARRAY(bool, formula_count(t));
    pthread_mutex_init(&t->lock, NULL);
}

void tally_free(tally *t) {
    for (size_t i = 0; i < COUNT(t->keys); i++)
        free(t->keys[i].jq_failure);
    for (size_t i = 0; i < formula_count(t); i++)
        free(t->formula_failures[i]);
    free(t->formula_failures);
    free(t->formula_matches);
    if (t->layout->shaping)
        keys_met_free(&t->keys_met, &t->layout->shaping->shape->wants);
    names_free(&t->totals.extra_paths);
    free(t->totals.extra_counts);
    pthread_mutex_destroy(&t->lock);
}

void tally_batch(tally *t, const batch *b) {
    const column *keys = &b->root.children[t->layout->files.child_count];
    t->extra_rows += keys[-1].count;
    for (size_t i = 0; i < t->layout->key_count; i++)
        t->keys[i].null_rows += b->rows - keys[i].count;
}

void tally_parser(tally *t, const parser_totals *totals) {
    pthread_mutex_lock(&t->lock);
    t->totals.whole_records += totals->whole_records;
    t->totals.dropped_keys += totals->dropped_keys;
    t->totals.half_pairs += totals->half_pairs;
    for (size_t i = 0; i < totals->extra_paths.count; i++)
        parser_totals_count(&t->totals, totals->extra_paths.names[i], totals->extra_counts[i]);
    pthread_mutex_unlock(&t->lock);
}

void tally_keys_met(tally *t, parser *p) {
    pthread_mutex_lock(&t->lock);
    keys_met_add(&t->keys_met, &t->layout->shaping->shape->wants, p);
    pthread_mutex_unlock(&t->lock);
}

static void keep_first(tally *t, char **first, const char *failure) {
    pthread_mutex_lock(&t->lock);
    if (!*first)
        *first = text_copy(failure);
    pthread_mutex_unlock(&t->lock);
}

void tally_jq_failure(tally *t, size_t key, const char *failure) {
    keep_first(t, &t->keys[key].jq_failure, failure);
}

void tally_formula(tally *t, size_t index, const char *failure, bool has_matched) {
    keep_first(t, &t->formula_failures[index], failure);
    pthread_mutex_lock(&t->lock);
    t->formula_matches[index] |= has_matched;
    pthread_mutex_unlock(&t->lock);
}

static void report_shape(const tally *t, const shaping *plan, convert_result *result) {
    const shape *how = plan->shape;
    if (t->records)
        unmatched_report(&t->keys_met, plan, t->formula_matches, result);
    for (size_t i = 0; i < how->unnest_count; i++) {
        if (plan->array_ids[i])
            continue;
        buf path = {0};
        path_print(how->unnests[i], &path);
        *PUSH(result->notes, result->note_count) =
            text_format("--unnest %s did nothing: it is no array, or lies in one that needs an "
                        "--unnest of its own",
                        buf_text(&path));
        buf_free(&path);
    }
    for (size_t i = 0; i < how->formula_count; i++)
        if (t->formula_failures[i])
            *PUSH(result->notes, result->note_count) =
                text_format("%s is NULL where its program failed; jq said: %s",
                            how->formulas[i].label, t->formula_failures[i]);
}

static int commonest_first(const void *a, const void *b) {
    const extra_field *left = a, *right = b;
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return strcmp(left->path, right->path);
}

void tally_report(const tally *t, convert_result *result) {
    const parser_totals *totals = &t->totals;
    result->records = totals->whole_records ? totals->whole_records - result->rejects : t->records;
    result->dropped_keys = totals->dropped_keys;
    result->extra_rows = t->extra_rows;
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

    if (t->layout->shaping)
        report_shape(t, t->layout->shaping, result);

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
