#include "job/config.h"

#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/names.h"
#include "base/units.h"
#include "job/config_forward.h"
#include "job/config_kinesis.h"
#include "job/config_mqtt.h"
#include "job/config_transform.h"
#include "job/config_values.h"
#include "job/engine.h"
#include "job/output_format.h"
#include "job/timetable/job.h"
#include "job/upkeep/jobs.h"
#include "table/publishing/publishing.h"

enum { MAX_BUFFER_SECONDS = 24 * 3600, MAX_QUERY_JOBS = 1000, MAX_JOBS = 1000 };

typedef struct {
    config_reader r;
    config *out;
    config_part part;
    name_table table_names, store_urls, key_ids, secrets;
    size_t own_jobs; /* without those that tables stand for */
} loader;

/* Passes on `ok`. If it is false, the error becomes one about the entry. */
static bool about(loader *l, const char *noun, const yaml_node *entry, bool ok) {
    if (ok)
        return true;
    wrap(l->r.err, "%s %.200s", noun, entry->key);
    return config_locate(l->r.path, entry->line, l->r.err);
}

/* For the reading of what only a server uses. */
static bool if_serving(loader *l, bool ok) {
    return ok || (l->part != CONFIG_WHOLE && config_excuse(&l->r));
}

static bool is_new(name_table *seen, const char *name) {
    size_t count = seen->count;
    return names_add(seen, span_of(name)) == count;
}

static bool read_store(loader *l, const yaml_node *entry) {
    static const option options[] = {
        {"region", "REGION", NULL, option_text, offsetof(store_setting, region)},
        {"endpoint", "URL", NULL, option_text, offsetof(store_setting, endpoint)},
        {"credentials", "FILE", NULL, option_text, offsetof(store_setting, credentials)},
        {0},
    };
    error *err = l->r.err;
    store_setting *s = PUSH(l->out->stores, l->out->store_count);
    if (!(s->url = config_expand(&l->r, entry->key, entry->line)))
        return false;
    size_t len = strlen(s->url);
    const char *plain = arena_text(
        l->r.memory, (span){(const uint8_t *)s->url, len - (len && s->url[len - 1] == '/')});
    if (!config_read_map(&l->r, entry, &(map_form){"a store", {{options, s}}}))
        return false;
    /* An address may have a password in it, so the error does not repeat one. */
    if (strchr(s->url, '@') && strchr(s->url, '@') < strchrnul(s->url + MIN(len, 5), '/')) {
        fail(err, ERR_INPUT,
             "a store's URL cannot hold a key: its cloud's variables and files give it");
        return yaml_locate(l->r.path, entry->line, err);
    }
    return about(l, "store", entry,
                 (!s->endpoint || !strchr(s->endpoint, '@') ||
                  fail(err, ERR_INPUT, "an endpoint cannot hold a user or a password")) &&
                     store_setting_check(s, err) &&
                     (is_new(&l->store_urls, plain) || fail(err, ERR_INPUT, "it is given twice")));
}

static bool set_role(void *member, const char *text, error *err) {
    static const char *const roles[] = {
        [ROLE_INGEST] = "ingest", [ROLE_READ] = "read", [ROLE_ADMIN] = "admin"};
    size_t index;
    if (!option_choose(text, roles, COUNT(roles), &index, err))
        return fail(err, ERR_USAGE, "it is ingest, read or admin");
    *(optional_count *)member = (optional_count){true, index};
    return true;
}

/* It has to fit in an HTTP header. */
static bool check_credential(const char *what, const char *text, size_t limit, error *err) {
    if (!text)
        return fail(err, ERR_INPUT, "it needs a %s", what);
    for (const char *c = text; *c; c++)
        if ((uint8_t)*c <= ' ' || (uint8_t)*c > '~')
            return fail(err, ERR_INPUT,
                        "its %s has a space, a line end or a character outside ASCII", what);
    return strlen(text) <= limit ||
           fail(err, ERR_INPUT, "its %s is longer than %zu characters", what, limit);
}

static bool read_key(loader *l, const yaml_node *entry) {
    typedef struct {
        optional_count role;
        const char *id, *secret;
    } key_settings;
    static const option options[] = {
        {"role", "ROLE", NULL, set_role, offsetof(key_settings, role)},
        {"id", "ID", NULL, option_text, offsetof(key_settings, id)},
        {"secret", "SECRET", NULL, option_text, offsetof(key_settings, secret)},
        {0},
    };
    error *err = l->r.err;
    key_settings k = {.id = entry->key};
    if (entry->kind != YAML_MAP) {
        fail(err, ERR_INPUT, "a key is written NAME: {role: ROLE, id: ID, secret: SECRET}");
        return yaml_locate(l->r.path, entry->line, err);
    }
    if (!config_read_map(&l->r, entry, &(map_form){"a key", {{options, &k}}, .is_secret = true}))
        return false;
    *PUSH(l->out->keys, l->out->key_count) =
        (config_key){entry->key, k.id, k.secret, (key_role)k.role.value};
    bool ok =
        (k.role.is_set || fail(err, ERR_INPUT, "it needs a role: ingest, read or admin")) &&
        check_credential("id", k.id, MAX_KEY_ID_BYTES, err) &&
        (!strpbrk(k.id, ":/,") || fail(err, ERR_INPUT, "its id cannot have : / or , in it")) &&
        check_credential("secret", k.secret, MAX_KEY_SECRET_BYTES, err) &&
        (is_new(&l->key_ids, k.id) || fail(err, ERR_INPUT, "another key has the same id")) &&
        (is_new(&l->secrets, k.secret) || fail(err, ERR_INPUT, "another key has the same secret"));
    return about(l, "key", entry, ok);
}

static bool set_publish(void *member, const char *text, error *err) {
    static const char *const catalogs[] = {"glue"};
    size_t index;
    return *(bool *)member = option_choose(text, catalogs, COUNT(catalogs), &index, err);
}

static bool check_table(const config_table *t, error *err) {
    conversion c;
    bool ok = conversion_open(&t->settings, &c, err);
    conversion_close(&c);
    return ok;
}

/* A variable that is not set stops only the commands that load into the table or run jobs. */
static bool if_used(loader *l, config_table *t, bool ok) {
    return ok || (l->part == CONFIG_WITHOUT_KEYS && (t->obstacle = config_excuse(&l->r)));
}

static bool read_table(loader *l, const yaml_node *entry) {
    static const option options[] = {
        {"location", "FOLDER", NULL, option_text, offsetof(config_table, location)},
        {"publish", "CATALOG", NULL, set_publish, offsetof(config_table, is_published)},
        {0},
    };
    static const char *const upkeep[] = {UPKEEP_KEYS, NULL};
    error *err = l->r.err;
    config_table *t = PUSH(l->out->tables, l->out->table_count);
    t->line = entry->line;
    t->settings.written = entry->kind == YAML_MAP ? entry : NULL;
    map_form form = {"a table",
                     {{options, t},
                      {table_format_options, &t->settings.format},
                      {csv_options, &t->settings.format},
                      {schema_options, &t->settings},
                      {shaping_options, &t->settings},
                      {writing_options, &t->settings},
                      {querying_options, &t->settings},
                      {resource_options, &t->settings}},
                     .sections = upkeep};
    if (!table_name_parse(entry->key, &t->name, err))
        return yaml_locate(l->r.path, entry->line, err);
    bool ok = about(l, "table", entry,
                    is_new(&l->table_names, t->name.text) ||
                        fail(err, ERR_INPUT, "it is given twice, in another spelling")) &&
              if_used(l, t, config_read_map(&l->r, entry, &form));
    for (size_t i = 0; ok && i < entry->count; i++)
        ok = if_used(l, t, upkeep_read_key(&l->r, &entry->items[i], &t->name, l->out));
    return ok &&
           about(l, "table", entry,
                 t->obstacle || !t->is_published || (t->location && is_s3_url(t->location)) ||
                     fail(err, ERR_INPUT, "publish: glue needs a location on s3://")) &&
           (l->part != CONFIG_WHOLE || about(l, "table", entry, check_table(t, err)));
}

static bool set_age(void *member, const char *text, error *err) {
    return duration_parse(text, member, err) &&
           ((*(uint64_t *)member >= 1 && *(uint64_t *)member <= MAX_BUFFER_SECONDS) ||
            fail(err, ERR_USAGE, "%s is not between 1s and 24h", text));
}

static bool read_stream(loader *l, const yaml_node *entry) {
    static const option options[] = {
        {"table", "TABLE", NULL, option_table, offsetof(config_stream, table)},
        {"source", "NAME", NULL, option_text, offsetof(config_stream, source)},
        {"buffer-size", "SIZE", NULL, option_size, offsetof(config_stream, buffer_bytes)},
        {"buffer-age", "TIME", NULL, set_age, offsetof(config_stream, buffer_seconds)},
        {0},
    };
    config_stream *s = PUSH(l->out->streams, l->out->stream_count);
    *s = (config_stream){.name = entry->key,
                         .buffer_bytes = DEFAULT_BUFFER_BYTES,
                         .buffer_seconds = DEFAULT_BUFFER_SECONDS,
                         .line = entry->line};
    bool is_unneeded = l->part != CONFIG_WHOLE;
    bool ok = (stream_name_check(s->name, l->r.err) || yaml_locate(l->r.path, s->line, l->r.err)) &&
              config_read_map(&l->r, entry,
                              &(map_form){"a stream",
                                          {{options, s, is_unneeded},
                                           {filter_options, &s->filter, is_unneeded}},
                                          (const char *const[]){"transform", "dedup", NULL}}) &&
              if_serving(l, config_read_dedup(&l->r, entry, &s->dedup)) &&
              config_read_transform(&l->r, entry, !is_unneeded, l->out, &s->has_transform) &&
              (is_unneeded || config_check_filter(&l->r, entry, &s->filter));
    s->has_table = *s->table.text;
    return ok;
}

static bool read_kinesis(loader *l, const yaml_node *entry) {
    return if_serving(
        l, config_read_kinesis(&l->r, entry, PUSH(l->out->kinesis, l->out->kinesis_count)));
}

static bool read_job(loader *l, const yaml_node *entry) {
    return about(l, "job", entry,
                 l->own_jobs++ < MAX_JOBS ||
                     fail(l->r.err, ERR_INPUT, "there are at most %d jobs", MAX_JOBS)) &&
           job_read(&l->r, entry, l->part == CONFIG_WITHOUT_KEYS,
                    PUSH(l->out->jobs, l->out->job_count));
}

typedef bool entry_reader(loader *l, const yaml_node *entry);

/* Entries without settings may be a list of names, or one name. */
static bool read_section(loader *l, const yaml_node *section, entry_reader *read) {
    bool is_one = section->kind == YAML_TEXT, ok = true;
    name_table seen = {0};
    for (size_t i = 0; ok && i < (is_one ? 1 : section->count); i++) {
        const yaml_node *item = is_one ? section : &section->items[i];
        if (section->kind == YAML_MAP) {
            ok = read(l, item);
        } else if (item->kind == YAML_TEXT && is_new(&seen, item->text)) {
            ok = read(l, &(yaml_node){.key = item->text, .line = item->line});
        } else {
            fail(l->r.err, ERR_INPUT,
                 "write each of the %s once, as NAME: and then its settings, with no - before it",
                 section->key);
            ok = yaml_locate(l->r.path, item->line, l->r.err);
        }
    }
    names_free(&seen);
    return ok;
}

static bool set_folder(void *member, const char *text, error *err) {
    return option_text(member, text, err) &&
           (!strstr(text, "://") ||
            fail(err, ERR_USAGE, "it is a folder on this machine, not a URL"));
}

static bool set_time_limit(void *member, const char *text, error *err) {
    return duration_parse(text, member, err) &&
           (*(uint64_t *)member >= 1 || fail(err, ERR_USAGE, "it is at least 1s"));
}

static bool set_query_memory(void *member, const char *text, error *err) {
    return option_size(member, text, err) &&
           (*(uint64_t *)member >= MIN_QUERY_MEMORY ||
            fail(err, ERR_USAGE, "a query needs at least %s", size_text(MIN_QUERY_MEMORY).text));
}

static bool set_job_count(void *member, const char *text, error *err) {
    return option_positive(member, text, err) &&
           (*(uint64_t *)member <= MAX_QUERY_JOBS ||
            fail(err, ERR_USAGE, "it is at most %d", MAX_QUERY_JOBS));
}

static bool set_engine(void *member, const char *text, error *err) {
    return (!engine_takes_ddl(text) ||
            fail(err, ERR_USAGE, "it is Trino's address: trino://HOST")) &&
           engine_check(text, err) && option_text(member, text, err);
}

static bool read_queries(loader *l, const yaml_node *section) {
    static const option options[] = {
        {"time-limit", "TIME", NULL, set_time_limit, offsetof(query_limits, seconds)},
        {"spill", "SIZE", NULL, option_size, offsetof(query_limits, spill)},
        {"result-size", "SIZE", NULL, option_size, offsetof(query_limits, result_size)},
        {"concurrency", "N", NULL, set_job_count, offsetof(query_limits, concurrency)},
        {"queue", "N", NULL, set_job_count, offsetof(query_limits, queue)},
        {"history-time", "TIME", NULL, set_time_limit, offsetof(query_limits, history_seconds)},
        {"history-size", "SIZE", NULL, option_size, offsetof(query_limits, history_size)},
        {"engine", "URL", NULL, set_engine, offsetof(query_limits, engine)},
        {0},
    };
    static const option for_jobs_too[] = {
        {"memory", "SIZE", NULL, set_query_memory, offsetof(query_limits, memory)}, {0}};
    query_limits *limits = &l->out->queries;
    map_form form = {"queries",
                     {{options, limits, l->part != CONFIG_WHOLE},
                      {for_jobs_too, limits, l->part == CONFIG_WITHOUT_KEYS}}};
    return config_read_map(&l->r, section, &form);
}

static bool read_root(loader *l, const yaml_node *root) {
    static const option of_server[] = {
        {"listen", "HOST:PORT", NULL, option_text, offsetof(config, listen)},
        {"tls-cert", "FILE", NULL, option_text, offsetof(config, tls_cert)},
        {"tls-key", "FILE", NULL, option_text, offsetof(config, tls_key)},
        {"job-concurrency", "N", NULL, set_job_count, offsetof(config, job_concurrency)},
        {0},
    };
    static const option options[] = {
        {"local-buckets", "FOLDER", NULL, set_folder, offsetof(config, local_buckets)},
        {"threads", "N", NULL, option_threads, offsetof(config, threads)},
        {"memory", "SIZE", NULL, option_memory, offsetof(config, memory)},
        {0},
    };
    static const char *const sections[] = {"stores",  "keys",    "tables",  "streams",
                                           "kinesis", "jobs",    "queries", "functions",
                                           "mqtt",    "forward", NULL};
    static entry_reader *const readers[] = {read_store,  read_key,     read_table,
                                            read_stream, read_kinesis, read_job};
    map_form form = {
        "the file", {{of_server, l->out, l->part != CONFIG_WHOLE}, {options, l->out}}, sections};
    bool ok = config_read_map(&l->r, root, &form);
    for (size_t i = 0; ok && i < root->count; i++) {
        ok = strcmp(root->items[i].key, "queries") != 0 || read_queries(l, &root->items[i]);
        if (ok && strcmp(root->items[i].key, "functions") == 0)
            ok = config_read_functions(&l->r, &root->items[i], l->part == CONFIG_WHOLE, l->out);
        if (ok && strcmp(root->items[i].key, "mqtt") == 0)
            ok = if_serving(
                l, config_read_mqtt(&l->r, &root->items[i], &l->out->listeners[PROTOCOL_MQTT]));
        if (ok && strcmp(root->items[i].key, "forward") == 0)
            ok = if_serving(l, config_read_listener(&l->r, &root->items[i], &forward_form,
                                                    &l->out->listeners[PROTOCOL_FORWARD]));
        for (size_t s = 0; ok && s < COUNT(readers); s++)
            if (strcmp(root->items[i].key, sections[s]) == 0 &&
                (readers[s] != read_key || l->part == CONFIG_WHOLE))
                ok = read_section(l, &root->items[i], readers[s]);
    }
    return ok && jobs_check_order(l->out, l->r.err);
}

bool config_read_again(const config *earlier, config_part part, config *out, error *err) {
    *out = (config){0};
    if (!earlier->path)
        return true;
    out->path = arena_text(&out->text, span_of(earlier->path));
    out->source = arena_copy(&out->text, earlier->source);
    char *folder = path_parent(out->path);
    loader l = {{out->path, folder, &out->text, &out->variables, err}, out, part};
    yaml_node root;
    bool ok = yaml_parse(out->path, out->source, &out->text, &root, err) &&
              (read_root(&l, &root) || config_hide_variables(&out->variables, err));
    names_free(&l.table_names);
    names_free(&l.store_urls);
    names_free(&l.key_ids);
    names_free(&l.secrets);
    free(folder);
    if (!ok)
        config_free(out);
    return ok;
}

bool config_load(const char *path, config_part part, config *out, error *err) {
    *out = (config){0};
    if (!path && faccessat(AT_FDCWD, DEFAULT_CONFIG_PATH, F_OK, AT_SYMLINK_NOFOLLOW) != 0)
        return true;
    path = path ? path : DEFAULT_CONFIG_PATH;
    buf text = {0};
    bool ok = yaml_read_text(path, &text, err) &&
              config_read_again(&(config){path, buf_span(&text)}, part, out, err);
    buf_free(&text);
    return ok;
}

void config_free(config *c) {
    for (size_t i = 0; i < c->job_count; i++)
        job_free(&c->jobs[i]);
    free(c->jobs);
    for (size_t i = 0; i < c->table_count; i++) {
        options_free(shaping_options, &c->tables[i].settings);
        options_free(writing_options, &c->tables[i].settings);
    }
    free(c->stores);
    free(c->keys);
    free(c->tables);
    free(c->streams);
    free(c->functions);
    free(c->kinesis);
    names_free(&c->variables);
    arena_free(&c->text);
    *c = (config){0};
}

const config_table *config_find_table(const config *c, const table_name *name) {
    for (size_t i = 0; i < c->table_count; i++)
        if (strcmp(c->tables[i].name.text, name->text) == 0)
            return &c->tables[i];
    return NULL;
}

void config_use_stores(const config *c) {
    error err;
    bool were_checked = buckets_configure(c->stores, c->store_count, &err);
    assert(were_checked);
    functions_configure(c->functions, c->function_count);
    publishing_setting *tables = NEW_ARRAY(publishing_setting, c->table_count);
    size_t count = 0;
    for (const config_table *t = c->tables; t < c->tables + c->table_count; t++)
        if (!t->obstacle)
            tables[count++] = (publishing_setting){t->name, t->is_published};
    publishing_configure(tables, count);
    free(tables);
}
