/* connection.c: one connection's reading, writing, limits and end. */
#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/units.h"
#include "server/tcp/inside.h"

#define MAX_STRANGER_BYTES (16 * KIB) /* before admission */
#define OWN_BYTES (4 * KIB) /* of a packet, which it may hold however full the buffers are */
#define MAX_UNSENT_BYTES (64 * KIB)
#define MAX_STORING_BYTES (16 * MIB)
#define PROGRESS_BYTES (64 * KIB) /* of a packet, in each STALL_SECONDS */
enum { ADMISSION_SECONDS = 10, STALL_SECONDS = 60, OVERDRAFT_SECONDS = 10, CLOSE_SECONDS = 2 };
#define LAST_CLOSE_SECONDS 0.25 /* when the server stops */

void *tcp_state(tcp_connection *c) {
    return c->state;
}

const char *tcp_peer_name(const tcp_connection *c) {
    return c->channel.peer_name;
}

void tcp_set_silence(tcp_connection *c, unsigned seconds) {
    c->silence = seconds;
}

void connection_touch(tcp_connection *c) {
    if (c->is_touched)
        return;
    c->is_touched = true;
    c->next_touched = c->loop->touched;
    c->loop->touched = c;
}

static void set_reading(tcp_connection *c, bool is_reading) {
    if (c->is_paused)
        TAILQ_REMOVE(&c->loop->paused, c, in_paused);
    c->is_paused = false;
    if (is_reading != c->is_reading)
        is_reading ? libevent.add(c->readable, NULL) : libevent.del(c->readable);
    c->is_reading = is_reading;
}

/* It never goes back. */
static void connection_enter(tcp_connection *c, tcp_phase phase) {
    if (phase <= c->phase)
        return;
    c->phase = phase;
    c->phase_began = c->loop->now;
    set_reading(c, phase == PHASE_OPEN || phase == PHASE_LINGERING);
    connection_touch(c);
}

void connection_end(tcp_connection *c, tcp_ending why) {
    if (c->phase >= PHASE_DRAINING)
        return;
    c->is_ended = true;
    c->ending = why;
    connection_enter(c, PHASE_DRAINING);
}

/* A peer that asks for no acknowledgement would never send those bytes again. */
void connection_end_soon(tcp_connection *c, tcp_ending why) {
    if (!c->is_admitted) {
        connection_end(c, why);
    } else if (c->phase == PHASE_OPEN && !c->is_ended) {
        c->is_ended = true;
        c->ending = why;
        c->ended = c->loop->now;
        connection_touch(c);
    }
}

void tcp_call_again(tcp_connection *c) {
    c->calls_again = true;
}

/* Whether it has work that its socket will not announce. */
static bool has_backlog(const tcp_connection *c) {
    return c->calls_again || c->channel.has_more;
}

void tcp_send(tcp_connection *c, span bytes) {
    if (c->phase >= PHASE_CLOSING)
        return;
    if (!c->output.len)
        c->written = c->loop->now;
    buf_add_span(&c->output, bytes);
    connection_touch(c);
}

void tcp_close(tcp_connection *c, const char *reason, ...) {
    if (reason && c->phase < PHASE_CLOSING) {
        char text[1024];
        va_list arguments;
        va_start(arguments, reason);
        vsnprintf(text, sizeof text, reason, arguments);
        va_end(arguments);
        listener_complain(c->loop, &c->peer, text);
    }
    connection_enter(c, PHASE_CLOSING);
}

static void follow_status(tcp_connection *c, channel_status status, const error *err) {
    if (status == CHANNEL_NEEDS_WRITE) {
        libevent.add(c->writable, NULL);
    } else if (status == CHANNEL_FAILED) {
        c->is_broken = true;
        tcp_close(c, "%s", err->text);
    } else if (status == CHANNEL_ENDED || status == CHANNEL_RESET) {
        c->is_broken |= status == CHANNEL_RESET;
        if (c->phase == PHASE_OPEN && c->input.len)
            listener_complain(c->loop, &c->peer, "it left in the middle of a packet");
        connection_enter(c, PHASE_DRAINING);
    }
}

static void count_memory(tcp_connection *c) {
    size_t held = (c->input.len > OWN_BYTES ? c->input.capacity : 0) +
                  (c->output.len ? c->output.capacity : 0);
    c->loop->held += held - c->counted;
    c->counted = held;
}

/* How much may be read now. */
static size_t allowance(tcp_connection *c) {
    tcp_loop *l = c->loop;
    if (!c->is_admitted)
        return MAX_STRANGER_BYTES - c->received;
    if (c->output.len > MAX_UNSENT_BYTES || c->storing > MAX_STORING_BYTES ||
        l->storing > l->memory)
        return 0;
    if (l->held < l->memory || l->overdrawn == c || c->calls_again)
        return READ_BYTES;
    if (c->counted && c->output.len)
        return 0;
    if (c->input.len < OWN_BYTES)
        return OWN_BYTES - c->input.len;
    if (l->overdrawn)
        return 0;
    l->overdrawn = c;
    l->overdrawn_since = l->now;
    return READ_BYTES;
}

void connection_resume(tcp_connection *c) {
    if (!allowance(c))
        return;
    set_reading(c, true);
    /* The wait was not the peer's doing. */
    c->heard = c->progressed = c->loop->now;
    if (has_backlog(c))
        libevent.active(c->readable, EV_READ, 0);
}

/* Gives the bytes to the protocol, and keeps what it leaves. They may be `input` itself. */
static void feed(tcp_connection *c, span bytes) {
    tcp_loop *l = c->loop;
    size_t taken = c->input_taken, more;
    c->calls_again = false;
    c->input_taken = 0;
    do {
        more = l->protocol->on_bytes(c, (span){bytes.ptr + taken, bytes.len - taken});
        taken += more;
    } while (more && taken < bytes.len && c->phase == PHASE_OPEN && !c->calls_again);
    if (c->is_admitted &&
        (taken || c->calls_again || !c->input.len || c->received >= PROGRESS_BYTES)) {
        c->progressed = l->now;
        c->received = 0;
    }
    if (c->calls_again) {
        if (bytes.ptr != c->input.ptr) {
            c->input.len = 0;
            buf_add_span(&c->input, bytes);
        }
        c->input_taken = taken;
        return;
    }
    if (taken && l->overdrawn == c)
        l->overdrawn = NULL;
    span rest = {bytes.ptr + taken, bytes.len - taken};
    if (rest.len > c->input.capacity / 8 && rest.len <= c->input.len) {
        if (taken)
            memmove(c->input.ptr, rest.ptr, rest.len);
        c->input.len = rest.len;
    } else {
        buf kept = {0};
        if (rest.len)
            buf_add_span(&kept, rest);
        buf_free(&c->input);
        c->input = kept;
    }
    if (!c->is_admitted && c->received >= MAX_STRANGER_BYTES)
        tcp_close(c, "it sent %s bytes and showed no key", count_text(MAX_STRANGER_BYTES).text);
    else if (c->is_admitted && rest.len > l->protocol->max_packet)
        tcp_close(c, "a packet is larger than the limit of %s bytes",
                  count_text(l->protocol->max_packet).text);
}

static void read_some(tcp_connection *c, size_t room) {
    tcp_loop *l = c->loop;
    /* Most reads end with a packet, so the loop's buffer serves all but those in a large one. */
    buf *to = c->input.len > READ_BYTES / 4 ? &c->input : &l->incoming;
    l->incoming.len = 0;
    if (to != &c->input)
        buf_add_span(to, buf_span(&c->input));
    size_t got;
    error err;
    channel_status status = channel_read(&c->channel, buf_reserve(to, room), room, &got, &err);
    to->len += got;
    if (got) {
        c->heard = l->now;
        c->received += got;
        l->counts[TCP_RECEIVED_BYTES] += got;
        feed(c, buf_span(to));
    }
    /* An end shows again at the next read. */
    if (!c->calls_again || (status != CHANNEL_ENDED && status != CHANNEL_RESET))
        follow_status(c, status, &err);
}

static void receive(tcp_connection *c) {
    tcp_loop *l = c->loop;
    size_t room = allowance(c);
    if (!room) {
        set_reading(c, false);
        c->is_paused = true;
        TAILQ_INSERT_TAIL(&l->paused, c, in_paused);
        l->counts[TCP_PAUSES]++;
        return;
    }
    if (c->calls_again) {
        c->heard = l->now;
        feed(c, buf_span(&c->input));
    } else {
        read_some(c, room);
    }
    count_memory(c);
    if (has_backlog(c) || c->is_ended)
        connection_touch(c);
}

static void shake_hands(tcp_connection *c) {
    error err;
    channel_status status = channel_handshake(&c->channel, &err);
    follow_status(c, status, &err);
    if (c->phase == PHASE_HANDSHAKE)
        set_reading(c, status != CHANNEL_NEEDS_WRITE);
    if (status != CHANNEL_DONE)
        return;
    connection_enter(c, PHASE_OPEN);
    c->is_known = true;
    if (c->loop->protocol->on_open)
        c->loop->protocol->on_open(c);
}

static void discard(tcp_connection *c) {
    size_t got;
    error err;
    if (channel_read(&c->channel, c->loop->incoming.ptr, READ_BYTES, &got, &err) >= CHANNEL_ENDED)
        connection_enter(c, PHASE_CLOSED);
}

static void on_ready(int fd, short what, void *connection) {
    (void)fd;
    tcp_connection *c = connection;
    tcp_loop_read_clocks(c->loop);
    if (c->phase == PHASE_HANDSHAKE)
        shake_hands(c);
    else if (what & EV_WRITE)
        connection_touch(c);
    else if (c->phase == PHASE_OPEN)
        receive(c);
    else if (c->phase == PHASE_LINGERING)
        discard(c);
}

void connection_open(tcp_loop *l, const arrival *a) {
    tcp_connection *c = allocate_zeroed(1, sizeof *c + l->protocol->state_size);
    c->loop = l;
    c->channel = channel_open(a->fd, l->listener->tls);
    c->peer = a->peer;
    c->readable = allocated(libevent.new(l->base, a->fd, EV_READ | EV_PERSIST, on_ready, c));
    c->writable = allocated(libevent.new(l->base, a->fd, EV_WRITE, on_ready, c));
    c->heard = c->progressed = l->now;
    LIST_INSERT_HEAD(&l->connections, c, in_loop);
    l->counts[TCP_ACCEPTED]++;
    l->counts[TCP_CONNECTIONS]++;
    shake_hands(c);
}

static void send_output(tcp_connection *c) {
    size_t sent = c->output.len;
    if (!c->is_broken) {
        error err;
        channel_status status = channel_write(&c->channel, buf_span(&c->output), &sent, &err);
        /* What a peer sent before it left is still read. */
        c->is_broken = status == CHANNEL_ENDED || status == CHANNEL_RESET;
        if (!c->is_broken)
            follow_status(c, status, &err);
    }
    if (sent)
        c->written = c->loop->now;
    c->output.len = c->is_broken ? 0 : c->output.len - sent;
    memmove(c->output.ptr, c->output.ptr + sent, c->output.len);
    if (!c->output.len && c->output.capacity > KEPT_BYTES)
        buf_free(&c->output);
}

void connection_forget(tcp_connection *c) {
    if (c->is_known && c->loop->protocol->on_close)
        c->loop->protocol->on_close(c);
    c->is_known = false;
    connection_drop_name(c);
}

static void release(tcp_connection *c) {
    libevent.free(c->readable);
    libevent.free(c->writable);
    channel_close(&c->channel);
    buf_free(&c->output);
    c->loop->listener->connections--;
    c->loop->counts[TCP_CONNECTIONS]--;
}

void connection_settle(tcp_connection *c) {
    tcp_loop *l = c->loop;
    if (c->phase == PHASE_OPEN && c->is_ended && !c->input.len && !channel_has_unread(&c->channel))
        connection_enter(c, PHASE_DRAINING);
    if (c->phase == PHASE_DRAINING && !c->stores.len) {
        if (c->is_ended && c->is_known && l->protocol->on_ending)
            l->protocol->on_ending(c, c->ending);
        connection_enter(c, PHASE_CLOSING);
    }
    if (c->output.len && c->phase < PHASE_LINGERING)
        send_output(c);
    if (c->phase == PHASE_OPEN && c->is_reading && has_backlog(c))
        libevent.active(c->readable, EV_READ, 0);
    if (c->phase > PHASE_OPEN) {
        buf_free(&c->input);
        l->overdrawn = l->overdrawn == c ? NULL : l->overdrawn;
    }
    if (c->phase >= PHASE_CLOSING)
        connection_forget(c);
    if (c->phase == PHASE_CLOSING && !c->output.len) {
        channel_finish(&c->channel, !c->is_broken);
        bool is_quiet = l->is_stopping && l->now - c->heard > LAST_CLOSE_SECONDS;
        connection_enter(c, is_quiet ? PHASE_CLOSED : PHASE_LINGERING);
    }
    if (c->phase == PHASE_CLOSED && c->channel.fd >= 0)
        release(c);
    count_memory(c);
    c->is_touched = false;
    if (c->phase != PHASE_CLOSED || c->stores.len)
        return;
    LIST_REMOVE(c, in_loop);
    buf_free(&c->stores);
    free(c->key_id);
    free(c->key_secret);
    free(c);
}

/* For the one that is overdrawn: whether others wait for memory while it waits for its peer. */
static bool holds_others_up(const tcp_connection *c) {
    const tcp_loop *l = c->loop;
    return !c->is_paused && !c->calls_again && l->held >= l->memory && !TAILQ_EMPTY(&l->paused);
}

void connection_check_time(tcp_connection *c) {
    tcp_loop *l = c->loop;
    bool is_heard = c->phase == PHASE_OPEN && !c->is_paused;
    if (c->phase >= PHASE_CLOSING) {
        if (l->now - c->phase_began > (l->is_stopping ? LAST_CLOSE_SECONDS : CLOSE_SECONDS))
            connection_enter(c, PHASE_CLOSED);
    } else if (c->phase == PHASE_OPEN && c->is_ended && l->now - c->ended > CLOSE_SECONDS) {
        listener_complain(l, &c->peer, "it had to end before all that it sent was read");
        connection_enter(c, PHASE_DRAINING);
    } else if (!c->is_admitted && l->now - c->progressed > ADMISSION_SECONDS) {
        tcp_close(c, "it showed no key in %d s", ADMISSION_SECONDS);
    } else if (c->output.len && l->now - c->written > STALL_SECONDS) {
        tcp_close(c, "it has read none of its answers for %d s", STALL_SECONDS);
    } else if (is_heard && c->silence && l->now - c->heard > c->silence) {
        error why;
        fail(&why, ERR_INPUT, "it has been silent for %u s", c->silence);
        listener_complain(l, &c->peer, why.text);
        connection_end(c, TCP_SILENT);
    } else if (is_heard && c->input.len && l->now - c->progressed > STALL_SECONDS) {
        tcp_close(c, "a packet has stalled for %d s", STALL_SECONDS);
    } else if (l->overdrawn == c && !holds_others_up(c)) {
        l->overdrawn_since = l->now;
    } else if (l->overdrawn == c && l->now - l->overdrawn_since > OVERDRAFT_SECONDS) {
        tcp_close(c, "memory is short, and its packet did not end in %d s", OVERDRAFT_SECONDS);
    }
}
