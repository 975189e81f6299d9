#include "json/sniff.h"

#include "json/framing.h"
#include "json/outline.h"

#define MAGIC(offset, bytes, name) {offset, sizeof(bytes) - 1, bytes, name}

static const struct {
    size_t offset, len;
    const char *bytes, *name;
} magics[] = {
    MAGIC(0, "\xFF\xFE\0\0", "UTF-32 text: save it as UTF-8"),
    MAGIC(0, "\0\0\xFE\xFF", "UTF-32 text: save it as UTF-8"),
    MAGIC(0, "\xFF\xFE", "UTF-16 text: save it as UTF-8"),
    MAGIC(0, "\xFE\xFF", "UTF-16 text: save it as UTF-8"),
    MAGIC(0, "PAR1", "a Parquet file: give it uncompressed, in a run without JSON"),
    MAGIC(0, "ORC\n", "an ORC file"),
    MAGIC(0, "Obj\1", "an Avro file"),
    MAGIC(0, "PK\3\4", "a zip archive: unpack it first"),
    MAGIC(4, "1AY&SY", "a bzip2 file: unpack it first"),
    MAGIC(0,
          "\xFD"
          "7zXZ\0",
          "an xz file: unpack it first"),
    MAGIC(0, "\x04\x22\x4D\x18", "an LZ4 file: unpack it first"),
    MAGIC(0, "\x1F\x8B", "a file that was compressed twice: unpack it first"),
    MAGIC(0, "\x28\xB5\x2F\xFD", "a file that was compressed twice: unpack it first"),
    MAGIC(257, "ustar", "a tar archive: unpack it first"),
};

/* Without a byte-order mark, wide text shows by the zeros around its first characters. */
static const char *wide_encoding(span text) {
    unsigned zeros = 0;
    for (size_t i = 0; i < 4 && text.len >= 4; i++)
        zeros |= (unsigned)!text.ptr[i] << i;
    if (zeros == 0x5 || zeros == 0xA)
        return "UTF-16 text: save it as UTF-8";
    return zeros == 0x7 || zeros == 0xE ? "UTF-32 text: save it as UTF-8" : NULL;
}

/* An object that starts a line, or follows another or a hole left by truncation. */
static bool has_record(span text) {
    for (size_t at = 1; at + 1 < text.len; at++) {
        if (text.ptr[at] != '{' || (text.ptr[at + 1] != '"' && !is_white_space(text.ptr[at + 1])))
            continue;
        if (text.ptr[at - 1] == '}' || !text.ptr[at - 1] || starts_line(text.ptr, at, MAX_INDENT))
            return true;
    }
    return false;
}

const char *sniff_other_format(const record_text *head) {
    span text = {head->text, head->len};
    size_t start = next_record_start(head, 0), end = start;
    const char *name = wide_encoding(text);
    if (name || start == text.len || text.ptr[start] == '{')
        return name;
    for (size_t i = 0; i < COUNT(magics); i++)
        if (text.len >= magics[i].offset + magics[i].len &&
            memcmp(text.ptr + magics[i].offset, magics[i].bytes, magics[i].len) == 0)
            return magics[i].name;
    if (has_record(text) || sniff_whole_array(head) ||
        (outline_value(text, &end, false) == OUTLINE_WHOLE &&
         (end == text.len || is_line_end(text.ptr[end]) || text.ptr[end] == '{')))
        return NULL;
    if (memchr(text.ptr, 0, text.len))
        return "a binary file";
    if (text.ptr[start] == '<')
        return "XML or HTML";
    for (end = start; end < text.len && !is_line_end(text.ptr[end]); end++) {
        if (text.ptr[end] == '{')
            break;
        if (text.ptr[end] == ',' || text.ptr[end] == ';' || text.ptr[end] == '\t')
            return "CSV, TSV or other delimited text";
    }
    return "text in which no line starts a JSON object";
}

bool sniff_whole_array(const record_text *head) {
    span text = {head->text, head->len};
    size_t start = next_record_start(head, 0), end = start;
    if (start == text.len || text.ptr[start] != '[')
        return false;
    outline found = outline_value(text, &end, false);
    if (found == OUTLINE_WHOLE)
        return next_record_start(head, end) == text.len;
    start = next_record_start(head, start + 1);
    return found == OUTLINE_CUT_OFF || (start < text.len && text.ptr[start] == '{');
}
