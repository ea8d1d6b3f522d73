#include "daemon/system.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void pj_log(const char *format, ...)
{
    char line[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    fprintf(stderr, "pijitd: %s\n", line);
}

void *pj_allocated(void *memory)
{
    if (!memory) {
        pj_log("out of memory");
        abort();
    }
    return memory;
}

bool pj_make_parents(const char *path)
{
    char *folder = pj_allocated(strdup(path));
    bool made = true;
    for (char *slash = folder; made && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        made = mkdir(folder, S_IRWXU) == 0 || errno == EEXIST;
        *slash = '/';
    }
    free(folder);
    return made;
}
