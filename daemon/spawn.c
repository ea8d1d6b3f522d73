#include "daemon/spawn.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/message.h"
#include "src/support/arena.h"

static char *folder_of(pj_arena *arena, const char *path)
{
    return dirname(pj_format(arena, "%s", path));
}

/* The interpreter that a virtual environment was made from, or else `python` itself. */
static const char *base_interpreter(pj_arena *arena, const char *python)
{
    FILE *settings = fopen(pj_format(arena, "%s/../pyvenv.cfg", folder_of(arena, python)), "re");
    char line[PATH_MAX], value[PATH_MAX];
    while (settings && fgets(line, sizeof line, settings))
        if (sscanf(line, "executable = %4095[^\n]", value) == 1)
            python = pj_format(arena, "%s", value);
    if (settings)
        fclose(settings);
    return realpath(python, value) ? pj_format(arena, "%s", value) : python;
}

/* A standard library works only with the libpython that was built with it. The worker names
 * libpython without a folder, so it gets the system's unless another has been preloaded. */
static char **worker_environment(pj_arena *arena, const char *python)
{
    const char *prefix = folder_of(arena, folder_of(arena, base_interpreter(arena, python)));
    const char *library = pj_format(arena, "%s/lib/" PJ_LIBPYTHON, prefix);
    PJ_VEC(char *) variables = {0};
    if (access(library, R_OK) == 0)
        pj_push(arena, &variables, pj_format(arena, "LD_PRELOAD=%s", library));
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            pj_push(arena, &variables, *variable);
    pj_push(arena, &variables, NULL);
    return variables.items;
}

int pj_spawn_worker(uv_process_t *process, uv_pipe_t *channel, const char *python,
                    uv_exit_cb on_exit)
{
    pj_arena arena = {0};
    char server[PATH_MAX] = "";
    uv_exepath(server, &(size_t){sizeof server});
    char *program = pj_format(&arena, "%s/pijit-worker", dirname(server));
    uv_stdio_container_t descriptors[] = {
        [STDIN_FILENO] = {.flags = UV_IGNORE},
        [STDOUT_FILENO] = {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
        [STDERR_FILENO] = {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
        [PJ_WORKER_FD] = {.flags = UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE,
                          .data.stream = (uv_stream_t *)channel},
    };
    uv_process_options_t options = {
        .file = program,
        .args = (char *[]){program, (char *)python, NULL},
        .env = worker_environment(&arena, python),
        .flags = UV_PROCESS_DETACHED,
        .stdio = descriptors,
        .stdio_count = pj_countof(descriptors),
        .exit_cb = on_exit,
    };
    int status = uv_spawn(channel->loop, process, &options);
    pj_arena_release(&arena);
    return status;
}
