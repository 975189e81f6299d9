#include <openssl/crypto.h>
#include <stdio.h>

#include "server/state.h"

bool server_find_key(server *s, span id, access_key *out) {
    static const unsigned permissions[] = {
        [ROLE_INGEST] = MAY_INGEST,
        [ROLE_READ] = MAY_READ,
        [ROLE_ADMIN] = MAY_INGEST | MAY_READ | MAY_ADMINISTER,
    };
    bool is_found = false;
    pthread_mutex_lock(&s->config_lock);
    for (size_t i = 0; !is_found && i < s->config.key_count; i++) {
        const config_key *key = &s->config.keys[i];
        is_found = span_equal(id, span_of(key->id));
        if (is_found) {
            *out = (access_key){.permissions = permissions[key->role]};
            snprintf(out->id, sizeof out->id, "%s", key->id);
            snprintf(out->secret, sizeof out->secret, "%s", key->secret);
        }
    }
    pthread_mutex_unlock(&s->config_lock);
    if (is_found || !span_equal(id, span_of(s->admin_key.id)))
        return is_found;
    *out = s->admin_key;
    return true;
}

/* Takes the same time wherever they differ, and whatever the secret's length. */
static bool is_secret_of(const access_key *key, const char *given) {
    char padded[sizeof key->secret] = {0};
    size_t len = strlen(given);
    memcpy(padded, given, MIN(len, sizeof padded));
    return CRYPTO_memcmp(padded, key->secret, sizeof padded) == 0;
}

unsigned bearer_permissions(server *s, const http_request *r) {
    const char *header = http_header(r, "Authorization");
    if (!header || strncasecmp(header, "Bearer ", strlen("Bearer ")) != 0)
        return 0;
    const char *token = header + strlen("Bearer ");
    token += strspn(token, " ");
    /* Both the id and the secret may hold colons. */
    for (size_t at = 0; token[at] && at <= MAX_KEY_ID_BYTES; at++) {
        access_key key;
        if (token[at] == ':' && server_find_key(s, (span){(const uint8_t *)token, at}, &key) &&
            is_secret_of(&key, token + at + 1))
            return key.permissions;
    }
    return 0;
}
