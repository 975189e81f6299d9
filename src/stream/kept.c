#include "stream/kept.h"

#include <dirent.h>
#include <inttypes.h>
#include <jansson.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/base64.h"
#include "base/hex.h"
#include "base/members.h"
#include "base/memory.h"
#include "base/threads.h"
#include "stream/places.h"
#include "table/deliver.h"
#include "table/outbox.h"
#include "json/framing.h"
#include "json/outline.h"

bool kept_rejects_find(lake *l, const char *name, kept_rejects *out, error *err) {
    *out = (kept_rejects){0};
    table_name table;
    error not_a_table;
    bool ok =
        (catalog_get_stream(l->catalog, name, &out->stream, err) || err->code == ERR_NOT_FOUND) &&
        (!table_name_parse(name, &table, &not_a_table) ||
         catalog_get_table(l->catalog, &table, &out->table, err) || err->code == ERR_NOT_FOUND);
    if (ok && !out->stream.id && !out->table.id)
        return fail(err, ERR_NOT_FOUND, "there is no stream or table %.300s", name);
    return ok && catalog_rejects(l->catalog, out->table.id, out->stream.id, &out->files,
                                 &out->file_count, err);
}

void kept_rejects_free(kept_rejects *k) {
    stream_def_free(&k->stream);
    table_def_free(&k->table);
    free(k->files);
    *k = (kept_rejects){0};
}

char *kept_folder(const lake *l, const rejects_row *row) {
    if (row->table_id)
        return table_rejects_folder(l, &row->table);
    char *location = stream_rejects_location(row->stream_id), *folder = lake_resolve(l, location);
    free(location);
    return folder;
}

char *kept_path(const lake *l, const rejects_row *row) {
    char *folder = kept_folder(l, row), *staged = outbox_path(l, row->run.text, row->staged_name);
    char *delivered = text_format("%s/%s.jsonl", folder, row->run.text);
    bool is_waiting = access(delivered, F_OK) != 0 && access(staged, F_OK) == 0;
    free(folder);
    free(is_waiting ? delivered : staged);
    return is_waiting ? staged : delivered;
}

bool kept_remove_forgotten(lake *l, const rejects_row *like, error *err) {
    char *folder = kept_folder(l, like);
    DIR *listing = opendir(folder);
    bool ok = true;
    for (const struct dirent *entry; ok && listing && (entry = readdir(listing));) {
        id_text id = {0};
        size_t len = sizeof id.text - 1;
        if (hex_count(entry->d_name) != len || strcmp(entry->d_name + len, ".jsonl") != 0)
            continue;
        memcpy(id.text, entry->d_name, len);
        char *path = text_format("%s/%s", folder, entry->d_name);
        bool is_kept;
        ok = catalog_has_rejects(l->catalog, id.text, &is_kept, err) &&
             (is_kept || path_remove(path, err));
        free(path);
    }
    ok = ok && (!listing || path_sync(folder, err));
    if (listing)
        closedir(listing);
    free(folder);
    return ok;
}

/* It is mapped, because a line is as long as the record that it holds. */
bool kept_open(kept_reader *r, const char *path, error *err) {
    *r = (kept_reader){.path = text_copy(path)};
    file f = {0};
    struct stat status = {0};
    bool ok = file_open(&f, path, O_RDONLY, err) &&
              (fstat(f.fd, &status) == 0 || fail_errno(err, "cannot read %s", path));
    if (ok && status.st_size) {
        const uint8_t *text = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, f.fd, 0);
        ok = text != MAP_FAILED || fail_errno(err, "cannot read %s", path);
        r->text = ok ? (span){text, (size_t)status.st_size} : (span){0};
    }
    file_close(&f);
    r->at = span_starts_with(r->text, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.len : 0;
    return ok;
}

static span next_line(kept_reader *r) {
    span line = {0};
    while (!line.len && r->at < r->text.len) {
        const uint8_t *start = r->text.ptr + r->at, *end = memchr(start, '\n', r->text.len - r->at);
        line = span_between(start, end ? end : r->text.ptr + r->text.len);
        r->at += line.len + 1;
        r->line++;
        while (line.len && is_white_space(line.ptr[line.len - 1]))
            line.len--;
    }
    return line;
}

/* Of a record past the limit, only what stands before it is read. */
static json_t *parse_line(span line) {
    static const char oversize[] = "\"reason\":\"" OVERSIZE_REASON "\"";
    const uint8_t *found =
        line.len > MAX_RECORD_BYTES ? memmem(line.ptr, MIB, oversize, strlen(oversize)) : NULL;
    if (!found)
        return json_loadb((const char *)line.ptr, line.len, JSON_ALLOW_NUL, NULL);
    span head = span_between(line.ptr, found + strlen(oversize));
    char *text = text_format("%.*s,\"record\":\"\"}", SPAN_ARG(head));
    json_t *parsed = json_loads(text, 0, NULL);
    free(text);
    return parsed;
}

static int64_t number_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static bool read_record(const json_t *reject, buf *out) {
    const json_t *plain = json_object_get(reject, "record");
    const json_t *value = plain ? plain : json_object_get(reject, "record_base64");
    span text = {(const uint8_t *)json_string_value(value), json_string_length(value)};
    out->len = 0;
    if (plain)
        buf_add_span(out, text);
    return text.ptr && (plain || base64_decode(text, buf_reserve(out, text.len), &out->len));
}

static span object_text(const json_t *object, arena *memory) {
    if (!json_is_object(object))
        return (span){0};
    char *text = allocated(json_dumps(object, JSON_COMPACT));
    span kept = arena_copy(memory, span_of(text));
    free(text);
    return kept;
}

static void read_annotation(const json_t *annotation, arena *memory, kept_reject *out) {
    arena_reset(memory);
    out->annotation = object_text(annotation, memory);
    out->keys = object_text(json_object_get(annotation, ANNOTATION_KEYS), memory);
    out->kinesis = object_text(json_object_get(annotation, "kinesis"), memory);
    out->attempts = (uint64_t)number_at(annotation, "attempts");
}

bool kept_next(kept_reader *r, const kept_reject **out, error *err) {
    *out = NULL;
    span line = next_line(r);
    if (!line.len)
        return true;
    json_decref(r->parsed);
    r->parsed = parse_line(line);
    if (!read_record(r->parsed, &r->record))
        return fail(err, ERR_INPUT,
                    "%s line %" PRIu64 " is not a reject: each line is a JSON object with the text "
                    "of a record in the string \"record\" or \"record_base64\"",
                    r->path, r->line);
    r->current = (kept_reject){.json = line,
                               .file = member_text(r->parsed, "file"),
                               .reason = member_text(r->parsed, "reason"),
                               .kind = member_text(r->parsed, "kind"),
                               .line = (uint64_t)number_at(r->parsed, "line"),
                               .arrival = number_at(r->parsed, "arrival"),
                               .position = (uint64_t)number_at(r->parsed, "position"),
                               .index = (uint32_t)number_at(r->parsed, "index"),
                               .sub_index = (uint32_t)number_at(r->parsed, "sub_index"),
                               .record = &r->record};
    read_annotation(json_object_get(r->parsed, "transform"), &r->annotation, &r->current);
    *out = &r->current;
    return interrupt_check(err);
}

void kept_close(kept_reader *r) {
    if (r->text.len)
        munmap((void *)r->text.ptr, r->text.len);
    json_decref(r->parsed);
    buf_free(&r->record);
    arena_free(&r->annotation);
    free(r->path);
    *r = (kept_reader){0};
}

static bool open_wherever(kept_reader *r, const lake *l, const rejects_row *row, error *err) {
    kept_close(r);
    char *path = kept_path(l, row);
    bool ok = kept_open(r, path, err);
    free(path);
    return ok;
}

static bool visit_file(const lake *l, const rejects_row *row, uint64_t skipped, uint64_t most,
                       bool (*visit)(void *context, const kept_reject *r, error *err),
                       void *context, error *err) {
    kept_reader reader = {0};
    bool ok = open_wherever(&reader, l, row, err);
    if (!ok && err->code == ERR_NOT_FOUND) /* it may have left the outbox just now */
        ok = open_wherever(&reader, l, row, err);
    while (ok && skipped && next_line(&reader).len)
        skipped--;
    for (const kept_reject *r; ok && most && (ok = kept_next(&reader, &r, err)) && r; most--)
        ok = visit(context, r, err);
    kept_close(&reader);
    return ok;
}

bool kept_visit(const lake *l, const rejects_row *files, size_t count,
                bool (*visit)(void *context, const kept_reject *r, error *err), void *context,
                error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = visit_file(l, &files[i], 0, UINT64_MAX, visit, context, err);
    return ok;
}

bool kept_visit_part(const lake *l, const kept_rejects *k, uint64_t skipped, uint64_t most,
                     bool (*visit)(void *context, const kept_reject *r, error *err), void *context,
                     error *err) {
    bool ok = true;
    for (const rejects_row *row = k->files; ok && most && row < k->files + k->file_count; row++) {
        uint64_t passed = MIN(skipped, row->count), taken = MIN(most, row->count - passed);
        ok = !taken || visit_file(l, row, passed, taken, visit, context, err);
        skipped -= passed;
        most -= taken;
    }
    return ok;
}

uint64_t kept_count(const kept_rejects *k) {
    uint64_t count = 0;
    for (size_t i = 0; i < k->file_count; i++)
        count += k->files[i].count;
    return count;
}

bool kept_is_whole_objects(const record_text *record) {
    span text = {record->text, record->len};
    size_t at = next_record_start(record, 0);
    if (at == text.len || text.len > MAX_RECORD_BYTES)
        return false;
    for (; at < text.len; at = next_record_start(record, at))
        if (text.ptr[at] != '{' || outline_value(text, &at, false) != OUTLINE_WHOLE)
            return false;
    return true;
}
