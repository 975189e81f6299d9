#include "job/config_values.h"

#include <unistd.h>

#include "base/buf.h"
#include "base/memory.h"
#include "base/suggest.h"
#include "job/preset.h"
#include "schema/builtin.h"
#include "store/google/access.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
enum { MAX_VARIABLE_BYTES = 64 * 1000, SHORTEST_HIDDEN = 6 };

bool config_locate(const char *path, int line, error *err) {
    char *to = err->text;
    for (const char *from = err->text; *from; from++) {
        bool starts_word = to == err->text || to[-1] == ' ';
        if (starts_word && from[0] == '-' && from[1] == '-' && from[2] >= 'a' && from[2] <= 'z')
            from += 2;
        *to++ = *from;
    }
    *to = 0;
    return yaml_locate(path, line, err);
}

void config_hide_in_text(const name_table *variables, const char *text, buf *out) {
    while (*text) {
        /* The longest, as one value may be the start of another. */
        const char *found = NULL;
        size_t len = SHORTEST_HIDDEN - 1;
        for (size_t i = 0; i < variables->count; i++) {
            const char *name = (const char *)variables->names[i].ptr, *value = getenv(name);
            if (value && *value == *text && strlen(value) > len &&
                strncmp(text, value, strlen(value)) == 0) {
                found = name;
                len = strlen(value);
            }
        }
        if (found)
            buf_printf(out, "${%s}", found);
        else
            buf_add_byte(out, (uint8_t)*text);
        text += found ? len : 1;
    }
}

bool config_hide_variables(const name_table *variables, error *err) {
    buf text = {0};
    config_hide_in_text(variables, err->text, &text);
    fail(err, err->code, "%s", buf_text(&text));
    buf_free(&text);
    return false;
}

static const char *keep(config_reader *r, char *text) {
    const char *kept = arena_text(r->memory, span_of(text));
    free(text);
    return kept;
}

/* `*text` is just after the ${. */
static bool add_variable(config_reader *r, const char **text, buf *out) {
    error *err = r->err;
    size_t len = strspn(*text, NAME_LETTERS);
    if (!len || (*text)[len] != '}')
        return fail(err, ERR_INPUT,
                    "a variable is ${NAME}, with letters, digits and _; write $${ for a plain ${");
    char *name = text_from_span((span){(const uint8_t *)*text, len});
    const char *value = getenv(name);
    names_add(r->variables, (span){(const uint8_t *)name, len + 1});
    if (value)
        buf_add_text(out, value);
    else
        fail(err, ERR_INPUT, "the environment variable %s is not set", name);
    r->lacks_variable = !value;
    free(name);
    *text += len + 1;
    return value != NULL;
}

const char *config_expand(config_reader *r, const char *text, int line) {
    buf out = {0};
    size_t limit = strlen(text) + MAX_VARIABLE_BYTES;
    bool ok = true;
    while (ok && *text) {
        if (text[0] == '$' && text[1] == '{') {
            text += 2;
            ok = add_variable(r, &text, &out) &&
                 (out.len <= limit ||
                  fail(r->err, ERR_INPUT, "its variables are over %d bytes", MAX_VARIABLE_BYTES));
        } else if (strncmp(text, "$${", 3) == 0) {
            buf_add_text(&out, "${");
            text += 3;
        } else {
            buf_add_byte(&out, (uint8_t)*text++);
        }
    }
    const char *expanded = ok ? arena_text(r->memory, span_of(buf_text(&out))) : NULL;
    buf_free(&out);
    if (!ok)
        yaml_locate(r->path, line, r->err);
    return expanded;
}

const char *config_excuse(config_reader *r) {
    if (!r->lacks_variable)
        return NULL;
    r->lacks_variable = false;
    return arena_text(r->memory, span_of(r->err->text));
}

static const char *beside_file(config_reader *r, const char *path) {
    const char *home = getenv("HOME");
    if (home && strncmp(path, "~/", 2) == 0)
        return keep(r, text_format("%s%s", home, path + 1));
    if (!*path || *path == '/' || strstr(path, "://"))
        return path;
    return keep(r, text_format("%s/%s", r->folder, path));
}

static const char *resolve(config_reader *r, const option *o, const char *text) {
    error ignored;
    /* A key that was pasted there is left as it is, to be refused without being shown. */
    if (strcmp(o->name, "credentials") == 0)
        return span_starts_with(span_of(text), SPAN(SECRETS_MANAGER_SCHEME)) ||
                       !google_credentials_check(text, &ignored)
                   ? text
                   : beside_file(r, text);
    if (strcmp(o->value, "FILE") == 0 || strcmp(o->value, "FOLDER") == 0)
        return beside_file(r, text);
    if (strcmp(o->value, "PRESET") == 0)
        return preset_find(text) ? text : beside_file(r, text);
    if (strcmp(o->value, "SCHEMA") != 0 || builtin_schema_text(text))
        return text;
    const char *path = beside_file(r, text);
    /* A file of that name in the working folder must not stand in for it. */
    return access(path, F_OK) == 0 || access(text, F_OK) == 0 ? path : text;
}

static bool set_flag(void *member, const char *text, error *err) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    size_t index;
    if (!option_choose(text, words, COUNT(words), &index, err))
        return fail(err, ERR_USAGE, "\"%s\" is not true or false", text);
    *(bool *)member = index % 2;
    return true;
}

bool config_read_value(config_reader *r, const yaml_node *node, const option *o, void *member) {
    if (node->kind != YAML_TEXT) {
        fail(r->err, ERR_INPUT, "%s needs %s", o->name,
             node->kind == YAML_NOTHING ? "a value"
             : node->kind == YAML_LIST  ? "one value, not a list"
                                        : "text, not a map: put quotes around it");
        return yaml_locate(r->path, node->line, r->err);
    }
    const char *text = config_expand(r, node->text, node->line);
    if (!text)
        return false;
    if (o->value ? o->set(member, resolve(r, o, text), r->err) : set_flag(member, text, r->err))
        return true;
    wrap(r->err, "%s", o->name);
    return yaml_locate(r->path, node->line, r->err);
}

static bool set_option(config_reader *r, const option *o, void *settings, const yaml_node *node) {
    void *member = (char *)settings + o->offset;
    if (o->set != option_list || node->kind == YAML_TEXT || node->kind == YAML_MAP)
        return config_read_value(r, node, o, member);
    bool ok = true;
    for (size_t i = 0; ok && i < node->count; i++)
        ok = config_read_value(r, &node->items[i], o, member);
    return ok;
}

static bool is_among(const char *const *words, suggestion *near) {
    for (; words && *words; words++) {
        if (strcmp(*words, near->typed) == 0)
            return true;
        suggest_offer(near, *words);
    }
    return false;
}

static void refuse_key(const map_form *form, const suggestion *near, error *err) {
    /* Without a space after its colon, a value becomes part of its key. */
    int len = (int)MIN(strcspn(near->typed, ":= "), 100);
    buf text = {0};
    if (form->is_secret)
        buf_printf(&text, "unknown key in %s (not shown, as it may be part of a secret)",
                   form->what);
    else
        buf_printf(&text, "unknown key \"%.*s\" in %s", len, near->typed, form->what);
    if (near->typed[len] == ':' || near->typed[len] == '=')
        buf_add_text(&text, ": write KEY: VALUE, with a space after the colon");
    else if (near->best)
        buf_printf(&text, ": did you mean %s?", near->best);
    fail(err, ERR_INPUT, "%s", buf_text(&text));
    buf_free(&text);
}

static bool read_item(config_reader *r, const yaml_node *item, const map_form *form) {
    suggestion near = {.typed = item->key};
    if (is_among(form->sections, &near))
        return true;
    for (const key_group *g = form->groups; g < form->groups + COUNT(form->groups) && g->table; g++)
        for (const option *o = g->table; o->name; o++) {
            if (strcmp(o->name, item->key) == 0)
                return set_option(r, o, g->settings, item) || (g->is_unneeded && config_excuse(r));
            suggest_offer(&near, o->name);
        }
    refuse_key(form, &near, r->err);
    return yaml_locate(r->path, item->line, r->err);
}

bool config_read_map(config_reader *r, const yaml_node *map, const map_form *form) {
    if (map->kind == YAML_TEXT || map->kind == YAML_LIST) {
        fail(r->err, ERR_INPUT, "%s is made of KEY: VALUE pairs, with a space after each colon",
             form->what);
        return yaml_locate(r->path, map->line, r->err);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < map->count; i++)
        ok = read_item(r, &map->items[i], form);
    return ok;
}
