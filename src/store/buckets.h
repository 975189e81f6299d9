/* buckets.h: what `s3://bucket/key` means in this process: an object on S3 or on a configured
 * endpoint, or with local buckets a file in a folder. Any thread may call at any time. */
#pragma once

#include "base/error.h"
#include "base/span.h"

#define S3_SCHEME "s3://"

static inline bool is_s3_url(const char *location) {
    return strncmp(location, S3_SCHEME, strlen(S3_SCHEME)) == 0;
}

/* The parts of a URL, which point into it. The key is literal text, not percent-encoded. */
typedef struct {
    span bucket;
    const char *key; /* "" for the bucket itself */
} s3_url;

/* ERR_USAGE if it is not s3:// followed by a bucket's name. */
MUST_USE bool s3_url_parse(const char *url, s3_url *out, error *err);

/* One entry of `stores` in weir.yaml. */
typedef struct {
    const char *url;      /* s3://bucket or s3://bucket/prefix */
    const char *region;   /* NULL: from the environment */
    const char *endpoint; /* http[s]://host[:port]. NULL: from the environment, or AWS */
} store_setting;

/* ERR_USAGE if its URL, region or endpoint is malformed. */
MUST_USE bool store_setting_check(const store_setting *setting, error *err);

/* Replaces all the configured stores with copies of these, or on a failed check none of them. */
MUST_USE bool buckets_configure(const store_setting *settings, size_t count, error *err);

/* Copies of the settings of the innermost configured store that holds `url`, or NULLs. */
void buckets_find_settings(const char *url, char **region, char **endpoint);

/* The URL of that store, or without one of the bucket. The caller frees it. */
char *buckets_store_of(const char *url);

/* For a location that came over the network. ERR_USAGE unless it lies in a configured store or,
 * with local buckets, in any bucket. A local path is never allowed. */
MUST_USE bool store_check_allowed(const char *url, error *err);

/* From now on each bucket is a subfolder of this absolute path; with NULL, buckets are real. */
void buckets_set_local(const char *folder);

/* A copy of that folder, or NULL. */
char *buckets_local_folder(void);

/* Where `location`, or with a `key` the file under it, is read: a path, or for a real bucket a URL.
 * `location` is resolved, or a valid s3:// URL. The caller frees the result. */
char *store_readable_path(const char *location, const char *key);
