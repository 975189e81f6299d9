#include "server/forward/forward.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"
#include "job/config_forward.h"
#include "job/tag_pattern.h"
#include "server/forward/chunk.h"
#include "server/forward/handshake.h"
#include "json/utf8.h"

typedef struct {
    handshake handshake;
    bool is_admitted;

    message_frame frame;
    chunk_reader chunk;
    const listener_rule *rule; /* of the writer's tag; or NULL */
    event_writer writer;

    /* Acknowledgements that wait. A store's ticket says how many bytes of them, counted from the
     * connection's first, may go once it has ended. */
    buf acks;
    uint64_t acks_start, acks_sent;
    size_t stores;
    char *fault; /* why it takes no more, and closes when those stores have ended; or NULL */
} session;

static void on_open(tcp_connection *c) {
    session *s = tcp_state(c);
    s->is_admitted = tcp_peer_name(c);
    if (s->is_admitted)
        tcp_admit(c);
    else
        handshake_begin(&s->handshake, c);
}

static void on_reload(tcp_connection *c) {
    ((session *)tcp_state(c))->rule = NULL;
}

static void on_close(tcp_connection *c) {
    session *s = tcp_state(c);
    chunk_close(&s->chunk);
    event_writer_free(&s->writer);
    buf_free(&s->acks);
    free(s->fault);
}

static uint64_t acks_end(const session *s) {
    return s->acks_start + s->acks.len;
}

static void send_acks(tcp_connection *c, session *s, uint64_t end) {
    if (end == s->acks_sent)
        return;
    tcp_send(c, (span){s->acks.ptr + (s->acks_sent - s->acks_start), end - s->acks_sent});
    s->acks_sent = end;
    size_t sent = end - s->acks_start;
    if (sent >= s->acks.len / 2) {
        memmove(s->acks.ptr, s->acks.ptr + sent, s->acks.len -= sent);
        s->acks_start = end;
    }
}

static void close_if_due(tcp_connection *c, const session *s) {
    if (s->fault && !s->stores)
        tcp_close(c, "%s", s->fault);
}

static void on_stored(tcp_connection *c, uint64_t ticket, append_result result) {
    session *s = tcp_state(c);
    /* A key covers what the client sent, so in a conflict only the added fields differ. */
    if (result.status == APPEND_SLOW_DOWN || result.status == APPEND_FAILED)
        tcp_close(c, "its events were not stored: %s", result.reason);
    else
        send_acks(c, s, --s->stores ? ticket : acks_end(s));
    close_if_due(c, s);
}

static bool is_plain_text(span text) {
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] < ' ')
            return false;
    return ISA_CALL(utf8_is_valid)(text);
}

static bool choose_rule(tcp_connection *c, session *s, span tag, error *err) {
    if (s->rule && span_equal(tag, buf_span(&s->writer.tag)))
        return true;
    if (!is_plain_text(tag))
        return fail(err, ERR_INPUT, "a tag is not UTF-8, or has a control character");
    const config_listener *settings = tcp_settings(c);
    for (size_t i = 0; i < settings->rule_count; i++) {
        if (tag_matches(settings->rules[i].pattern, tag)) {
            s->rule = &settings->rules[i];
            event_writer_set_tag(&s->writer, tag, forward_rule_adds(s->rule));
            return true;
        }
    }
    return fail(err, ERR_INPUT, "no rule matches the tag \"%.*s\"", SPAN_ARG(tag));
}

typedef struct {
    XXH128_hash_t chunk_id, tag, entries;
} part_key;

/* A chunk id is the client's own choice, and Fluent Bit's is the same for equal entries under two
 * tags. So the key covers those too: nothing is dropped that was not sent before. */
static part_key key_of(const event_message *m, const chunk_part *part, size_t number) {
    span id = mp_bytes(mp_read(m->chunk.ptr));
    return (part_key){XXH3_128bits_withSeed(id.ptr, id.len, number),
                      XXH3_128bits(m->tag.ptr, m->tag.len),
                      XXH3_128bits(part->entries.ptr, part->entries.len)};
}

/* Fluent Bit's id is a hash of the entries, so a line that was logged twice at one time looks like
 * a chunk that is sent again. For a lone event that is the likelier of the two. */
static bool id_tells_resends(const session *s, const event_message *m, const chunk_part *part) {
    return m->chunk.len && !(m->is_fluent_bit && part->is_last && s->chunk.events == 1);
}

static void store_part(tcp_connection *c, session *s, const event_message *m,
                       const chunk_part *part) {
    if (part->is_last && m->chunk.len) {
        buf_add_byte(&s->acks, MP_FIXMAP | 1);
        mp_add_str(&s->acks, SPAN("ack"));
        buf_add_span(&s->acks, m->chunk);
    }
    if (!part->records->len) {
        if (!s->stores)
            send_acks(c, s, acks_end(s));
        return;
    }
    bool has_key = id_tells_resends(s, m, part);
    part_key key = has_key ? key_of(m, part, s->chunk.parts) : (part_key){0};
    s->stores++;
    tcp_store(c, &(tcp_records){
                     .target = s->rule->target,
                     .records = (const span *)part->records->ptr,
                     .record_count = part->records->len / sizeof(span),
                     .partition_key = m->tag,
                     .idempotency_key = {(const uint8_t *)&key, has_key ? sizeof key : 0},
                     .ticket = acks_end(s),
                 });
}

/* Stores the next part of a whole message. The chunk is left open if there are more. */
static bool take_events(tcp_connection *c, session *s, span bytes, error *err) {
    event_message m;
    chunk_part part = {.text = tcp_scratch(c, 0), .records = tcp_scratch(c, 1)};
    if (!message_read(&s->frame, bytes, &m, err))
        return false;
    if (m.is_other_signal)
        fail(err, ERR_INPUT, "a chunk holds Fluent Bit's metrics or traces, and not logs");
    if (m.is_other_signal || !choose_rule(c, s, m.tag, err)) {
        if (m.chunk.len)
            return false;
        /* This client sends nothing again, so a close would lose its other tags' events too. */
        tcp_count_refusal(c, err->text);
        chunk_close(&s->chunk);
        return true;
    }
    if (!s->chunk.is_open)
        event_writer_set_arrival(&s->writer, tcp_now(c));
    if (!chunk_read(&s->chunk, &m, &s->writer, &part, err))
        return false;
    store_part(c, s, &m, &part);
    if (part.is_last)
        chunk_close(&s->chunk);
    return true;
}

static size_t on_bytes(tcp_connection *c, span bytes) {
    session *s = tcp_state(c);
    if (s->fault)
        return bytes.len;
    error err;
    mp_outcome outcome = frame_find(&s->frame, bytes, &err);
    if (outcome == MP_CUT_OFF)
        return 0;
    bool ok = outcome == MP_WHOLE, is_heartbeat = !s->frame.count;
    if (ok && !is_heartbeat && !s->is_admitted)
        s->is_admitted = handshake_finish(&s->handshake, c, &s->frame, bytes);
    else if (ok && !is_heartbeat)
        ok = take_events(c, s, bytes, &err);
    if (!ok) {
        s->fault = text_copy(err.text);
        close_if_due(c, s);
        return bytes.len;
    }
    if (s->chunk.is_open) {
        tcp_call_again(c);
        return 0;
    }
    size_t taken = frame_size(&s->frame);
    s->frame = (message_frame){0};
    return taken;
}

const tcp_protocol forward_protocol = {
    .name = "forward",
    .state_size = sizeof(session),
    .max_packet = MAX_MESSAGE_BYTES,
    .on_open = on_open,
    .on_bytes = on_bytes,
    .on_stored = on_stored,
    .on_reload = on_reload,
    .on_close = on_close,
};
