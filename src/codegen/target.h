/* The host machine: from LLVM IR to a shared object. */
#pragma once

#include "src/codegen/codegen.h"
#include "src/codegen/emit.h"

bool pj_target_start(pj_error *error);
const pj_target *pj_host_target(void);
LLVMModuleRef pj_target_module(LLVMContextRef context);

/* Optimises the module, harder if it has scalar loops, and fills in the image's bytes. */
bool pj_target_compile(LLVMModuleRef module, bool scalar_loops, FILE *listing, pj_arena *arena,
                       pj_image *image, pj_error *error);
