#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/span.h"

static const char prefixes[] = "kmgtpe";

bool count_parse(const char *text, uint64_t *out, error *err) {
    char *end;
    errno = 0;
    *out = strtoull(text, &end, 10);
    if (!ascii_is_digit((uint8_t)text[0]) || *end)
        return fail(err, ERR_USAGE, "\"%s\" is not a whole number, 0 or more", text);
    return errno == 0 || fail(err, ERR_USAGE, "%s is too large", text);
}

bool size_parse(const char *text, uint64_t *out, error *err) {
    char *unit;
    double bytes = strtod(text, &unit);
    bool is_plain = unit > text && unit == text + strspn(text, "0123456789.");
    unit += *unit == ' ';
    const char *prefix = *unit ? strchr(prefixes, ascii_lower((uint8_t)*unit)) : NULL;
    if (prefix) {
        bool is_binary = ascii_lower((uint8_t)unit[1]) == 'i';
        bytes *= pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
        unit += 1 + is_binary;
    }
    if (!is_plain || (*unit && strcasecmp(unit, "b") != 0))
        return fail(err, ERR_USAGE, "\"%s\" is not a size such as 512MB or 2GiB", text);
    if (bytes >= 0x1p63)
        return fail(err, ERR_USAGE, "%s is too large", text);
    *out = (uint64_t)llround(bytes);
    return true;
}

/* Any start of a unit's name will do; `ms` is the start of none. */
static double seconds_in(const char *unit, size_t len) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}};
    for (size_t i = 0; i < COUNT(units); i++)
        if (strncasecmp(unit, units[i].name, len) == 0)
            return units[i].seconds;
    return NAN;
}

bool duration_parse(const char *text, uint64_t *seconds, error *err) {
    double total = *text ? 0 : NAN;
    for (const char *rest = text; *rest && !isnan(total);) {
        char *end;
        double amount = strtod(rest, &end);
        bool is_plain = end > rest && end == rest + strspn(rest, "0123456789.");
        const char *unit = end + strspn(end, " ");
        size_t len = strcspn(unit, " .0123456789");
        bool has_unit = len || (rest == text && !*unit);
        total += is_plain && has_unit ? amount * seconds_in(unit, len) : NAN;
        rest = unit + len + strspn(unit + len, " ");
    }
    if (isnan(total) || fabs(total - round(total)) > 1e-6)
        return fail(err, ERR_USAGE, "\"%s\" is not a time in whole seconds, such as 60s or 5m",
                    text);
    if (total >= 0x1p53)
        return fail(err, ERR_USAGE, "%s is too long", text);
    *seconds = (uint64_t)llround(total);
    return true;
}

unit_text count_text(uint64_t count) {
    char digits[24];
    unit_text out = {0};
    int len = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int from = 0, to = 0; from < len; from++) {
        if (from && (len - from) % 3 == 0)
            out.text[to++] = ',';
        out.text[to++] = digits[from];
    }
    return out;
}

unit_text size_text(uint64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 999.5 && unit + 1 < COUNT(units); unit++)
        amount /= 1000;
    unit_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit && amount < 99.95, amount, units[unit]);
    return out;
}
