#include "json/utf8.h"

#include "base/buf.h"
#include "check.h"

static const struct {
    const char *bytes;
    bool is_valid;
} cases[] = {
    {"\xC2\x80", true},
    {"\xDF\xBF", true},
    {"\xE0\xA0\x80", true},
    {"\xED\x9F\xBF", true},
    {"\xEF\xBF\xBF", true},
    {"\xF0\x90\x80\x80", true},
    {"\xF4\x8F\xBF\xBF", true},
    {"\x80", false},
    {"\xC1\xBF", false},
    {"\xC2", false},
    {"\xC2\x80\x80", false},
    {"\xE0\x9F\xBF", false},
    {"\xED\xA0\x80", false},
    {"\xE3\x81", false},
    {"\xF0\x8F\xBF\xBF", false},
    {"\xF0\x90\x80", false},
    {"\xF4\x90\x80\x80", false},
    {"\xF5\x80\x80\x80", false},
    {"\xFF", false},
    {"\xE3\xC2\x80", false},
};

static void judges_each_sequence_at_every_offset(void) {
    for (size_t i = 0; i < COUNT(cases); i++) {
        for (int before = 0; before < 130; before++) {
            for (int after = 0; after < 2; after++) {
                buf text = {0};
                /* What follows the text would complete a cut sequence, or spoil a whole one. */
                buf_printf(&text, "%*s%s%*s\x80\x80", before, "", cases[i].bytes, after, "");
                CHECK(ISA_CALL(utf8_is_valid)((span){text.ptr, text.len - 2}) == cases[i].is_valid,
                      "%s: case %zu after %d bytes", isa_name(isa_active), i, before);
                buf_free(&text);
            }
        }
    }
}

int main(void) {
    for (isa which = ISA_PORTABLE; which < ISA_COUNT; which++) {
        isa_active = which;
        if (isa_supported(which))
            RUN(judges_each_sequence_at_every_offset);
    }
    return test_summary();
}
