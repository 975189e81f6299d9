#include "base/zone.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/zone_rule.h"

/* Times in this file are seconds. */
#define DAY INT64_C(86400)
#define MAX_OFFSET (2 * DAY)
#define CYCLE (146097 * DAY)          /* the calendar repeats every 400 years, weekdays too */
#define MAX_CHANGE (INT64_C(1) << 38) /* about 8,700 years from 1970 */
enum { BUCKET_BITS = 23 };            /* 97 days, which seldom hold more than one change */

/* A time during which the offset stays the same. */
typedef struct {
    int64_t end, local_end;
    int32_t offset;
} period;

struct zone {
    period *periods; /* the last one never ends */
    size_t period_count;
    int64_t repeats_from; /* later times are like those a whole number of cycles earlier */
    int64_t first_bucket_start;
    uint32_t *buckets; /* the period in force at the start of each */
    size_t bucket_count;
};

static void add_change(zone *z, int64_t at, int32_t offset) {
    if (z->period_count) {
        period *last = &z->periods[z->period_count - 1];
        last->end = at;
        last->local_end = at + MAX(last->offset, offset);
    }
    *PUSH(z->periods, z->period_count) = (period){INT64_MAX, INT64_MAX, offset};
}

/* Spells the rule out for a little over one cycle, so that look-ups never evaluate it. */
static void add_rule(zone *z, const zone_rule *rule, int64_t after) {
    int year = date_from_days(floor_divide(after, DAY)).year;
    z->repeats_from = days_from_date((civil_date){year + 402, 1, 1}) * DAY;
    for (int y = year - 1; y <= year + 402; y++) {
        int64_t start = rule_date_in_year(&rule->start, y) - rule->standard;
        int64_t end = rule_date_in_year(&rule->end, y) - rule->summer;
        if (MIN(start, end) > after)
            add_change(z, MIN(start, end), start < end ? rule->summer : rule->standard);
        if (MAX(start, end) > after)
            add_change(z, MAX(start, end), start < end ? rule->standard : rule->summer);
    }
}

static void fill_buckets(zone *z) {
    int64_t last = z->period_count > 1 ? z->periods[z->period_count - 2].end : 0;
    z->first_bucket_start = MIN(z->periods[0].end, last) - 1;
    z->bucket_count = (size_t)((last - z->first_bucket_start) >> BUCKET_BITS) + 2;
    z->buckets = NEW_ARRAY(uint32_t, z->bucket_count);
    uint32_t in_force = 0;
    for (size_t i = 0; i < z->bucket_count; i++) {
        while (z->periods[in_force].end <= z->first_bucket_start + (int64_t)(i << BUCKET_BITS))
            in_force++;
        z->buckets[i] = in_force;
    }
}

/* A TZif file (RFC 8536) is a block with 32-bit times, one with 64-bit times, and the rule. */
typedef struct {
    const uint8_t *times, *type_of_time, *types, *end;
    size_t time_count, type_count, leap_count;
} tzif_block;

enum { TZIF_HEADER_BYTES = 44, TZIF_TYPE_BYTES = 6 };

static size_t count_at(const uint8_t *p) {
    return __builtin_bswap32(load32(p));
}

static bool read_block(span file_bytes, size_t time_bytes, tzif_block *block) {
    const uint8_t *p = file_bytes.ptr;
    if (file_bytes.len < TZIF_HEADER_BYTES || !span_starts_with(file_bytes, SPAN("TZif")))
        return false;
    block->leap_count = count_at(p + 28);
    block->time_count = count_at(p + 32);
    block->type_count = count_at(p + 36);
    size_t len = TZIF_HEADER_BYTES + block->time_count * (time_bytes + 1) +
                 block->type_count * TZIF_TYPE_BYTES + block->leap_count * (time_bytes + 4) +
                 count_at(p + 20) + count_at(p + 24) + count_at(p + 40);
    if (len > file_bytes.len)
        return false;
    block->times = p + TZIF_HEADER_BYTES;
    block->type_of_time = block->times + block->time_count * time_bytes;
    block->types = block->type_of_time + block->time_count;
    block->end = p + len;
    return true;
}

static bool read_offset(const tzif_block *block, size_t type, int32_t *offset) {
    if (type >= block->type_count)
        return false;
    *offset = (int32_t)__builtin_bswap32(load32(block->types + type * TZIF_TYPE_BYTES));
    return *offset > -MAX_OFFSET && *offset < MAX_OFFSET;
}

static bool read_tzif(span bytes, zone *z) {
    const uint8_t *end = bytes.ptr + bytes.len;
    tzif_block block;
    int32_t offset;
    if (!read_block(bytes, 4, &block) || !read_block(span_between(block.end, end), 8, &block) ||
        block.leap_count || !read_offset(&block, 0, &offset))
        return false;
    add_change(z, 0, offset);
    int64_t last = -MAX_CHANGE;
    for (size_t i = 0; i < block.time_count; i++) {
        int64_t at = (int64_t)__builtin_bswap64(load64(block.times + i * 8));
        at = MAX(at, -MAX_CHANGE); /* some files begin with a change at the Big Bang */
        if (at < last || at > MAX_CHANGE || !read_offset(&block, block.type_of_time[i], &offset))
            return false;
        add_change(z, at, offset);
        last = at;
    }

    if (end - block.end < 2 || block.end[0] != '\n' || end[-1] != '\n')
        return false;
    char *text = text_from_span(span_between(block.end + 1, end - 1));
    zone_rule rule = {0};
    bool ok = !*text || zone_rule_parse(text, &rule);
    free(text);
    z->repeats_from = INT64_MAX;
    if (ok && rule.has_summer)
        add_rule(z, &rule, block.time_count ? last : 0);
    return ok;
}

static char *zone_folder(void) {
    const char *chosen = getenv("TZDIR");
    if (chosen && *chosen)
        return text_copy(chosen);
    char *shipped = path_of_shipped("zoneinfo");
    if (access(shipped, F_OK) == 0)
        return shipped;
    free(shipped);
    return text_copy("/usr/share/zoneinfo");
}

void zone_export_folder(void) {
    char *folder = zone_folder();
    setenv("TZDIR", folder, true);
    free(folder);
}

/* Without dots a name cannot leave the folder, and the capital that starts every zone's name rules
 * out what else is kept there: `localtime`, `right/`, `leapseconds`. */
static bool is_zone_name(const char *name) {
    return name[0] >= 'A' && name[0] <= 'Z' &&
           !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                              "0123456789/_+-")];
}

static bool read_zone_file(const char *name, buf *bytes, error *err) {
    char *folder = zone_folder(), *path = text_format("%s/%s", folder, name);
    struct stat status;
    bool ok;
    if (stat(folder, &status) != 0)
        ok = fail_errno(err, "no time zone files (install tzdata, or set TZDIR): %s", folder);
    else if (!is_zone_name(name) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        ok = fail(err, ERR_USAGE,
                  "unknown time zone '%.80s': give an IANA name with its capitals, such as "
                  "America/New_York",
                  name);
    else
        ok = file_read_whole(path, bytes, err);
    free(folder);
    free(path);
    return ok;
}

bool zone_open(const char *name, zone **out, error *err) {
    *out = NULL;
    if (strcasecmp(name, "UTC") == 0)
        return true;
    buf bytes = {0};
    zone *z = NEW(zone);
    bool ok = read_zone_file(name, &bytes, err) &&
              (read_tzif(buf_span(&bytes), z) ||
               fail(err, ERR_INPUT, "the file of time zone %s is damaged", name));
    buf_free(&bytes);
    if (!ok) {
        zone_free(z);
        return false;
    }
    fill_buckets(z);
    *out = z;
    return true;
}

void zone_free(zone *z) {
    if (z) {
        free(z->periods);
        free(z->buckets);
        free(z);
    }
}

static int64_t listed_seconds(const zone *z, int64_t micros) {
    int64_t time = floor_divide(micros, MICROS_PER_SECOND);
    if (UNLIKELY(time >= z->repeats_from))
        time = z->repeats_from - CYCLE + (time - z->repeats_from) % CYCLE;
    return time;
}

/* The period in force at `time`, or one shortly before it. */
static const period *period_near(const zone *z, int64_t time) {
    size_t bucket = (size_t)MAX(time - z->first_bucket_start, 0) >> BUCKET_BITS;
    return &z->periods[z->buckets[MIN(bucket, z->bucket_count - 1)]];
}

static int64_t shifted(int64_t micros, int64_t seconds) {
    int64_t sum;
    if (__builtin_add_overflow(micros, seconds * MICROS_PER_SECOND, &sum))
        return seconds > 0 ? INT64_MAX : INT64_MIN;
    return sum;
}

int64_t zone_to_local(const zone *z, int64_t utc) {
    if (!z)
        return utc;
    int64_t time = listed_seconds(z, utc);
    const period *p = period_near(z, time);
    while (p->end <= time)
        p++;
    return shifted(utc, p->offset);
}

int64_t zone_to_utc(const zone *z, int64_t local) {
    if (!z)
        return local;
    int64_t time = listed_seconds(z, local);
    const period *p = period_near(z, time - MAX_OFFSET);
    while (p->local_end <= time)
        p++;
    return shifted(local, -p->offset);
}
