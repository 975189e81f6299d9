#include "server/forward/handshake.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "base/hex.h"
#include "base/memory.h"
#include "base/random.h"
#include "job/config_forward.h"

/* Clients refuse a server that has their own name, and no host can have this one. */
#define OWN_NAME SPAN("weir server")

enum { PING_ITEMS = 6, DIGEST_BYTES = 64 };

typedef struct {
    char text[2 * DIGEST_BYTES];
} digest;

static digest digest_of(span first, span second, span third, span fourth) {
    EVP_MD_CTX *sha = allocated(EVP_MD_CTX_new());
    const span parts[] = {first, second, third, fourth};
    uint8_t bytes[DIGEST_BYTES];
    bool ok = EVP_DigestInit_ex(sha, EVP_sha512(), NULL);
    for (size_t i = 0; i < COUNT(parts); i++)
        ok = ok && EVP_DigestUpdate(sha, parts[i].ptr, parts[i].len);
    allocated(ok && EVP_DigestFinal_ex(sha, bytes, NULL) ? sha : NULL);
    EVP_MD_CTX_free(sha);
    digest d;
    hex_write((span){bytes, sizeof bytes}, d.text);
    return d;
}

static bool is_digest(span given, digest right) {
    return given.len == sizeof right.text && !CRYPTO_memcmp(given.ptr, right.text, given.len);
}

typedef struct {
    span nonce, password_salt;
    span host, salt, key_digest, user, password_digest;
    const char *shared_key; /* of weir.yaml */
    digest answer;
} ping;

static bool has_shared_key(ping *p, const char *key) {
    p->answer = digest_of(p->salt, OWN_NAME, p->nonce, span_of(key));
    return is_digest(p->key_digest, digest_of(p->salt, p->host, p->nonce, span_of(key)));
}

/* A client checks that weir knows its shared key too, so with a password it cannot be just any. */
static bool is_proven(const access_key *key, void *context) {
    ping *p = context;
    if (!p->user.len)
        return has_shared_key(p, key->secret);
    digest password = digest_of(p->password_salt, p->user, span_of(key->secret), SPAN(""));
    bool knows_key = has_shared_key(p, key->secret) || has_shared_key(p, p->shared_key);
    return knows_key & span_equal(p->user, span_of(key->id)) &
           is_digest(p->password_digest, password);
}

void handshake_begin(handshake *h, tcp_connection *c) {
    random_fill(h, sizeof *h);
    buf *out = tcp_scratch(c, 0);
    buf_add_byte(out, MP_FIXARRAY | 2);
    mp_add_str(out, SPAN("HELO"));
    buf_add_byte(out, MP_FIXMAP | 3);
    mp_add_str(out, SPAN("nonce"));
    mp_add_bin(out, (span){h->nonce, sizeof h->nonce});
    mp_add_str(out, SPAN("auth"));
    mp_add_bin(out, (span){h->password_salt, sizeof h->password_salt});
    mp_add_str(out, SPAN("keepalive"));
    buf_add_byte(out, MP_TRUE);
    tcp_send(c, buf_span(out));
}

static bool ping_read(const message_frame *f, span bytes, ping *p) {
    span *const members[] = {&p->host, &p->salt, &p->key_digest, &p->user, &p->password_digest};
    if (f->count != PING_ITEMS || !mp_is_text(frame_item(f, bytes, 0), SPAN("PING")))
        return false;
    for (size_t i = 0; i < COUNT(members); i++) {
        mp_head item = frame_item(f, bytes, i + 1);
        if (item.kind != MP_TEXT && item.kind != MP_NIL)
            return false;
        *members[i] = mp_bytes(item);
    }
    return true;
}

/* Fluent Bit 5.0.0 and earlier copy what they are told into 32 bytes of their stack, unchecked. */
typedef struct {
    char told[32];
    const char *logged;
} refusal;

static const refusal no_ping = {"a shared key is needed",
                                "it did not answer HELO with PING: the client needs a shared key"};
static const refusal wrong_user = {"wrong login or shared key",
                                   "wrong user name, password or shared key"};
static const refusal wrong_key = {"wrong shared key",
                                  "the shared key is not the secret of a key that may ingest"};

bool handshake_finish(const handshake *h, tcp_connection *c, const message_frame *f, span bytes) {
    const forward_settings *settings = tcp_settings(c)->own;
    ping p = {{h->nonce, sizeof h->nonce}, {h->password_salt, sizeof h->password_salt}};
    p.shared_key = settings && settings->shared_key ? settings->shared_key : "";
    const refusal *why = NULL;
    if (!ping_read(f, bytes, &p))
        why = &no_ping;
    else if (span_equal(p.host, OWN_NAME) || !tcp_admit_proven(c, is_proven, &p))
        why = p.user.len ? &wrong_user : &wrong_key;
    buf *out = tcp_scratch(c, 0);
    buf_add_byte(out, MP_FIXARRAY | 5);
    mp_add_str(out, SPAN("PONG"));
    buf_add_byte(out, why ? MP_FALSE : MP_TRUE);
    mp_add_str(out, span_of(why ? why->told : ""));
    mp_add_str(out, OWN_NAME);
    mp_add_str(out, (span){(const uint8_t *)p.answer.text, why ? 0 : sizeof p.answer.text});
    tcp_send(c, buf_span(out));
    if (why)
        tcp_close(c, "%s", why->logged);
    return !why;
}
