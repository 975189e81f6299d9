/* zone_rule.h: the POSIX rule at the end of a zone file, such as `EST5EDT,M3.2.0,M11.1.0`, which
 * covers the times after the file's last listed change (RFC 8536, section 3.3). */
#pragma once

#include "base/compiler.h"

typedef struct {
    char form; /* 'M': a weekday of a month; 'J': a day that ignores leap days; 0: a plain day */
    int month, week, day;
    int32_t time; /* seconds from that day's local midnight */
} rule_date;

typedef struct {
    int32_t standard, summer; /* seconds east of UTC */
    bool has_summer;
    rule_date start, end;
} zone_rule;

MUST_USE bool zone_rule_parse(const char *text, zone_rule *out);

/* The date and time in `year`, as seconds since 1970 on the local clock. */
int64_t rule_date_in_year(const rule_date *date, int year);
