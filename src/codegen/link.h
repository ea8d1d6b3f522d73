/* Turns an object file into a shared object, without touching the disk. */
#pragma once

#include "src/codegen/codegen.h"

/* Without `libm`, its functions still resolve when the image is loaded, but to their oldest and
 * slowest versions. */
bool pj_link(const void *object, size_t size, bool libm, pj_arena *arena, pj_image *image,
             pj_error *error);
