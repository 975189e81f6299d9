#include "convert/jq_program.h"

#include <ctype.h>
#include <jq.h>
#include <pthread.h>

#include "base/buf.h"
#include "base/memory.h"
#include "convert/jq_reads.h"
#include "convert/jq_value.h"
#include "json/escape.h"
#include "json/path.h"

enum { MEMO_ENTRIES = 4096, MEMO_BYTES = 256 * KIB };

/* Recent results, by the members that gave them. */
typedef struct {
    name_table inputs;
    span results[MEMO_ENTRIES];
    arena text;
    size_t bytes;
} memo;

struct jq_program {
    jq_state *state;
    jv path;
    bool takes_path, reads_whole, reads_clock;
    name_table reads;
    buf picked, result;
    jq_values values;
    memo known;
    char *first_failure;
};

static void forget(memo *m) {
    names_clear(&m->inputs);
    arena_reset(&m->text);
    m->bytes = 0;
}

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

/* As the start of a word, so that `// "unknown"` does not count. */
static bool mentions_now(const char *text) {
    const char *p = strstr(text, "now");
    while (p && p > text && isalpha((uint8_t)p[-1]))
        p = strstr(p + 1, "now");
    return p != NULL;
}

jq_program *jq_program_new(const char *text, error *err) {
    /* libjq sets up shared state on first use, without a lock of its own. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    jq_program *p = NEW(jq_program);
    /* `$path` comes in beside the record, so that a new file needs no new compilation. */
    p->takes_path = strstr(text, "$path") != NULL;
    char *wrapped = text_format("%s(%s\n)", p->takes_path ? ".[1] as $path | .[0] | " : "", text);
    pthread_mutex_lock(&lock);
    p->state = allocated(jq_init());
    p->path = jv_null();
    jq_set_error_cb(p->state, note_failure, p);
    bool ok = jq_compile(p->state, wrapped);
    pthread_mutex_unlock(&lock);
    free(wrapped);
    if (ok) {
        p->reads_whole = !jq_find_reads(text, &p->reads);
        p->reads_clock = mentions_now(text);
        return p;
    }
    fail(err, ERR_USAGE, "jq: %s", p->first_failure ? p->first_failure : "it does not compile");
    jq_program_free(p);
    return NULL;
}

void jq_program_free(jq_program *p) {
    if (!p)
        return;
    jq_teardown(&p->state);
    jv_free(p->path);
    ISA_CALL(jq_values_free)(&p->values);
    names_free(&p->reads);
    buf_free(&p->picked);
    buf_free(&p->result);
    names_free(&p->known.inputs);
    arena_free(&p->known.text);
    free(p->first_failure);
    free(p);
}

const name_table *jq_program_reads(const jq_program *p) {
    return p->reads_whole ? NULL : &p->reads;
}

void jq_program_set_path(jq_program *p, const char *path) {
    jv_free(p->path);
    p->path = jv_string(path);
    if (p->takes_path)
        forget(&p->known);
}

/* Takes the value. */
static span evaluate(jq_program *p, jv value) {
    if (jv_is_valid(value)) {
        jq_start(p->state, p->takes_path ? JV_ARRAY(value, jv_copy(p->path)) : value, 0);
        value = jq_next(p->state);
    }
    p->result.len = 0;
    if (jv_get_kind(value) == JV_KIND_STRING) {
        json_add_string(&p->result, jq_text_of(value));
    } else if (jv_is_valid(value)) {
        value = jv_dump_string(value, 0);
        buf_add_span(&p->result, jq_text_of(value));
    } else if (jv_invalid_has_msg(jv_copy(value))) {
        note_failure(p, jv_invalid_get_msg(jv_copy(value)));
    }
    jv_free(value);
    buf_text(&p->result);
    return buf_span(&p->result);
}

static span evaluate_picked(jq_program *p) {
    buf_text(&p->picked);
    return evaluate(p, ISA_CALL(jq_value_read)(&p->values, p->picked.ptr));
}

static span recall_or_evaluate(jq_program *p) {
    memo *m = &p->known;
    span text = buf_span(&p->picked);
    if (m->inputs.count == MEMO_ENTRIES || m->bytes > MEMO_BYTES)
        forget(m);
    size_t count = m->inputs.count, number = names_add(&m->inputs, text);
    if (number == count) {
        span result = evaluate_picked(p);
        m->results[number] = (span){(const uint8_t *)arena_text(&m->text, result), result.len};
        m->bytes += text.len + result.len;
    }
    return m->results[number];
}

span jq_program_run(void *program, span record) {
    jq_program *p = program;
    p->picked.len = 0;
    if (!p->reads_whole && !p->reads.count)
        buf_add_text(&p->picked, "{}");
    else if (!ISA_CALL(pick_members)(record, jq_program_reads(p), &p->picked))
        return evaluate(p, jv_parse_sized((const char *)record.ptr, (int)record.len));
    return p->reads_whole || p->reads_clock ? evaluate_picked(p) : recall_or_evaluate(p);
}

const char *jq_program_first_failure(const jq_program *p) {
    return p->first_failure;
}
