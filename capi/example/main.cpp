// Translates an RDNA2 and a Maxwell shader through a disk cache, and prints what to bind for their dispatches.
//
// Usage: example FOLDER. It leaves the cache and the modules there, and fails if a result is not what it expects.
#include <wavelift.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace {

template <class T> using Handle = std::unique_ptr<T, void (*)(T*)>;
using Words = std::vector<uint32_t>;

// A struct that the library reads or fills starts as zeros, with its size.
template <class T> T sized() {
    T value{};
    value.struct_size = sizeof value;
    return value;
}

void expect(bool holds, const char* what) {
    if (!holds) {
        std::fprintf(stderr, "error: %s\n", what);
        std::exit(EXIT_FAILURE);
    }
}

WaveliftError last_error() {
    auto error = sized<WaveliftError>();
    wavelift_last_error(&error);
    return error;
}

void check(WaveliftStatus status) {
    if (status != WAVELIFT_STATUS_OK) expect(false, last_error().message);
}

// Calls a function whose last argument takes a new handle.
template <class T, class Function, class... Arguments>
Handle<T> make(void (*free)(T*), Function function, Arguments... arguments) {
    T* handle = nullptr;
    check(function(arguments..., &handle));
    return {handle, free};
}

// The console's RAM: one region, at the start of one host buffer.
struct Ram {
    static constexpr uint64_t base = 0x10000, size = 0x10000;
    std::vector<uint8_t> bytes = std::vector<uint8_t>(size);

    void write(uint64_t address, const Words& words) {
        std::memcpy(&bytes[address - base], words.data(), 4 * words.size());
    }

    WaveliftMemory callbacks() {
        auto memory = sized<WaveliftMemory>();
        memory.user = this;
        memory.read = [](void* user, uint64_t address, uint8_t* to, size_t wanted) -> size_t {
            if (address - base >= size) return 0;
            size_t count = std::min<uint64_t>(wanted, base + size - address);
            std::memcpy(to, &static_cast<Ram*>(user)->bytes[address - base], count);
            return count;
        };
        memory.region = [](void*, uint64_t address, WaveliftRange* range, uint64_t* buffer_offset) -> uint32_t {
            *range = {base, size};
            *buffer_offset = 0;
            return address - base < size;
        };
        return memory;
    }
};

struct Emulator {
    Ram ram;
    WaveliftMemory memory = ram.callbacks();
    WaveliftHost host = sized<WaveliftHost>();
    WaveliftOptions options = sized<WaveliftOptions>();
    Handle<WaveliftCache> cache;
    Handle<WaveliftBindings> bindings = make(wavelift_bindings_free, wavelift_bindings_new);
    // The variants of each launch state and address. Each would have its VkPipeline beside it.
    std::map<std::pair<const WaveliftLaunch*, uint64_t>, std::vector<Handle<WaveliftShader>>> variants;

    explicit Emulator(const std::filesystem::path& folder)
        : cache(make(wavelift_cache_free, wavelift_cache_new, folder.u8string().c_str(), 1 << 30)) {
        // With a device, wavelift_requirements_host gives its profile.
        check(wavelift_host_default(&host));
        check(wavelift_options_default(&options));
        options.buffers = {0, 0};
        options.hidden = {3, 0};
        options.push_constant_offset = 64;
        options.push_constant_size = 64;
    }

    WaveliftDispatch dispatch(uint64_t entry, const Words& arguments) const {
        auto dispatch = sized<WaveliftDispatch>();
        dispatch.entry = entry;
        dispatch.arguments = arguments.data();
        dispatch.argument_count = static_cast<uint32_t>(arguments.size());
        dispatch.memory = &memory;
        return dispatch;
    }

    // The variant that serves a dispatch, with its plan evaluated into `bindings`.
    const WaveliftShader* find(const WaveliftLaunch* launch, const WaveliftDispatch& dispatch) {
        auto& known = variants[{launch, dispatch.entry}];
        for (auto& shader : known) {
            WaveliftStatus status = wavelift_shader_evaluate(shader.get(), &dispatch, bindings.get());
            if (status == WAVELIFT_STATUS_MISMATCH) continue;
            check(status);
            return shader.get();
        }
        known.push_back(make(wavelift_shader_free, wavelift_translate, launch, &dispatch, &host, &options, cache.get()));
        check(wavelift_shader_evaluate(known.back().get(), &dispatch, bindings.get()));
        return known.back().get();
    }

    // Stands for recording a dispatch. Returns the guest addresses of the buffers that it writes.
    std::vector<uint64_t> bind(const WaveliftShader* shader) const {
        auto info = sized<WaveliftShaderInfo>();
        auto plan = sized<WaveliftBindingsInfo>();
        check(wavelift_shader_info(shader, &info));
        check(wavelift_bindings_info(bindings.get(), &plan));
        std::printf("push %u words at byte %u\n", plan.push_constant_words, info.push_constant_offset);
        std::vector<uint64_t> written;
        for (uint32_t index = 0; index < info.binding_count; index++) {
            auto binding = sized<WaveliftBinding>();
            check(wavelift_shader_binding(shader, index, &binding));
            std::printf("  set %u, binding %u, VkDescriptorType %u: ", binding.set, binding.binding, binding.descriptor_type);
            if (binding.kind != WAVELIFT_BINDING_KIND_BUFFER) {
                std::printf("hidden kind %u\n", binding.kind);
                continue;
            }
            auto buffer = sized<WaveliftBuffer>();
            check(wavelift_bindings_buffer(bindings.get(), binding.index, &buffer));
            uint64_t offset = buffer.range.address - Ram::base - buffer.padding;
            std::printf("%#" PRIx64 " bytes at offset %#" PRIx64 "\n", buffer.padding + buffer.range.size, offset);
            if (buffer.usage & WAVELIFT_USAGE_WRITTEN) written.push_back(buffer.range.address);
        }
        return written;
    }

    WaveliftCacheStats stats() const {
        auto stats = sized<WaveliftCacheStats>();
        check(wavelift_cache_stats(cache.get(), &stats));
        return stats;
    }
};

void save(const WaveliftShader* shader, const std::filesystem::path& file) {
    auto info = sized<WaveliftShaderInfo>();
    check(wavelift_shader_info(shader, &info));
    std::ofstream(file, std::ios::binary).write(reinterpret_cast<const char*>(info.spirv), 4 * info.spirv_words);
}

void run_rdna2(Emulator& emulator, const std::filesystem::path& folder) {
    // v_lshlrev_b32 v1, 2, v0; buffer_store_dword v0, v1, s[0:3], 0 offen; s_endpgm; and a word that is no instruction
    const uint64_t entry = Ram::base;
    emulator.ram.write(entry, {0x34020082, 0xe0701000, 0x80000001, 0xbf810000, 0xffffffff});
    auto state = sized<WaveliftRdna2>();
    state.wave_size = 64;
    state.workgroup[0] = 64;
    state.workgroup[1] = state.workgroup[2] = 1;
    state.rsrc2 = 4 << 1; // Four words of user data.
    auto launch = make(wavelift_launch_free, wavelift_rdna2_launch_new, &state);

    // The second dispatch moves the buffer, and the third swizzles it, which takes a variant.
    std::vector<const WaveliftShader*> used;
    for (auto [address, flags] : {std::pair{0x11000u, 0u}, {0x12004u, 0u}, {0x13000u, 0x80100000u}}) {
        Words user_data{address, flags, 256, 0x31016fac};
        used.push_back(emulator.find(launch.get(), emulator.dispatch(entry, user_data)));
        expect(emulator.bind(used.back()) == std::vector<uint64_t>{address}, "the V#'s buffer is written");
    }
    expect(used[0] == used[1] && used[1] != used[2], "only the swizzle takes a variant");
    save(used[0], folder / "rdna2.spv");

    // What a dispatch might leave in its fault buffer.
    const uint32_t faults[WAVELIFT_FAULT_WORDS] = {WAVELIFT_FAULT_UNMAPPED, 4, 0, 0xdead0, 0, 0};
    auto dispatch = emulator.dispatch(entry, {});
    expect(wavelift_check_faults(faults, launch.get(), &dispatch) == WAVELIFT_STATUS_FAULT, "a fault is reported");
    expect(std::strstr(last_error().instruction, "buffer_store_dword"), "a fault names its instruction");
    std::printf("%s\n", last_error().message);

    WaveliftShader* refused = nullptr;
    dispatch.entry = entry + 16;
    auto status = wavelift_translate(launch.get(), &dispatch, &emulator.host, nullptr, nullptr, &refused);
    expect(status == WAVELIFT_STATUS_INVALID_CODE && last_error().pc == entry + 16, "a refusal names its pc");
    std::printf("%s\n", last_error().message);
    emulator.variants.clear();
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
    auto shader = emulator.find(launch.get(), emulator.dispatch(entry, arguments));
    expect(emulator.bind(shader) == std::vector<uint64_t>{0x15000}, "the pointer in bank 1 is written");
    save(shader, folder / "maxwell.spv");
    emulator.variants.clear();
}

} // namespace

int main(int argc, char** argv) {
    expect(argc == 2, "usage: example FOLDER");
    const std::filesystem::path folder = argv[1];
    std::filesystem::create_directories(folder);
    std::printf("wavelift %s\n", wavelift_version());
    // A second run of the game finds every shader on disk.
    for (bool is_second : {false, true}) {
        Emulator emulator(folder / "cache");
        run_rdna2(emulator, folder);
        run_maxwell(emulator, folder);
        auto stats = emulator.stats();
        std::printf("%" PRIu64 " shaders from the cache, %" PRIu64 " translated\n\n", stats.hits, stats.misses);
        expect(!is_second || (stats.hits == 3 && stats.misses == 0), "the cache serves the second run");
    }
}
