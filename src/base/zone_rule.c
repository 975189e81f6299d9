#include "base/zone_rule.h"

#include "base/calendar.h"
#include "base/span.h"

static bool take(const char **p, char c) {
    bool found = **p == c;
    *p += found;
    return found;
}

static bool take_number(const char **p, int least, int most, int *value) {
    const char *start = *p;
    for (*value = 0; ascii_is_digit((uint8_t)**p) && *value <= most; ++*p)
        *value = *value * 10 + **p - '0';
    return *p > start && *value >= least && *value <= most;
}

static bool take_abbreviation(const char **p) {
    if (take(p, '<')) {
        *p += strcspn(*p, ">");
        return take(p, '>');
    }
    size_t len = strcspn(*p, "0123456789+-,");
    *p += len;
    return len > 0;
}

/* [+-]h[:mm[:ss]] */
static bool take_time(const char **p, int most_hours, int32_t *time) {
    bool negative = !take(p, '+') && take(p, '-');
    int hours = 0, minutes = 0, seconds = 0;
    bool ok = take_number(p, 0, most_hours, &hours) &&
              (!take(p, ':') || take_number(p, 0, 59, &minutes)) &&
              (!take(p, ':') || take_number(p, 0, 59, &seconds));
    *time = (hours * 3600 + minutes * 60 + seconds) * (negative ? -1 : 1);
    return ok;
}

/* POSIX counts offsets westwards. */
static bool take_offset(const char **p, int32_t *east) {
    bool ok = take_time(p, 24, east);
    *east = -*east;
    return ok;
}

static bool take_date(const char **p, rule_date *date) {
    bool ok;
    date->time = 2 * 3600;
    if (take(p, 'M')) {
        date->form = 'M';
        ok = take_number(p, 1, 12, &date->month) && take(p, '.') &&
             take_number(p, 1, 5, &date->week) && take(p, '.') && take_number(p, 0, 6, &date->day);
    } else if (take(p, 'J')) {
        date->form = 'J';
        ok = take_number(p, 1, 365, &date->day);
    } else {
        ok = take_number(p, 0, 365, &date->day);
    }
    return ok && (!take(p, '/') || take_time(p, 167, &date->time));
}

bool zone_rule_parse(const char *text, zone_rule *out) {
    *out = (zone_rule){0};
    if (!take_abbreviation(&text) || !take_offset(&text, &out->standard))
        return false;
    if (!*text)
        return true;
    out->has_summer = true;
    out->summer = out->standard + 3600;
    return take_abbreviation(&text) && (*text == ',' || take_offset(&text, &out->summer)) &&
           take(&text, ',') && take_date(&text, &out->start) && take(&text, ',') &&
           take_date(&text, &out->end) && !*text;
}

int64_t rule_date_in_year(const rule_date *date, int year) {
    int64_t day = days_from_date((civil_date){year, date->form == 'M' ? date->month : 1, 1});
    if (date->form == 'M') {
        int64_t first_weekday = day + 4 - floor_divide(day + 4, 7) * 7; /* 0 is Sunday */
        int64_t in_month = (date->day - first_weekday + 7) % 7 + (int64_t)(date->week - 1) * 7;
        day += in_month < days_in_month(year, date->month) ? in_month : in_month - 7;
    } else if (date->form == 'J') {
        day += date->day - 1 + (date->day >= 60 && days_in_month(year, 2) == 29);
    } else {
        day += date->day;
    }
    return day * 86400 + date->time;
}
