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
