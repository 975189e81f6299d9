/* libraries.h: libevent and OpenSSL's TLS, loaded only by a server that listens with them. */
#pragma once

#include <event2/event.h>
#include <openssl/ssl.h>

#include "base/error.h"

// clang-format off
#define EVENT_FUNCTIONS(F) \
    F(base_new) F(base_loop) F(base_free) F(new) F(add) F(del) F(active) F(free)
#define SSL_FUNCTIONS(F) \
    F(CTX_new) F(CTX_free) F(CTX_ctrl) F(CTX_set_options) F(CTX_set_num_tickets) \
    F(CTX_set_default_passwd_cb_userdata) F(CTX_use_certificate_chain_file) \
    F(CTX_use_PrivateKey_file) F(CTX_check_private_key) F(CTX_load_verify_file) \
    F(CTX_set_verify) F(new) F(free) F(set_fd) F(accept) F(read_ex) F(write_ex) F(has_pending) \
    F(shutdown) F(get_error) F(get0_peer_certificate) F(get_verify_result)
// clang-format on

typedef struct {
#define EVENT_MEMBER(name) __typeof__ (&event_##name)(name);
    EVENT_FUNCTIONS(EVENT_MEMBER)
#undef EVENT_MEMBER
} event_library;

typedef struct {
    __typeof__(&TLS_server_method) server_method;
#define SSL_MEMBER(name) __typeof__ (&SSL_##name)(name);
    SSL_FUNCTIONS(SSL_MEMBER)
#undef SSL_MEMBER
} ssl_library;

extern event_library libevent;
extern ssl_library libssl;

MUST_USE bool libevent_load(error *err);
MUST_USE bool libssl_load(error *err);
