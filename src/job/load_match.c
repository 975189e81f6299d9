#include "job/load_match.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/memory.h"

bool load_file_open(const load_file *f, file *out, error *err) {
    struct stat status;
    return file_open(out, f->path, O_RDONLY, err) &&
           ((fstat(out->fd, &status) == 0 && status.st_ino == f->state.identity.inode) ||
            fail(err, ERR_INPUT, "%s was replaced while it was being loaded: load it again",
                 f->path));
}

/* Sets the file's `earlier` and `prefix` if it starts with the record's bytes. */
static bool compare(load_file *f, load_record *r, error *err) {
    if (f->state.size < r->end)
        return true;
    bool is_untouched = same_identity(f->state.identity, r->state.identity) && f->state.stamp &&
                        f->state.stamp == r->state.stamp && f->state.size == r->state.size;
    file opened = {0};
    bool ok = is_untouched || (load_file_open(f, &opened, err) &&
                               fingerprint_match(&opened, r->end, r->print, &f->prefix, err));
    file_close(&opened);
    f->earlier = is_untouched || f->prefix ? r : NULL;
    return ok;
}

/* The same for the text in a compressed file. */
static bool compare_text(load_file *f, load_record *r, error *err) {
    const file_identity *id = &f->state.identity;
    input in = {.path = f->path, .size = f->state.size, .device = id->device, .inode = id->inode};
    text_stream text;
    bool ok = text_stream_open(&text, &in, NULL, 0, in.size, err) &&
              (text_stream_is_plain_file(&text) ||
               fingerprint_match_text(&text, r->end, r->print, &f->was_compressed, err));
    text_stream_close(&text);
    f->earlier = f->was_compressed ? r : NULL;
    return ok;
}

/* The files of the folders that have been looked into, each folder once. */
typedef struct {
    name_table folders, identities;
    load_file *files; /* numbered as the identities are */
} neighbours;

static void look_into(neighbours *n, const char *folder_path) {
    size_t known = n->folders.count;
    DIR *folder =
        names_add(&n->folders, span_of(folder_path)) == known ? opendir(folder_path) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        load_file f = {.path = text_format("%s/%s", folder_path, entry->d_name)};
        size_t count = n->identities.count;
        error gone;
        if (file_state_read(f.path, &f.state, &gone) &&
            names_add(&n->identities, identity_key(&f.state.identity)) == count)
            *PUSH(n->files, count) = f;
        else
            free(f.path);
    }
    closedir(folder);
}

static bool is_still_there(neighbours *n, load_record *r, bool *out, error *err) {
    char *folder = path_parent(r->path);
    look_into(n, folder);
    free(folder);
    size_t number = names_find(&n->identities, identity_key(&r->state.identity));
    load_file original = number == NAME_MISSING ? (load_file){0} : n->files[number];
    bool ok = !original.path || compare(&original, r, err);
    hasher_free(original.prefix);
    *out = original.earlier != NULL;
    return ok;
}

static bool match_by_name(const load_records *records, neighbours *n, load_file *f, error *err) {
    size_t count;
    load_record **named = load_records_named(records, f->path, &count);
    bool ok = true;
    for (size_t i = 0; ok && !f->earlier && i < count; i++) {
        bool is_taken = named[i]->is_claimed || !named[i]->end;
        ok = (is_taken || is_still_there(n, named[i], &is_taken, err)) &&
             (is_taken ||
              (compare(f, named[i], err) && (f->earlier || compare_text(f, named[i], err))));
    }
    free((void *)named);
    return ok;
}

bool load_match(load_records *records, load_file *files, size_t count, error *err) {
    bool ok = true;
    for (load_file *f = files; ok && f < files + count; f++) {
        load_record *own = f->path ? load_records_of(records, f->state.identity) : NULL;
        if (own && !own->is_claimed) {
            ok = compare(f, own, err);
            own->is_claimed = f->earlier != NULL;
            f->was_rewritten = !f->earlier;
        }
    }
    neighbours n = {0};
    for (load_file *f = files; ok && f < files + count; f++) {
        if (!f->path || f->earlier)
            continue;
        ok = match_by_name(records, &n, f, err);
        if (f->earlier) {
            f->earlier->is_claimed = true;
            f->was_rewritten = false;
        }
    }
    for (size_t i = 0; i < n.identities.count; i++)
        free(n.files[i].path);
    free(n.files);
    names_free(&n.identities);
    names_free(&n.folders);
    return ok;
}
