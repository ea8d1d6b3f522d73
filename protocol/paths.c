#include "protocol/paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "protocol/build_id.h"

const char pj_build_id[] = PJ_BUILD_ID;

/* An empty variable counts as unset. */
static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool pj_socket_path(char *path, size_t size)
{
    const char *chosen = setting("PIJIT_SOCKET"), *runtime = setting("XDG_RUNTIME_DIR");
    int length;
    if (chosen)
        length = snprintf(path, size, "%s", chosen);
    else if (runtime && access(runtime, W_OK) == 0) /* `su` leaves another user's in place */
        length = snprintf(path, size, "%s/pijit/%s.sock", runtime, pj_build_id);
    else
        length = snprintf(path, size, "/tmp/pijit-%u/%s.sock", geteuid(), pj_build_id);
    return (size_t)length < size;
}

bool pj_cache_dir(char *path, size_t size)
{
    const char *chosen = setting("PIJIT_CACHE_DIR"), *cache = setting("XDG_CACHE_HOME");
    const char *home = setting("HOME");
    int length;
    if (chosen)
        length = snprintf(path, size, "%s", chosen);
    else if (cache)
        length = snprintf(path, size, "%s/pijit", cache);
    else
        length = snprintf(path, size, "%s/.cache/pijit", home ? home : "");
    return (size_t)length < size;
}
