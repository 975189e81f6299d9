#include "job/config_transform.h"

#include <strings.h>

#include "base/memory.h"
#include "base/units.h"

static bool set_lambda(void *member, const char *text, error *err) {
    return lambda_arn_read(text, &(region_name){0}, err) && option_text(member, text, err);
}

static bool set_url(void *member, const char *text, error *err) {
    bool is_web = strncasecmp(text, "http://", 7) == 0 || strncasecmp(text, "https://", 8) == 0;
    return ((is_web && !strpbrk(text, " \t\r\n")) ||
            fail(err, ERR_USAGE, "it starts with http:// or https://, and has no spaces")) &&
           option_text(member, text, err);
}

static bool set_timeout(void *member, const char *text, error *err) {
    return duration_parse(text, member, err) &&
           ((*(uint64_t *)member >= 1 && *(uint64_t *)member <= MAX_CALL_SECONDS) ||
            fail(err, ERR_USAGE, "it is between 1s and 15m"));
}

static bool set_retries(void *member, const char *text, error *err) {
    return count_parse(text, member, err) &&
           (*(uint64_t *)member <= MAX_RETRIES ||
            fail(err, ERR_USAGE, "it is at most %d", MAX_RETRIES));
}

static bool set_batch_size(void *member, const char *text, error *err) {
    return option_size(member, text, err) &&
           (*(uint64_t *)member <= MAX_BATCH_BYTES || fail(err, ERR_USAGE, "it is at most 3MiB"));
}

static bool refuse(config_reader *r, const yaml_node *node, const char *text) {
    fail(r->err, ERR_INPUT, "%s", text);
    return yaml_locate(r->path, node->line, r->err);
}

/* A list's items, or a map's as KEY=VALUE. NULL on failure. */
static const char **read_texts(config_reader *r, const yaml_node *node, yaml_kind kind,
                               const char *form) {
    bool ok = node->kind == kind || refuse(r, node, form);
    const char **texts =
        (const char **)arena_allocate(r->memory, (node->count + 1) * sizeof *texts);
    for (size_t i = 0; ok && i < node->count; i++) {
        const yaml_node *item = &node->items[i];
        bool is_sound = item->kind == YAML_TEXT && (kind == YAML_LIST || !strchr(item->key, '='));
        ok = (is_sound || refuse(r, item, form)) &&
             (texts[i] = config_expand(r, item->text, item->line));
        if (ok && kind == YAML_MAP) {
            char *pair = text_format("%s=%s", item->key, texts[i]);
            texts[i] = arena_text(r->memory, span_of(pair));
            free(pair);
        }
    }
    return ok ? texts : NULL;
}

static bool read_command(config_reader *r, const yaml_node *map, transform_function *f) {
    static const char form[] = "a command is a list of a program and its arguments, with no shell, "
                               "as in [python3, parse.py]";
    const yaml_node *command = yaml_item(map, "command"), *variables = yaml_item(map, "env");
    if (!command)
        return !variables || refuse(r, variables, "env is for a command");
    f->folder = arena_text(r->memory, span_of(r->folder));
    return (f->command = read_texts(r, command, YAML_LIST, form)) &&
           ((*f->command && **f->command) || refuse(r, command, form)) &&
           (!variables || (f->variables = read_texts(r, variables, YAML_MAP,
                                                     "env is made of NAME: VALUE pairs")));
}

static bool read_settings(config_reader *r, const yaml_node *map, bool stands_in,
                          transform_function *f) {
    static const option of_any[] = {
        {"url", "URL", NULL, set_url, offsetof(transform_function, url)},
        {"timeout", "TIME", NULL, set_timeout, offsetof(transform_function, timeout_seconds)},
        {0},
    };
    static const option of_stream[] = {
        {"lambda", "ARN", NULL, set_lambda, offsetof(transform_function, lambda)},
        {"retries", "N", NULL, set_retries, offsetof(transform_function, retries)},
        {"batch-size", "SIZE", NULL, set_batch_size, offsetof(transform_function, batch_bytes)},
        {0},
    };
    static const char *const sections[] = {"command", "env", NULL};
    map_form form = {stands_in ? "a function" : "a transform",
                     {{of_any, f}, {stands_in ? NULL : of_stream, f}},
                     sections,
                     .is_secret = true};
    if (!config_read_map(r, map, &form) || !read_command(r, map, f))
        return false;
    if (!f->timeout_seconds)
        f->timeout_seconds = f->lambda ? LAMBDA_CALL_SECONDS : DEFAULT_CALL_SECONDS;
    return !!f->lambda + !!f->url + !!f->command == 1 ||
           refuse(r, map,
                  stands_in ? "a function needs either a url or a command"
                            : "a transform needs one of lambda, url and command");
}

static bool add_function(config_reader *r, const char *name, const yaml_node *map, bool stands_in,
                         bool needs_variables, config *out) {
    transform_function *f = PUSH(out->functions, out->function_count);
    *f = (transform_function){name, .retries = DEFAULT_RETRIES, .batch_bytes = DEFAULT_BATCH_BYTES};
    return read_settings(r, map, stands_in, f) ||
           (!needs_variables && (f->obstacle = config_excuse(r)));
}

bool config_read_transform(config_reader *r, const yaml_node *stream, bool needs_variables,
                           config *out, bool *has_transform) {
    const yaml_node *map = yaml_item(stream, "transform");
    *has_transform = map != NULL;
    return !map || add_function(r, stream->key, map, false, needs_variables, out);
}

bool config_read_functions(config_reader *r, const yaml_node *section, bool needs_variables,
                           config *out) {
    bool ok =
        section->kind == YAML_MAP || section->kind == YAML_NOTHING ||
        refuse(r, section, "write each of the functions as ARN: {url: URL} or {command: [...]}");
    for (size_t i = 0; ok && i < section->count; i++) {
        const yaml_node *entry = &section->items[i];
        ok = (lambda_arn_read(entry->key, &(region_name){0}, r->err) ||
              yaml_locate(r->path, entry->line, r->err)) &&
             add_function(r, entry->key, entry, true, needs_variables, out);
    }
    return ok;
}
