/* config_shapes.h: the members of Firehose's S3 destinations, with their limits and defaults. */
#pragma once

#include "stream/firehose/shape.h"

extern const shape s3_destination_shape[], extended_destination_shape[];
