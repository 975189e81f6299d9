#include "store/aws_api.h"
#include "base/library.h"

aws_api aws;

bool aws_load(error *err) {
    static const library_symbol symbols[] = {
#define AWS_SYMBOL(name) {"aws_" #name, (void *)&aws.name},
        AWS_FUNCTIONS(AWS_SYMBOL)
#undef AWS_SYMBOL
    };
    if (!library_load("libaws-c-s3.so", "the S3 client", symbols, COUNT(symbols), err))
        return false;
    aws.allocator = aws.default_allocator();
    aws.s3_library_init(aws.allocator);
    return true;
}
