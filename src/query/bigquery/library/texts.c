/* Strings, regular expressions and bytes. Both BigQuery's patterns and DuckDB's are RE2's. */
#include <ctype.h>
#include <openssl/sha.h>

#include "query/bigquery/library/library.h"

/* Unicode's White_Space. */
#define SPACES                                                                                     \
    "'\t\n\v\f\r \xc2\x85\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009" \
    "\u200a\u2028\u2029\u202f\u205f\u3000'"
#define TRIM(name) {name, "S", name "($1, " SPACES ")"}, {name, "SS", name "($1, $2)"}
#define PAD(name)                                                                                  \
    {name, "SI", name "($1, @padded_size($2, ' '), ' ')"},                                         \
        {name, "SIS", name "($1, @padded_size($2, $3), $3)"}
#define SUBSTRING(name)                                                                            \
    {name, "SI", "#substring($1, $2, 9223372036854775807)"},                                       \
        {name, "SII", "#substring($1, $2, #not_negative($3))"}
#define HASH(name) {name, "S", "unhex(" name "($1))"}, {name, "Y", "unhex(" name "($1))"}
/* Or a result that DuckDB knows to be NULL would have no type. */
#define AS_STRING(x) "CAST(" x " AS VARCHAR)"
#define MATCHES "regexp_extract_all($1, $2, CAST(#extracted_group($2) AS INTEGER))"

static const function_row functions[] = {
    {"concat", "Z*", AS_STRING("$|")},
    {"concat", "Y*", "$|"},
    {"$concat", "ZZ", AS_STRING("$|")},
    {"$concat", "YY", "$1 || $2"},
    {"$like", "Sl", "$1 LIKE $2"},
    {"$like", "SS", "regexp_full_match($1, #like_pattern($2))"},
    {"length", "S", "length($1)"},
    {"length", "Y", "octet_length($1)"},
    {"char_length", "S", "length($1)"},
    {"character_length", "S", "length($1)"},
    {"byte_length", "S", "strlen($1)"},
    {"byte_length", "Y", "octet_length($1)"},
    {"octet_length", "S", "strlen($1)"},
    {"octet_length", "Y", "octet_length($1)"},
    {"lower", "S", "lower($1)"},
    {"upper", "S", "upper(replace($1, '\u00df', 'SS'))"},
    TRIM("trim"),
    TRIM("ltrim"),
    TRIM("rtrim"),
    PAD("lpad"),
    PAD("rpad"),
    SUBSTRING("substr"),
    SUBSTRING("substring"),
    {"left", "SI", "#substring($1, 1, #not_negative($2))"},
    {"right", "SI", "#substring($1, - #not_negative($2), $2)"},
    {"starts_with", "SS", "starts_with($1, $2)"},
    {"ends_with", "SS", "ends_with($1, $2)"},
    {"strpos", "SS", "strpos($1, $2)"},
    {"instr", "SS", "strpos($1, $2)"},
    {"replace", "SSS", "replace($1, $2, $3)"},
    {"translate", "SSS",
     "CASE WHEN list_unique(@letters($2)) < length($2) THEN @fail('translate was given a character "
     "twice') "
     "ELSE translate($1, $2, $3) END"},
    {"repeat", "SI", "repeat($1, #not_negative($2))"},
    {"reverse", "S", "@joined(list_reverse(@letters($1)), '')"},
    {"split", "S", "string_split($1, ',')"},
    {"split", "SS", "CASE WHEN $2 IS NOT NULL THEN string_split($1, $2) END"},
    {"unicode", "S", "CAST(abs(unicode($1 || chr(0))) AS BIGINT)"},
    {"ascii", "S",
     "CASE WHEN unicode($1) > 127 THEN @fail('the first character is not ASCII') "
     "ELSE CAST(ascii($1) AS BIGINT) END"},
    {"chr", "I", "CASE WHEN $1 = 0 THEN '' ELSE chr(CAST($1 AS INTEGER)) END"},
    {"normalize", "S", "nfc_normalize($1)"},

    {"regexp_contains", "SS", "regexp_matches($1, $2)"},
    {"regexp_extract", "SS", AS_STRING(MATCHES "[1]")},
    {"regexp_substr", "SS", AS_STRING(MATCHES "[1]")},
    {"regexp_extract", "SSk",
     "CASE WHEN $3 = 1 OR $3 <= length($1) THEN regexp_extract_all(substr($1, $3), $2, "
     "CAST(#extracted_group($2) AS INTEGER))[1] END"},
    {"regexp_extract_all", "SS", "@without_last_empty(" MATCHES ", $1, $2)"},
    {"regexp_replace", "SSS", "regexp_replace($1, $2, #checked_rewrite($3, $2), 'g')"},

    HASH("md5"),
    HASH("sha1"),
    HASH("sha256"),
    {"sha512", "S", "#sha512(encode($1))"},
    {"sha512", "Y", "#sha512($1)"},
    {"to_hex", "Y", "lower(hex($1))"},
    {"from_hex", "S", "unhex($1)"},
    {"to_base64", "Y", "to_base64($1)"},
    {"from_base64", "S", "@from_unpadded(translate($1, e'-_ \\t\\r\\n', '+/'))"},
    {"safe_convert_bytes_to_string", "Y", "#mended_text($1)"},
    {"net.host", "S", "#host_of($1)"},
    {0},
};

static const function_macro macros[] = {
    /* DuckDB looks for one more match at the very end, and has NULL for a group without text. */
    {"without_last_empty",
     "(found, x, pattern) AS list_transform(found[1:CASE WHEN x <> '' AND regexp_matches('', "
     "pattern) "
     "AND regexp_extract_all(x, pattern)[-1] = '' AND len(found) > 1 THEN -2 ELSE -1 END], "
     "lambda \"$m\": coalesce(\"$m\", ''))"},
    {0},
};

/* Passes up to `count` characters. */
static const uint8_t *pass_characters(const uint8_t *at, const uint8_t *end, uint64_t count) {
    for (; count && at < end; count--)
        for (at++; at < end && (*at & 0xC0) == 0x80;)
            at++;
    return at;
}

/* A place before the first character is the first. */
static native_result substring(const span *arguments, buf *out, error *err) {
    (void)err;
    const uint8_t *first = arguments[0].ptr, *end = first + arguments[0].len, *start = end;
    int64_t place = integer_of(arguments[1]);
    if (place >= 0)
        start = pass_characters(first, end, (uint64_t)MAX(place - 1, 0));
    while (place < 0 && start > first)
        place += (*--start & 0xC0) != 0x80;
    buf_add_span(out, span_between(start, pass_characters(start, end, load64(arguments[2].ptr))));
    return NATIVE_VALUE;
}

static native_result like_pattern(const span *arguments, buf *out, error *err) {
    buf_add_text(out, "(?s)");
    for (span rest = arguments[0]; rest.len;) {
        bool is_escaped = take_prefix(&rest, "\\");
        if (!rest.len)
            return native_fail(err, "is a LIKE pattern that ends in a backslash", arguments[0]);
        int byte = take_byte(&rest);
        if (!is_escaped && (byte == '%' || byte == '_'))
            buf_add_text(out, byte == '%' ? ".*" : ".");
        else if (byte < 0x80 && !isalnum(byte))
            buf_printf(out, "\\x%02x", (unsigned)byte);
        else
            buf_add_byte(out, (uint8_t)byte);
    }
    return NATIVE_VALUE;
}

/* After its first bracket. */
static void pass_class(span *pattern) {
    take_prefix(pattern, "^");
    take_prefix(pattern, "]");
    while (pattern->len && !take_prefix(pattern, "]")) {
        if (take_prefix(pattern, "[:") && memmem(pattern->ptr, pattern->len, ":]", 2))
            take_until(pattern, "]");
        else
            take_prefix(pattern, "\\");
        take_byte(pattern);
    }
}

static int count_groups(span pattern) {
    int count = 0;
    while (pattern.len) {
        if (take_prefix(&pattern, "\\Q")) {
            while (pattern.len && !take_prefix(&pattern, "\\E"))
                take_byte(&pattern);
            continue;
        }
        int byte = take_byte(&pattern);
        if (byte == '\\')
            take_byte(&pattern);
        else if (byte == '[')
            pass_class(&pattern);
        else if (byte == '(')
            count += !take_prefix(&pattern, "?") || take_prefix(&pattern, "P<") ||
                     take_prefix(&pattern, "<");
    }
    return count;
}

static native_result extracted_group(const span *arguments, buf *out, error *err) {
    int count = count_groups(arguments[0]);
    return count > 1
               ? native_fail(err, "has more than one capturing group: write the others as (?:...)",
                             arguments[0])
               : give_integer(count, out);
}

/* DuckDB would leave the text as it is. */
static native_result checked_rewrite(const span *arguments, buf *out, error *err) {
    int groups = count_groups(arguments[1]);
    for (span rest = arguments[0]; rest.len;) {
        int escaped = take_byte(&rest) == '\\' ? take_byte(&rest) : '\\';
        if (escaped != '\\' && (escaped < '0' || escaped > '0' + MIN(groups, 9)))
            return native_fail(err,
                               "has a backslash that is not before another or a group's number",
                               arguments[0]);
    }
    buf_add_span(out, arguments[0]);
    return NATIVE_VALUE;
}

static native_result sha512(const span *arguments, buf *out, error *err) {
    (void)err;
    SHA512(arguments[0].ptr, arguments[0].len, buf_reserve(out, SHA512_DIGEST_LENGTH));
    out->len += SHA512_DIGEST_LENGTH;
    return NATIVE_VALUE;
}

static native_result mended_text(const span *arguments, buf *out, error *err) {
    (void)err;
    buf padded = {0};
    buf_add_span(&padded, arguments[0]);
    add_mended(buf_span(&padded), out);
    buf_free(&padded);
    return NATIVE_VALUE;
}

static bool take_slashes(span *url) {
    return take_prefix(url, "//") || take_prefix(url, "\\\\") || take_prefix(url, "/\\") ||
           take_prefix(url, "\\/");
}

/* Any text is taken for a URL, with or without a scheme. */
static native_result host_of(const span *arguments, buf *out, error *err) {
    (void)err;
    span url = trim_white_space(arguments[0]), after_scheme = url;
    span scheme = take_until(&after_scheme, "/\\?#");
    if ((!scheme.len || scheme.ptr[scheme.len - 1] == ':') && take_slashes(&after_scheme))
        url = after_scheme;
    span rest = take_until(&url, "/\\?#");
    const uint8_t *user_end = memrchr(rest.ptr, '@', rest.len);
    if (user_end)
        rest = span_between(user_end + 1, rest.ptr + rest.len);
    const uint8_t *start = rest.ptr;
    if (take_prefix(&rest, "["))
        take_until(&rest, "[]");
    take_until(&rest, ":");
    span host = span_between(start, rest.ptr);
    while (host.len && *host.ptr == '.')
        take_byte(&host);
    while (host.len > 1 && host.ptr[host.len - 1] == '.' && host.ptr[host.len - 2] == '.')
        host.len--;
    buf_add_span(out, host);
    return host.len ? NATIVE_VALUE : NATIVE_NULL;
}

static const native_function natives[] = {
    {"substring", "sii:s", substring, true},
    {"like_pattern", "s:s", like_pattern},
    {"extracted_group", "s:i", extracted_group},
    {"checked_rewrite", "ss:s", checked_rewrite},
    {"sha512", "b:b", sha512, true},
    {"mended_text", "b:s", mended_text, true},
    {"host_of", "s:s", host_of, true},
    {0},
};

const function_family bigquery_texts = {functions, macros, natives};
