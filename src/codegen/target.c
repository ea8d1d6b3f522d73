#include "src/codegen/target.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

#include "protocol/target.h"
#include "src/codegen/link.h"

/* We vectorise and unroll as we emit, so what is left is cleaning up and hoisting. */
#define COMBINE "instcombine<no-verify-fixpoint>"
static const char light_passes[] =
    "mergefunc,always-inline,function(sroa,early-cse,simplifycfg," COMBINE ",loop-mssa(licm))";
static const char loop_passes[] =
    "mergefunc,always-inline,function(sroa,early-cse<memssa>,simplifycfg," COMBINE
    ",loop-mssa(loop-rotate,licm,simple-loop-unswitch),correlated-propagation,constraint-"
    "elimination,loop(indvars),"
    "gvn," COMBINE ",loop-mssa(licm),adce,sink,simplifycfg)";

static LLVMTargetMachineRef machine;
static pj_target host;

static bool has_feature(const char *features, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = strstr(features, name); at; at = strstr(at + 1, name))
        if (at[length] == ',' || at[length] == '\0')
            return true;
    return false;
}

static void describe_host(const char *features)
{
    host.vector_bytes = 16;
    if (has_feature(features, PJ_FEATURE_32_BYTES))
        host.vector_bytes = 32;
    if (has_feature(features, PJ_FEATURE_64_BYTES))
        host.vector_bytes = 64;
    host.masked_memory = has_feature(features, PJ_FEATURE_MASKS);
    host.fma = has_feature(features, PJ_FEATURE_FMA);
}

/* Takes over LLVM's message. */
static bool fail_with(pj_error *error, const char *what, char *message)
{
    pj_fail(error, "%s: %s", what, message);
    LLVMDisposeMessage(message);
    return false;
}

bool pj_target_start(pj_error *error)
{
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMInitializeNativeAsmParser();
    char *triple = LLVMGetDefaultTargetTriple(), *message = NULL;
    LLVMTargetRef target = NULL;
    if (LLVMGetTargetFromTriple(triple, &target, &message)) {
        LLVMDisposeMessage(triple);
        return fail_with(error, "LLVM does not support this machine", message);
    }
    char *cpu = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
    describe_host(features);
    machine = LLVMCreateTargetMachine(target, triple, cpu, features, LLVMCodeGenLevelDefault,
                                      LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMDisposeMessage(features);
    LLVMDisposeMessage(cpu);
    LLVMDisposeMessage(triple);
    return true;
}

const pj_target *pj_host_target(void)
{
    return &host;
}

LLVMModuleRef pj_target_module(LLVMContextRef context)
{
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("pijit", context);
    char *triple = LLVMGetTargetMachineTriple(machine);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetTarget(module, triple);
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeTargetData(layout);
    LLVMDisposeMessage(triple);
    return module;
}

static bool verify(LLVMModuleRef module, pj_error *error)
{
    char *message = NULL;
    if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        return fail_with(error, "invalid LLVM IR", message);
    LLVMDisposeMessage(message);
    return true;
}

static bool optimise(LLVMModuleRef module, const char *passes, pj_error *error)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(module, passes, machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!failure)
        return true;
    char *message = LLVMGetErrorMessage(failure);
    pj_fail(error, "LLVM's passes failed: %s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

static bool calls_libm(LLVMModuleRef module)
{
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        if (LLVMIsDeclaration(f) && !LLVMGetIntrinsicID(f) && LLVMGetFirstUse(f))
            return true;
    return false;
}

bool pj_target_compile(LLVMModuleRef module, bool scalar_loops, FILE *listing, pj_arena *arena,
                       pj_image *image, pj_error *error)
{
    if (!verify(module, error) ||
        !optimise(module, scalar_loops ? loop_passes : light_passes, error))
        return false;
    if (listing) {
        char *text = LLVMPrintModuleToString(module);
        (void)fputs(text, listing);
        LLVMDisposeMessage(text);
    }
    char *message = NULL;
    LLVMMemoryBufferRef object = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, &object))
        return fail_with(error, "LLVM made no machine code", message);
    bool linked = pj_link(LLVMGetBufferStart(object), LLVMGetBufferSize(object), calls_libm(module),
                          arena, image, error);
    LLVMDisposeMemoryBuffer(object);
    return linked;
}
