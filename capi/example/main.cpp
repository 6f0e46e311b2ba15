// An emulator that binds for itself. It translates an RDNA2 and a Maxwell shader, prints what to bind for their
// dispatches, and builds them again at its next boot, for another GPU.
//
// Usage: example FOLDER. It leaves its cache, a capture and the modules there, and fails if a result is wrong.
#include "support.hpp"

#include <cinttypes>
#include <filesystem>
#include <fstream>
#include <numeric>

namespace {

struct Emulator {
    std::vector<uint8_t> bytes = std::vector<uint8_t>(Ram::size);
    Ram ram{bytes.data()};
    WaveliftHost host;
    WaveliftOptions options = get<WaveliftOptions>(wavelift_options_default);
    Handle<WaveliftCache> cache;
    Handle<WaveliftVariants> variants{nullptr, wavelift_variants_free};
    Handle<WaveliftBindings> bindings = make(wavelift_bindings_free, wavelift_bindings_new);

    // With a device, wavelift_requirements_host gives its profile.
    Emulator(const std::filesystem::path& folder, const char* driver)
        : host(get<WaveliftHost>(wavelift_host_named, driver)),
          cache(make(wavelift_cache_free, wavelift_cache_new, folder.u8string().c_str(), 1 << 30)) {
        options.buffers = {0, 0};
        options.hidden = {3, 0};
        options.push_constant_offset = options.push_constant_size = 64;
        // `compile` and `destroy` would keep a VkPipeline with each variant.
        auto setup = sized<WaveliftVariantsSetup>();
        setup.host = &host;
        setup.cache = cache.get();
        setup.keeps_recipes = 1;
        variants = make(wavelift_variants_free, wavelift_variants_new, &setup);
    }

    // Translates all that earlier runs met. `compile` would create their pipelines.
    void boot() const {
        auto rebuild = sized<WaveliftRebuild>();
        rebuild.progress = [](void*, uint32_t done, uint32_t total, const char* failure) -> uint32_t {
            std::printf("building shaders: %u of %u\n", done, total);
            expect(!failure, failure);
            return 1;
        };
        check(wavelift_cache_rebuild(cache.get(), &host, &rebuild));
    }

    // The variant that serves a dispatch, with its plan evaluated into `bindings`.
    const WaveliftShader* find(const WaveliftLaunch* launch, const WaveliftDispatch& dispatch) const {
        auto find = wavelift_variants_find_or_translate;
        return get<WaveliftVariant>(find, variants.get(), launch, &dispatch, &options, bindings.get()).shader;
    }

    // Stands for recording a dispatch. Returns the guest addresses of the buffers that it writes.
    std::vector<uint64_t> bind(const WaveliftShader* shader) const {
        auto info = get<WaveliftShaderInfo>(wavelift_shader_info, shader);
        auto plan = get<WaveliftBindingsInfo>(wavelift_bindings_info, bindings.get());
        std::printf("push %u words at byte %u\n", plan.push_constant_words, info.push_constant_offset);
        std::vector<uint64_t> written;
        for (uint32_t index = 0; index < info.binding_count; index++) {
            auto binding = get<WaveliftBinding>(wavelift_shader_binding, shader, index);
            std::printf("  set %u, binding %u, VkDescriptorType %u: ", binding.set, binding.binding, binding.descriptor_type);
            if (binding.kind != WAVELIFT_BINDING_KIND_BUFFER) {
                std::printf("hidden kind %u\n", binding.kind);
                continue;
            }
            auto buffer = get<WaveliftBuffer>(wavelift_bindings_buffer, bindings.get(), binding.index);
            uint64_t offset = buffer.range.address - Ram::base - buffer.padding;
            std::printf("%#" PRIx64 " bytes at offset %#" PRIx64 "\n", buffer.padding + buffer.range.size, offset);
            if (buffer.usage & WAVELIFT_USAGE_WRITTEN) written.push_back(buffer.range.address);
        }
        return written;
    }

    uint64_t translated() const { return get<WaveliftCacheStats>(wavelift_cache_stats, cache.get()).misses; }
};

void save(const WaveliftShader* shader, const std::filesystem::path& file) {
    auto info = get<WaveliftShaderInfo>(wavelift_shader_info, shader);
    std::ofstream(file, std::ios::binary).write(reinterpret_cast<const char*>(info.spirv), 4 * info.spirv_words);
}

// v_lshlrev_b32 v1, 2, v0; buffer_store_dword v0, v1, s[0:3], 0 offen; s_endpgm; and a word that is no instruction
const Words fill_code{0x34020082, 0xe0701000, 0x80000001, 0xbf810000, 0xffffffff};
const uint64_t fill_entry = Ram::base;

void run_rdna2(Emulator& emulator, const std::filesystem::path& folder) {
    emulator.ram.write(fill_entry, fill_code);
    auto launch = rdna2_launch(64, 4);
    // The second dispatch moves the buffer, and the third swizzles it, which takes a variant.
    std::vector<const WaveliftShader*> used;
    for (auto [address, flags] : {std::pair{0x11000u, 0u}, {0x12004u, 0u}, {0x13000u, 0x80100000u}}) {
        Words user_data{address, flags, 256, 0x31016fac};
        used.push_back(emulator.find(launch.get(), emulator.ram.dispatch(fill_entry, user_data)));
        expect(emulator.bind(used.back()) == std::vector<uint64_t>{address}, "the V#'s buffer is written");
    }
    expect(used[0] == used[1] && used[1] != used[2], "only the swizzle takes a variant");
    std::printf("a new variant, because %s\n", text(wavelift_bindings_mismatch, emulator.bindings.get()).c_str());
    std::printf("%s", text(wavelift_shader_report, used[0]).c_str());
    save(used[0], folder / "rdna2.spv");
}

void run_maxwell(Emulator& emulator, const std::filesystem::path& folder) {
    // A scheduling word; MOV R0, c[0x1][0x0]; STG [R0], RZ; EXIT
    const uint64_t entry = Ram::base + 0x100;
    emulator.ram.write(entry, {0xfc0007e0, 0x001f8000, 0x70000, 0x4c980784, 0x700ff, 0xeedc0000, 0x7000f, 0xe3000000});
    emulator.ram.write(0x14000, {0x15000});
    auto state = sized<WaveliftMaxwell>();
    state.workgroup[0] = 32;
    state.workgroup[1] = state.workgroup[2] = 1;
    auto launch = make(wavelift_launch_free, wavelift_maxwell_launch_new, &state);

    const WaveliftRange banks[] = {{0, 0}, {0x14000, 4}};
    Words arguments(WAVELIFT_MAXWELL_ARGUMENTS);
    check(wavelift_maxwell_arguments(banks, 2, arguments.data()));
    auto shader = emulator.find(launch.get(), emulator.ram.dispatch(entry, arguments));
    expect(emulator.bind(shader) == std::vector<uint64_t>{0x15000}, "the pointer in bank 1 is written");
    save(shader, folder / "maxwell.spv");
}

// What helps when a game goes wrong.
void debug(Emulator& emulator, const std::filesystem::path& folder) {
    auto launch = rdna2_launch(64, 4);
    Words user_data{0x11000, 0, 256, 0x31016fac}, lanes(64);
    auto dispatch = emulator.ram.dispatch(fill_entry, user_data);
    std::printf("%s", text(wavelift_disassemble, launch.get(), fill_code.data(), fill_code.size()).c_str());

    auto capture = sized<WaveliftDispatchCapture>();
    capture.groups[0] = capture.groups[1] = capture.groups[2] = 1;
    check(wavelift_capture_dispatch(launch.get(), &dispatch, &capture, (folder / "job").u8string().c_str(), nullptr));
    Words left = replay((folder / "job" / "job.yaml").u8string(), true).at("m0");
    std::iota(lanes.begin(), lanes.end(), 0);
    expect(std::search(left.begin(), left.end(), lanes.begin(), lanes.end()) != left.end(), "the capture replays");

    // What a dispatch might leave in its fault buffer.
    const uint32_t faults[WAVELIFT_FAULT_WORDS] = {WAVELIFT_FAULT_UNMAPPED, 4, 0, 0xdead0, 0, 0};
    expect(wavelift_check_faults(faults, launch.get(), &dispatch) == WAVELIFT_STATUS_FAULT, "a fault is reported");
    expect(std::strstr(last_error().instruction, "buffer_store_dword"), "a fault names its instruction");
    std::printf("%s\n", last_error().message);

    WaveliftShader* refused = nullptr;
    dispatch.entry += 16;
    auto status = wavelift_translate(launch.get(), &dispatch, &emulator.host, nullptr, nullptr, &refused);
    expect(status == WAVELIFT_STATUS_INVALID_CODE && last_error().pc == dispatch.entry, "a refusal names its pc");
    std::printf("%s\n", last_error().message);
}

} // namespace

int main(int argc, char** argv) {
    expect(argc == 2, "usage: example FOLDER");
    const std::filesystem::path folder = argv[1];
    std::filesystem::create_directories(folder);
    std::printf("wavelift %s\n", wavelift_version());
    for (auto [driver, is_second] : {std::pair{"radv", false}, {"nvidia", true}}) {
        Emulator emulator(folder / "cache", driver);
        emulator.boot();
        uint64_t at_boot = emulator.translated();
        run_rdna2(emulator, folder);
        run_maxwell(emulator, folder);
        uint64_t in_game = emulator.translated() - at_boot;
        std::printf("%" PRIu64 " shaders were translated in the game\n\n", in_game);
        expect(!is_second || in_game == 0, "the second boot builds every shader");
        if (is_second) debug(emulator, folder);
    }
}
