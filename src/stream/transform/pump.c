#include "stream/transform/pump.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/threads.h"
#include "base/units.h"
#include "stream/firehose/processors.h"
#include "stream/kinesis/kpl.h"
#include "stream/kinesis/shards.h"
#include "json/escape.h"

enum { BATCHES_IN_STEP = 4, FIRST_PAUSE_MILLIS = 500, LONGEST_PAUSE_MILLIS = 30000 };
enum { NAP_MILLIS = 20 };
#define EVENT_ROOM (MAX_PAYLOAD_BYTES - KIB)

typedef struct {
    pump *pump;
    firehose_config config; /* zeroed for a native stream */
    transform_function function;
    bool is_retired; /* weir.yaml no longer has that */
    region_name region;
    arena settings;

    transform_batch batch;
    size_t batch_bytes;
    upstream_place next; /* of the record after the last that was met */
    buf event, metadata, key;
} step;

static const record_fault holds_nothing = {"", ""};

/* A function that stands in for a Lambda function keeps the processor's retries and batches. */
static void choose_function(step *s, bool takes_retired) {
    pump *p = s->pump;
    const char *arn = s->config.lambda.arn, *name = arn ? arn : p->stream->name;
    transform_function *f = &s->function;
    arena_reset(&s->settings);
    bool is_present = function_find(name, false, &s->settings, f);
    s->is_retired =
        !is_present && !arn && takes_retired && function_find(name, true, &s->settings, f);
    p->has_given_up &= !is_present;
    /* A reload is waiting for it. */
    if (s->is_retired) {
        f->retries = MIN(f->retries, DEFAULT_RETRIES);
        f->obstacle = p->has_given_up ? "its transform was removed while it was down" : f->obstacle;
    } else if (!is_present) {
        *f = (transform_function){.lambda = arn,
                                  .obstacle = arn ? NULL : "weir.yaml does not give its transform",
                                  .timeout_seconds = LAMBDA_CALL_SECONDS,
                                  .batch_bytes = DEFAULT_BATCH_BYTES};
    }
    if (arn) {
        f->retries = s->config.lambda.retries;
        f->batch_bytes = s->config.lambda.batch_bytes;
    }
    arn = arn ? arn : f->lambda;
    if (!arn || !lambda_arn_read(arn, &s->region, &(error){0}))
        s->region = (region_name){"us-east-1"};
}

static bool pause_after(const pump *p, uint32_t attempts, error *err) {
    uint32_t millis =
        MIN((uint32_t)FIRST_PAUSE_MILLIS << MIN(attempts - 1, 8), LONGEST_PAUSE_MILLIS);
    for (uint32_t slept = 0; slept < millis; slept += NAP_MILLIS) {
        if (!interrupt_check(err) || !cancel_check(p->is_cancelled, err))
            return false;
        usleep(NAP_MILLIS * 1000);
    }
    return true;
}

static size_t count_undecided(const transform_record *records, size_t count) {
    size_t undecided = 0;
    for (size_t i = 0; i < count; i++)
        undecided += !records[i].verdict;
    return undecided;
}

static void tell_failure(const step *s, size_t records, uint32_t attempts, const error *why) {
    if (!s->pump->on_failed_call)
        return;
    char *text = text_format(
        "its transform failed on %s record%s, in attempt %" PRIu32 " of %" PRIu64 "%s: %s",
        count_text(records).text, plural(records), attempts, s->function.retries + 1,
        attempts > s->function.retries ? ", so they are rejected" : "", why->text);
    s->pump->on_failed_call(s->pump->context, text);
    free(text);
}

/* Leaves the records undecided only if there are several, and the event or reply is too large. */
static bool decide(step *s, transform_record *records, size_t count, error *err) {
    pump *p = s->pump;
    size_t undecided = count_undecided(records, count);
    function_call call = {&s->function, .is_cancelled = p->is_cancelled};
    event_origin origin = {p->stream->name, s->region.text,
                           *p->stream->source ? p->stream->source : NULL};
    bool ok = true;
    for (uint32_t attempts = 1; ok && undecided; attempts++) {
        for (size_t i = 0; i < count; i++)
            records[i].attempts = records[i].verdict ? records[i].attempts : attempts;
        /* A reload may have mended it, or taken it away. */
        choose_function(s, true);
        if (s->function.obstacle) {
            records_fail(records, count, FAILURE_INVOCATION, s->function.obstacle,
                         &s->batch.memory);
            break;
        }
        s->event.len = 0;
        event_write(&origin, records, count, &s->event);
        call.event = buf_span(&s->event);
        if (function_invoke(&call, err)) {
            reply_read(buf_span(&call.reply), records, count, &s->batch.memory);
            break;
        }
        ok = err->code != ERR_INTERRUPTED;
        if (!ok || (call.failure == FAILURE_SIZE && undecided > 1))
            break;
        s->function.retries = MAX(s->function.retries, attempts - 1); /* they may have been cut */
        if (call.failure != FAILURE_SIZE)
            tell_failure(s, undecided, attempts, err);
        if (call.failure == FAILURE_SIZE || attempts > s->function.retries) {
            p->has_given_up = s->is_retired && call.failure == FAILURE_INVOCATION;
            wrap(err, "the transform failed");
            records_fail(records, count, call.failure, err->text, &s->batch.memory);
            break;
        }
        ok = pause_after(p, attempts, err);
    }
    buf_free(&call.reply);
    return ok;
}

/* Calls and stores, in halves if need be. `after` is the place that follows the records. */
static bool settle(step *s, transform_record *records, size_t count, upstream_place after,
                   error *err) {
    pump *p = s->pump;
    if (!decide(s, records, count, err))
        return false;
    if (count_undecided(records, count)) {
        transform_record *middle = records + count / 2;
        return settle(s, records, count / 2, (upstream_place){middle->position, middle->part},
                      err) &&
               settle(s, middle, count - count / 2, after, err);
    }
    if (!results_append(p->log, p->syncer, records, count, after, err))
        return false;
    p->place = after;
    if (p->on_stored)
        p->on_stored(p->context);
    return true;
}

static bool settle_batch(step *s, upstream_place after, error *err) {
    bool ok = settle(s, s->batch.records, s->batch.count, after, err);
    transform_batch_clear(&s->batch);
    s->batch_bytes = 0;
    return ok;
}

static span describe_source(step *s, const log_record *r, span note) {
    if (r->kind != FRAME_KINESIS)
        return note;
    kinesis_note from = kinesis_note_read(note);
    sequence_number number = {
        s->pump->stream->route.source_id, {r->position, r->index}, from.shard};
    s->metadata.len = s->key.len = 0;
    buf_printf(&s->metadata,
               "{\"sequenceNumber\":\"%s\",\"subsequenceNumber\":%" PRIu32
               ",\"shardId\":\"%s\",\"approximateArrivalTimestamp\":%" PRId64 ",\"partitionKey\":",
               sequence_text(number).text, r->sub_index, shard_id_text(from.shard).text,
               r->arrival / 1000);
    add_as_text(&s->key, (span){from.partition_key.ptr, MIN(from.partition_key.len, KIB)});
    json_add_string(&s->metadata, buf_span(&s->key));
    buf_add_byte(&s->metadata, '}');
    return buf_span(&s->metadata);
}

static void judge_unsent(const log_record *from, transform_record *r) {
    if (from->fault == &holds_nothing) {
        r->verdict = VERDICT_DROPPED;
    } else if (from->fault) {
        bool is_envelope = strcmp(from->fault->kind, KIND_ENVELOPE) == 0;
        r->verdict = VERDICT_FAILED;
        r->failure = is_envelope ? FAILURE_ENVELOPE : FAILURE_DECOMPRESSION;
        r->reason = from->fault->reason;
    } else if (r->original.len > MAX_TRANSFORMED_RECORD_BYTES) {
        r->verdict = VERDICT_FAILED;
        r->failure = FAILURE_SIZE;
        r->reason = "the record is too large for the 6 MiB of a transform's event";
    }
}

/* The records of `chunk` have their notes in `notes`. */
static bool take_records(step *s, const log_chunk *chunk, const log_chunk *notes, error *err) {
    const upstream_place *done = &s->pump->place;
    for (const log_record *from = chunk->records; from < chunk->records + chunk->record_count;
         from++) {
        upstream_place at = {from->position, from->position == s->next.position ? s->next.part : 0};
        s->next = (upstream_place){at.position, at.part + 1};
        if (at.position == done->position && at.part < done->part)
            continue;
        transform_record r = {{chunk->bytes.ptr + from->offset, from->len},
                              from->arrival,
                              at.position,
                              from->index,
                              at.part,
                              from->sub_index,
                              describe_source(s, from, log_record_note(notes, from)),
                              .gives_text = s->pump->stream->kind == STREAM_NATIVE};
        judge_unsent(from, &r);
        bool is_full = s->batch_bytes + from->len > s->function.batch_bytes ||
                       s->batch.event_bytes + event_bytes_of(&r) > EVENT_ROOM;
        if (is_full && s->batch.count && !settle_batch(s, at, err))
            return false;
        transform_batch_add(&s->batch, &r);
        s->batch_bytes += from->len;
    }
    return true;
}

static bool take_chunk(step *s, log_chunk *chunk, error *err) {
    kpl_split(chunk);
    processors steps = {.config = &s->config, .dropped_as = &holds_nothing};
    chunk_filter filter;
    log_chunk notes = {.notes = chunk->notes}; /* which stay where they are while it is processed */
    if (!processors_as_filter(&steps, &filter))
        return take_records(s, chunk, &notes, err);
    void *state = filter.open(filter.context);
    bool ok = true;
    for (bool has_more = true; ok && has_more;) {
        has_more = filter.apply(state, chunk);
        ok = take_records(s, chunk, &notes, err);
    }
    filter.close(state);
    return ok;
}

bool pump_step(pump *p, uint64_t end, error *err) {
    step s = {p};
    if (p->stream->firehose && !firehose_config_parse(p->stream->firehose, &s.config, err))
        return false;
    choose_function(&s, p->is_last_chance);
    uint64_t position = p->place.position;
    /* Past `end`, only the frame that is half done is known to be durable. */
    size_t wanted = end > position ? BATCHES_IN_STEP * s.function.batch_bytes : 1;
    end = end > position ? end : UINT64_MAX;
    log_view *upstream = NULL;
    log_chunk chunk = {0};
    bool ok = (!s.function.obstacle || p->is_last_chance ||
               fail(err, ERR_IO, "its records wait: %s", s.function.obstacle)) &&
              (upstream = log_view_open(p->upstream, position, end, err)) &&
              log_view_read(upstream, &position, end, wanted, &chunk, err);
    log_view_close(upstream);
    ok = ok && take_chunk(&s, &chunk, err) && settle_batch(&s, (upstream_place){position}, err);
    log_chunk_free(&chunk);
    transform_batch_free(&s.batch);
    buf_free(&s.event);
    buf_free(&s.metadata);
    buf_free(&s.key);
    arena_free(&s.settings);
    firehose_config_free(&s.config);
    return ok;
}
