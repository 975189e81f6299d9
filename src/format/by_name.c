#include "format/by_name.h"

const format *const named_formats[] = {&format_parquet, &format_orc,   &format_csv,
                                       &format_excel,   &format_jsonl, NULL};

const format *format_named(const char *name) {
    const format *const *f = named_formats;
    while (*f && !span_equal_fold(span_of(name), span_of((*f)->name)))
        f++;
    return *f;
}
