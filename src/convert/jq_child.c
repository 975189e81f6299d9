#include "convert/jq_child.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "convert/jq_wire.h"
#include "json/framing.h"

/* CPU time, in microseconds. A request may take REQUEST_TIME, and one more for each of its bytes.
 * In all, a program has FIRST_ALLOWANCE, and earns RECORD_EARNINGS and the same one a byte by each
 * record that it finishes: so a rare runaway costs only its own record, and a program that always
 * runs away is soon not asked again. */
enum {
    COMPILE_TIME = 1000000,
    REQUEST_TIME = 100000,
    FIRST_ALLOWANCE = 2000000,
    RECORD_EARNINGS = 1000,
};
/* A filter has whole records to build, and so more time. */
enum { FILTER_REQUEST_TIME = 250000, FILTER_BYTE_TIME = 2, FILTER_ALLOWANCE = 3000000 };
enum { BATCH_BYTES = 128 << 10, BATCH_RECORDS = 1024 };

struct jq_child {
    char *text, *first_failure;
    jq_use use;
    bool is_uncompiled;
    const char *last_end; /* why the last process ended */
    int pid, fd;          /* no process while `pid` is 0 */
    int64_t allowance;
    error fault;
    jq_message request, reply;

    const record_text *expected;
    size_t next_part;
    /* Records that were sent ahead, and the results of those from `next_sent` on. */
    span sent[BATCH_RECORDS];
    size_t sent_count, next_sent;
    jq_message batch_reply;
    span results;
};

static void note_failure(jq_child *c, span reason) {
    if (!c->first_failure && reason.len)
        c->first_failure = text_from_span(reason);
}

/* Gives the signal that ended it, or 0. */
static int reap(jq_child *c) {
    int status = 0;
    close(c->fd);
    while (waitpid(c->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    c->pid = 0;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static bool exchange(jq_child *c, const jq_message *request, jq_message *reply) {
    if (jq_message_send(c->fd, request) && jq_message_receive(c->fd, reply)) {
        c->allowance -= reply->micros;
        return true;
    }
    c->allowance -= request->micros;
    int ended_by = reap(c);
    if (ended_by == SIGKILL)
        return fail(&c->fault, ERR_IO, "something else killed the process that ran jq");
    c->last_end = ended_by == SIGPROF ? "it took too long" : "it ran out of memory";
    note_failure(c, span_of(c->last_end));
    return false;
}

/* Whether there is a process to ask. */
static bool make_ready(jq_child *c) {
    if (c->fault.code || c->allowance <= 0)
        return false;
    if (c->pid)
        return true;
    if (!jq_process_start(&c->pid, &c->fd, &c->fault))
        return false;
    if (!jq_message_receive(c->fd, &c->reply)) {
        reap(c);
        return fail(&c->fault, ERR_IO, "the process for jq did not start");
    }
    c->request.items.len = 0;
    c->request.micros = COMPILE_TIME;
    jq_message_add(&c->request, span_of(c->text));
    jq_message_add(&c->request, (span){&(uint8_t){(uint8_t)c->use}, 1});
    if (exchange(c, &c->request, &c->reply) && !c->reply.items.len)
        return true;
    span items = buf_span(&c->reply.items);
    note_failure(c, jq_message_take(&items));
    c->allowance = 0;
    c->is_uncompiled = true;
    return false;
}

/* Gives a result for each record, or none at all. */
static span ask(jq_child *c, const span *records, size_t count, jq_message *reply) {
    if (!make_ready(c))
        return (span){0};
    c->request.items.len = 0;
    for (size_t i = 0; i < count; i++)
        jq_message_add(&c->request, records[i]);
    c->request.micros = REQUEST_TIME + (int64_t)c->request.items.len;
    if (!exchange(c, &c->request, reply))
        return (span){0};
    c->allowance += (int64_t)(count * RECORD_EARNINGS + c->request.items.len);
    span rest = buf_span(&reply->items);
    for (size_t i = 0; i < count; i++)
        jq_message_take(&rest);
    note_failure(c, jq_message_take(&rest));
    return buf_span(&reply->items);
}

span jq_child_filter(jq_child *c, jq_message *request, size_t count, const char **failure) {
    if (!make_ready(c)) {
        *failure = c->is_uncompiled ? c->first_failure
                                    : "it had used up its time on the records before this one";
        return (span){0};
    }
    int64_t share = (int64_t)(count * RECORD_EARNINGS + request->items.len * FILTER_BYTE_TIME);
    request->micros = FILTER_REQUEST_TIME + share;
    if (!exchange(c, request, &c->reply)) {
        /* The caller asks again singly, and the records to blame are charged then. */
        c->allowance += count > 1 ? request->micros : 0;
        *failure = c->last_end;
        return (span){0};
    }
    size_t answered = 0;
    for (span rest = buf_span(&c->reply.items); rest.len; answered++)
        jq_message_take(&rest);
    c->allowance += share * (int64_t)answered / (int64_t)count;
    return buf_span(&c->reply.items);
}

static span trimmed_part(const record_text *records, size_t index) {
    span text = {records->text + records->parts[index].offset, records->parts[index].len};
    return trim_json_space(text);
}

/* Guesses that each part from the record's on is one record. A wrong guess only wastes a result. */
static void send_ahead(jq_child *c, span record) {
    c->sent_count = c->next_sent = 0;
    for (size_t bytes = 0; c->next_part < c->expected->part_count && bytes < BATCH_BYTES &&
                           c->sent_count < BATCH_RECORDS;) {
        span text = trimmed_part(c->expected, c->next_part++);
        if (text.ptr < record.ptr)
            continue;
        c->sent[c->sent_count++] = text;
        bytes += text.len;
    }
    c->results = c->sent_count ? ask(c, c->sent, c->sent_count, &c->batch_reply) : (span){0};
}

span jq_child_run(void *child, span record) {
    jq_child *c = child;
    for (; c->next_sent < c->sent_count && c->sent[c->next_sent].ptr < record.ptr; c->next_sent++)
        jq_message_take(&c->results);
    if (c->next_sent == c->sent_count && c->expected)
        send_ahead(c, record);
    const span *sent = &c->sent[c->next_sent];
    bool is_known = c->results.len && c->next_sent < c->sent_count && sent->ptr == record.ptr &&
                    sent->len == record.len;
    /* After a batch that died, its records are asked singly, which finds the ones to blame. */
    span results = is_known ? c->results : ask(c, &record, 1, &c->reply);
    return jq_message_take(&results);
}

void jq_child_expect(jq_child *c, const record_text *records) {
    c->expected = records;
    c->next_part = c->sent_count = c->next_sent = 0;
}

static jq_child *new_child(const char *text, jq_use use) {
    jq_child *c = NEW(jq_child);
    c->text = text_copy(text);
    c->use = use;
    c->allowance = use == JQ_KEY ? FIRST_ALLOWANCE : FILTER_ALLOWANCE;
    return c;
}

jq_child *jq_child_new(const char *text) {
    return new_child(text, JQ_KEY);
}

jq_child *jq_child_new_filter(const char *text, bool takes_lines) {
    return new_child(text, takes_lines ? JQ_FILTER_OF_LINES : JQ_FILTER_OF_RECORDS);
}

void jq_child_free(jq_child *c) {
    if (!c)
        return;
    if (c->pid)
        reap(c);
    buf_free(&c->request.items);
    buf_free(&c->reply.items);
    buf_free(&c->batch_reply.items);
    free(c->text);
    free(c->first_failure);
    free(c);
}

bool jq_child_is_sound(const jq_child *c, error *err) {
    return !c->fault.code || fail(err, ERR_IO, "%s", c->fault.text);
}

const char *jq_child_first_failure(const jq_child *c) {
    return c->first_failure;
}

static bool compiles(const char *text, jq_use use, error *err) {
    jq_child *c = new_child(text, use);
    bool ok = make_ready(c) ||
              (jq_child_is_sound(c, err) && fail(err, ERR_USAGE, "%s", c->first_failure));
    jq_child_free(c);
    return ok;
}

/* None of these would find anything in the child; refusing them tells the user so at once. */
static const char *const outward_names[] = {
    "import",          "include", "modulemeta",     "get_search_list",   "get_jq_origin",
    "get_prog_origin", "env",     "$ENV",           "$__loc__",          "$path",
    "input",           "inputs",  "input_filename", "input_line_number", "debug",
    "stderr",          "halt",    "halt_error",
};

/* Spoils each use of a word as a name. As a key, or in a string or comment, it still compiles. */
static bool spoil(const char *text, const char *name, buf *out) {
    out->len = 0;
    bool is_found = false;
    for (const char *p = text; *p;) {
        size_t len = *p == '$';
        while (isalnum((uint8_t)p[len]) || p[len] == '_')
            len++;
        len = MAX(len, 1);
        buf_add(out, p, len);
        if (span_equal((span){(const uint8_t *)p, len}, span_of(name))) {
            buf_add_text(out, "_refused");
            is_found = true;
        }
        p += len;
    }
    return is_found;
}

static bool refuse_name(const char *name, error *err) {
    return fail(err, ERR_USAGE, "%s is not allowed: the program can use only its record", name);
}

static bool check(const char *text, jq_use use, error *err) {
    span start = span_of(text + strspn(text, " \t\r\n"));
    bool ok = compiles(text, use, err);
    /* The two directives come first in a program, and never compile here. */
    for (size_t i = 0; !ok && err->code == ERR_USAGE && i < 2; i++)
        if (span_starts_with(start, span_of(outward_names[i])))
            return refuse_name(outward_names[i], err);
    buf spoiled = {0};
    for (size_t i = 0; ok && i < COUNT(outward_names); i++) {
        ok = !spoil(text, outward_names[i], &spoiled) || compiles(buf_text(&spoiled), use, err);
        if (!ok && err->code == ERR_USAGE)
            refuse_name(outward_names[i], err);
    }
    buf_free(&spoiled);
    return ok;
}

bool jq_child_check(const char *text, error *err) {
    return check(text, JQ_KEY, err);
}

bool jq_child_check_filter(const char *text, error *err) {
    return check(text, JQ_FILTER_OF_RECORDS, err);
}
