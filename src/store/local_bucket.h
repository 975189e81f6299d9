/* local_bucket.h: buckets as the subfolders of a folder. A key's parts between slashes are the
 * names of folders and a file. Those that cannot be names (nothing, `.` and `..`) get a `%` in
 * front, as do those that would then be mistaken for them. */
#pragma once

#include "store/store.h"

/* The file or folder in `folder` that stands for a valid s3:// URL. The caller frees it. */
char *local_bucket_path(const char *folder, const char *url);

store *local_bucket_open(const char *folder, const char *url);
