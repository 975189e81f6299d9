#include "format/parquet/chunk.h"

#include "format/parquet/values.h"
#include "format/parquet/varint.h"

enum {
    PAGE_ROWS = 20000,
    PAGE_ENTRIES = 1 << 20,
    PAGE_BYTES = 512 * KIB, /* of values waiting to be encoded */
    TRIAL_VALUES = 4096,    /* after which a dictionary is judged */
    RETRY_VALUES = 64 * TRIAL_VALUES,
    PAGE_HEADER_BYTES = 16, /* roughly */
};

static void start_chunk(chunk *c) {
    c->use_dictionary =
        c->direct_for == 0 && c->type != PHYSICAL_BOOLEAN && c->type != PHYSICAL_FIXED;
    c->dictionary_judged = false;
    c->total_count = c->string_bytes = c->dictionary_pages = c->places.len = c->notes.len = 0;
    dictionary_clear(&c->dictionary);
}

void chunk_init(chunk *c, const field *leaf, uint8_t definition, uint8_t repetition) {
    *c = (chunk){.leaf = leaf,
                 .type = physical_type_of(leaf),
                 .definitions.width = (uint8_t)bits_for(definition),
                 .repetitions.width = (uint8_t)bits_for(repetition)};
    start_chunk(c);
}

static unsigned index_width(const chunk *c) {
    return MAX(bits_for(dictionary_count(&c->dictionary) - 1), 1);
}

/* Compares each string that the page uses once, however often it is used. */
static void find_string_extremes(chunk *c, row_group *g) {
    size_t entries = dictionary_count(&c->dictionary), count = c->count, found = 0;
    uint8_t *used = memset(buf_reserve(&g->used, entries), c->dictionary_pages == 0, entries);
    const uint16_t *indexes = (const uint16_t *)c->values.ptr;
    if (c->dictionary_pages)
        for (size_t i = 0; i < count; i++)
            used[indexes[i]] = 1;
    span *strings = (span *)buf_reserve(&g->looked_up, entries * sizeof *strings);
    for (size_t index = 0; index < entries; index++) {
        strings[found] = dictionary_string(&c->dictionary, index);
        found += used[index];
    }
    ISA_CALL(values_extremes)(&c->extremes, strings, found);
}

static void encode_lengths(buf *lengths, size_t count, buf *body) {
    ISA_CALL(delta_encode)((const int64_t *)lengths->ptr, count, true, body);
    lengths->len = 0;
}

/* Appends to the row group's `body`, and leaves in `values` whatever follows it unchanged. */
static page_encoding encode_values(chunk *c, row_group *g) {
    if (c->use_dictionary && dictionary_count(&c->dictionary)) {
        if (c->type == PHYSICAL_BYTES && c->count)
            find_string_extremes(c, g);
        ISA_CALL(runs_of_indexes)((uint16_t *)c->values.ptr, c->count, index_width(c), &g->body);
        c->dictionary_pages++;
        c->values.len = 0;
        return ENCODING_DICTIONARY;
    }
    if (c->count == 0 || c->type == PHYSICAL_DOUBLE || c->type == PHYSICAL_FIXED)
        return ENCODING_PLAIN;
    if (c->type == PHYSICAL_BYTES) {
        encode_lengths(&c->deltas.prefix_lengths, c->count, &g->body);
        encode_lengths(&c->deltas.suffix_lengths, c->count, &g->body);
        c->deltas.last_len = 0;
        return ENCODING_DELTA_BYTES;
    }
    const int64_t *words = (const int64_t *)c->values.ptr;
    c->values.len = 0;
    if (physical_is_integer(c->type)) {
        ISA_CALL(delta_encode)(words, c->count, c->type == PHYSICAL_INT32, &g->body);
        return ENCODING_DELTA;
    }
    ISA_CALL(values_plain)(c->type, words, c->count, &g->body);
    return ENCODING_PLAIN;
}

static void close_page(chunk *c, row_group *g) {
    if (c->rows == 0)
        return;
    page_note note = {
        .type = PAGE_DATA, .rows = c->rows, .entries = c->entries, .nulls = c->entries - c->count};
    g->body.len = 0;
    if (c->repetitions.width)
        ISA_CALL(runs_finish)(&c->repetitions, &g->body);
    ISA_CALL(runs_finish)(&c->definitions, &g->body);
    note.encoding = encode_values(c, g);
    note.bounded = c->count && bounds_make(c->leaf, &c->extremes, &note.lower, &note.upper);
    page_place place = pages_add(&g->pages, &note, buf_span(&g->body), &c->values,
                                 c->use_dictionary ? &c->indexes_shrink : &c->direct_shrinks);
    buf_add(&c->places, &place, sizeof place);
    note_add(&c->notes, &note);
    c->rows = c->entries = c->count = 0;
    c->extremes.any = false;
}

static void add_direct_strings(chunk *c, const span *strings, size_t count, size_t bytes) {
    ISA_CALL(values_extremes)(&c->extremes, strings, count);
    ISA_CALL(delta_split)(&c->deltas, strings, count, bytes, &c->values);
}

/* The open page's values, from their indexes. */
static const void *look_up_page(const chunk *c, row_group *g) {
    const uint16_t *indexes = (const uint16_t *)c->values.ptr;
    void *values = buf_reserve(&g->looked_up, c->count * sizeof(span));
    for (size_t i = 0; i < c->count; i++) {
        if (c->type == PHYSICAL_BYTES)
            ((span *)values)[i] = dictionary_string(&c->dictionary, indexes[i]);
        else
            ((int64_t *)values)[i] = dictionary_word(&c->dictionary, indexes[i]);
    }
    return values;
}

/* Goes on without the dictionary, which stays for the pages so far. */
static void leave_dictionary(chunk *c, row_group *g) {
    close_page(c, g);
    c->use_dictionary = false;
}

/* The same for one that did not pay: if no page refers to it yet, none will. */
static void drop_dictionary(chunk *c, row_group *g) {
    if (c->dictionary_pages) {
        leave_dictionary(c, g);
        return;
    }
    const void *values = look_up_page(c, g);
    c->values.len = 0;
    if (c->type == PHYSICAL_BYTES)
        add_direct_strings(c, values, c->count, c->string_bytes);
    else
        buf_add(&c->values, values, c->count * sizeof(int64_t));
    c->use_dictionary = false;
}

/* The bytes that the chunk's values would take without a dictionary. The open page has some. */
static size_t direct_size(const chunk *c, row_group *g) {
    if (c->type == PHYSICAL_BYTES)
        return c->string_bytes + c->total_count * sizeof(uint32_t);
    if (physical_is_real(c->type))
        return c->total_count * physical_width(c->type);
    g->body.len = 0;
    ISA_CALL(delta_encode)(look_up_page(c, g), c->count, c->type == PHYSICAL_INT32, &g->body);
    return g->body.len * c->total_count / c->count;
}

static size_t dictionary_size(const chunk *c) {
    return c->type == PHYSICAL_BYTES ? c->dictionary.strings.len
                                     : dictionary_count(&c->dictionary) * physical_width(c->type);
}

static size_t indexes_size(const chunk *c) {
    return dictionary_count(&c->dictionary) > 1 ? c->total_count * index_width(c) / 8 : 0;
}

/* Judges from the first values. So few repeats mean tens of thousands of distinct ones. Otherwise
 * later values will mostly be there already, and only deltas, which are quicker, can compete. */
static bool dictionary_promises(const chunk *c, row_group *g) {
    if (c->type == PHYSICAL_BYTES)
        return dictionary_size(c) < direct_size(c, g) / 16 * 15;
    if (dictionary_count(&c->dictionary) > c->total_count / 16 * 15)
        return false;
    size_t expected = indexes_size(c) + dictionary_size(c) / 4;
    return expected + expected / 6 < direct_size(c, g);
}

static uint16_t *reserve_indexes(chunk *c, size_t count) {
    return (uint16_t *)buf_reserve(&c->values, count * sizeof(uint16_t));
}

static void add_strings(chunk *c, row_group *g, const span *strings, size_t count) {
    string_sizes sizes = ISA_CALL(values_measure)(strings, count);
    if (c->use_dictionary &&
        !ISA_CALL(dictionary_add_strings)(&c->dictionary, strings, count, sizes.longest,
                                          reserve_indexes(c, count)))
        leave_dictionary(c, g);
    if (c->use_dictionary)
        c->values.len += count * sizeof(uint16_t);
    else
        add_direct_strings(c, strings, count, sizes.bytes);
    c->string_bytes += sizes.bytes;
}

static void add_words(chunk *c, row_group *g, const int64_t *words, size_t count) {
    if (c->use_dictionary &&
        !ISA_CALL(dictionary_add_words)(&c->dictionary, words, count, reserve_indexes(c, count)))
        leave_dictionary(c, g);
    if (c->use_dictionary)
        c->values.len += count * sizeof(uint16_t);
    else
        buf_add(&c->values, words, count * sizeof *words);
    word_range range = ISA_CALL(values_range)(words, count, physical_is_real(c->type));
    extremes_widen(&c->extremes, range.least, range.most);
}

static void add_wide_decimals(chunk *c, const int128 *decimals, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t big_endian[2] = {__builtin_bswap64((uint64_t)(decimals[i] >> 64)),
                                  __builtin_bswap64((uint64_t)decimals[i])};
        buf_add(&c->values, big_endian, sizeof big_endian);
        extremes_widen(&c->extremes, decimals[i], decimals[i]);
    }
}

static void add_values(chunk *c, row_group *g, const void *values, size_t count) {
    if (c->type == PHYSICAL_BYTES)
        add_strings(c, g, values, count);
    else if (c->type == PHYSICAL_FIXED)
        add_wide_decimals(c, values, count);
    else
        add_words(c, g, ISA_CALL(values_to_words)(c->leaf->kind, values, count, &g->words), count);
    c->count += count;
    c->total_count += count;
}

static void add_levels(level_runs *runs, const uint8_t *each, uint8_t uniform, size_t count) {
    if (each)
        ISA_CALL(runs_add)(runs, each, count);
    else if (runs->run && runs->value == uniform)
        runs->run += count;
    else
        ISA_CALL(runs_repeat)(runs, uniform, count);
}

static size_t waiting_bytes(const chunk *c) {
    return c->values.len + c->deltas.prefix_lengths.len + c->deltas.suffix_lengths.len;
}

void chunk_add(chunk *c, row_group *g, const levels *l, size_t rows, const void *values,
               size_t count) {
    /* Values first: if the dictionary fills up, the page ends before these rows. */
    if (count)
        add_values(c, g, values, count);
    add_levels(&c->definitions, l->definition, l->uniform, l->entries);
    if (c->repetitions.width)
        add_levels(&c->repetitions, l->repetition, 0, l->entries);
    c->rows += rows;
    c->entries += l->entries;

    if (c->use_dictionary && !c->dictionary_judged &&
        (c->total_count >= TRIAL_VALUES || c->dictionary.strings.len >= PAGE_BYTES)) {
        c->dictionary_judged = true;
        if (!dictionary_promises(c, g)) {
            drop_dictionary(c, g);
            c->direct_for = RETRY_VALUES;
        }
    }
    if (c->rows >= PAGE_ROWS || c->entries >= PAGE_ENTRIES || waiting_bytes(c) >= PAGE_BYTES)
        close_page(c, g);
}

static void add_dictionary_page(chunk *c, row_group *g) {
    const dictionary *d = &c->dictionary;
    page_note note = {
        .type = PAGE_DICTIONARY, .encoding = ENCODING_PLAIN, .entries = dictionary_count(d)};
    g->body.len = 0;
    if (c->type != PHYSICAL_BYTES)
        ISA_CALL(values_plain)(c->type, (const int64_t *)d->entries.ptr, note.entries, &g->body);
    span body = buf_span(c->type == PHYSICAL_BYTES ? &d->strings : &g->body);
    page_place place = pages_add(&g->pages, &note, body, &(buf){0}, &c->dictionary_shrinks);
    buf_add(&g->places, &place, sizeof place);
    note_add(&g->notes, &note);
}

void chunk_finish(chunk *c, row_group *g) {
    /* A chunk of one page can be judged on all its values. */
    if (c->use_dictionary && !c->dictionary_pages && c->count &&
        PAGE_HEADER_BYTES + dictionary_size(c) + indexes_size(c) >= direct_size(c, g))
        drop_dictionary(c, g);
    size_t earlier_pages = c->places.len / sizeof(page_place);
    bool has_dictionary =
        c->dictionary_pages || (c->use_dictionary && dictionary_count(&c->dictionary));
    varint_add(&g->notes, has_dictionary + earlier_pages + (c->rows > 0));
    if (has_dictionary)
        add_dictionary_page(c, g);
    close_page(c, g);
    buf_add_span(&g->places, buf_span(&c->places));
    buf_add_span(&g->notes, buf_span(&c->notes));
    c->direct_for -= MIN(c->direct_for, c->total_count);
    start_chunk(c);
}

size_t chunk_held(const chunk *c) {
    const dictionary *d = &c->dictionary;
    return waiting_bytes(c) + c->definitions.out.len + c->repetitions.out.len + d->entries.len +
           d->strings.len + d->slots.len + c->places.len + c->notes.len;
}

#define BUFFERS(c)                                                                                 \
    {&(c)->values,                                                                                 \
     &(c)->definitions.out,                                                                        \
     &(c)->repetitions.out,                                                                        \
     &(c)->deltas.prefix_lengths,                                                                  \
     &(c)->deltas.suffix_lengths,                                                                  \
     &(c)->dictionary.entries,                                                                     \
     &(c)->dictionary.strings,                                                                     \
     &(c)->dictionary.slots,                                                                       \
     &(c)->places,                                                                                 \
     &(c)->notes}

size_t chunk_capacity(const chunk *c) {
    const buf *buffers[] = BUFFERS(c);
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT(buffers); i++)
        bytes += buffers[i]->capacity;
    return bytes;
}

void chunk_release(chunk *c) {
    buf *buffers[] = BUFFERS(c);
    for (size_t i = 0; i < COUNT(buffers); i++)
        buf_free(buffers[i]);
}

void row_group_release(row_group *g) {
    buf *buffers[] = {&g->places, &g->notes, &g->body, &g->words, &g->looked_up, &g->used};
    for (size_t i = 0; i < COUNT(buffers); i++)
        buf_free(buffers[i]);
    pages_free(&g->pages);
}
