/* number_text.h: numbers as text that reads back as the same number. */
#pragma once

#include "base/buf.h"

/* Appends `value` / 10^scale, with `scale` decimals and at least `width` digits in all. */
void digits_text_add(uint128 value, int scale, int width, buf *out);

/* The same with a sign, and one digit or more before the point. */
void decimal_text_add(int128 value, int scale, buf *out);

/* The fewest digits that read back as the same float or double, with a point or an exponent; or
 * NaN, Infinity or -Infinity. */
void real_text_add(double value, bool is_float, buf *out);
