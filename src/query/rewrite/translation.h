/* translation.h: DuckDB's SQL that was written from another dialect, and the way back from DuckDB's
 * errors to the user's own text. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

typedef struct rewriter rewriter;

/* The offset of a byte in the user's text. */
typedef uint32_t text_place;

/* A part of the query that can fail as it runs, with words that the message would hold. */
typedef struct {
    text_place at;
    char *words;
} suspect;

/* A zeroed one is safe to free. */
typedef struct {
    buf sql;
    text_place *places; /* which of the user's text each part of `sql` came from */
    size_t place_count;
    suspect *suspects; /* most such messages come without a place */
    size_t suspect_count;
} translation;

/* The same SQL, with comments around it that say where it came from. */
const char *sql_mark(rewriter *r, text_place at, const char *sql);
const char *sql_unmark(rewriter *r, const char *sql);
bool sql_is_same(const char *a, const char *b); /* but for marks */

/* A quoted name that differs for each number, and that messages show as `name`. */
const char *sql_numbered_name(rewriter *r, const char *name, size_t number);

/* Sets `sql` and `places` from SQL that has marks. */
void translation_set(translation *t, const char *marked);

void translation_suspect(translation *t, text_place at, const char *words);

/* Sets `at`, if DuckDB's message says where in the translation it arose. */
bool translation_locate(const translation *t, const error *err, text_place *at);

/* Takes out of DuckDB's message all that shows the translation. */
void translation_hide(error *err);

/* Rewrites an error that DuckDB gave for the translation, so that it shows the user's own text. */
void translation_explain(const translation *t, span original, error *err);
void translation_free(translation *t);
