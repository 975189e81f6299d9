#include "job/backup/manifest.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>

#include "base/hex.h"
#include "base/json_bytes.h"
#include "base/members.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/threads.h"
#include "base/units.h"
#include "catalog/trail.h"

enum { MANIFEST_FORMAT = 1, DIGEST_BYTES = 32, LAST_LINE_BYTES = 2 * DIGEST_BYTES + 3 };

static digest_text digest_print(const uint8_t *bytes) {
    digest_text d = {0};
    hex_write((span){bytes, DIGEST_BYTES}, d.text);
    return d;
}

static digest_text digest_of(span text) {
    uint8_t bytes[DIGEST_BYTES];
    if (!EVP_Digest(text.ptr, text.len, bytes, NULL, EVP_sha256(), NULL))
        allocated(NULL);
    return digest_print(bytes);
}

void manifest_free(manifest *m) {
    json_decref(m->trails);
    free(m->files);
    arena_free(&m->text);
    *m = (manifest){0};
}

static void add_line(buf *out, json_t *line) {
    char *text = allocated(json_dumps(line, JSON_COMPACT));
    buf_printf(out, "%s\n", text);
    free(text);
    json_decref(line);
}

static void manifest_print(const manifest *m, buf *out) {
    add_line(out, json_pack("{si ss so sI sO}", "format", MANIFEST_FORMAT, "lake", m->lake.text,
                            "folder", json_from_bytes(m->folder), "time", (json_int_t)m->time,
                            "trails", m->trails));
    for (const backup_file *f = m->files; f < m->files + m->count; f++)
        add_line(out,
                 json_pack("{so sI si ss sI sI}", "path", json_from_bytes(f->path), "size",
                           (json_int_t)f->size, "mode", (int)f->mode, "sha256", f->digest.text,
                           "inode", (json_int_t)f->inode, "modified", (json_int_t)f->modified));
    buf_printf(out, "\"%s\"\n", digest_of(buf_span(out)).text);
}

static bool read_hex(const json_t *line, const char *name, char *out, size_t size) {
    const char *text = member_text(line, name);
    snprintf(out, size, "%s", text);
    return hex_count(text) == size - 1 && !text[size - 1];
}

static const char *read_path(manifest *m, const json_t *line, const char *name) {
    char *text = json_to_bytes(json_object_get(line, name));
    const char *kept = arena_text(&m->text, span_of(text ? text : ""));
    free(text);
    return kept;
}

static bool read_file(manifest *m, const json_t *line) {
    backup_file *f = PUSH(m->files, m->count);
    *f = (backup_file){read_path(m, line, "path"), (uint64_t)json_number_at(line, "size"),
                       (mode_t)json_number_at(line, "mode") & 0777,
                       .inode = json_number_at(line, "inode"),
                       .modified = json_number_at(line, "modified")};
    char *closed = text_format("/%s/", f->path);
    bool is_inside = !strstr(closed, "//") && !strstr(closed, "/./") && !strstr(closed, "/../");
    free(closed);
    return is_inside && read_hex(line, "sha256", f->digest.text, sizeof f->digest.text);
}

static json_t *next_line(span *rest) {
    const uint8_t *end = memchr(rest->ptr, '\n', rest->len);
    size_t len = end ? (size_t)(end + 1 - rest->ptr) : rest->len;
    json_t *line = json_loadb((const char *)rest->ptr, len, 0, NULL);
    *rest = (span){rest->ptr + len, rest->len - len};
    return line;
}

static bool manifest_parse(span text, manifest *out, error *err) {
    *out = (manifest){0};
    if (text.len <= LAST_LINE_BYTES)
        return fail(err, ERR_CORRUPT, "it is cut short");
    span rest = {text.ptr, text.len - LAST_LINE_BYTES};
    bool ok = memcmp(text.ptr + rest.len + 1, digest_of(rest).text, LAST_LINE_BYTES - 3) == 0;
    json_t *head = next_line(&rest);
    int64_t format_number = json_number_at(head, "format");
    out->folder = read_path(out, head, "folder");
    out->time = json_number_at(head, "time");
    out->trails = json_incref(json_object_get(head, "trails"));
    bool is_newer = ok && format_number > MANIFEST_FORMAT;
    ok = ok && format_number == MANIFEST_FORMAT && json_is_object(out->trails) &&
         read_hex(head, "lake", out->lake.text, sizeof out->lake.text);
    json_decref(head);
    while (ok && rest.len) {
        json_t *line = next_line(&rest);
        ok = read_file(out, line);
        json_decref(line);
    }
    return ok || (is_newer ? fail(err, ERR_IO, "it was written by a newer weir: upgrade weir")
                           : fail(err, ERR_CORRUPT, "it is damaged"));
}

static int newest_first(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left < right) - (left > right);
}

bool manifests_list(const char *place, uint64_t **numbers, size_t *count, error *err) {
    store_listing found = {0};
    *numbers = NULL;
    *count = 0;
    bool ok = store_list_whole(place, MANIFESTS_FOLDER, &found, err);
    for (size_t i = 0; i < found.count; i++) {
        uint64_t number;
        error ignored;
        if (count_parse(arena_text(&found.keys.text, found.keys.names[i]), &number, &ignored))
            *PUSH(*numbers, *count) = number;
    }
    if (*count)
        qsort(*numbers, *count, sizeof **numbers, newest_first);
    store_listing_free(&found);
    return ok;
}

static char *key_of(uint64_t number) {
    return text_format(MANIFESTS_FOLDER "/%08" PRIu64, number);
}

bool manifest_read(const char *place, uint64_t number, manifest *out, error *err) {
    char *key = key_of(number);
    buf text = {0};
    *out = (manifest){0};
    bool ok = store_read_whole(place, key, &text, err) && manifest_parse(buf_span(&text), out, err);
    out->number = number;
    buf_free(&text);
    free(key);
    return ok || wrap(err, "backup %" PRIu64 " at %s", number, place);
}

bool manifest_write(const char *place, const manifest *m, const char *scratch, error *err) {
    char *key = key_of(m->number);
    buf text = {0};
    manifest_print(m, &text);
    bool ok = store_write_whole(place, key, buf_span(&text), scratch, err);
    buf_free(&text);
    free(key);
    return ok;
}

bool manifest_remove(const char *place, uint64_t number, error *err) {
    char *key = key_of(number);
    store *s = store_open(place);
    bool ok = s->remove(s, (const char *[]){key}, 1, err);
    s->close(s);
    free(key);
    return ok;
}

typedef struct {
    EVP_MD_CTX *hash;
    file to;
    uint64_t size, limit;
} copying;

static bool take_block(void *context, span block, error *err) {
    copying *c = context;
    block.len = MIN(block.len, c->limit - c->size);
    EVP_DigestUpdate(c->hash, block.ptr, block.len);
    c->size += block.len;
    return interrupt_check(err) &&
           (!c->to.path || file_write(&c->to, block, c->size - block.len, err));
}

bool copy_with_digest(const char *location, const char *key, const char *to, uint64_t *size,
                      digest_text *digest, error *err) {
    copying c = {.limit = *size};
    if (to) {
        int fd = os.open(to, O_WRONLY | O_CREAT | O_EXCL, 0600);
        if (fd < 0)
            return fail_errno(err, "cannot make %s", to);
        c.to = (file){fd, text_copy(to)};
    }
    c.hash = allocated(EVP_MD_CTX_new());
    if (!EVP_DigestInit_ex(c.hash, EVP_sha256(), NULL))
        allocated(NULL);
    bool ok = store_read(location, key, take_block, &c, err);
    uint8_t bytes[DIGEST_BYTES];
    EVP_DigestFinal_ex(c.hash, bytes, NULL);
    EVP_MD_CTX_free(c.hash);
    file_close(&c.to);
    *digest = digest_print(bytes);
    *size = c.size;
    return ok;
}
