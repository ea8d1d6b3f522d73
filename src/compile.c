/* The pipeline, in order. */
#include "src/compile.h"

#include <stdlib.h>

#include "src/capture/capture.h"
#include "src/codegen/codegen.h"
#include "src/fuse/fuse.h"
#include "src/oracle/oracle.h"

bool pj_compiler_start(pj_error *error)
{
    return pj_oracle_start(error) && pj_codegen_start(error);
}

static cJSON *list_needs(const pj_guards *guards)
{
    cJSON *list = cJSON_CreateArray();
    pj_each (need, guards->needs) {
        cJSON *entry = cJSON_CreateArray();
        cJSON_AddItemToArray(entry, cJSON_CreateNumber(need->of->id));
        cJSON_AddItemToArray(entry, cJSON_CreateString(pj_step_names[need->step]));
        cJSON_AddItemToArray(entry, !pj_step_has_key(need->step) ? cJSON_CreateNull()
                                    : need->key.text
                                        ? cJSON_CreateString(need->key.text)
                                        : cJSON_CreateNumber((double)need->key.number));
        cJSON_AddItemToArray(list, entry);
    }
    return list;
}

static bool has_native_work(const pj_graph *graph)
{
    pj_each (block, graph->blocks)
        if ((*block)->nodes.count || (*block)->ending == PJ_BRANCH)
            return true;
    return graph->exits.count != 1 || graph->exits.items[0]->snapshot->values.count;
}

typedef struct {
    FILE *file; /* NULL unless it was asked for */
    char *text;
    size_t size;
} listing;

static void open_listing(listing *l, bool wanted)
{
    *l = (listing){0};
    l->file = wanted ? open_memstream(&l->text, &l->size) : NULL;
}

static const char *close_listing(pj_arena *arena, listing *l)
{
    if (!l->file)
        return NULL;
    fclose(l->file);
    const char *text = pj_copy(arena, l->text, l->size + 1);
    free(l->text);
    return text;
}

bool pj_compile(pj_arena *arena, const cJSON *json, pj_compiled *result, pj_error *error)
{
    *result = (pj_compiled){0};
    const pj_request *request = pj_request_read(arena, json, error);
    if (!request)
        return false;
    pj_guards guards = {0};
    pj_graph *graph = pj_capture_fragment(arena, request, &guards);
    if (guards.needs.count) {
        result->need = list_needs(&guards);
        return true;
    }

    if (request->forced_exit >= 0)
        pj_force_exit(graph, request->forced_exit);

    listing text;
    open_listing(&text, request->debug);
    if (text.file)
        pj_graph_print(graph, text.file);
    result->graph = close_listing(arena, &text);

    bool *programs = pj_blob_programs_used(&guards.blob, graph);
    pj_image image = {0};
    open_listing(&text, request->debug);
    bool ok = pj_graph_verify(graph, error);
    if (ok && has_native_work(graph)) {
        pj_fuse(graph);
        ok = pj_codegen(graph, text.file, &image, error);
    }
    result->llvm = close_listing(arena, &text);
    if (!ok)
        return false;

    pj_words blob = pj_blob_write(&guards.blob, graph, programs, image.out_words, image.slot_count);
    result->guards = (const uint8_t *)blob.items;
    result->guards_size = sizeof *blob.items * (size_t)blob.count;
    result->image = image.bytes;
    result->image_size = image.size;
    return true;
}
