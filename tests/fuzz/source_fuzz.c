/* Any bytes, placed in a file where a piece ends. However the source cuts them, the rows, the
 * rejects and their lines must be those of the whole text parsed at once. The first byte chooses
 * the framing, and the second how far before the piece's end the rest starts. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "convert/file_source.h"
#include "fuzz.h"
#include "json/framing.h"
#include "json/parser.h"

enum { PIECE_BYTES = 256 * 1024 };

typedef struct {
    uint64_t rows;
    buf rejects; /* a line for each */
} outcome;

/* Without a reader, the records are the whole file. */
static void parse(parser *p, const record_text *records, source_reader *reader, outcome *o) {
    for (size_t offset = 0; offset < records->len;) {
        parsed got = parser_parse(p, records, &offset);
        o->rows += got.batch->rows;
        for (size_t i = 0; i < got.reject_count; i++) {
            size_t start = got.rejects[i].offset;
            uint64_t line;
            error err;
            if (reader)
                REQUIRE(reader->line_at(reader, start, &line, &err));
            else
                line = 1 + ISA_CALL(count_lines)((span){records->text, start});
            buf_printf(&o->rejects, "\n%llu ", (unsigned long long)line);
            buf_add(&o->rejects, records->text + start, got.rejects[i].len);
        }
    }
}

static void parse_in_pieces(parser *p, span text, outcome *o) {
    int fd = memfd_create("records", 0);
    REQUIRE(fd >= 0 && write(fd, text.ptr, text.len) == (ssize_t)text.len);
    char *path = text_format("/proc/self/fd/%d", fd);
    input_list inputs = {0};
    error err;
    REQUIRE(inputs_list(&path, 1, &inputs, &err));
    source *s = file_source_new(&inputs, P_tmpdir, 16 * MIB);
    s->begin(s, 1, true, true);
    source_reader *reader = s->open_reader(s);
    for (;;) {
        uint64_t task;
        REQUIRE(reader->next_task(reader, &task, &err));
        if (task == NO_TASK)
            break;
        for (;;) {
            const piece *next;
            REQUIRE(reader->next_piece(reader, &next, &err));
            if (!next)
                break;
            parse(p, &next->records, reader, o);
        }
    }
    reader->close(reader);
    s->close(s);
    inputs_free(&inputs);
    free(path);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    bool in_array = data[0] == '[';
    buf text = {0};
    buf_printf(&text, "%s{}\n{\"s\":\"%*s\"}\n", in_array ? "[" : "", PIECE_BYTES - 12 - data[1],
               "");
    buf_add(&text, data + 2, size - 2);

    field schema = schema_of("s string");
    complete_schema(&schema);
    parser *p = parser_new(&(parser_options){.schema = &schema, .memory = 256 * MIB});
    outcome whole = {0}, cut = {0};
    parse(p, &(record_text){text.ptr + in_array, text.len - in_array, in_array}, NULL, &whole);
    parse_in_pieces(p, buf_span(&text), &cut);
    REQUIRE(cut.rows == whole.rows);
    REQUIRE(span_equal(buf_span(&cut.rejects), buf_span(&whole.rejects)));

    parser_free(p);
    field_free(&schema);
    buf_free(&whole.rejects);
    buf_free(&cut.rejects);
    buf_free(&text);
    return 0;
}
