#include "query/session.h"

#include "base/memory.h"
#include "catalog/databases.h"
#include "query/athena/athena.h"
#include "query/athena/information_schema.h"
#include "query/bigquery/bigquery.h"
#include "query/confine.h"
#include "query/external/external.h"
#include "query/external/text_scan.h"
#include "query/input_survey.h"
#include "query/missing_table.h"
#include "query/paths.h"
#include "query/pruning/prune.h"
#include "query/remote.h"
#include "query/reread.h"
#include "query/rewrite/outline.h"
#include "query/safe_try.h"
#include "query/sql_text.h"
#include "query/stored_views.h"
#include "query/views.h"
#include "query/words.h"

struct session {
    database db;
    scan_set scans;
    session_options options;
    lake lake;
    seal_tools tools;
    bool has_state; /* a statement may have changed what names mean */

    /* These belong to the current statement. */
    table_name *tables; /* those that it may name */
    size_t table_count;
    stored_views views;
    buf sql;
    buf typed; /* the user's own text */
    translation translated;
    statement *running;
    bool in_transaction;
    bool is_checking, is_checked; /* it is only planned; and that went well */
    bool is_surveying;            /* and its partitions are chosen too */
};

static bool is_translated(const session *s) {
    return s->options.dialect != DIALECT_DUCKDB;
}

static bool use_database(session *s, error *err) {
    const char *name = s->options.database ? s->options.database : DEFAULT_DATABASE;
    buf sql = {0};
    buf_add_text(&sql, "USE memory.");
    sql_add_name(&sql, name);
    bool ok = view_add_database(&s->db, name, err) && database_execute(&s->db, buf_text(&sql), err);
    buf_free(&sql);
    return ok;
}

session *session_open(const session_options *options, error *err) {
    database_limits limits = options->limits;
    session *s = NEW(session);
    s->options = *options;
    s->tools = (seal_tools){&s->lake, &duckdb_table_reader, limits.threads, limits.memory};
    if (database_open(&s->db, limits, err) && scans_register(&s->scans, &s->db, err) &&
        text_scan_register(&s->scans, &s->db, err) &&
        view_add_database(&s->db, DEFAULT_DATABASE, err) && use_database(s, err))
        return s;
    session_close(s);
    return NULL;
}

void session_close(session *s) {
    if (!s)
        return;
    database_close(&s->db);
    lake_close(&s->lake);
    buf_free(&s->sql);
    buf_free(&s->typed);
    translation_free(&s->translated);
    free(s);
}

static bool list_databases(session *s, error *err) {
    if (!s->lake.catalog && !lake_open(&s->lake, s->options.lake_folder, LAKE_EXISTING, err)) {
        lake_close(&s->lake);
        s->lake = (lake){0};
        return err->code == ERR_NOT_FOUND;
    }
    for (database_def last = {0}, next;; last = next) {
        if (!catalog_next_database(s->lake.catalog, last.name, &next, err))
            return err->code == ERR_NOT_FOUND;
        free(next.glue);
        if (!view_add_database(&s->db, next.name, err))
            return false;
    }
}

static bool list_all_tables(const session *s, table_name **names, size_t *count, error *err) {
    *names = NULL;
    *count = 0;
    return !s->lake.catalog || catalog_list_tables(s->lake.catalog, names, count, err);
}

static bool execute(session *s, const char *sql) {
    error ignored;
    return database_execute(&s->db, sql, &ignored);
}

static void end_transaction(session *s) {
    if (s->in_transaction && !execute(s, "COMMIT"))
        execute(s, "ROLLBACK");
    s->in_transaction = false;
}

static void release_tables(session *s) {
    end_transaction(s);
    stored_views_clear(&s->views, &s->db);
    for (size_t i = 0; i < s->scans.count; i++) {
        const table_name *name = &s->scans.items[i]->snapshot.table.name;
        if (*name->table)
            view_drop(&s->db, name);
    }
    if (s->scans.count && s->scans.items[0]->shows_path)
        view_drop_paths(&s->db);
    scans_clear(&s->scans);
    free(s->tables);
    s->tables = NULL;
    s->table_count = 0;
}

/* For text in DuckDB's dialect that is not weir's own. */
static bool admit(session *s, buf *sql, error *err) {
    if (!s->options.is_confined || confine_check(&s->db, sql, s->tables, s->table_count, err))
        return true;
    if (err->code != ERR_NOT_FOUND)
        return false;
    /* Only all of them show whether it is the table that is missing, or its database. */
    table_name *all;
    size_t count;
    bool ok = list_all_tables(s, &all, &count, err) && confine_check(&s->db, sql, all, count, err);
    free(all);
    return ok;
}

static bool check_view(void *context, sql_dialect dialect, buf *sql, error *err) {
    session *s = context;
    if (dialect == DIALECT_ATHENA)
        return admit(s, sql, err);
    mentions m = {0};
    buf typed = *sql;
    *sql = (buf){0};
    words_read(dialect, buf_span(&typed), &m, sql);
    sql_make_try_safe(sql);
    buf_free(&typed);
    names_free(&m.names);
    return s->options.is_confined ? admit(s, sql, err) : paths_prepare(&s->db, sql, err);
}

/* For BigQuery's `events_*`: the tables that start so, and `events`. */
static bool add_wildcard_matches(const session *s, span name, name_table *words, error *err) {
    if (!name.len || name.ptr[--name.len] != '*')
        return true;
    table_name *all;
    size_t count;
    bool ok = list_all_tables(s, &all, &count, err);
    for (size_t i = 0; ok && i < count; i++) {
        char *longer = text_format("%s_", all[i].table);
        if (span_starts_with(span_of(longer), name))
            names_add(words, span_of(all[i].table));
        free(longer);
    }
    free(all);
    return ok;
}

typedef struct {
    table_name *items;
    size_t count;
} table_list;

/* Sorts the tables from `first` on into views, whose words are added, and those to be opened. */
static bool gather(session *s, size_t first, name_table *words, bool takes_all, table_list *wanted,
                   error *err) {
    size_t count = s->table_count - first;
    if (!count)
        return true;
    bool *is_wanted = NEW_ARRAY(bool, count);
    bool ok = stored_views_gather(&s->views, s->lake.catalog, s->tables + first, count, words,
                                  takes_all, is_wanted, err);
    for (size_t i = 0; ok && i < count; i++)
        if (is_wanted[i])
            *PUSH(wanted->items, wanted->count) = s->tables[first + i];
    free(is_wanted);
    return ok;
}

static int compare_tables(const void *left, const void *right) {
    const table_name *a = left, *b = right;
    int order = strcmp(a->database, b->database);
    return order ? order : strcmp(a->table, b->table);
}

/* Each word is looked up, so that a statement pays nothing for the tables that it does not name. */
static bool gather_named(session *s, name_table *words, table_list *wanted, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && s->lake.catalog && i < words->count; i++) {
        char *word = text_from_span(words->names[i]);
        size_t first = s->table_count;
        ok = strlen(word) != words->names[i].len ||
             (catalog_add_namesakes(s->lake.catalog, word, &s->tables, &s->table_count, err) &&
              gather(s, first, words, false, wanted, err));
        free(word);
    }
    if (wanted->count)
        qsort(wanted->items, wanted->count, sizeof *wanted->items, compare_tables);
    return ok;
}

/* Opens the tables that are mentioned, also by the views that are. */
static bool open_tables(session *s, const mentions *m, error *err) {
    name_table words = {0};
    table_list wanted = {0};
    bool ok = true;
    for (size_t i = 0; ok && m && i < m->names.count; i++) {
        names_add(&words, m->names.names[i]);
        ok = s->options.dialect != DIALECT_BIGQUERY ||
             add_wildcard_matches(s, m->names.names[i], &words, err);
    }
    ok = ok && (m ? gather_named(s, &words, &wanted, err)
                  : list_all_tables(s, &s->tables, &s->table_count, err) &&
                        gather(s, 0, &words, true, &wanted, err));
    bool translates = s->options.dialect == DIALECT_ATHENA || s->views.has_athena;
    if (ok && translates && names_find(&words, SPAN("information_schema")) != NAME_MISSING)
        ok = information_schema_define(&s->db, s->lake.catalog, err);
    /* Only where it is named, as it would be among the columns of DuckDB's `SELECT *`. */
    bool shows_path = translates && names_find(&words, SPAN(PATH_COLUMN)) != NAME_MISSING;
    for (size_t i = 0; ok && i < wanted.count; i++) {
        scan *added = scans_add(&s->scans, &s->tools, &wanted.items[i], err);
        ok = added != NULL;
        if (added)
            added->shows_path = shows_path;
    }
    free(wanted.items);
    names_free(&words);
    return ok;
}

static bool outline_tables(session *s, sql_dialect dialect, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < s->scans.count; i++)
        ok = dialect == DIALECT_DUCKDB ? view_define_stand_in(&s->db, s->scans.items[i], err)
                                       : outline_table(&s->db, s->scans.items[i], dialect, err);
    return ok;
}

/* Tables get their columns alone, for views and translations to be bound to. */
static bool define_views(session *s, error *err) {
    sql_dialect own = s->options.dialect, first = s->views.has_athena ? DIALECT_ATHENA : own;
    if ((is_translated(s) || s->views.count) && !outline_tables(s, first, err))
        return false;
    return stored_views_define(&s->views, &s->db, s->tables, s->table_count, check_view, s, err) &&
           (!is_translated(s) || own == first || outline_tables(s, own, err));
}

/* Makes `sql` the translation of the user's text. */
static bool translate(session *s, error *err) {
    translation_free(&s->translated);
    const grammar *g = s->options.dialect == DIALECT_ATHENA ? &athena_grammar : &bigquery_grammar;
    if (!translate_query(&s->db, g, buf_span(&s->typed), s->options.database, &s->translated, err))
        return false;
    s->sql.len = 0;
    buf_add_span(&s->sql, buf_span(&s->translated.sql));
    return true;
}

/* Defines views for the tables that are mentioned; for all of them if `m` is NULL. */
static bool define_tables(session *s, const mentions *m, error *err) {
    s->scans.is_confined = s->options.is_confined;
    if (!open_tables(s, m, err))
        return false;
    for (size_t i = 0; i < s->scans.count; i++) {
        const snapshot *table = &s->scans.items[i]->snapshot;
        if (!external_allow_stores(&s->db, table, err))
            return wrap(err, "cannot read the table %s", table->table.name.text);
    }
    if (!define_views(s, err) || (is_translated(s) && !translate(s, err)))
        return false;
    if (!admit(s, &s->sql, err))
        return false;
    if (s->is_checking && !s->is_surveying)
        return s->is_checked = prune_check(&s->db, &s->scans, buf_text(&s->sql), err);
    s->in_transaction = s->scans.count && execute(s, "BEGIN");
    return s->is_checked =
               !s->scans.count || prune_and_define(&s->db, &s->scans, buf_text(&s->sql), err);
}

static void explain_damage(session *s, error *err) {
    if (!is_unnamed_damage(err))
        return;
    end_transaction(s);
    for (size_t i = 0; i < s->scans.count; i++)
        if (external_name_damage(&s->db, s->scans.items[i], err))
            break;
}

static void explain_failure(void *context, error *err) {
    session *s = context;
    explain_damage(s, err);
    if (is_translated(s))
        translation_explain(&s->translated, buf_span(&s->typed), err);
}

static bool start(session *s, const mentions *m, result_use use, error *err) {
    if (!define_tables(s, m, err))
        return false;
    if (s->is_checking)
        return true;
    if ((s->options.is_confined && !confine_lock(&s->db, &s->scans, err)) ||
        !(s->running = statement_start(&s->db, buf_text(&s->sql), use, NULL, err))) {
        explain_failure(s, err);
        return false;
    }
    s->running->explain = explain_failure;
    s->running->explain_context = s;
    return true;
}

/* Makes `sql` fit to run, where it is in DuckDB's dialect already. */
static bool prepare_own(session *s, error *err) {
    span typed = buf_span(&s->typed);
    if (memchr(typed.ptr, 0, typed.len))
        return fail(err, ERR_INPUT, "the SQL holds a zero byte: it must be UTF-8 text");
    sql_make_try_safe(&s->sql);
    return words_check_allowed(typed, err) &&
           (s->options.is_confined || paths_prepare(&s->db, &s->sql, err));
}

static void hint_at_tables(const session *s, error *err) {
    table_name *all;
    size_t count;
    if (list_all_tables(s, &all, &count, &(error){0}))
        missing_table_hint(
            &(known_tables){all, count, s->options.lake_folder, s->lake.catalog != NULL}, err);
    free(all);
}

statement *session_start(session *s, span sql, result_use use, error *err) {
    static const char *const readers[] = {"select", "from", "with", "(", "show", "describe"};
    bool is_own = !is_translated(s);
    mentions m = {0};
    s->sql.len = s->typed.len = 0;
    buf_add_span(&s->typed, sql);
    words_read(s->options.dialect, sql, &m, &s->sql);
    bool is_ready = (!is_own || prepare_own(s, err)) && list_databases(s, err);
    bool ok = is_ready && start(s, is_own && m.lists_tables ? NULL : &m, use, err);
    if (is_ready && !ok && is_own && err->code == ERR_NOT_FOUND && !s->options.is_confined) {
        /* A temporary view, a macro or query_table('t') reads a table without naming it. */
        release_tables(s);
        ok = start(s, NULL, use, err);
    }
    if (is_ready && !ok && (!is_own || (err->code == ERR_NOT_FOUND && missing_table_reword(err))))
        hint_at_tables(s, err);
    s->has_state |=
        is_own && s->running && !sql_token_is_among(sql_take_token(&sql), readers, COUNT(readers));
    names_free(&m.names);
    return s->running;
}

static bool plan_only(session *s, span sql, bool is_surveying, error *err) {
    s->is_checking = true;
    s->is_checked = false;
    s->is_surveying = is_surveying;
    bool ok = session_start(s, sql, RESULT_FOR_TEXT, err) || s->is_checked;
    s->is_checking = false;
    return ok;
}

bool session_survey(session *s, span sql, const table_name *unmarked, input_survey *out,
                    error *err) {
    bool ok = plan_only(s, sql, true, err) && input_survey_take(&s->scans, unmarked, out, err);
    session_finish(s);
    return ok;
}

bool session_check(session *s, span sql, table_name **tables, size_t *count, error *err) {
    *tables = NULL;
    *count = 0;
    bool ok = plan_only(s, sql, false, err);
    for (size_t i = 0; ok && i < s->scans.count; i++)
        if (s->scans.items[i]->is_read)
            *PUSH(*tables, *count) = s->scans.items[i]->snapshot.table.name;
    session_finish(s);
    return ok;
}

void session_watch_expiry(session *s, int64_t since, int64_t instant) {
    s->scans.watch = (expiry_watch){since, instant};
}

const char *session_misses_expired(const session *s) {
    for (size_t i = 0; i < s->scans.count; i++)
        if (s->scans.items[i]->misses_expired)
            return s->scans.items[i]->snapshot.table.name.text;
    return NULL;
}

void session_hide_run(session *s, id_text run_id) {
    s->scans.hidden_run = run_id;
}

bool session_reads_run(const session *s, id_text run_id) {
    for (size_t i = 0; i < s->scans.count; i++) {
        const scan *read = s->scans.items[i];
        for (size_t f = 0; read->is_read && f < read->files.count; f++)
            if (snapshot_file_is_of_run(&read->files.items[f], run_id.text))
                return true;
    }
    return false;
}

void session_account(session *s, scan_totals *scanned, buf *notes) {
    for (size_t i = 0; i < s->scans.count; i++) {
        const snapshot_file_list *files = &s->scans.items[i]->files;
        scanned->has_tables |= s->scans.items[i]->is_read;
        scanned->files += files->count;
        buf_add_span(notes, buf_span(&s->scans.items[i]->notes));
        for (size_t f = 0; f < files->count; f++)
            scanned->bytes += files->items[f].bytes;
    }
}

/* The one string that the query gives, or NULL. The caller frees it. */
static char *ask(session *s, const char *sql) {
    error ignored;
    name_table texts = {0};
    bool ok = s->has_state && statement_read_texts(&s->db, sql, &texts, &ignored) && texts.count;
    char *answer = ok ? text_from_span(texts.names[0]) : NULL;
    names_free(&texts);
    return answer;
}

char *session_database(session *s) {
    return ask(s, "SELECT current_schema()");
}

bool session_is_temporary(session *s, const char *name) {
    buf sql = {0};
    buf_add_text(&sql, "SELECT table_name FROM information_schema.tables "
                       "WHERE table_catalog = 'temp' AND lower(table_name) = ");
    sql_add_string(&sql, name);
    char *found = ask(s, buf_text(&sql));
    bool is_found = found != NULL;
    free(found);
    buf_free(&sql);
    return is_found;
}

void session_finish(session *s) {
    if (s->running)
        s->running->rows.close(&s->running->rows);
    s->running = NULL;
    release_tables(s);
}
