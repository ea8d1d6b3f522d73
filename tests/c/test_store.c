#include <ftw.h>
#include <sodium.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/store.h"
#include "tests/c/suite.h"

enum { ALICE = 1000, BOB = 1001 };

static char folder[64], file[128];
static pj_store *store;

static void open_empty_store(void)
{
    ck_assert_int_ge(sodium_init(), 0);
    snprintf(folder, sizeof folder, "/tmp/pijit-store-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(folder));
    snprintf(file, sizeof file, "%s/store-v1.sqlite", folder);
    store = pj_store_open(folder);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_store(void)
{
    pj_store_close(store);
    nftw(folder, remove_entry, 4, FTW_DEPTH);
}

static pj_digest digest_of(const char *text)
{
    pj_bytes part = pj_text_bytes(text);
    return pj_digest_parts(&part, 1);
}

/* The guards double as the variant's label and as its request. */
static pj_digest put(uid_t owner, const char *site, const char *guards)
{
    pj_variant variant = {.site = digest_of(site), .request = digest_of(guards)};
    variant.parts[PJ_PART_GUARDS] = pj_text_bytes(guards);
    variant.parts[PJ_PART_IMAGE] = (pj_bytes){"\177ELF\0\xff", 6};
    variant.handle = pj_variant_handle(&variant);
    pj_store_put(store, owner, &variant);
    return variant.handle;
}

static void add_label(const pj_variant *variant, void *labels)
{
    ck_assert_uint_eq(variant->parts[PJ_PART_IMAGE].size, 6);
    ck_assert_mem_eq(variant->parts[PJ_PART_IMAGE].data, "\177ELF\0\xff", 6);
    fputs(variant->parts[PJ_PART_GUARDS].data, labels);
}

static void expect(uid_t owner, pj_store_index index, pj_digest digest, const char *labels)
{
    char found[64] = "";
    FILE *stream = fmemopen(found, sizeof found, "w");
    pj_store_find(store, owner, index, digest.hex, add_label, stream);
    fclose(stream);
    ck_assert_str_eq(found, labels);
}

START_TEST(finds_by_handle_site_and_request)
{
    pj_digest handle = put(ALICE, "f", "a");
    put(ALICE, "f", "b");
    put(ALICE, "g", "c");
    expect(ALICE, PJ_BY_HANDLE, handle, "a");
    expect(ALICE, PJ_BY_SITE, digest_of("f"), "ba");
    expect(ALICE, PJ_BY_REQUEST, digest_of("c"), "c");
    expect(ALICE, PJ_BY_SITE, digest_of("h"), "");
}
END_TEST

START_TEST(equal_code_is_kept_once_and_becomes_newest)
{
    put(ALICE, "f", "a");
    put(ALICE, "f", "b");
    put(ALICE, "f", "a");
    expect(ALICE, PJ_BY_SITE, digest_of("f"), "ab");
}
END_TEST

START_TEST(a_full_site_drops_its_oldest_variant)
{
    put(ALICE, "other", "x");
    put(BOB, "f", "y");
    for (int i = 0; i < PJ_VARIANTS_PER_SITE + 2; i++)
        put(ALICE, "f", (char[]){(char)('a' + i), '\0'});
    expect(ALICE, PJ_BY_SITE, digest_of("f"), "rqponmlkjihgfedc");
    expect(ALICE, PJ_BY_SITE, digest_of("other"), "x");
    expect(BOB, PJ_BY_SITE, digest_of("f"), "y");
}
END_TEST

START_TEST(users_do_not_see_each_other)
{
    pj_digest handle = put(ALICE, "f", "a");
    expect(BOB, PJ_BY_HANDLE, handle, "");
    expect(BOB, PJ_BY_SITE, digest_of("f"), "");
    expect(BOB, PJ_BY_REQUEST, digest_of("a"), "");
    ck_assert(!pj_store_delete(store, BOB, handle.hex));
    put(BOB, "f", "a");
    ck_assert(pj_store_delete(store, BOB, handle.hex));
    expect(BOB, PJ_BY_HANDLE, handle, "");
    expect(ALICE, PJ_BY_HANDLE, handle, "a");
}
END_TEST

START_TEST(two_daemons_share_a_folder)
{
    pj_store *first = store;
    put(ALICE, "f", "a");
    store = pj_store_open(folder);
    put(ALICE, "f", "b");
    pj_store_close(first);
    expect(ALICE, PJ_BY_SITE, digest_of("f"), "ba");
}
END_TEST

START_TEST(a_damaged_row_is_a_miss)
{
    pj_digest handle = put(ALICE, "f", "a");
    put(ALICE, "f", "b");
    pj_store_close(store);
    sqlite3 *database;
    ck_assert_int_eq(sqlite3_open(file, &database), SQLITE_OK);
    ck_assert_int_eq(
        sqlite3_exec(database, "UPDATE variants SET image = x'00' WHERE id = 1", NULL, NULL, NULL),
        SQLITE_OK);
    sqlite3_close(database);
    store = pj_store_open(folder);
    expect(ALICE, PJ_BY_HANDLE, handle, "");
    expect(ALICE, PJ_BY_SITE, digest_of("f"), "b");
}
END_TEST

/* Damage at the start is noticed on opening, and damage after the schema only on use. */
START_TEST(a_damaged_file_is_replaced)
{
    enum { PAGE = 4096 };
    put(ALICE, "f", "a");
    pj_store_close(store);
    FILE *stream = fopen(file, "r+");
    ck_assert_ptr_nonnull(stream);
    fseek(stream, (long)_i * PAGE, SEEK_SET);
    fprintf(stream, "%*s", 3 * PAGE, "damage");
    fclose(stream);

    store = pj_store_open(folder);
    expect(ALICE, PJ_BY_SITE, digest_of("f"), "");
    put(ALICE, "f", "b");
    pj_store_close(store);
    store = pj_store_open(folder);
    expect(ALICE, PJ_BY_SITE, digest_of("f"), "b");
}
END_TEST

START_TEST(an_unusable_folder_leaves_a_store_in_memory)
{
    pj_store_close(store);
    store = pj_store_open(file);
    put(ALICE, "f", "a");
    expect(ALICE, PJ_BY_SITE, digest_of("f"), "a");
}
END_TEST

static pj_digest digest_of_json(const char *text)
{
    cJSON *json = cJSON_Parse(text);
    pj_digest digest = pj_digest_json(&(pj_digest){"site"}, json);
    cJSON_Delete(json);
    return digest;
}

START_TEST(requests_differ_by_value_and_not_by_spacing)
{
    static const char *const texts[] = {
        "[[1],2]",
        "[[1,2]]",
        "[1,2]",
        "[\"1\",2]",
        "[\"ab\",\"c\"]",
        "[\"a\",\"bc\"]",
        "[true]",
        "[false]",
        "{\"a\":1}",
        "[9007199254740991]",
        "[9007199254740990]",
        "{\"b\":1}",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        for (size_t j = 0; j < i; j++) {
            pj_digest a = digest_of_json(texts[i]), b = digest_of_json(texts[j]);
            ck_assert_str_ne(a.hex, b.hex);
        }
    }
    pj_digest compact = digest_of_json("{\"a\":[1]}"),
              spaced = digest_of_json("{ \"a\": [\r\n1] }");
    ck_assert_str_eq(compact.hex, spaced.hex);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_empty_store, remove_store);
    tcase_add_test(tests, finds_by_handle_site_and_request);
    tcase_add_test(tests, equal_code_is_kept_once_and_becomes_newest);
    tcase_add_test(tests, a_full_site_drops_its_oldest_variant);
    tcase_add_test(tests, users_do_not_see_each_other);
    tcase_add_test(tests, two_daemons_share_a_folder);
    tcase_add_test(tests, a_damaged_row_is_a_miss);
    tcase_add_loop_test(tests, a_damaged_file_is_replaced, 0, 2);
    tcase_add_test(tests, an_unusable_folder_leaves_a_store_in_memory);
    tcase_add_test(tests, requests_differ_by_value_and_not_by_spacing);
}
