/* framing.h: where records end, found without parsing them. All text here is padded.
 *
 * A line ends at LF, CRLF or a lone CR. A "seam" is a `{` that starts a line when the last byte
 * before it that is not white space is `}`. No valid record holds a seam, and no broken one is
 * allowed to run past one, so text can be split at any seam without reading what came before. */
#pragma once

#include "base/isa.h"
#include "json/records.h"

/* Where the broken record (or stray value or word) that starts at `start` ends: after it, and at
 * most at the end of the text. The parser goes on from there. */
ISA_DECLARE(size_t, broken_record_end, const record_text *records, size_t start);

/* The line ends in the text. A CRLF counts at its LF, so the byte after a final CR is read. */
ISA_DECLARE(size_t, count_lines, span text);
