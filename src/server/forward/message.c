#include "server/forward/message.h"

#include "base/units.h"

#define MAX_OPTION_BYTES MIB

static mp_outcome frame_begin(message_frame *f, span bytes, error *err) {
    mp_head head = mp_read(bytes.ptr);
    size_t body = (size_t)(head.body - bytes.ptr);
    if (head.kind != MP_NIL && head.kind != MP_ARRAY) {
        fail(err, ERR_INPUT, "%s",
             *bytes.ptr == '[' || *bytes.ptr == '{' ? "it sent JSON, and Forward is MessagePack"
                                                    : "a message is not a MessagePack array");
        return MP_MALFORMED;
    }
    if (body > bytes.len)
        return MP_CUT_OFF;
    if (head.kind == MP_ARRAY && (head.number < 2 || head.number > MAX_MESSAGE_ITEMS)) {
        fail(err, ERR_INPUT, "a message has %s item%s", count_text(head.number).text,
             plural(head.number));
        return MP_MALFORMED;
    }
    *f = (message_frame){{body, 1}, head.number, 0, {body}};
    return MP_WHOLE;
}

mp_outcome frame_find(message_frame *f, span bytes, error *err) {
    mp_outcome outcome = f->scan.at ? MP_WHOLE : frame_begin(f, bytes, err);
    while (outcome == MP_WHOLE && f->found < f->count) {
        outcome = mp_scan_on(&f->scan, bytes);
        if (outcome == MP_MALFORMED) {
            fail(err, ERR_INPUT, "a message is not valid MessagePack");
        } else if (f->scan.at + f->scan.left > MAX_MESSAGE_BYTES) {
            fail(err, ERR_INPUT, "a message is larger than %zu MiB", MAX_MESSAGE_BYTES / MIB);
            outcome = MP_MALFORMED;
        } else if (outcome == MP_WHOLE) {
            f->starts[++f->found] = f->scan.at;
            f->scan.left = 1;
        }
    }
    return outcome;
}

static bool read_option(mp_head name, span encoded, event_message *out, error *err) {
    mp_head value = mp_read(encoded.ptr);
    if (value.kind == MP_NIL)
        return true;
    if (mp_is_text(name, SPAN("chunk"))) {
        out->chunk = encoded;
        return (value.kind == MP_TEXT && value.len <= MAX_CHUNK_ID_BYTES) ||
               fail(err, ERR_INPUT, "a chunk id is text of up to %d bytes", MAX_CHUNK_ID_BYTES);
    }
    if (mp_is_text(name, SPAN("compressed"))) {
        out->is_compressed = mp_is_text(value, SPAN("gzip")) || mp_is_text(value, SPAN("zstd"));
        return out->is_compressed || mp_is_text(value, SPAN("text")) ||
               fail(err, ERR_INPUT, "a chunk's compression is neither gzip nor zstd");
    }
    if (mp_is_text(name, SPAN("metadata")))
        out->metadata = encoded;
    if (mp_is_text(name, SPAN("fluent_signal"))) {
        out->is_fluent_bit = true;
        out->is_other_signal = value.kind == MP_UNSIGNED && value.number;
    }
    return true;
}

static bool read_options(span encoded, event_message *out, error *err) {
    mp_head map = mp_read(encoded.ptr);
    if ((map.kind != MP_MAP && map.kind != MP_NIL) || encoded.len > MAX_OPTION_BYTES)
        return fail(err, ERR_INPUT, "a message's options are not a map of up to 1 MiB");
    for (const uint8_t *p = map.body, *end = encoded.ptr + encoded.len; p < end;) {
        mp_head name = mp_read(p);
        const uint8_t *value = mp_skip(p, end);
        p = mp_skip(value, end);
        if (!read_option(name, span_between(value, p), out, err))
            return false;
    }
    return true;
}

bool message_read(const message_frame *f, span bytes, event_message *out, error *err) {
    mp_head tag = frame_item(f, bytes, 0), second = frame_item(f, bytes, 1);
    if (tag.kind != MP_TEXT || !tag.len || tag.len > MAX_TAG_BYTES)
        return fail(err, ERR_INPUT, "a tag is text of 1 to %d bytes", MAX_TAG_BYTES);
    bool is_single = second.kind != MP_TEXT && second.kind != MP_ARRAY;
    size_t options = is_single ? 3 : 2;
    if (f->count < options || f->count > options + 1)
        return fail(err, ERR_INPUT, "a message is in none of the protocol's modes");
    const uint8_t *end = bytes.ptr + f->starts[options];
    *out = (event_message){mp_bytes(tag),
                           span_between(is_single ? bytes.ptr + f->starts[1] : second.body, end),
                           is_single};
    if (f->count > options && !read_options(span_between(end, bytes.ptr + frame_size(f)), out, err))
        return false;
    /* Fluent Bit may name its compression on an array that it has not compressed. */
    out->is_compressed &= second.kind == MP_TEXT && second.len;
    return true;
}
