/* A block is a stripe. liborc encodes its columns, as a small file of its own in memory. */
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "format/orc/footer.h"
#include "format/orc/library.h"
#include "format/orc/spec.h"
#include "format/orc/stripe.h"

typedef struct {
    encoder base;
    const field *schema, **columns;
    size_t column_count;
    orc_writer *writer;
    uint64_t rows;
    size_t *taken;
    buf groups; /* statistics: every column's for each group of rows */
    size_t value_bytes;
    buf file;
    orc_stripe stripe;
    orc_stripe_notes *notes;
    span parts[3];
} orc_encoder;

/* Once liborc is loaded only memory can be lacking, and that ends weir wherever it happens. */
static void require(bool ok, const error *err) {
    if (!ok) {
        fprintf(stderr, "weir: %s\n", err->text);
        _exit(1);
    }
}

static size_t notes_size(const orc_encoder *e) {
    return sizeof *e->notes + e->column_count * sizeof(orc_statistics);
}

static size_t value_bytes(const orc_encoder *e, const orc_statistics *group) {
    size_t bytes = 0;
    for (size_t i = 0; i < e->column_count; i++)
        bytes += group[i].count * value_width(e->columns[i]->kind) + group[i].sum;
    return bytes + group->count * e->column_count / 8;
}

static void add(encoder *base, const batch *b) {
    orc_encoder *e = (orc_encoder *)base;
    error err;
    require(!b->rows || liborc->add(e->writer, b, &err), &err);
    size_t group_size = e->column_count * sizeof(orc_statistics);
    memset(e->taken, 0, e->column_count * sizeof *e->taken);
    for (size_t from = 0, to; from < b->rows; from = to) {
        size_t in_group = e->rows % ORC_GROUP_ROWS;
        if (!in_group) {
            memset(buf_reserve(&e->groups, group_size), 0, group_size);
            e->groups.len += group_size;
        }
        orc_statistics *group = (orc_statistics *)(e->groups.ptr + e->groups.len - group_size);
        to = MIN(b->rows, from + ORC_GROUP_ROWS - in_group);
        e->value_bytes -= value_bytes(e, group);
        orc_statistics_add(e->schema, b, from, to, e->taken, group);
        e->value_bytes += value_bytes(e, group);
        e->rows += to - from;
    }
}

/* The values are held twice as a block ends: in liborc's streams and in its file. */
static size_t held(const encoder *base) {
    const orc_encoder *e = (const orc_encoder *)base;
    return 2 * e->value_bytes + e->groups.len;
}

static block take(encoder *base) {
    orc_encoder *e = (orc_encoder *)base;
    if (!e->rows)
        return (block){0};
    error err;
    require(liborc->finish(e->writer, &err), &err);
    const orc_statistics *groups = (const orc_statistics *)e->groups.ptr;
    orc_stripe *s = &e->stripe;
    orc_stripe_cut(s, buf_span(&e->file), e->columns, e->column_count, groups);

    memset(e->notes, 0, notes_size(e));
    *e->notes = (orc_stripe_notes){s->index.len, s->data.len, s->footer.len};
    for (size_t i = 0; i < e->groups.len / sizeof *groups; i++) {
        size_t number = i % e->column_count;
        orc_statistics_merge(e->columns[number], &groups[i], &e->notes->columns[number]);
    }
    e->parts[0] = buf_span(&s->index);
    e->parts[1] = buf_span(&s->data);
    e->parts[2] = buf_span(&s->footer);
    block stripe = {e->parts, COUNT(e->parts), s->index.len + s->data.len + s->footer.len, e->rows,
                    .notes = {(const uint8_t *)e->notes, notes_size(e)}};
    e->rows = e->value_bytes = e->groups.len = e->file.len = 0;
    return stripe;
}

static void release(encoder *base) {
    orc_encoder *e = (orc_encoder *)base;
    liborc->close(e->writer);
    orc_stripe_free(&e->stripe);
    buf_free(&e->groups);
    buf_free(&e->file);
    free(e->columns);
    free(e->taken);
    free(e->notes);
    free(e);
}

static void append(void *file, const void *bytes, size_t len) {
    buf_add(file, bytes, len);
}

static encoder *new_encoder(const format_options *options) {
    orc_encoder *e = NEW(orc_encoder);
    *e = (orc_encoder){.base = {.add = add, .held = held, .take = take, .free = release},
                       .schema = options->schema,
                       .columns = orc_columns(options->schema),
                       .column_count = orc_column_count(options->schema),
                       .stripe.compressor.codec = options->compression};
    e->taken = NEW_ARRAY(size_t, e->column_count);
    e->notes = allocate(notes_size(e));
    error err;
    require(orc_load(&err) && (e->writer = liborc->open(e->schema, append, &e->file, &err)), &err);
    return &e->base;
}

static void header(const format_options *options, buf *out) {
    (void)options;
    buf_add_text(out, ORC_MAGIC);
}

const format format_orc = {.name = "orc",
                           .extension = ".orc",
                           .has_fixed_columns = true,
                           .new_encoder = new_encoder,
                           .header = header,
                           .footer = orc_footer};
