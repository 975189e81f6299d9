#include "server/tcp_listeners.h"

#include "server/events.h"
#include "server/tcp_protocols.h"
#include "stream/kinesis/kinesis.h"

static size_t count_wanted(const config *c) {
    size_t count = 0;
    for (size_t i = 0; i < PROTOCOL_COUNT; i++)
        count += c->listeners[i].listen != NULL;
    return count;
}

bool tcp_listeners_are_wanted(const config *c) {
    return count_wanted(c);
}

bool tcp_listeners_start(tcp_listeners *ls, server *s, const config *c, const tcp_resources *all,
                         error *err) {
    size_t count = MAX(count_wanted(c), 1);
    for (size_t i = 0; i < PROTOCOL_COUNT; i++) {
        const config_listener *settings = &c->listeners[i];
        size_t each = settings->tls_cert ? TLS_CONNECTION_BYTES : PLAIN_CONNECTION_BYTES;
        tcp_options options = {tcp_protocols[i], settings, all->threads,
                               MIN(all->connection_memory / each, all->descriptors) / count,
                               all->buffer_memory / count};
        if (settings->listen && !(ls->each[i] = tcp_listener_start(s, &options, err)))
            return false;
    }
    return true;
}

void tcp_listeners_announce(const tcp_listeners *ls) {
    for (size_t i = 0; i < PROTOCOL_COUNT; i++)
        if (ls->each[i])
            tcp_listener_announce(ls->each[i]);
}

static bool has_target(hub *h, rule_target target) {
    kinesis_def k = {0};
    bool exists = target.is_kinesis ? kinesis_describe(h, target.name, &k, &(error){0})
                                    : hub_stream_kind(h, target.name, &(stream_kind){0});
    kinesis_def_free(&k);
    return exists;
}

void tcp_warn_of_missing_targets(hub *h, const config *c) {
    for (const config_listener *l = c->listeners; l < c->listeners + PROTOCOL_COUNT; l++)
        for (const listener_rule *r = l->rules; r < l->rules + l->rule_count; r++)
            if (!has_target(h, r->target))
                event_log(LEVEL_WARNING, "rule", NULL,
                          "%s line %d: there is no %sstream %s, so this rule refuses its records "
                          "until there is",
                          c->path, r->line, r->target.is_kinesis ? "Kinesis " : "", r->target.name);
}

bool tcp_listeners_reload(tcp_listeners *ls, const config *old, const config *fresh) {
    bool is_whole = true;
    for (size_t i = 0; i < PROTOCOL_COUNT; i++) {
        const config_listener *a = &old->listeners[i], *b = &fresh->listeners[i];
        is_whole &= text_same(a->listen, b->listen) && text_same(a->tls_cert, b->tls_cert) &&
                    text_same(a->tls_key, b->tls_key) && text_same(a->client_ca, b->client_ca);
        if (ls->each[i])
            tcp_listener_reload(ls->each[i], b);
    }
    return is_whole;
}

void tcp_listeners_stop(tcp_listeners *ls) {
    for (size_t i = 0; i < PROTOCOL_COUNT; i++)
        if (ls->each[i])
            tcp_listener_stop(ls->each[i]);
}

void tcp_listeners_close(tcp_listeners *ls) {
    for (size_t i = 0; i < PROTOCOL_COUNT; i++)
        if (ls->each[i])
            tcp_listener_close(ls->each[i]);
    *ls = (tcp_listeners){0};
}
