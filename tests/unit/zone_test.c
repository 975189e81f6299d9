#include <time.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/zone.h"
#include "base/zone_rule.h"
#include "check.h"

static char *shipped_zones;

static zone *opened(const char *name) {
    zone *z;
    error err;
    CHECK(zone_open(name, &z, &err), "%s", err.text);
    return z;
}

static int64_t time_at(int year, int month, int day, int hour, int minute) {
    return days_from_date((civil_date){year, month, day}) * MICROS_PER_DAY +
           (hour * 60 + minute) * (60 * MICROS_PER_SECOND);
}

static long library_offset(time_t instant) {
    struct tm local;
    return localtime_r(&instant, &local)->tm_gmtoff;
}

static void check_instant(const zone *z, const char *name, time_t instant) {
    int64_t utc = instant * MICROS_PER_SECOND + 999999, local = zone_to_local(z, utc);
    CHECK(local == utc + library_offset(instant) * MICROS_PER_SECOND, "%s at %ld", name, instant);
    int64_t first = zone_to_utc(z, local);
    CHECK(first <= utc && zone_to_local(z, first) == local, "%s back from %ld", name, instant);
}

/* Steps through the years, and closes in on the second of each change. */
static void check_years(const zone *z, const char *name, int from, int to) {
    const time_t step = 20 * (time_t)86400;
    for (time_t t = time_at(from, 1, 1, 0, 0) / MICROS_PER_SECOND;
         t < time_at(to, 1, 1, 0, 0) / MICROS_PER_SECOND; t += step) {
        time_t before = t, after = t + step;
        while (after - before > 1 && library_offset(before) != library_offset(after)) {
            time_t middle = before + (after - before) / 2;
            *(library_offset(middle) == library_offset(before) ? &before : &after) = middle;
        }
        check_instant(z, name, before);
        check_instant(z, name, after);
    }
}

static void agrees_with_the_c_library(void) {
    static const char *const names[] = {
        "America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "Asia/Tokyo", "Asia/Kathmandu",
        "Pacific/Apia",     "America/Nuuk",  "Africa/Casablanca",   "Etc/GMT+5",  "Asia/Jerusalem",
    };
    for (size_t i = 0; i < COUNT(names); i++) {
        unsetenv("TZDIR");
        zone *z = opened(names[i]);
        setenv("TZDIR", shipped_zones, 1);
        setenv("TZ", names[i], 1);
        tzset();
        check_years(z, names[i], 1870, 2045);
        check_years(z, names[i], 2400, 2445);
        check_years(z, names[i], 9995, 10000);
        zone_free(z);
    }
}

static void settles_skipped_and_repeated_times(void) {
    zone *z = opened("America/New_York");
    CHECK(zone_to_utc(z, time_at(2024, 3, 10, 2, 30)) == time_at(2024, 3, 10, 7, 30), "skipped");
    CHECK(zone_to_utc(z, time_at(2024, 3, 10, 3, 0)) == time_at(2024, 3, 10, 7, 0), "after it");
    CHECK(zone_to_utc(z, time_at(2024, 11, 3, 1, 30)) == time_at(2024, 11, 3, 5, 30), "repeated");
    CHECK(zone_to_utc(z, time_at(2024, 11, 3, 2, 0)) == time_at(2024, 11, 3, 7, 0), "after it");
    CHECK(zone_to_local(z, INT64_MIN) == INT64_MIN && zone_to_utc(z, INT64_MAX) == INT64_MAX,
          "the ends of time");
    zone_free(z);
    CHECK(!opened("utc") && zone_to_local(NULL, 5) == 5 && zone_to_utc(NULL, 5) == 5, "UTC");
}

static void counts_days_as_posix_does(void) {
    zone_rule rule;
    CHECK(zone_rule_parse("<+01>-1<+03>-3,J60/-1:30,59", &rule), "both forms");
    CHECK(rule.standard == 3600 && rule.summer == 3 * 3600, "%d", rule.summer);
    CHECK(rule_date_in_year(&rule.start, 2024) * MICROS_PER_SECOND == time_at(2024, 2, 29, 22, 30),
          "J60 is always 1 March");
    CHECK(rule_date_in_year(&rule.end, 2024) * MICROS_PER_SECOND == time_at(2024, 2, 29, 2, 0),
          "day 59 can be the leap day");
    CHECK(!zone_rule_parse("EST5EDT,M13.1.0,M11.1.0", &rule), "no such month");
}

static void refuses_what_is_not_a_zone(void) {
    static const char *const names[] = {
        "",       "Mars/Base", "Asia",  "Asia/../Japan", "../zoneinfo/Japan",
        "/Japan", "tzdata.zi", "+09:00"};
    for (size_t i = 0; i < COUNT(names); i++) {
        zone *z;
        error err;
        CHECK(!zone_open(names[i], &z, &err) && !z && err.code == ERR_USAGE, "%s", names[i]);
    }
}

static void refuses_a_file_that_is_cut_off(void) {
    char folder[] = "/tmp/weir-zones-XXXXXX";
    CHECK(mkdtemp(folder), "%s", folder);
    setenv("TZDIR", folder, 1);
    char *source = text_format("%s/Europe/Paris", shipped_zones);
    char *path = text_format("%s/Cut", folder);
    buf whole = {0};
    file f = {0};
    error err;
    bool ok = file_read_whole(source, &whole, &err) &&
              file_open(&f, path, O_WRONLY | O_CREAT, &err) &&
              file_write(&f, buf_span(&whole), 0, &err);
    CHECK(ok, "%s", err.text);
    zone_free(opened("Cut"));
    for (size_t len = whole.len; ok && len-- > 0;) {
        zone *z;
        CHECK(file_truncate(&f, len, &err) && !zone_open("Cut", &z, &err) &&
                  strstr(err.text, "damaged"),
              "%zu bytes", len);
    }
    file_close(&f);
    CHECK(path_remove(folder, &err), "%s", err.text);
    buf_free(&whole);
    free(source);
    free(path);
}

int main(void) {
    char *program = realpath("/proc/self/exe", NULL), *bin = path_parent(program);
    shipped_zones = text_format("%s/../share/weir/zoneinfo", bin);
    RUN(agrees_with_the_c_library);
    RUN(settles_skipped_and_repeated_times);
    RUN(counts_days_as_posix_does);
    RUN(refuses_what_is_not_a_zone);
    RUN(refuses_a_file_that_is_cut_off);
    free(shipped_zones);
    free(bin);
    free(program);
    return test_summary();
}
