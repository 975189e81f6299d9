/* Any bytes as weir.yaml: they are read, or refused with the file's name. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "fuzz.h"
#include "job/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int fd = memfd_create("weir.yaml", 0);
    ssize_t written = write(fd, data, size);
    REQUIRE(written == (ssize_t)size);
    char *path = text_format("/proc/self/fd/%d", fd);
    config c;
    error err;
    /* The whole would open whatever files the bytes name as schemas. */
    bool ok = config_load(path, CONFIG_WITHOUT_KEYS, &c, &err);
    REQUIRE(ok || (err.code == ERR_INPUT && strstr(err.text, path)));
    config_free(&c);
    free(path);
    close(fd);
    return 0;
}
