/* kept_source.h: a file of rejects as the engine's source. Each record keeps the place that it
 * first came from, and its time of arrival. */
#pragma once

#include "convert/source.h"

source *kept_source_new(const char *path);
