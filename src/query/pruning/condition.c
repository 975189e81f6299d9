#include "query/pruning/condition.h"

bool condition_write(const condition *c, test_writer *write, const void *context, buf *sql) {
    if (c->kind == CONDITION_TEST)
        return write(c, context, sql);
    bool is_all = c->kind == CONDITION_ALL, is_written = !is_all;
    size_t start = sql->len;
    buf_add_text(sql, is_all ? "(true" : "(false");
    for (const condition *part = c->parts; part && (is_all || is_written); part = part->next) {
        size_t before = sql->len;
        buf_add_text(sql, is_all ? " AND " : " OR ");
        if (condition_write(part, write, context, sql)) {
            is_written = true;
        } else {
            sql->len = before;
            is_written &= is_all;
        }
    }
    buf_add_byte(sql, ')');
    if (!is_written)
        sql->len = start;
    return is_written;
}

void condition_add_guarded(buf *sql, const char *test) {
    buf_printf(sql, "coalesce(TRY((%s) IS TRUE), true)", test);
}

bool write_known_test(const condition *test, const void *known, buf *sql) {
    if (test->keys & ~*(const key_set *)known)
        return false;
    condition_add_guarded(sql, test->sql);
    return true;
}

/* As `day < 'a'` and `day >= 'a'` do. */
static bool cover_all_values(const condition *a, const condition *b) {
    if (!a->sign || !b->sign || a->key != b->key || strcmp(a->constants[0], b->constants[0]) != 0)
        return false;
    return (strchr(a->sign, '<') || strchr(b->sign, '<')) &&
           (strchr(a->sign, '=') || strchr(b->sign, '=')) &&
           (strchr(a->sign, '>') || strchr(b->sign, '>'));
}

static bool is_tautology(const condition *any) {
    for (const condition *a = any->parts; a; a = a->next)
        for (const condition *b = any->parts; b && a->sign && *a->sign != '='; b = b->next)
            if (cover_all_values(a, b))
                return true;
    return false;
}

void condition_add_is_unfiltered(const condition *c, buf *sql) {
    bool is_all = c->kind == CONDITION_ALL;
    if (c->kind == CONDITION_TEST) {
        if (!write_known_test(c, &(key_set){0}, sql))
            buf_add_text(sql, c->is_vacuous ? "true" : "false");
        return;
    }
    buf_add_text(sql, is_all || is_tautology(c) ? "(true" : "(false");
    for (const condition *part = c->parts; part; part = part->next) {
        buf_add_text(sql, is_all ? " AND " : " OR ");
        condition_add_is_unfiltered(part, sql);
    }
    buf_add_byte(sql, ')');
}

bool condition_add_values(const condition *c, size_t key, buf *sql) {
    if (c->kind == CONDITION_TEST) {
        bool is_equality = c->sign && *c->sign == '=' && c->key == key && !c->cast;
        for (size_t i = 0; is_equality && i < c->constant_count; i++)
            buf_printf(sql, ", %s", c->constants[i]);
        return is_equality;
    }
    bool is_any = c->kind == CONDITION_ANY;
    size_t start = sql->len;
    for (const condition *part = c->parts; part; part = part->next)
        if (condition_add_values(part, key, sql) != is_any) {
            sql->len = is_any ? start : sql->len;
            return !is_any;
        }
    return is_any;
}
