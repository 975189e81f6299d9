/* calendar.h: the proleptic Gregorian calendar. Days and microseconds count from 1970-01-01. */
#pragma once

#include "base/compiler.h"

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_HOUR (3600 * MICROS_PER_SECOND)
#define MICROS_PER_DAY (24 * MICROS_PER_HOUR)

typedef struct {
    int year, month, day;
} civil_date;

/* Division that rounds down, as times before 1970 need. */
static inline int64_t floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

static inline int days_in_month(int year, int month) {
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return month == 2 ? 28 + leap : 30 + ((month + month / 8) & 1);
}

static inline bool date_is_valid(civil_date d) {
    return d.month >= 1 && d.month <= 12 && d.day >= 1 && d.day <= days_in_month(d.year, d.month);
}

/* Years are counted from March here, which puts the leap day last. */
static inline int64_t days_from_date(civil_date d) {
    int64_t year = d.year - (d.month <= 2), month = d.month <= 2 ? d.month + 9 : d.month - 3;
    return year * 365 + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400) +
           (153 * month + 2) / 5 + d.day - 719469;
}

static inline civil_date date_from_days(int64_t days) {
    int64_t quarters = 4 * (days + 719468) + 3;
    int64_t century = floor_divide(quarters, 146097);
    int64_t in_century = (quarters - century * 146097) | 3;
    int64_t day_of_year = in_century % 1461 / 4, month = (5 * day_of_year + 2) / 153;
    return (civil_date){(int)(century * 100 + in_century / 1461 + (month >= 10)),
                        (int)(month >= 10 ? month - 9 : month + 3),
                        (int)(day_of_year - (153 * month + 2) / 5 + 1)};
}
