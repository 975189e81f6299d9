#include "convert/jq_wire.h"

#include <errno.h>
#include <sys/socket.h>

#define MAX_MESSAGE_BYTES (128 * MIB)

void jq_message_add(jq_message *m, span item) {
    buf_add(&m->items, &(uint32_t){(uint32_t)item.len}, sizeof(uint32_t));
    buf_add_span(&m->items, item);
    buf_add_byte(&m->items, 0);
}

span jq_message_take(span *items) {
    const size_t framing = sizeof(uint32_t) + 1;
    if (items->len < framing || load32(items->ptr) > items->len - framing)
        return SPAN("");
    span item = {items->ptr + sizeof(uint32_t), load32(items->ptr)};
    *items = span_between(item.ptr + item.len + 1, items->ptr + items->len);
    return item;
}

static bool transfer(int fd, void *bytes, size_t len, bool is_sending) {
    for (uint8_t *p = bytes; len;) {
        ssize_t done = is_sending ? send(fd, p, len, MSG_NOSIGNAL) : recv(fd, p, len, MSG_WAITALL);
        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return false;
        p += done;
        len -= (size_t)done;
    }
    return true;
}

typedef struct {
    int64_t micros;
    uint64_t len;
} header;

bool jq_message_send(int fd, const jq_message *m) {
    header h = {m->micros, m->items.len};
    return transfer(fd, &h, sizeof h, true) && transfer(fd, m->items.ptr, h.len, true);
}

bool jq_message_receive(int fd, jq_message *m) {
    header h;
    m->items.len = 0;
    if (!transfer(fd, &h, sizeof h, false) || h.len > MAX_MESSAGE_BYTES ||
        !transfer(fd, buf_reserve(&m->items, h.len), h.len, false))
        return false;
    m->micros = h.micros;
    m->items.len = h.len;
    return true;
}
