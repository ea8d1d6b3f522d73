/* What Python's operations do to abstract values. Arguments may be unseen, and NULL gives NULL.
 *
 * An operation that runs Python code pushes its frame and returns the capture's `entered`. */
#pragma once

#include "src/capture/context.h"

typedef PJ_VEC(pj_value *) pj_values;

typedef struct {
    pj_value **values; /* positional ones, then one for each name */
    int count, keyword_count;
    const char **names;
} pj_arguments;

static inline int pj_positional_count(const pj_arguments *arguments)
{
    return arguments->count - arguments->keyword_count;
}

/* numbers.c: Python's own int, float and complex */

pj_value *pj_number_unary(pj_capture *c, pj_operator op, pj_value *a);
pj_value *pj_number_binary(pj_capture *c, pj_operator op, pj_value *a, pj_value *b);
/* For constants, which may be beyond 64 bits. NULL without a refusal for anything else. */
pj_value *pj_fold_integers(pj_capture *c, pj_operator op, pj_value *a, pj_value *b);
/* As operator.index and float convert. */
pj_node *pj_as_index(pj_capture *c, pj_value *value);
pj_node *pj_as_float(pj_capture *c, pj_value *value);
bool pj_constant_index(pj_capture *c, pj_value *value, int64_t *result);
/* A whole float64 as a Python int. */
pj_value *pj_whole_number(pj_capture *c, pj_node *real);
/* A float64 that CPython would raise for, or compute otherwise, unless it is finite. */
pj_value *pj_finite_number(pj_capture *c, pj_node *real);

/* complex.c */

pj_value *pj_complex_binary(pj_capture *c, pj_prim prim, pj_node *a, pj_node *b);

/* operators.c */

typedef struct {
    const char *symbol, *method, *ufunc;
} pj_operator_info;

extern const pj_operator_info pj_operators[PJ_OPERATOR_COUNT];

pj_value *pj_unary_operator(pj_capture *c, pj_operator op, pj_value *a);
pj_value *pj_binary_operator(pj_capture *c, pj_operator op, pj_value *a, pj_value *b,
                             bool in_place);
/* One step of the builtin sum. */
pj_value *pj_add_to_sum(pj_capture *c, pj_value *total, pj_value *item);
/* For an instruction, which unlike a builtin can enter an operator that a class defines. */
pj_value *pj_unary_instruction(pj_capture *c, pj_operator op, pj_value *a);
pj_value *pj_binary_instruction(pj_capture *c, pj_operator op, pj_value *a, pj_value *b,
                                bool in_place);
pj_node *pj_truth(pj_capture *c, pj_value *value);
pj_node *pj_identical(pj_capture *c, pj_value *a, pj_value *b);
pj_node *pj_contains(pj_capture *c, pj_value *container, pj_value *item);

/* sequences.c: tuples, lists and ranges */

enum { PJ_MAX_UNROLLED = 64 };

pj_value *pj_tuple(pj_capture *c, int count, pj_value *const *items);
pj_value *pj_list(pj_capture *c, int count, pj_value *const *items);
/* Has the next pass build this virtual list while running. */
void pj_make_list_real(pj_capture *c, const pj_value *list);
/* Whether a list is appended to while running, so that nothing is known of its contents. */
bool pj_is_growing(const pj_capture *c, const pj_value *list);
pj_node *pj_length(pj_capture *c, pj_value *value);
/* The start, stop and step of a slice or range. */
bool pj_bounds(pj_capture *c, pj_value *value, pj_value *bounds[3]);
/* Whether a real sequence holds data that one loop can fetch, rather than objects to unroll. */
bool pj_holds_data(pj_capture *c, const pj_value *sequence);
/* `position` is in range. */
pj_value *pj_item_at(pj_capture *c, pj_value *sequence, pj_node *position);
pj_value *pj_get_item(pj_capture *c, pj_value *container, pj_value *key);
pj_value *pj_set_item(pj_capture *c, pj_value *container, pj_value *key, pj_value *value);
bool pj_extend(pj_capture *c, pj_value *list, int count, pj_value *const *items);

/* dicts.c */

bool pj_as_key(pj_capture *c, pj_value *value, pj_key *key);
/* Absent if there is no such key. */
pj_value *pj_dict_get(pj_capture *c, pj_value *dict, pj_key key);
bool pj_dict_set(pj_capture *c, pj_value *dict, pj_key key, pj_value *value);
/* What the method "keys", "values" or "items" returns. */
pj_value *pj_dict_view(pj_capture *c, pj_value *dict, const char *method);
/* In these, keys and values alternate. */
pj_value *pj_dict(pj_capture *c, int count, pj_value *const *pairs);
bool pj_dict_pairs(pj_capture *c, pj_value *dict, pj_values *pairs);
bool pj_dict_update(pj_capture *c, pj_value *dict, pj_value *other, bool may_replace);

/* iterators.c: a cursor is a tuple as in pj_cursor */

pj_value *pj_cursor_new(pj_capture *c, pj_cursor tag, int count, pj_value *const *fields);
pj_value *pj_cursor_of(pj_capture *c, pj_value *iterable);
pj_value *pj_reversed_cursor(pj_capture *c, pj_value *sequence);
pj_value *pj_iterate(pj_capture *c, pj_value *iterable);
/* Replaces a real iterator at a loop header with a virtual one, where it can. */
void pj_adopt_iterator(pj_capture *c);
pj_node *pj_has_next(pj_capture *c, pj_value *cursor);
/* Returns the next cursor. */
pj_value *pj_advance(pj_capture *c, pj_value *cursor, pj_value **item);
/* Whether a loop over it is being unrolled. */
bool pj_is_iterated(const pj_capture *c, const pj_value *sequence);
bool pj_should_unroll(pj_capture *c, pj_value *cursor);
bool pj_can_unroll(pj_capture *c, pj_value *cursor);
/* Whether it has a few items, on every call. */
bool pj_is_short(pj_capture *c, pj_value *cursor);
/* Every item of an iterable whose length can be fixed. */
bool pj_items_of(pj_capture *c, pj_value *iterable, pj_values *items);
bool pj_unpack(pj_capture *c, pj_value *iterable, int count, pj_values *items);

/* generators.c */

pj_value *pj_generator_new(pj_capture *c, const pj_frame *frame);
/* Pushes its frame, whose YIELD or RETURN then ends the caller's NEXT. */
bool pj_resume_generator(pj_capture *c, pj_value *generator);
void pj_suspend_generator(pj_capture *c);
/* The cursor of the outermost iterator that it holds, or NULL. */
pj_value *pj_generator_cursor(pj_capture *c, const pj_value *generator);
pj_value *pj_sum_generator(pj_capture *c, pj_value *generator, pj_value *start);
pj_value *pj_collect_generator(pj_capture *c, pj_value *generator, bool as_tuple);

/* attributes.c */

pj_value *pj_class_of(pj_capture *c, pj_value *object);
pj_value *pj_member(pj_capture *c, pj_value *class, const char *name);
/* Whether a class, or a base written in Python, gives the name a meaning of its own. */
bool pj_overrides(pj_capture *c, pj_value *class, const char *name);
pj_value *pj_bound_builtin(pj_capture *c, pj_value *self, const char *name);
pj_value *pj_get_attribute(pj_capture *c, pj_value *object, const char *name);
pj_value *pj_set_attribute(pj_capture *c, pj_value *object, const char *name, pj_value *value);
pj_value *pj_super_attribute(pj_capture *c, pj_value *class, pj_value *self, const char *name);
/* Calls a special method that a class defines in Python. The first argument is the object. */
pj_value *pj_call_special(pj_capture *c, const char *name, pj_arguments arguments);
pj_value *pj_get_global(pj_capture *c, const char *name);
bool pj_set_global(pj_capture *c, const char *name, pj_value *value);

/* calls.c */

pj_value *pj_call(pj_capture *c, pj_value *callee, pj_arguments arguments);
pj_arguments pj_with_first(pj_capture *c, pj_value *first, pj_arguments arguments);
/* Adds the contents of a mapping as keywords. */
bool pj_add_keywords(pj_capture *c, pj_arguments *arguments, pj_value *mapping);
pj_value *pj_closure_cell(pj_capture *c, pj_value *function, int index);
/* Makes the call that `result` stands for push `instead` in place of its None. */
pj_value *pj_replace_result(pj_capture *c, pj_value *result, pj_value *instead);

#define PJ_POSITIONAL(...)                                 \
    ((pj_arguments){.values = (pj_value *[]){__VA_ARGS__}, \
                    .count = pj_countof(((pj_value *[]){__VA_ARGS__}))})

/* library/: functions of Python and NumPy */

pj_value *pj_call_named(pj_capture *c, const char *name, pj_arguments arguments);
pj_value *pj_call_method(pj_capture *c, pj_value *self, const char *name, pj_arguments arguments);
bool pj_is_array_method(const char *name);
/* Has CPython run a function without effects, in the middle of native code. */
pj_value *pj_call_through(pj_capture *c, const char *name, pj_arguments arguments, bool sizes_vary);
/* The same, leaving the result boxed. */
pj_node *pj_call_boxed(pj_capture *c, const char *name, pj_arguments arguments);

/* temporaries.c */

/* The new result of `x op y`, laid out as NumPy's is. */
pj_node *pj_reuse_temporary(pj_capture *c, pj_operator op, pj_node *x, pj_node *y, pj_node *result);

/* arrays.c */

/* A number, scalar or array, or a short sequence of them as a new array. */
pj_operand pj_as_operand(pj_capture *c, pj_value *value);
pj_node *pj_array_of_sequence(pj_capture *c, pj_value *sequence, const pj_dtype *dtype);
pj_value *pj_array_attribute(pj_capture *c, pj_value *array, const char *name);
pj_value *pj_array_item(pj_capture *c, pj_value *array, pj_value *key);
bool pj_array_set_item(pj_capture *c, pj_value *array, pj_value *key, pj_value *value);
bool pj_require_writeable(pj_capture *c, pj_node *array);
/* A scalar as it is, or the element of an array that has just one. */
pj_node *pj_only_element(pj_capture *c, pj_node *node);
bool pj_as_dtype(pj_capture *c, pj_value *value, pj_dtype *dtype);
