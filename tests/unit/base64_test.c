/* The decoder on every instruction set, at every length around its registers' widths. */
#include "base/base64.h"
#include "base/memory.h"
#include "check.h"

/* The copy has no room to spare, so that ASan sees any step outside it. */
static bool decodes_to(span text, span want) {
    uint8_t *copy = allocate(text.len);
    size_t len;
    memcpy(copy, text.ptr, text.len);
    bool ok = base64_decode((span){copy, text.len}, copy, &len) &&
              (!want.ptr || span_equal((span){copy, len}, want));
    free(copy);
    return ok;
}

static void check_lengths(void) {
    uint8_t bytes[200];
    buf text = {0};
    for (size_t len = 1; len <= sizeof bytes; len++) {
        for (size_t i = 0; i < len; i++)
            bytes[i] = (uint8_t)((i + len) * 2654435761U >> 13);
        span want = {bytes, len};
        text.len = 0;
        base64_add(&text, want);
        CHECK(decodes_to(buf_span(&text), want), "%s: %zu bytes", isa_name(isa_active), len);
        span bare = {text.ptr, strcspn(buf_text(&text), "=")};
        CHECK(decodes_to(bare, want), "%s: %zu bytes, unpadded", isa_name(isa_active), len);
        for (size_t i = 0; i < bare.len; i++) {
            uint8_t kept = text.ptr[i];
            text.ptr[i] = i + 2 < bare.len ? '=' : '-';
            CHECK(!decodes_to(buf_span(&text), (span){0}) && !decodes_to(bare, (span){0}),
                  "%s: a stray at %zu of %zu", isa_name(isa_active), i, text.len);
            text.ptr[i] = kept;
        }
    }
    buf_free(&text);
}

static void check_alphabet(void) {
    uint8_t text[129];
    memset(text, 'A', sizeof text);
    CHECK(!decodes_to((span){text, sizeof text}, (span){0}), "one character is no byte");
    for (int c = 0; c < 256; c++) {
        text[5] = (uint8_t)c;
        bool is_valid = ascii_is_digit(text[5]) || c == '+' || c == '/' ||
                        (ascii_lower(text[5]) >= 'a' && ascii_lower(text[5]) <= 'z');
        CHECK(decodes_to((span){text, 128}, (span){0}) == is_valid, "%s: byte %d",
              isa_name(isa_active), c);
    }
}

static void decodes_on_every_isa(void) {
    for (isa which = 0; which < ISA_COUNT; which++) {
        if (!isa_supported(which))
            continue;
        isa_active = which;
        CHECK(decodes_to(SPAN(""), SPAN("")), "empty");
        CHECK(decodes_to(SPAN("Zm9vYmE="), SPAN("fooba")), "RFC 4648's example");
        CHECK(!decodes_to(SPAN("===="), (span){0}), "only padding");
        check_lengths();
        check_alphabet();
    }
}

int main(void) {
    RUN(decodes_on_every_isa);
    return test_summary();
}
