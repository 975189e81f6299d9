/* message.h: finds the messages in a connection's bytes, and takes them apart. */
#pragma once

#include "job/tag_pattern.h"
#include "server/forward/msgpack.h"

/* Fluentd's file buffer makes chunks of up to 256 MiB. */
#define MAX_MESSAGE_BYTES (272 * MIB)
enum { MAX_CHUNK_ID_BYTES = 255, MAX_MESSAGE_ITEMS = 6 };

/* The search for one message's end. It holds offsets, since the bytes may move as more come, and
 * looks at each byte once. A zeroed one is at the start. */
typedef struct {
    mp_scan scan;
    size_t count, found;                  /* of the message's items. A heartbeat has none */
    size_t starts[MAX_MESSAGE_ITEMS + 1]; /* of each, and the end of the last */
} message_frame;

/* `bytes` start with the message, and are padded. MP_MALFORMED comes with a reason. */
mp_outcome frame_find(message_frame *f, span bytes, error *err);

static inline size_t frame_size(const message_frame *f) {
    return f->starts[f->count];
}

static inline mp_head frame_item(const message_frame *f, span bytes, size_t index) {
    return mp_read(bytes.ptr + f->starts[index]);
}

typedef struct {
    span tag;
    /* Entries back to back, as they are or compressed. In Message mode, a bare time and record. */
    span entries;
    bool is_single, is_compressed;
    bool is_fluent_bit;   /* only it names the signal */
    bool is_other_signal; /* its metrics or traces */
    span metadata;        /* its own, in Message mode; or empty */
    span chunk;           /* its id, encoded as it came; empty if it asks for no acknowledgement */
} event_message;

/* Of a whole frame that is no heartbeat. It borrows from `bytes`. */
MUST_USE bool message_read(const message_frame *f, span bytes, event_message *out, error *err);
