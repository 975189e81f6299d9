#include "convert/jq_program.h"

#include <jq.h>
#include <pthread.h>

#include "base/buf.h"
#include "base/memory.h"

struct jq_program {
    jq_state *state;
    jv path;
    bool reads_only_path, has_result;
    buf result;
    char *first_failure;
};

/* Takes the message. Only its first line is kept: the rest quotes the wrapped program. */
static void note_failure(void *program, jv message) {
    jq_program *p = program;
    if (jv_get_kind(message) != JV_KIND_STRING)
        message = jv_dump_string(message, 0);
    const char *text = jv_string_value(message), *place = strstr(text, " at <top-level>");
    if (span_starts_with(span_of(text), SPAN("jq: error: ")))
        text += strlen("jq: error: ");
    size_t len = place ? (size_t)(place - text) : strcspn(text, "\n");
    if (!p->first_failure)
        p->first_failure = text_format("%.*s", (int)MIN(len, 200), text);
    jv_free(message);
}

/* `$path | ...` gives one answer for a whole file. */
static bool starts_from_path(const char *text) {
    text += strspn(text, " ");
    if (strncmp(text, "$path", 5) != 0)
        return false;
    text += 5 + strspn(text + 5, " ");
    return !*text || (text[0] == '|' && text[1] != '=');
}

jq_program *jq_program_new(const char *text, error *err) {
    /* libjq sets up shared state on first use, without a lock of its own. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    jq_program *p = NEW(jq_program);
    /* `$path` comes in beside the record, so that a new file needs no new compilation. */
    char *wrapped = text_format(".[1] as $path | .[0] | (%s\n)", text);
    pthread_mutex_lock(&lock);
    *p = (jq_program){allocated(jq_init()), jv_null(), .reads_only_path = starts_from_path(text)};
    jq_set_error_cb(p->state, note_failure, p);
    bool ok = jq_compile(p->state, wrapped);
    pthread_mutex_unlock(&lock);
    free(wrapped);
    if (ok)
        return p;
    fail(err, ERR_USAGE, "jq: %s", p->first_failure ? p->first_failure : "it does not compile");
    jq_program_free(p);
    return NULL;
}

void jq_program_free(jq_program *p) {
    if (!p)
        return;
    jq_teardown(&p->state);
    jv_free(p->path);
    buf_free(&p->result);
    free(p->first_failure);
    free(p);
}

void jq_program_set_path(jq_program *p, const char *path) {
    jv_free(p->path);
    p->path = jv_string(path);
    p->has_result = false;
}

span jq_program_run(void *program, span record) {
    jq_program *p = program;
    if (p->reads_only_path && p->has_result)
        return buf_span(&p->result);
    jv value =
        p->reads_only_path ? jv_null() : jv_parse_sized((const char *)record.ptr, (int)record.len);
    if (jv_is_valid(value)) {
        jq_start(p->state, jv_array_append(jv_array_append(jv_array(), value), jv_copy(p->path)),
                 0);
        value = jq_next(p->state);
    }
    p->result.len = 0;
    p->has_result = true;
    if (jv_is_valid(value)) {
        value = jv_dump_string(value, 0);
        buf_add_text(&p->result, jv_string_value(value));
        buf_text(&p->result);
    } else if (jv_invalid_has_msg(jv_copy(value))) {
        note_failure(p, jv_invalid_get_msg(jv_copy(value)));
    }
    jv_free(value);
    return buf_span(&p->result);
}

const char *jq_program_first_failure(const jq_program *p) {
    return p->first_failure;
}
