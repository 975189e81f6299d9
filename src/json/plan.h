/* plan.h: the parser's view of a schema: a node for each field, which knows its column and
 * remembers what followed it in earlier records. Private to the parser. */
#pragma once

#include "base/buf.h"
#include "base/names.h"
#include "column/batch.h"
#include "json/guide.h"
#include "json/pair_reader.h"
#include "json/serde.h"

typedef enum {
    OP_STRING,
    OP_BIGINT,
    OP_SMALL_INTEGER,
    OP_DOUBLE,
    OP_BOOLEAN,
    OP_TIMESTAMP,
    OP_STRUCT,
    OP_ARRAY,
    OP_MAP,
    OP_PAIRS,
    OP_POSITIONS,
    OP_COERCE, /* a scalar with no short cut */
    /* The rest have no column. */
    OP_UNKNOWN,
    OP_ABSENT, /* one that the guide says how to read: only what is wanted in it is a misfit */
    OP_SKIP,   /* not wanted; its nodes only keep hints */
} plan_op;

typedef struct plan_node plan_node;

/* Bytes that stood between one value and the next, such as `, "id": `, and the field that they led
 * to. One vector compare confirms that they stand there again. */
typedef struct {
    _Alignas(64) uint8_t text[47];
    uint8_t len;
    uint64_t mask;    /* the first `len` bits */
    plan_node *child; /* NULL when the text closes the object */
} plan_hint;

enum { HINTS = 3 };

typedef struct {
    name_table exact; /* the spellings met so far */
    plan_node **exact_nodes;
    name_table folded; /* the fields' keys in lower case */
    plan_node **folded_nodes;
    plan_node *overflow; /* stands for the unknown keys that there is no room to remember */
} plan_keys;

struct plan_node {
    plan_hint after[HINTS]; /* within the object that holds this field */
    plan_hint first[HINTS]; /* within this struct */
    column *column;
    const uint8_t *value_start; /* of this field's latest value */
    uint64_t max;               /* of an integer */
    uint8_t op;
    uint8_t depth;        /* objects and arrays around the value */
    bool takes_quoted;    /* a quoted number is a number */
    uint8_t rules;        /* a serde_kind */
    bool has_repeats;     /* a map has repeated a key, so its keys are looked over first */
    bool ignores_strays;  /* a value of the wrong kind is not wanted */
    bool is_met;          /* a record has had its key */
    uint8_t reads;        /* a reading; for an array's element, READ_AS_IS */
    uint32_t hints_added; /* chooses the hint to replace */
    plan_node *element;   /* of an array; of a map, the value */
    plan_node *map_key;
    size_t slot_bytes; /* about what one more slot of this field takes */
    plan_keys keys;    /* of a struct; a map uses `exact` to find repeats */
    const guide *how;
    pair_reader *pairs;
    plan_node *absent; /* the same field without its column, once that is needed */
    /* The latest entry of a pairs array that named this field, and a ring of its fields. */
    uint64_t entry_number;
    const uint8_t *entry_start;
    plan_node *beside;
};

typedef struct {
    plan_node *root;
    plan_node **nodes;
    size_t node_count;
    size_t spellings_left, skipped_left;
    const serde_options *serde;
    serde_kind rules; /* of the nodes being added */
    buf scratch;
    column nowhere; /* of OP_ABSENT, with one slot */
    uint8_t nowhere_present;
} plan;

/* The record fills the first `columns` of the batch. */
void plan_init(plan *p, batch *b, size_t columns, const guide *how, const serde_options *serde);
void plan_free(plan *p);

/* A node outside the record's tree, which follows weir's own rules. */
plan_node *plan_add_node(plan *p, column *c, int depth);

/* A node with no column, for a field that `how`, which may be NULL, stands for. */
plan_node *plan_add_absent(plan *p, const guide *how, int depth);

/* Gives an OP_SKIP a node for its elements, unless the plan is full. */
void plan_add_skipped_element(plan *p, plan_node *array);

/* The field of a struct that an unescaped key fills; one with no column if there is none. */
plan_node *plan_find(plan *p, plan_node *parent, span key);

/* The same, for a key that a record has. */
static inline plan_node *plan_meet(plan *p, plan_node *parent, span key) {
    plan_node *child = plan_find(p, parent, key);
    child->is_met = true;
    return child;
}

/* Whether a survey would make a new field of a null here. */
static inline bool plan_null_is_news(const plan_node *n) {
    return n->op == OP_UNKNOWN ||
           (n->op == OP_ABSENT && !n->how->is_partial && n->reads < READ_PAIRS);
}

/* Makes `child` the one that `key` fills, in place of OP_UNKNOWN. */
void plan_bind(plan *p, plan_node *parent, span key, plan_node *child);

/* Remembers that `text`, which is padded, led from `hints`' owner to `child`. */
void plan_learn(plan_node *parent, plan_hint *hints, span text, plan_node *child);
