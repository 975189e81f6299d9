/* folder_keys.h: the partition keys that most files' folders suggest. */
#pragma once

#include "job/crawl/found_files.h"

/* String columns, named as `key=value` folders are. Other levels are partition_0, partition_1, ...,
 * or with `names_times` year, month, day and hour if they spell a time. */
field folder_keys_find(const found_files *found, bool names_times, bare_folders *bare);
