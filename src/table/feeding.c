#include "table/feeding.h"

#include "base/memory.h"

/* What follows the location and its slash; NULL if the address is not under it. */
static const char *key_under(const char *location, const char *address) {
    size_t len = strlen(location);
    return strncmp(address, location, len) == 0 && address[len] == '/' ? address + len + 1 : NULL;
}

/* One of weir's own comes first, so that no definition can take its stream away. */
static int claim_of(const table_def *t, const table_name *named) {
    if (!t->glue)
        return 3;
    if (t->is_foreign || t->format->is_text)
        return 0;
    return strcmp(t->name.text, named->text) == 0 ? 2 : 1;
}

static bool choose_table(catalog *c, const char *address, const table_name *named, table_def *out,
                         error *err) {
    table_name *names;
    size_t count;
    int best = 0;
    bool ok = catalog_tables_around(c, address, &names, &count, err);
    for (size_t i = 0; ok && i < count; i++) {
        table_def t;
        bool is_there = catalog_get_table(c, &names[i], &t, err);
        ok = is_there || err->code == ERR_NOT_FOUND;
        if (is_there && claim_of(&t, named) > best) {
            best = claim_of(&t, named);
            table_def_free(out);
            *out = t;
        } else {
            table_def_free(&t);
        }
    }
    free(names);
    return ok;
}

bool feeding_find(lake *l, const char *address, const table_name *named, feeding *out, error *err) {
    *out = (feeding){0};
    if (!choose_table(l->catalog, address, named, &out->table, err))
        return false;
    if (!out->table.id)
        return true;
    out->location = lake_location(l, &out->table);
    return projection_read(&out->table, &out->projection, err);
}

void feeding_free(feeding *f) {
    projection_free(&f->projection);
    table_def_free(&f->table);
    free(f->location);
    *f = (feeding){0};
}

bool feeding_takes(const feeding *f, const format *written_as, const field *columns, error *err) {
    const table_def *t = &f->table;
    if (written_as != t->format)
        return fail(err, ERR_USAGE,
                    "the stream writes %s to the location of %s, whose format is %s",
                    written_as->name, t->name.text, t->format->name);
    for (size_t i = 0; i < columns->child_count; i++) {
        const field *written = &columns->children[i];
        const field *read_as = field_find(&t->file_schema, written->name);
        if (read_as && !field_reads_as(written, read_as))
            return fail(
                err, ERR_USAGE,
                "column %s of the stream has another type in %s, whose location it writes to",
                written->name, t->name.text);
    }
    return written_as != &format_orc || field_lines_up(columns, &t->file_schema) ||
           fail(err, ERR_USAGE,
                "ORC is read by position, so the stream's columns must be the first of %s, whose "
                "location it writes to",
                t->name.text);
}

/* A bare folder serves a key that says which level it is: a crawler's partition_0, partition_1 and
 * so on, or the year, month, day and hour of Firehose's own prefix. */
static bool names_level(const char *key, size_t level) {
    char *crawled = text_format("partition_%zu", level);
    bool is_named = strcmp(key, crawled) == 0 || (level < COUNT(time_folder_names) &&
                                                  strcmp(key, time_folder_names[level]) == 0);
    free(crawled);
    return is_named;
}

/* These two give what follows the partition's folder, or NULL. */
static const char *split_folders(const feeding *f, const char *key, span *values) {
    const field *keys = &f->table.partition_keys;
    for (size_t i = 0; i < keys->child_count; i++) {
        const char *name = keys->children[i].name;
        size_t head = strcspn(key, "=/");
        if (key[head] == '=' && span_equal_fold((span){(const uint8_t *)key, head}, span_of(name)))
            key += head + 1;
        else if (key[head] == '=' || f->projection.is_enabled || !names_level(name, i))
            return NULL;
        const char *end = projection_value_end(&f->projection, i, key, SPAN("/"));
        if (!end)
            return NULL;
        values[i] = span_between((const uint8_t *)key, (const uint8_t *)end);
        key = end + 1;
    }
    return key;
}

static span text_before_key(const char *template) {
    const char *next = strstr(template, "${");
    return (span){(const uint8_t *)template, next ? (size_t)(next - template) : strlen(template)};
}

static const char *split_by_template(const feeding *f, const char *address, span *values) {
    const char *template = f->projection.template;
    for (;;) {
        span text = text_before_key(template);
        if (!span_starts_with(span_of(address), text))
            return NULL;
        address += text.len;
        template += text.len;
        if (!*template)
            return address;
        size_t key = projection_take_key(&f->table.partition_keys, &template);
        const char *end =
            projection_value_end(&f->projection, key, address, text_before_key(template));
        if (!end)
            return NULL;
        span value = span_between((const uint8_t *)address, (const uint8_t *)end);
        if (values[key].ptr && !span_equal(values[key], value))
            return NULL;
        values[key] = value;
        address = end;
    }
}

bool feeding_place(const feeding *f, const char *address, object_place *out) {
    *out = (object_place){0};
    const char *key = f->location ? key_under(f->location, address) : NULL;
    if (!key)
        return false;
    size_t count = f->table.partition_keys.child_count;
    span *values = NEW_ARRAY(span, count);
    buf folders = {0};
    const char *rest = f->projection.template ? split_by_template(f, address, values)
                                              : split_folders(f, key, values);
    bool fits = rest != NULL, is_out_of_range = false;
    for (size_t i = 0; fits && i < count; i++) {
        fits = projection_add_folder(&f->projection, i, values[i], &folders);
        is_out_of_range |= !projection_covers(&f->projection, i, values[i]);
    }
    if (fits)
        *out = (object_place){text_copy(key), text_copy(buf_text(&folders)),
                              rest > key ? (size_t)(rest - key) : 0, is_out_of_range};
    buf_free(&folders);
    free(values);
    return fits;
}
