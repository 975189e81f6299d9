/* plan_route.h: the way from the top of a plan down to one use of a table, and the expressions
 * along it as SQL over that table's keys. Nodes are as json_serialize_plan writes them. */
#pragma once

#include "base/members.h"
#include "query/pruning/condition.h"
#include "schema/field.h"

typedef struct route route;
struct route {
    const json_t *node;
    size_t side;                /* which of its children the route goes on to */
    const route *above, *below; /* the last is a stand-in's filter */

    /* In place of a node: of its columns only this one is known, as an expression over `below`. */
    size_t column;
    const json_t *same_as;
    /* Or a call of list_transform over `below`, whose lambda's parameter and captures it gives. */
    const json_t *transform;
};

/* Zero it, and set `keys`. The caller frees `sql`. */
typedef struct {
    const field *keys;
    buf sql;
    key_set keys_read;
    bool has_calls;
} key_expression;

/* Appends an expression whose references are to the columns that `input` gives. False if it needs
 * anything but keys and constants, or if leaving out a row of the table could change rows of
 * `input` that have another value for it. `rejects_null` says that rows for which it is NULL are
 * thrown away, which lets it through outer joins. */
bool route_add_expression(key_expression *out, const route *input, const json_t *expression,
                          bool rejects_null);

/* Whether the join's condition of this index makes a column of the other side the same as an
 * expression of the route's side, in all the rows that it takes from the route's side. If so, `out`
 * stands for the other side. */
bool route_cross_join(const route *join, size_t index, route *out);

/* Whether an aggregate has each of its groups' columns in every row. */
bool plan_has_plain_groups(const json_t *aggregate);

/* The call of weir_stand_in that the expression is, or is a cast of; or NULL. */
const json_t *plan_stand_in_call(const json_t *expression);

/* The SQL for a comparison, or NULL. */
const char *plan_comparison_sign(const json_t *expression);

static inline bool plan_member_is(const json_t *node, const char *member, const char *value) {
    return strcmp(member_text(node, member), value) == 0;
}

static inline const json_t *plan_item(const json_t *node, const char *list, size_t index) {
    return json_array_get(json_object_get(node, list), index);
}

static inline size_t plan_count(const json_t *node, const char *list) {
    return json_array_size(json_object_get(node, list));
}

static inline size_t plan_number(const json_t *node, const char *member) {
    return (size_t)json_integer_value(json_object_get(node, member));
}
