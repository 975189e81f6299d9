/* reader.h: the words, names and strings of Hive's DDL. Its strings have backslash escapes and its
 * names backticks, so they are not the tokens of a query. Private to this folder. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/error.h"

typedef enum {
    DDL_END,
    DDL_WORD,
    DDL_QUOTED, /* with its quotes: backticks, double or single */
    DDL_SIGN,
    DDL_UNFINISHED, /* a quote or comment that the text ends in */
} ddl_token_kind;

/* Copy it to look ahead. Errors are ERR_INPUT, and give the line and column. */
typedef struct {
    span text;
    ddl_token_kind kind;
    span token;
    error *err;
} ddl_reader;

ddl_reader ddl_reader_start(span text, error *err);
void ddl_advance(ddl_reader *r);

/* A phrase is keywords and signs, in any case, with a space between them. */
bool ddl_is_at(const ddl_reader *r, const char *phrase);
bool ddl_take(ddl_reader *r, const char *phrase);
MUST_USE bool ddl_expect(ddl_reader *r, const char *phrase);

/* These two fail at the current token. The first puts its place before the error that is set. */
bool ddl_place_error(const ddl_reader *r);
bool ddl_expected(const ddl_reader *r, const char *what);

bool ddl_is_at_string(const ddl_reader *r);

/* Each gives a new JSON string, or NULL. A name is put in lower case. A value is a string, or a
 * number or a word as it is written. */
MUST_USE json_t *ddl_read_name(ddl_reader *r);
MUST_USE json_t *ddl_read_string(ddl_reader *r);
MUST_USE json_t *ddl_read_value(ddl_reader *r);

/* Sets a member to what one of those gave, and says whether that was anything. */
static inline bool ddl_set(json_t *object, const char *name, json_t *value) {
    return json_object_set_new(object, name, value) == 0;
}

/* Text that those read back as it is, and so do Athena, Hive and Spark. */
void ddl_add_name(buf *out, const char *name);
void ddl_add_string(buf *out, const char *text);
