// A C program whose library has the instructions of the YAML files beside it. It writes a capture to the folder `job`.
#include <wavelift.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BASE = 0x1000 };

static uint32_t ram[] = {
    0x80828581,             // s_sub_u32 s2, 1, 5
    0x7e020202,             // v_mov_b32 v1, s2
    0x2a02028e,             // v_avg_u32 v1, 14, v1
    0xdc708000, 0x00000100, // global_store_dword v0, v1, s[0:1]
    0xbf810000,             // s_endpgm
    0,                      // The result.
};

static void expect(int holds, const char *what) {
    if (holds) return;
    WaveliftError error = {.struct_size = sizeof error};
    wavelift_last_error(&error);
    fprintf(stderr, "error: %s\n%s\n", what, error.message);
    exit(EXIT_FAILURE);
}

#define CHECK(call) expect((call) == WAVELIFT_STATUS_OK, #call)

static size_t read_ram(void *user, uint64_t address, uint8_t *bytes, size_t size) {
    if (address - BASE >= sizeof ram) return 0;
    if (size > BASE + sizeof ram - address) size = BASE + sizeof ram - address;
    memcpy(bytes, (uint8_t *)user + (address - BASE), size);
    return size;
}

static uint32_t find_region(void *user, uint64_t address, WaveliftRange *range, uint64_t *buffer_offset) {
    (void)user;
    *range = (WaveliftRange){BASE, sizeof ram};
    *buffer_offset = 0;
    return address - BASE < sizeof ram;
}

static void keep_last_word(void *user, const char *name, const uint8_t *bytes, size_t size) {
    (void)name;
    memcpy(user, bytes + size - 4, 4);
}

// Lists some code, and frees the launch.
static void expect_listed(WaveliftLaunch *launch, const uint32_t *code, size_t words, const char *mnemonic) {
    WaveliftBytes bytes;
    char text[512];
    CHECK(wavelift_disassemble(launch, code, words, &bytes));
    snprintf(text, sizeof text, "%.*s", (int)bytes.size, (const char *)bytes.data);
    fputs(text, stdout);
    expect(strstr(text, mnemonic) != NULL, mnemonic);
    wavelift_bytes_free(&bytes);
    wavelift_launch_free(launch);
}

int main(void) {
    WaveliftRdna2 state = {.struct_size = sizeof state, .wave_size = 64, .workgroup = {1, 1, 1}, .rsrc2 = 2 << 1};
    WaveliftMemory memory = {.struct_size = sizeof memory, .user = ram, .read = read_ram, .region = find_region};
    const uint32_t user_data[] = {BASE + sizeof ram - 4, 0};
    WaveliftDispatch dispatch = {sizeof dispatch, 2, BASE, user_data, &memory, NULL};
    WaveliftHost host = {.struct_size = sizeof host};
    WaveliftLaunch *launch;
    WaveliftRecipe *recipe;
    WaveliftDraw *modules;
    CHECK(wavelift_rdna2_launch_new(&state, &launch));
    CHECK(wavelift_host_default(&host));
    CHECK(wavelift_recipe_of_shader(launch, &dispatch, &host, NULL, &recipe));
    CHECK(wavelift_recipe_translate(recipe, &host, NULL, &modules));
    wavelift_draw_free(modules);
    wavelift_recipe_free(recipe);

    WaveliftDispatchCapture capture = {.struct_size = sizeof capture, .groups = {1, 1, 1}};
    uint32_t result = 0;
    CHECK(wavelift_capture_dispatch(launch, &dispatch, &capture, "job", NULL));
    CHECK(wavelift_replay("job/job.yaml", 1, keep_last_word, &result));
    expect(result == 7, "the average of 14 and of 1 less 5, which stops at 0");
    expect_listed(launch, ram, 6, "v_avg_u32");

    CHECK(wavelift_gcn_launch_new(&state, &launch));
    expect_listed(launch, (const uint32_t[]){0x9f820100}, 1, "s_avg_u32");
    CHECK(wavelift_maxwell_launch_new(&(WaveliftMaxwell){.struct_size = sizeof(WaveliftMaxwell), .workgroup = {1, 1, 1}}, &launch));
    expect_listed(launch, (const uint32_t[]){0xfc0007e0, 0x001f8000, 0x00170000, 0x5c080000}, 4, "ZEROS");
    return EXIT_SUCCESS;
}
