#include "src/codegen/link.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool run_linker(int input, int output, bool libm, pj_arena *arena, pj_error *error)
{
    char *arguments[] = {"ld",
                         "-shared",
                         "--hash-style=gnu",
                         "-znoseparate-code",
                         "-znorelro",
                         "-znoexecstack",
                         "-znow",
                         "-o",
                         pj_format(arena, "/proc/self/fd/%d", output),
                         pj_format(arena, "/proc/self/fd/%d", input),
                         libm ? "-l:libm.so.6" : NULL,
                         NULL};
    char *environment[] = {NULL};
    pid_t linker = 0;
    int status = posix_spawnp(&linker, arguments[0], NULL, NULL, arguments, environment);
    if (status)
        return pj_fail(error, "cannot run ld, which binutils provides: %s", strerror(status));
    while (waitpid(linker, &status, 0) < 0)
        if (errno != EINTR)
            return pj_fail(error, "cannot wait for ld: %s", strerror(errno));
    return status == 0 || pj_fail(error, "ld failed with wait status %d", status);
}

static bool read_image(int file, pj_arena *arena, pj_image *image, pj_error *error)
{
    struct stat status;
    if (fstat(file, &status) == 0) {
        image->size = (size_t)status.st_size;
        uint8_t *bytes = pj_alloc(arena, image->size);
        image->bytes = bytes;
        if (pread(file, bytes, image->size, 0) == status.st_size)
            return true;
    }
    return pj_fail(error, "cannot read ld's output: %s", strerror(errno));
}

bool pj_link(const void *object, size_t size, bool libm, pj_arena *arena, pj_image *image,
             pj_error *error)
{
    /* The linker inherits both files. */
    int input = memfd_create("object", 0), output = memfd_create("image", 0);
    bool ok = (input >= 0 && output >= 0 && write(input, object, size) == (ssize_t)size) ||
              pj_fail(error, "cannot make ld's files: %s", strerror(errno));
    ok = ok && run_linker(input, output, libm, arena, error) &&
         read_image(output, arena, image, error);
    if (input >= 0)
        close(input);
    if (output >= 0)
        close(output);
    return ok;
}
