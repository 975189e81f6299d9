#include "store/aws_api.h"

#include <dlfcn.h>

aws_api aws;

bool aws_load(error *err) {
    static const struct {
        const char *name;
        void *member;
    } symbols[] = {
#define AWS_SYMBOL(name) {"aws_" #name, (void *)&aws.name},
        AWS_FUNCTIONS(AWS_SYMBOL)
#undef AWS_SYMBOL
    };
    /* The executable's rpath says where the library is. */
    void *library = dlopen("libaws-c-s3.so", RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; i < COUNT(symbols); i++) {
        void *address = library ? dlsym(library, symbols[i].name) : NULL;
        if (!address)
            return fail(err, ERR_IO, "cannot load the S3 client: %s", dlerror());
        memcpy(symbols[i].member, (const void *)&address, sizeof address);
    }
    aws.allocator = aws.default_allocator();
    aws.s3_library_init(aws.allocator);
    return true;
}
