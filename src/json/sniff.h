/* sniff.h: what a file is, going by its first few hundred kilobytes of text. */
#pragma once

#include "json/records.h"

/* What it is, as in "UTF-16 text", if it is not JSON; NULL if it may be. A log whose first lines
 * are broken is still JSON. */
const char *sniff_other_format(const record_text *head);

/* Whether the text opens an array that, as far as it shows, is the whole input. */
bool sniff_whole_array(const record_text *head);
