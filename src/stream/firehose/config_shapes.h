/* config_shapes.h: the members of Firehose's S3 destinations, with their limits and defaults. */
#pragma once

#include "base/members.h"

extern const member_rule s3_destination_shape[], extended_destination_shape[];
