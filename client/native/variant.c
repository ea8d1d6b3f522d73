#include "client/native/variant.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/native/buffer.h"
#include "client/native/kind.h"
#include "client/native/named.h"

enum { LARGEST_COUNT = 1 << 20, WORD = sizeof(int64_t) };

#define AS_NAME(id, operands) #id,
const char *const pj_instruction_names[PJ_INSTRUCTION_COUNT] = {PJ_INSTRUCTIONS(AS_NAME)};

#define AS_SIGNATURE(id, operands) operands,
static const char *const signatures[PJ_INSTRUCTION_COUNT] = {PJ_INSTRUCTIONS(AS_SIGNATURE)};

typedef struct {
    const int64_t *next, *end;
} reader;

typedef struct {
    int64_t code, count;
    const int64_t *operands;
} record;

static bool damaged(const char *part)
{
    if (!PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "the guard blob has a bad %s", part);
    return false;
}

static bool is_below(int64_t number, int64_t limit)
{
    return number >= 0 && number < limit;
}

/* NULL if there are not that many words left. */
static const int64_t *take_words(reader *from, int64_t count)
{
    if (!is_below(count, from->end - from->next + 1))
        return NULL;
    from->next += count;
    return from->next - count;
}

static bool take_record(reader *from, record *out)
{
    const int64_t *head = take_words(from, 1);
    if (!head)
        return false;
    out->code = *head & ((1 << PJ_RECORD_SHIFT) - 1);
    out->count = *head >> PJ_RECORD_SHIFT;
    out->operands = take_words(from, out->count);
    return out->operands != NULL;
}

static PyObject *text_constant(const record *constant)
{
    if (constant->count < 1 || !is_below(constant->operands[0], (constant->count - 1) * WORD + 1))
        return NULL;
    PyObject *text =
        PyUnicode_FromStringAndSize((const char *)(constant->operands + 1), constant->operands[0]);
    if (!text)
        return NULL;
    if (constant->code == PJ_CONST_BIGINT)
        Py_SETREF(text, PyLong_FromUnicodeObject(text, 0));
    else if (constant->code == PJ_CONST_NAMED)
        Py_SETREF(text, pj_named_object(text));
    else
        PyUnicode_InternInPlace(&text);
    return text;
}

static PyObject *make_constant(const record *constant)
{
    int64_t count = constant->count, number = count ? constant->operands[0] : 0;
    double parts[2] = {0};
    memcpy(parts, constant->operands, (size_t)Py_MIN(count, 2) * WORD);
    switch (constant->code) {
    case PJ_CONST_NONE:
        return Py_NewRef(Py_None);
    case PJ_CONST_ELLIPSIS:
        return Py_NewRef(Py_Ellipsis);
    case PJ_CONST_BOOL:
        return count == 1 ? PyBool_FromLong(number) : NULL;
    case PJ_CONST_INT:
        return count == 1 ? PyLong_FromLong(number) : NULL;
    case PJ_CONST_FLOAT:
        return count == 1 ? PyFloat_FromDouble(parts[0]) : NULL;
    case PJ_CONST_COMPLEX:
        return count == 2 ? PyComplex_FromDoubles(parts[0], parts[1]) : NULL;
    case PJ_CONST_DTYPE:
        return count == 1 && is_below(number, PJ_DTYPE_COUNT) ? Py_NewRef(pj_descriptors[number])
                                                              : NULL;
    case PJ_CONST_BIGINT:
    case PJ_CONST_STR:
    case PJ_CONST_NAMED:
        return text_constant(constant);
    default:
        return NULL;
    }
}

static bool read_constants(pj_variant *variant, reader *from)
{
    for (int64_t i = 0; i < variant->header.constant_count; i++) {
        record constant;
        if (!take_record(from, &constant))
            return damaged("constant");
        if (constant.code != PJ_CONST_ABSENT && !(variant->constants[i] = make_constant(&constant)))
            return damaged("constant");
    }
    return true;
}

static bool is_valid_operand(const pj_blob_header *header, char letter, int64_t operand,
                             bool is_entry)
{
    switch (letter) {
    case 'd':
        return is_below(operand, header->register_count) &&
               (operand < header->entry_registers) == is_entry;
    case 'v':
        return operand < header->register_count && ~operand < header->constant_count;
    case 'i':
        return is_below(operand, header->in_words);
    case 'o':
        return is_below(operand, header->out_words);
    default:
        return true;
    }
}

static bool fits_signature(const pj_blob_header *header, const pj_op *op, bool is_entry)
{
    const char *letter = signatures[op->code];
    for (int i = 0; i < op->count; i++) {
        if (!*letter || !is_valid_operand(header, *letter, op->operands[i], is_entry))
            return false;
        letter += letter[1] != '*';
    }
    return !*letter || letter[1] == '*';
}

static bool is_array_type(int64_t dtype, int64_t rank)
{
    return is_below(dtype, PJ_DTYPE_COUNT) && is_below(rank, PJ_MAX_RANK + 1);
}

/* What the signature does not say. The machine checks whatever depends on an object. */
static bool has_valid_numbers(const pj_blob_header *header, const pj_op *op)
{
    const int64_t *x = op->operands;
    switch (op->code) {
    case PJ_I_SLOT:
        return x[1] >= 0;
    case PJ_I_STEP:
        return is_below(x[1], PJ_STEP_COUNT);
    case PJ_I_IS_KIND:
        return is_below(x[1], PJ_KIND_COUNT);
    case PJ_I_IS_ARRAY:
        return is_array_type(x[1], x[2]);
    case PJ_I_GET_NUMBER:
    case PJ_I_GET_SCALAR:
        return is_below(x[1], PJ_DTYPE_COUNT) && x[2] + (x[1] == PJ_C128) < header->out_words;
    case PJ_I_GET_ARRAY:
        return is_array_type(x[1], x[2]) &&
               x[4] + (int64_t)sizeof(pj_native_array) / WORD + 2 * x[2] <= header->out_words;
    case PJ_I_NEW_DICT:
        return op->count % 2 == 1;
    default:
        return true;
    }
}

static bool read_program(pj_variant *variant, reader *from, pj_program *program)
{
    const int64_t *length = take_words(from, 1);
    const int64_t *start = length ? take_words(from, *length) : NULL;
    if (!start)
        return damaged("program");
    program->ops = variant->ops + variant->op_count;
    for (reader body = {start, start + *length}; body.next < body.end;) {
        record next;
        if (!take_record(&body, &next) || next.code >= PJ_INSTRUCTION_COUNT)
            return damaged("instruction");
        pj_op *op = &variant->ops[variant->op_count++];
        *op = (pj_op){(pj_instruction)next.code, (int)next.count, next.operands, NULL, 0};
        if (!fits_signature(&variant->header, op, program == variant->programs) ||
            !has_valid_numbers(&variant->header, op))
            return damaged(pj_instruction_names[op->code]);
        if (signatures[op->code][0] == 'd')
            program->register_end = Py_MAX(program->register_end, op->operands[0] + 1);
    }
    program->end = variant->ops + variant->op_count;
    return true;
}

/* A borrowed constant, or NULL unless it is there and of that type. */
static PyObject *typed_constant(const pj_variant *variant, int64_t index, PyTypeObject *type)
{
    PyObject *constant =
        is_below(index, variant->header.constant_count) ? variant->constants[index] : NULL;
    return constant && Py_IS_TYPE(constant, type) ? constant : NULL;
}

static bool is_valid_exit(const pj_variant *variant, const pj_blob_exit *exit)
{
    bool needs_recipe = exit->kind == PJ_EXIT_RETURN || exit->kind == PJ_EXIT_TRANSFER;
    bool needs_reason = exit->kind == PJ_EXIT_BREAK || exit->kind == PJ_EXIT_PLAIN;
    bool has_recipe = exit->program > 0 && exit->program < variant->header.program_count;
    return is_below(exit->kind, PJ_EXIT_PLAIN + 1) &&
           (has_recipe || (exit->program == -1 && !needs_recipe)) &&
           (!needs_reason || typed_constant(variant, exit->reason, &PyUnicode_Type)) &&
           (!exit->patience || (is_below(exit->hint, PJ_HINT_COUNT) &&
                                typed_constant(variant, exit->code, &PyUnicode_Type)));
}

static bool read_exits(pj_variant *variant, reader *from)
{
    int64_t count = variant->header.exit_count;
    variant->exits = (const void *)take_words(from, count * (int64_t)sizeof(pj_blob_exit) / WORD);
    if (!variant->exits)
        return damaged("exit");
    for (int64_t i = 0; i < count; i++)
        if (!is_valid_exit(variant, &variant->exits[i]))
            return damaged("exit");
    return true;
}

static bool has_types(const PyUFuncObject *ufunc, int loop, const char *types)
{
    for (int i = 0; i < ufunc->nargs; i++) {
        pj_dtype dtype;
        if (!pj_dtype_from_code(types[i], &dtype) ||
            pj_descriptors[dtype]->type_num != ufunc->types[loop * ufunc->nargs + i])
            return false;
    }
    return types[ufunc->nargs] == '\0';
}

static bool read_loop(const pj_variant *variant, reader *from, pj_ufunc_loop *out)
{
    const pj_blob_loop *loop = (const void *)take_words(from, sizeof *loop / WORD);
    PyUFuncObject *ufunc =
        loop ? (PyUFuncObject *)typed_constant(variant, loop->ufunc, &PyUFunc_Type) : NULL;
    PyObject *text = loop ? typed_constant(variant, loop->types, &PyUnicode_Type) : NULL;
    const char *types = text ? PyUnicode_AsUTF8(text) : NULL;
    if (!ufunc || !types)
        return damaged("loop");
    for (int i = 0; i < ufunc->ntypes; i++) {
        if (has_types(ufunc, i, types) && ufunc->functions[i]) {
            *out = (pj_ufunc_loop){ufunc->functions[i], ufunc->data ? ufunc->data[i] : NULL};
            return true;
        }
    }
    PyErr_Format(PyExc_ValueError, "the ufunc %s has no loop for %s", ufunc->name, types);
    return false;
}

static bool read_header(pj_variant *variant, reader *from)
{
    const pj_blob_header *header = (const void *)take_words(from, sizeof *header / WORD);
    if (!header || header->magic != PJ_BLOB_MAGIC || header->version != PJ_BLOB_VERSION)
        return damaged("magic number or version");
    const int64_t counts[] = {
        header->constant_count, header->program_count, header->exit_count,
        header->loop_count,     header->in_words,      header->out_words,
        header->register_count, header->slot_count,    header->entry_registers};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(counts); i++)
        if (!is_below(counts[i], LARGEST_COUNT))
            return damaged("header");
    if (!header->program_count || !header->exit_count ||
        header->entry_registers > header->register_count)
        return damaged("header");
    variant->header = *header;
    return true;
}

static bool make_tables(pj_variant *variant, size_t words)
{
    const pj_blob_header *header = &variant->header;
    variant->constants = (PyObject **)PyMem_Calloc(header->constant_count, sizeof(PyObject *));
    variant->programs = PyMem_Calloc(header->program_count, sizeof *variant->programs);
    variant->exit_uses = PyMem_Calloc(header->exit_count, sizeof *variant->exit_uses);
    variant->loops = PyMem_Calloc(header->loop_count, sizeof *variant->loops);
    /* Every instruction has an operand, so it takes two words or more. */
    variant->ops = PyMem_Calloc(words / 2 + 1, sizeof *variant->ops);
    if (variant->constants && variant->programs && variant->exit_uses && variant->loops &&
        variant->ops)
        return true;
    PyErr_NoMemory();
    return false;
}

static bool read_blob(pj_variant *variant)
{
    size_t size = (size_t)PyBytes_GET_SIZE(variant->blob);
    const int64_t *words = (const void *)PyBytes_AS_STRING(variant->blob);
    reader from = {words, words + size / WORD};
    bool ok = read_header(variant, &from) && make_tables(variant, size / WORD) &&
              read_constants(variant, &from);
    for (int64_t i = 0; ok && i < variant->header.program_count; i++)
        ok = read_program(variant, &from, &variant->programs[i]);
    ok = ok && read_exits(variant, &from);
    for (int64_t i = 0; ok && i < variant->header.loop_count; i++)
        ok = read_loop(variant, &from, &variant->loops[i]);
    return ok && ((from.next == from.end && size % WORD == 0) || damaged("length"));
}

pj_variant *pj_variant_read(PyObject *handle, PyObject *blob)
{
    pj_variant *variant = PyMem_Malloc(sizeof *variant);
    if (!variant) {
        PyErr_NoMemory();
        return NULL;
    }
    *variant = (pj_variant){.references = 1, .handle = Py_NewRef(handle), .blob = Py_NewRef(blob)};
    if (read_blob(variant))
        return variant;
    pj_variant_free(variant);
    return NULL;
}

/* dlopen remembers paths, and descriptor numbers come round again. So each path spells a serial
 * number in binary, with components that lead nowhere. It names the process rather than "self",
 * so that a debugger can open it too. */
static void *open_once(int descriptor)
{
    static uint64_t serial;
    char process[32] = "", path[256];
    if (readlink("/proc/self", process, sizeof process - 1) < 0)
        strcpy(process, "self");
    char *end = path + sprintf(path, "/proc/%s/fd/", process);
    for (uint64_t bits = ++serial; bits; bits >>= 1)
        end = stpcpy(end, bits & 1 ? "./" : "//");
    sprintf(end, "%d", descriptor);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

bool pj_variant_load_image(pj_variant *variant, PyObject *image)
{
    Py_ssize_t size = PyBytes_GET_SIZE(image);
    if (size == 0)
        return true;
    int descriptor = memfd_create("pijit", MFD_CLOEXEC);
    bool written = descriptor >= 0 && write(descriptor, PyBytes_AS_STRING(image), size) == size;
    if (written)
        variant->library = open_once(descriptor);
    if (variant->library)
        variant->fragment = (pj_fragment)dlsym(variant->library, PJ_ENTRY_SYMBOL);
    if (!variant->fragment)
        PyErr_Format(PyExc_ValueError, "the native image did not load: %s",
                     written ? dlerror() : strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return variant->fragment != NULL;
}

void pj_variant_free(pj_variant *variant)
{
    for (int64_t i = 0; variant->constants && i < variant->header.constant_count; i++)
        Py_XDECREF(variant->constants[i]);
    for (int64_t i = 0; i < variant->op_count; i++)
        Py_XDECREF(variant->ops[i].matched);
    if (variant->library)
        dlclose(variant->library);
    Py_DECREF(variant->handle);
    Py_DECREF(variant->blob);
    PyMem_Free((void *)variant->constants);
    PyMem_Free(variant->programs);
    PyMem_Free(variant->exit_uses);
    PyMem_Free(variant->loops);
    PyMem_Free(variant->ops);
    PyMem_Free(variant);
}
