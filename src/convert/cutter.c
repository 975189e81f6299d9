#include "convert/cutter.h"

#include "base/threads.h"
#include "json/framing.h"
#include "json/sniff.h"

#define PIECE_BYTES (256 * KIB)
/* A record at the limit, and enough of what follows to see that it has ended. */
#define MOST_TEXT (MAX_RECORD_BYTES + MIB)

static record_text held_text(const cutter *c) {
    return (record_text){c->text.ptr, c->text.len, c->in_array};
}

static bool fill_to(cutter *c, size_t len, error *err) {
    if (c->has_ended || c->text.len >= len)
        return true;
    size_t wanted = len - c->text.len, got;
    if (!text_stream_read(&c->stream, buf_reserve(&c->text, wanted), wanted, &got, err))
        return false;
    c->text.len += got;
    c->text.ptr[c->text.len] = 0;
    c->has_ended = got < wanted;
    return true;
}

static void drop(cutter *c, size_t len) {
    memmove(c->text.ptr, c->text.ptr + len, c->text.len - len + 1);
    c->text.len -= len;
    c->at.offset += len;
}

bool cutter_peek(cutter *c, error *err) {
    return fill_to(c, PIECE_BYTES, err);
}

static bool check_format(cutter *c, error *err) {
    if (!cutter_peek(c, err))
        return false;
    record_text head = held_text(c);
    const char *other = sniff_other_format(&head);
    if (other)
        return fail(err, ERR_INPUT, "%s is not JSON, but %s", c->stream.name, other);
    c->is_array_open = c->in_array = sniff_whole_array(&head);
    if (c->in_array)
        head.text[next_record_start(&head, 0)] = ' ';
    return true;
}

static bool pass_over(cutter *c, uint64_t offset, error *err) {
    while (c->at.offset < offset && c->text.len) {
        drop(c, MIN(c->text.len, offset - c->at.offset));
        if (!interrupt_check(err) || !cutter_peek(c, err))
            return false;
    }
    return true;
}

/* Only its head tells whether a file that is taken up again is one array. */
static bool recall_format(cutter *c, error *err) {
    uint64_t start = c->stream.offset;
    c->stream.offset = 0;
    if (!cutter_peek(c, err))
        return false;
    record_text head = held_text(c);
    c->is_array_open = c->in_array = sniff_whole_array(&head);
    c->stream.offset = start;
    c->text.len = 0;
    c->text.ptr[0] = 0;
    c->has_ended = false;
    return true;
}

bool cutter_open(cutter *c, input_list *inputs, uint32_t index, pipe_memory *pipe, uint64_t start,
                 uint64_t end, error *err) {
    cutter_close(c);
    c->input = &inputs->items[index];
    c->reported = start;
    c->ends_input = end == c->input->size;
    buf_reserve(&c->text, PIECE_BYTES);
    if (!text_stream_open(&c->stream, c->input, pipe, start, end, err))
        return false;
    c->at = (input_position){index, text_stream_is_plain_file(&c->stream) ? start : 0};
    if (c->at.offset && start == c->input->start)
        return recall_format(c, err);
    return start > 0 || (check_format(c, err) && pass_over(c, c->input->text_start, err));
}

static bool spool_text(oversize_spool *spool, span text, uint64_t *lines, error *err) {
    *lines += ISA_CALL(count_lines)(text);
    spool->len += text.len;
    return (spool->file.path || file_open_scratch(&spool->file, spool->folder, err)) &&
           file_write(&spool->file, text, spool->len - text.len, err) && interrupt_check(err);
}

/* The record starts the buffer. Only its last bytes are kept while more are read. */
static bool cut_oversize(cutter *c, record_scan *scan, oversize_spool *spool, piece *out,
                         uint64_t *lines, error *err) {
    *out = (piece){.at = c->at, .oversize_file = &spool->file, .oversize_offset = spool->len};
    size_t end;
    for (size_t from = 0; !ISA_CALL(long_record_scan)(scan, buf_span(&c->text), from, &end);) {
        if (c->has_ended) {
            for (end = c->text.len; end && is_white_space(c->text.ptr[end - 1]);)
                end--;
            break;
        }
        span done = {c->text.ptr, c->text.len - SCAN_CONTEXT};
        if (!spool_text(spool, done, lines, err))
            return false;
        drop(c, done.len);
        from = c->text.len;
        if (!fill_to(c, PIECE_BYTES, err))
            return false;
    }
    c->given = end;
    bool ok = spool_text(spool, (span){c->text.ptr, end}, lines, err);
    out->oversize_len = spool->len - out->oversize_offset;
    return ok;
}

static size_t last_piece_len(cutter *c) {
    record_text text = held_text(c);
    if (!c->ends_input)
        return text.len;
    bool may_grow = c->input->may_grow && text_stream_is_plain_file(&c->stream);
    size_t len = may_grow ? ISA_CALL(finished_records_len)(&text) : text.len;
    c->input->end = c->input->size - (text.len - len);
    return len;
}

/* The last byte that is not white space, or 0. */
static uint8_t last_mark(span text) {
    while (text.len && is_white_space(text.ptr[text.len - 1]))
        text.len--;
    return text.len ? text.ptr[text.len - 1] : 0;
}

/* An array that is cut off inside an element has that element's reject to show for it. */
static bool ends_between_elements(const cutter *c) {
    record_text text = held_text(c);
    return c->is_array_open && !c->input->may_grow && last_mark(buf_span(&c->text)) != ']' &&
           ISA_CALL(finished_records_len)(&text) == text.len;
}

bool cutter_next(cutter *c, oversize_spool *spool, piece *out, uint64_t *oversize_lines,
                 error *err) {
    drop(c, c->given);
    c->given = *oversize_lines = 0;
    bool lacks_bracket = false;
    for (size_t wanted = PIECE_BYTES; !c->given; wanted = MIN(wanted * 2, MOST_TEXT)) {
        if (!fill_to(c, wanted, err))
            return false;
        record_text text = held_text(c);
        if (c->has_ended) {
            c->given = last_piece_len(c);
            lacks_bracket = ends_between_elements(c);
            break;
        }
        c->given = ISA_CALL(whole_records_len)(&text);
        if (c->given || text.len < MOST_TEXT)
            continue;
        record_scan scan;
        /* What stands before the record goes first, as a piece of its own. */
        c->given = next_record_start(&text, 0);
        if (!c->given && !(c->given = ISA_CALL(long_record_begin)(&text, 0, &scan)))
            return cut_oversize(c, &scan, spool, out, oversize_lines, err);
    }
    *out = (piece){.records = {c->text.ptr, c->given, c->in_array},
                   .at = c->at,
                   .ends_unclosed_array = lacks_bracket};
    c->is_array_open &= !c->has_ended && last_mark((span){c->text.ptr, c->given}) != ']';
    return true;
}

void cutter_close(cutter *c) {
    text_stream_close(&c->stream);
    buf text = c->text;
    if (text.capacity > 16 * PIECE_BYTES)
        buf_free(&text);
    *c = (cutter){.text = {text.ptr, 0, text.capacity}};
}

void cutter_free(cutter *c) {
    cutter_close(c);
    buf_free(&c->text);
}
