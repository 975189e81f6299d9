/* members.h: checks JSON against a table of the members that an AWS request may have. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/span.h"

typedef enum {
    MEMBER_TEXT,
    MEMBER_INTEGER,
    MEMBER_NUMBER,
    MEMBER_FRACTION, /* a number from 0 to 1 */
    MEMBER_BOOLEAN,
    MEMBER_OBJECT,
    MEMBER_LIST,
    MEMBER_MAP,
    MEMBER_REFUSED, /* AWS has it, and weir would not honour it */
} member_kind;

typedef struct member_rule member_rule;
struct member_rule {
    const char *name; /* NULL ends a table */
    member_kind kind;
    int64_t min, max; /* of a number, or a count of characters or items; a `max` of 0 is none */
    bool is_required;
    const member_rule
        *inner; /* an object's table, or NULL for any; the shape of a list's or map's items */
    const char *choices;  /* of text, as in "A, B"; or NULL */
    const char *fallback; /* JSON for a member that was left out; or NULL */
};

/* Removes members that are null, and adds the fallbacks. A member of the wrong form is ERR_INPUT;
 * one that is unknown or refused is ERR_USAGE. Both are named by their path. */
MUST_USE bool members_settle(json_t *object, const member_rule *members, error *err);

/* The length of valid UTF-8, as limits count it. */
size_t character_count(span text);

/* The name of the first member that is not a string; or NULL. */
const char *member_not_text(json_t *object);

static inline const json_t *member_unless_null(const json_t *object, const char *name) {
    const json_t *member = json_object_get(object, name);
    return json_is_null(member) ? NULL : member;
}

/* The member's text; "" if there is none. */
static inline const char *member_text(const json_t *object, const char *name) {
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}
