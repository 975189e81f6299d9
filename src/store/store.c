#include "store/store.h"

#include "base/file.h"
#include "base/memory.h"

/* realpath, for a path whose last parts may not exist yet. */
static char *resolve_folder(const char *path, error *err) {
    char *resolved = realpath(path, NULL);
    if (resolved)
        return resolved;
    fail_errno(err, "cannot use %s", path);
    char *parent = path_parent(path);
    if (err->code == ERR_NOT_FOUND && strcmp(parent, path) != 0)
        resolved = resolve_folder(parent, err);
    free(parent);
    if (!resolved)
        return NULL;

    span name = span_of(path);
    while (name.ptr[name.len - 1] == '/')
        name.len--;
    const uint8_t *slash = memrchr(name.ptr, '/', name.len);
    name = slash ? span_between(slash + 1, name.ptr + name.len) : name;
    char *whole = span_equal(name, SPAN(".")) ? text_copy(resolved)
                  : span_equal(name, SPAN(".."))
                      ? path_parent(resolved)
                      : text_format("%s/%.*s", resolved[1] ? resolved : "", SPAN_ARG(name));
    free(resolved);
    return whole;
}

char *store_resolve(const char *location, error *err) {
    const char *path =
        span_starts_with(span_of(location), SPAN("file://")) ? location + 7 : location;
    if (!*path || strstr(path, "://")) {
        fail(err, ERR_USAGE, "'%s' is not a location that weir can use: give a folder", location);
        return NULL;
    }
    return resolve_folder(path, err);
}
