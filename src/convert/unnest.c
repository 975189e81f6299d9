/* Each output row is noted as the input row that it repeats, and whether it takes an element. The
 * columns are then gathered one at a time. Only the two JSON texts are made row by row. */
#include "convert/unnest.h"

#include "base/memory.h"
#include "column/gather.h"
#include "convert/unnest_text.h"

enum { MAX_ROWS = 4096, MAX_REPEATED_BYTES = 4 << 20 };
enum { EXTRA, RECORD, TEXT_COLUMNS };

typedef struct {
    size_t column; /* or NO_COLUMN */
    size_t next_value;
    span text; /* of the current input row; NULL `ptr` for NULL */
    array_finder finder;
    size_t next_element; /* among the finder's */
    /* The text of the rows that have no element in it, once it is in this batch. */
    span shared;
} text_column;

struct unnester {
    bool drops_empty;
    array_step *steps;
    size_t step_count;
    field schema, texts_schema;
    batch out, texts;
    gatherer gatherer;
    text_column text_columns[TEXT_COLUMNS];

    const batch *in;
    const column *array;
    buf weights; /* a size_t for each input row: the bytes that it repeats, beyond `row_weight` */
    size_t row_weight;
    size_t next_row, next_array;
    size_t length, position; /* of the current row's array, and of the next element in it */
    size_t rows_left;        /* that the current row has still to give */

    uint32_t sources[MAX_ROWS];
    uint8_t has_element[MAX_ROWS];
    bool has_gaps; /* a zero among those */
};

/* Writes the way from `parent` to the array, and returns its length, or 0 if there is none. */
static size_t find_steps(const field *parent, int32_t array_id, array_step *steps) {
    for (size_t i = 0; i < parent->child_count; i++) {
        const field *f = &parent->children[i];
        size_t inner = f->kind == TYPE_STRUCT ? find_steps(f, array_id, steps + 1) : 0;
        if (inner || (f->kind == TYPE_ARRAY && f->id == array_id)) {
            *steps = (array_step){.parent = parent, .child = i};
            return inner + 1;
        }
    }
    return 0;
}

field unnest_schema(const field *schema, int32_t array_id) {
    field unnested = field_copy(schema), *array = &unnested;
    array_step steps[MAX_DEPTH + 2];
    size_t count = find_steps(schema, array_id, steps);
    assert(count);
    for (size_t i = 0; i < count; i++)
        array = &array->children[steps[i].child];
    field *element = array->children;
    free(element->name);
    free(element->key);
    element->name = array->name;
    element->key = array->key;
    element->key_len = array->key_len;
    *array = *element;
    free(element);
    return unnested;
}

unnester *unnester_new(const unnest_options *options) {
    unnester *u = NEW(unnester);
    u->drops_empty = options->drops_empty;
    u->steps = NEW_ARRAY(array_step, MAX_DEPTH + 2);
    u->step_count = find_steps(options->schema, options->array_id, u->steps);
    assert(u->step_count == options->path.count);
    for (size_t i = 0; i < u->step_count; i++)
        u->steps[i].key = options->path.steps[i].key;
    u->schema = unnest_schema(options->schema, options->array_id);
    gatherer_init(&u->gatherer, &u->out.root, &u->schema);

    u->texts_schema.kind = TYPE_STRUCT;
    for (size_t i = 0; i < TEXT_COLUMNS; i++) {
        field_add(&u->texts_schema, "text", TYPE_STRING);
        u->text_columns[i] =
            (text_column){.column = i == EXTRA ? options->extra_column : options->text_column,
                          .finder = {.steps = u->steps, .step_count = u->step_count}};
    }
    batch_init(&u->texts, &u->texts_schema);
    column_reserve(&u->texts.root, MAX_ROWS);
    return u;
}

void unnester_free(unnester *u) {
    if (!u)
        return;
    for (size_t i = 0; i < TEXT_COLUMNS; i++) {
        buf_free(&u->text_columns[i].finder.key);
        buf_free(&u->text_columns[i].finder.elements);
    }
    gatherer_free(&u->gatherer);
    batch_free(&u->texts);
    field_free(&u->texts_schema);
    field_free(&u->schema);
    buf_free(&u->weights);
    free(u->steps);
    free(u);
}

/* Which of the text columns a field at that depth is, or TEXT_COLUMNS. */
static size_t text_column_at(const unnester *u, size_t depth, size_t index) {
    size_t which = depth ? TEXT_COLUMNS : 0;
    while (which < TEXT_COLUMNS && u->text_columns[which].column != index)
        which++;
    return which;
}

void unnester_start(unnester *u, const batch *in) {
    size_t *weights = (void *)buf_reserve(&u->weights, in->rows * sizeof *weights);
    memset(weights, 0, in->rows * sizeof *weights);
    u->row_weight = 0;
    const column *c = &in->root;
    for (size_t depth = 0; depth < u->step_count; c = &c->children[u->steps[depth++].child])
        for (size_t i = 0; i < c->type->child_count; i++)
            if (i != u->steps[depth].child && text_column_at(u, depth, i) == TEXT_COLUMNS)
                u->row_weight += column_weigh(&c->children[i], weights);
    u->in = in;
    u->array = c;
    u->next_row = u->next_array = u->rows_left = 0;
    for (size_t i = 0; i < TEXT_COLUMNS; i++)
        u->text_columns[i].next_value = 0;
    gatherer_restart(&u->gatherer);
}

static void read_text(text_column *t, const batch *in, size_t row) {
    const column *c = t->column == NO_COLUMN ? NULL : &in->root.children[t->column];
    t->text = c && c->present[row] ? ((const span *)c->values)[t->next_value++] : (span){0};
    t->shared = t->finder.array = (span){0};
    t->next_element = t->finder.elements.len = 0;
}

static void open_next_row(unnester *u) {
    size_t row = u->next_row++;
    bool has_array = u->array->present[row];
    u->length = u->position = 0;
    if (has_array) {
        const uint32_t *ends = u->array->values;
        u->length = ends[u->next_array] - (u->next_array ? ends[u->next_array - 1] : 0);
        u->next_array++;
    }
    text_column *extra = &u->text_columns[EXTRA], *record = &u->text_columns[RECORD];
    read_text(extra, u->in, row);
    read_text(record, u->in, row);
    u->rows_left = u->length;
    if (!u->length)
        u->rows_left =
            !u->drops_empty ||
            (extra->text.ptr && ISA_CALL(extra_displaces_array)(&extra->finder, extra->text));
    if (extra->text.ptr && u->length)
        ISA_CALL(find_array_in_extra)(&extra->finder, extra->text, u->length);
    if (record->text.ptr && has_array && u->rows_left)
        ISA_CALL(find_array_in_record)(&record->finder, record->text);
}

/* `text` with `new` in place of its part `old`, and a NUL after it. */
static span splice(arena *a, span text, span old, span new) {
    size_t before = (size_t)(old.ptr - text.ptr), len = text.len - old.len + new.len;
    uint8_t *to = arena_reserve(a, len + 1);
    memcpy(to, text.ptr, before);
    memcpy(to + before, new.ptr, new.len);
    memcpy(to + before + new.len, old.ptr + old.len, text.len - before - old.len);
    to[len] = 0;
    return (span){arena_commit(a, len + 1).ptr, len};
}

/* The text for the element at `position`. It is empty for NULL. */
static span text_of_row(text_column *t, bool is_extra, size_t position, arena *a) {
    const array_finder *f = &t->finder;
    const element_text *elements = (const void *)f->elements.ptr;
    if (t->next_element < f->elements.len / sizeof *elements &&
        elements[t->next_element].position == position)
        return splice(a, t->text, f->array, elements[t->next_element++].text);
    if (!t->shared.ptr)
        t->shared = !f->array.ptr ? splice(a, t->text, (span){t->text.ptr, 0}, SPAN(""))
                    : is_extra    ? splice(a, t->text, f->member, SPAN(""))
                                  : splice(a, t->text, f->array, SPAN("null"));
    return t->shared;
}

/* Returns their length. */
static size_t put_texts(unnester *u, size_t slot) {
    size_t bytes = 0;
    for (size_t i = 0; i < TEXT_COLUMNS; i++) {
        if (!u->text_columns[i].text.ptr)
            continue;
        span text = text_of_row(&u->text_columns[i], i == EXTRA, u->position, &u->texts.text);
        if (text.len)
            COLUMN_PUT(&u->texts.root.children[i], slot, span, text);
        bytes += text.len;
    }
    return bytes;
}

/* Fills `sources`, `has_element` and `texts`, and returns how many rows they have. */
static size_t choose_rows(unnester *u) {
    const size_t *weights = (const void *)u->weights.ptr;
    text_column *extra = &u->text_columns[EXTRA], *record = &u->text_columns[RECORD];
    extra->shared = record->shared = (span){0};
    u->has_gaps = false;
    size_t rows = 0, bytes = 0;
    while (rows < MAX_ROWS && (u->rows_left || u->next_row < u->in->rows)) {
        if (!u->rows_left) {
            open_next_row(u);
            continue;
        }
        size_t row = u->next_row - 1, weight = u->row_weight + weights[row];
        size_t text_weight =
            extra->text.len - extra->finder.array.len + record->text.len - record->finder.array.len;
        if (rows && bytes + weight + text_weight > MAX_REPEATED_BYTES)
            break;
        bytes += weight + (text_weight ? put_texts(u, rows) : 0);
        u->sources[rows] = (uint32_t)row;
        u->has_element[rows++] = u->length > 0;
        u->has_gaps |= !u->length;
        u->position++;
        u->rows_left--;
    }
    return rows;
}

/* The fields of a struct that is `depth` steps along the way to the array. */
static void gather_fields(unnester *u, gatherer *g, const column *from, size_t depth) {
    size_t rows = u->out.rows;
    for (size_t i = 0; i < from->type->child_count; i++) {
        gatherer *inner = &g->children[i];
        const column *c = &from->children[i];
        size_t text = text_column_at(u, depth, i);
        if (text < TEXT_COLUMNS) {
            gatherer_restart(inner);
            gather_next(inner, &u->texts.root.children[text], NULL, rows);
        } else if (i != u->steps[depth].child) {
            gather_slots(inner, c, u->sources, rows);
        } else if (c == u->array) {
            gather_next(inner, c->children, u->has_gaps ? u->has_element : NULL, rows);
        } else {
            gather_presence(inner, c, u->sources, rows);
            gather_fields(u, inner, c, depth + 1);
        }
    }
}

const batch *unnester_next(unnester *u) {
    batch_clear(&u->texts);
    size_t rows = choose_rows(u);
    if (!rows)
        return NULL;
    batch_finish(&u->texts, rows);
    u->out.rows = u->out.root.slots = rows;
    gather_fields(u, &u->gatherer, &u->in->root, 0);
    return &u->out;
}
