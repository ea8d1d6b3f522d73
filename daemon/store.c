#include "daemon/store.h"

#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/system.h"
#include "src/support/arena.h"

/* The format's version is in the file's name, so that different builds can share a folder. */
#define FILE_NAME "store-v1.sqlite"

enum { BUSY_MILLISECONDS = 1000, FIRST_PART_COLUMN = 3, FIRST_PART_PARAMETER = 5 };

/* Nothing is ever synced. A row that a power cut has damaged no longer matches its handle. */
static const char schema[] =
    "PRAGMA synchronous = OFF;"
    "PRAGMA journal_mode = WAL;"
    "CREATE TABLE IF NOT EXISTS variants (id INTEGER PRIMARY KEY, owner INTEGER, handle TEXT,"
    "    site TEXT, request TEXT, guards BLOB, image BLOB, graph TEXT, llvm TEXT,"
    "    UNIQUE (owner, handle));"
    "CREATE INDEX IF NOT EXISTS by_site ON variants (owner, site);"
    "CREATE INDEX IF NOT EXISTS by_request ON variants (owner, request);";

#define SELECT_BY(column)                                                           \
    "SELECT handle, site, request, guards, image, graph, llvm FROM variants WHERE " \
    "owner = ?1 AND " column " = ?2 ORDER BY id DESC"

/* Every statement's first parameters are an owner and a digest. */
enum { INSERT = PJ_INDEX_COUNT, TRIM, DELETE, STATEMENT_COUNT };
static const char *const statement_texts[STATEMENT_COUNT] = {
    [PJ_BY_HANDLE] = SELECT_BY("handle"),
    [PJ_BY_SITE] = SELECT_BY("site"),
    [PJ_BY_REQUEST] = SELECT_BY("request") " LIMIT 1",
    [INSERT] = "REPLACE INTO variants VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
    [TRIM] = ("DELETE FROM variants WHERE id IN (SELECT id FROM variants WHERE owner = ?1 AND "
              "site = ?2 ORDER BY id DESC LIMIT -1 OFFSET ?3)"),
    [DELETE] = "DELETE FROM variants WHERE owner = ?1 AND handle = ?2",
};

struct pj_store {
    char path[PATH_MAX + sizeof FILE_NAME];
    sqlite3 *database;
    sqlite3_stmt *statements[STATEMENT_COUNT];
};

pj_digest pj_variant_handle(const pj_variant *variant)
{
    pj_bytes parts[] = {pj_text_bytes(variant->site.hex), variant->parts[PJ_PART_GUARDS],
                        variant->parts[PJ_PART_IMAGE]};
    return pj_digest_parts(parts, pj_countof(parts));
}

static void detach(pj_store *store)
{
    for (int i = 0; i < STATEMENT_COUNT; i++) {
        sqlite3_finalize(store->statements[i]);
        store->statements[i] = NULL;
    }
    sqlite3_close(store->database);
}

static int attach(pj_store *store, const char *path)
{
    int status = sqlite3_open(path, &store->database);
    sqlite3_busy_timeout(store->database, BUSY_MILLISECONDS);
    if (status == SQLITE_OK)
        status = sqlite3_exec(store->database, schema, NULL, NULL, NULL);
    for (int i = 0; i < STATEMENT_COUNT && status == SQLITE_OK; i++)
        status = sqlite3_prepare_v2(store->database, statement_texts[i], -1, &store->statements[i],
                                    NULL);
    return status;
}

static bool is_damage(int status)
{
    return status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
}

/* Carries on with a new file if the old one is damaged, or else with none. */
static void start_afresh(pj_store *store, int status)
{
    detach(store);
    if (is_damage(status)) {
        pj_log("replacing the damaged store %s", store->path);
        unlink(store->path);
        status = attach(store, store->path);
        if (status == SQLITE_OK)
            return;
        detach(store);
    }
    pj_log("cannot use %s (%s), so compiled code is kept in memory only", store->path,
           sqlite3_errstr(status));
    attach(store, ":memory:");
}

pj_store *pj_store_open(const char *folder)
{
    pj_store *store = pj_allocated(calloc(1, sizeof *store));
    snprintf(store->path, sizeof store->path, "%s/" FILE_NAME, folder);
    int status = pj_make_parents(store->path) ? attach(store, store->path) : SQLITE_CANTOPEN;
    if (status != SQLITE_OK)
        start_afresh(store, status);
    return store;
}

void pj_store_close(pj_store *store)
{
    detach(store);
    free(store);
}

static sqlite3_stmt *begin(pj_store *store, int which, uid_t owner, const char *digest)
{
    sqlite3_stmt *statement = store->statements[which];
    sqlite3_bind_int64(statement, 1, owner);
    sqlite3_bind_text(statement, 2, digest, -1, SQLITE_STATIC);
    return statement;
}

static bool end(pj_store *store, sqlite3_stmt *statement)
{
    int status = sqlite3_reset(statement);
    if (is_damage(status))
        start_afresh(store, status);
    else if (status != SQLITE_OK)
        pj_log("%s: %s", store->path, sqlite3_errstr(status));
    return status == SQLITE_OK;
}

static bool execute(pj_store *store, sqlite3_stmt *statement)
{
    sqlite3_step(statement);
    return end(store, statement);
}

void pj_store_put(pj_store *store, uid_t owner, const pj_variant *variant)
{
    sqlite3_stmt *insert = begin(store, INSERT, owner, variant->handle.hex);
    sqlite3_bind_text(insert, 3, variant->site.hex, -1, SQLITE_STATIC);
    sqlite3_bind_text(insert, 4, variant->request.hex, -1, SQLITE_STATIC);
    for (int i = 0; i < PJ_PART_COUNT; i++)
        sqlite3_bind_blob64(insert, FIRST_PART_PARAMETER + i, variant->parts[i].data,
                            variant->parts[i].size, SQLITE_STATIC);
    execute(store, insert);

    sqlite3_stmt *trim = begin(store, TRIM, owner, variant->site.hex);
    sqlite3_bind_int(trim, 3, PJ_VARIANTS_PER_SITE);
    execute(store, trim);
}

/* As text, because SQLite then puts a NUL after the bytes. */
static pj_bytes read_bytes(sqlite3_stmt *row, int column)
{
    const unsigned char *data = sqlite3_column_text(row, column);
    return (pj_bytes){data ? (const char *)data : "", (size_t)sqlite3_column_bytes(row, column)};
}

static pj_digest read_digest(sqlite3_stmt *row, int column)
{
    pj_digest digest;
    snprintf(digest.hex, sizeof digest.hex, "%s", (const char *)read_bytes(row, column).data);
    return digest;
}

int pj_store_find(pj_store *store, uid_t owner, pj_store_index index, const char *digest,
                  pj_variant_visitor *visit, void *context)
{
    sqlite3_stmt *row = begin(store, (int)index, owner, digest);
    int count = 0;
    while (sqlite3_step(row) == SQLITE_ROW) {
        pj_variant variant = {.handle = read_digest(row, 0),
                              .site = read_digest(row, 1),
                              .request = read_digest(row, 2)};
        for (int i = 0; i < PJ_PART_COUNT; i++)
            variant.parts[i] = read_bytes(row, FIRST_PART_COLUMN + i);
        pj_digest actual = pj_variant_handle(&variant);
        if (strcmp(actual.hex, variant.handle.hex) != 0)
            continue;
        visit(&variant, context);
        count++;
    }
    end(store, row);
    return count;
}

bool pj_store_delete(pj_store *store, uid_t owner, const char *handle)
{
    return execute(store, begin(store, DELETE, owner, handle)) &&
           sqlite3_changes(store->database) > 0;
}
