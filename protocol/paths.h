/* Where a client and its daemon meet. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A hash of pijit's sources. A daemon serves only clients of its own build. */
extern const char pj_build_id[];

/* Both read the environment, and return false if the path does not fit. */
bool pj_socket_path(char *path, size_t size);
bool pj_cache_dir(char *path, size_t size);
