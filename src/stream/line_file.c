#include "stream/line_file.h"

#include "base/memory.h"

bool lines_open(line_file *f, const char *folder, const char *name, error *err) {
    char *path = text_format("%s/%s", folder, name);
    bool ok = file_open(&f->out, path, O_WRONLY | O_CREAT | O_EXCL, err);
    free(path);
    return ok;
}

bool lines_write(line_file *f, span last, error *err) {
    span parts[] = {buf_span(&f->waiting), last};
    uint64_t offset = f->len;
    f->len += f->waiting.len + last.len;
    f->waiting.len = 0;
    return file_write_parts(&f->out, parts, COUNT(parts), offset, err);
}

bool lines_add(line_file *f, span line, error *err) {
    bool ok = true;
    if (f->waiting.len + line.len < MIB)
        buf_add_span(&f->waiting, line);
    else
        ok = lines_write(f, line, err);
    buf_add_byte(&f->waiting, '\n');
    f->count++;
    return ok;
}

void lines_close(line_file *f) {
    file_close(&f->out);
    buf_free(&f->waiting);
}
