/* disk.h: a folder as a store. */
#pragma once

#include "store/store.h"

store *disk_open(const char *folder);
