/* survey.h: what a survey holds: a tree with a node for each path in the records. Private to
 * inference. Everything in a node is a sum, a union or an earliest place, so the order in which
 * records are added and surveys merged does not show. */
#pragma once

#include "base/isa.h"
#include "base/names.h"
#include "json/infer.h"
#include "json/pair_reader.h"
#include "json/scalar.h"

enum {
    KIND_COUNT = JSON_OBJECT + 1,
    MAX_STRUCT_KEYS = 500,
    MAX_LEAVES = 2000,
    MAX_SPELLINGS = 64,   /* of one key, since they are searched one by one */
    MAX_KEY_BYTES = 4096, /* a longer key is data, and never names a column */
};

/* Past this, a survey forgets detail until it is down to half. */
#define SURVEY_BYTES (32 * MIB)

/* A node's traits: what at least one of its values has shown. */
enum {
    HAS_PLAIN_TEXT = 1 << 0,       /* a string that is not an RFC 3339 time */
    HAS_INEXACT_INTEGER = 1 << 1,  /* one that a double would round */
    HAS_INTEGER_PAST_64 = 1 << 2,  /* bits */
    HAS_INTEGER_PAST_38 = 1 << 3,  /* digits */
    HAS_FRACTION = 1 << 4,         /* 12.5, but not 12.0 */
    HAS_REAL_PAST_DOUBLE = 1 << 5, /* 1e999 */
    HAS_REPEATED_KEY = 1 << 6,
    HAS_FORGOTTEN_KEY = 1 << 7, /* a key that has no node, to keep the survey small */
    HAS_RIVAL = 1 << 8,         /* its object also held another spelling of its key */
    HAS_TYPED_SLOT = 1 << 9,
    HAS_ODD_ENTRY = 1 << 10, /* in a pairs array */
};

typedef struct survey_node survey_node;
struct survey_node {
    uint32_t traits;
    uint8_t placed;      /* a bit for each kind whose `first` no record to come can precede */
    bool has_twins;      /* a sibling's key differs only in case */
    bool starts_as_time; /* its first string is an RFC 3339 time */
    uint8_t reads;       /* a reading; for an array's element, READ_AS_IS */
    uint32_t literal_len;
    const guide *how;      /* or NULL */
    uint64_t seen_in;      /* the serial number of the last object that held this key */
    survey_node *next[2];  /* the keys that followed this one most recently */
    survey_node *opens[2]; /* and those that began this object */
    uint64_t counts[KIND_COUNT];

    survey_node *element; /* of arrays */
    survey_node *values;  /* of objects, once they are a map; then there are no members */
    survey_node **members;
    size_t member_count;
    survey_node **slots; /* the members, hashed by their keys without regard to case */
    size_t slot_count;
    survey_node *twin; /* a ring of all the spellings of this key */
    pair_reader *pairs;

    input_position first[KIND_COUNT];
    span key;

    /* For survey_resolve. */
    const field *base;
    bool is_left_out;
    bool goes_by_first_value, lacks_extra;

    uint8_t literal[]; /* `"key":` as it was first written, then the key's text; padded after */
};

struct survey {
    survey_node *root;
    size_t bytes;
    uint64_t serial;                       /* of the last object */
    input_position reached;                /* the end of the latest text */
    bool first_value_decides, lacks_extra; /* for survey_resolve */
    buf key;                               /* unescaped */
    name_table map_keys[MAX_DEPTH + 1];    /* of the map or pairs open at each depth */
};

/* Counts the records, which a NUL follows. */
ISA_DECLARE(void, survey_walk, survey *s, const record_text *records, input_position at);

static inline bool position_is_before(input_position a, input_position b) {
    return a.input != b.input ? a.input < b.input : a.offset < b.offset;
}

/* `written` is the key as the record has it, without quotes. Both are empty for a node that is
 * not a member. */
survey_node *node_new(survey *s, span key, span written);

/* Such an object never becomes a map. */
static inline bool node_keeps_members(const survey_node *n) {
    return guide_looks_inside(n->how);
}

static inline bool node_is_partial(const survey_node *n) {
    return n->how && n->how->is_partial;
}

/* The one with the most members, of `n` and the nodes below it that keep theirs. */
survey_node *node_widest_kept(survey_node *n);

/* Moves all that `from` has seen into `into`, and frees `from`. */
void node_merge(survey *s, survey_node *into, survey_node *from);

/* Keys are padded. A member is found by its exact key; spellings are counted ignoring case. */
survey_node *node_find_member(const survey_node *object, span key);
size_t node_count_spellings(const survey_node *object, span key);
void node_add_member(survey_node *object, survey_node *member);

/* Closes the gaps (NULLs) in `members`, and forgets all that pointed at the members. */
void node_reindex(survey_node *object);

/* Merges the members into `values`. */
void node_make_map(survey *s, survey_node *object);

/* How many of its values are not null. */
uint64_t node_value_count(const survey_node *n);

/* For qsort on node pointers. Rare nodes come last; of equally rare ones, the latest. */
int nodes_by_first_seen(const void *a, const void *b);
int nodes_by_frequency(const void *a, const void *b);

static inline bool survey_is_too_big(const survey *s) {
    return s->bytes > SURVEY_BYTES;
}

/* Turns wide objects into maps and forgets rare keys of the others. Only the root may be open. */
void survey_shrink(survey *s);

/* The summary's advice, or NULL. The caller frees it. */
char *survey_advice(const survey *s);
