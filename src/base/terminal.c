#include "base/terminal.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/threads.h"

static locale_t utf8_locale;

static void open_utf8_locale(void) {
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* These reorder the text around them, and so could make one value look like another. */
static bool is_direction_override(wchar_t c) {
    return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/* Appends the first character of `*text`, steps past it, and returns its width. */
static size_t escape_character(span *text, buf *out) {
    size_t start = out->len, len = 1;
    wchar_t c = text->ptr[0];
    int width = c >= ' ' && c < 0x7f ? 1 : -1;
    if (c >= 0x80) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, open_utf8_locale);
        locale_t before = uselocale(utf8_locale);
        len = mbrtowc(&c, (const char *)text->ptr, text->len, &(mbstate_t){0});
        if (len > 4) {
            len = 1;
            c = text->ptr[0];
        } else if (!is_direction_override(c)) {
            width = wcwidth(c);
        }
        uselocale(before);
    }
    if (width >= 0)
        buf_add(out, text->ptr, len);
    else if (c == '\n' || c == '\r' || c == '\t')
        buf_add_text(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
    else
        buf_printf(out, len == 1 ? "\\x%02x" : "\\u%04x", (unsigned)c);
    *text = (span){text->ptr + len, text->len - len};
    return width >= 0 ? (size_t)width : out->len - start;
}

size_t terminal_escape(span text, size_t max_columns, buf *out) {
    size_t columns = 0, cut = out->len, columns_at_cut = 0;
    while (text.len) {
        columns += escape_character(&text, out);
        if (columns > max_columns) {
            out->len = cut;
            buf_add_text(out, "…");
            return columns_at_cut + 1;
        }
        if (columns < max_columns) {
            cut = out->len;
            columns_at_cut = columns;
        }
    }
    return columns;
}

void terminal_escape_lines(span text, buf *out) {
    while (text.len) {
        if (text.ptr[0] == '\n' || span_starts_with(text, SPAN("\r\n"))) {
            buf_add_byte(out, text.ptr[0]);
            text = (span){text.ptr + 1, text.len - 1};
        } else {
            escape_character(&text, out);
        }
    }
}

size_t terminal_columns(int fd) {
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

bool stream_write(int fd, span bytes, error *err) {
    while (bytes.len) {
        if (!interrupt_check(err))
            return false;
        ssize_t n = write(fd, bytes.ptr, bytes.len);
        if (n >= 0)
            bytes = (span){bytes.ptr + n, bytes.len - (size_t)n};
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno == EPIPE)
            return fail(err, ERR_INTERRUPTED, "the output's reader has gone");
        else if (errno != EINTR)
            return fail_errno(err, "cannot write the output");
    }
    return true;
}
