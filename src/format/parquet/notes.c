#include "format/parquet/notes.h"

#include "format/parquet/varint.h"

/* These share a byte with the encoding. */
enum { IS_DICTIONARY = 0x10, BOUNDED = 0x20, LOWER_EXACT = 0x40, UPPER_EXACT = 0x80 };

/* Leaves out the start that it shares with the bound before. */
static void add_key(buf *notes, const bound *b, uint8_t shared) {
    buf_add_byte(notes, b->len);
    buf_add(notes, b->key + shared, b->len - shared);
}

static void take_key(const uint8_t **notes, bound *b, uint8_t shared) {
    b->len = *(*notes)++;
    memcpy(b->key + shared, *notes, b->len - shared);
    *notes += b->len - shared;
}

void note_add(buf *notes, const page_note *note) {
    const bound *lower = &note->lower, *upper = &note->upper;
    unsigned flags = note->type == PAGE_DICTIONARY ? IS_DICTIONARY : 0;
    if (note->bounded)
        flags |= BOUNDED | (lower->exact ? LOWER_EXACT : 0) | (upper->exact ? UPPER_EXACT : 0);
    buf_add_byte(notes, (uint8_t)(flags | note->encoding));
    varint_add(notes, note->stored_bytes);
    varint_add(notes, note->plain_bytes);
    if (note->type == PAGE_DICTIONARY)
        return;
    varint_add(notes, note->rows);
    varint_add(notes, note->entries);
    varint_add(notes, note->nulls);
    if (!note->bounded)
        return;
    uint8_t shared = 0;
    while (shared < MIN(lower->len, upper->len) && lower->key[shared] == upper->key[shared])
        shared++;
    add_key(notes, lower, 0);
    buf_add_byte(notes, shared);
    add_key(notes, upper, shared);
}

void note_take(const uint8_t **notes, page_note *note) {
    uint8_t flags = *(*notes)++;
    *note = (page_note){.type = flags & IS_DICTIONARY ? PAGE_DICTIONARY : PAGE_DATA,
                        .encoding = (page_encoding)(flags & 0x0F),
                        .bounded = flags & BOUNDED,
                        .lower.exact = flags & LOWER_EXACT,
                        .upper.exact = flags & UPPER_EXACT};
    note->stored_bytes = varint_take(notes);
    note->plain_bytes = varint_take(notes);
    if (note->type == PAGE_DICTIONARY)
        return;
    note->rows = varint_take(notes);
    note->entries = varint_take(notes);
    note->nulls = varint_take(notes);
    if (!note->bounded)
        return;
    take_key(notes, &note->lower, 0);
    uint8_t shared = *(*notes)++;
    memcpy(note->upper.key, note->lower.key, shared);
    take_key(notes, &note->upper, shared);
}
