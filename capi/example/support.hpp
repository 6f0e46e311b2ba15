// What the C++ examples share: errors, handles, and a console's RAM.
#pragma once
#include <wavelift.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

template <class T> using Handle = std::unique_ptr<T, void (*)(T*)>;
using Words = std::vector<uint32_t>;

// A struct that the library reads or fills starts as zeros, with its size.
template <class T> T sized() {
    T value{};
    value.struct_size = sizeof value;
    return value;
}

inline void expect(bool holds, const char* what) {
    if (!holds) {
        std::fprintf(stderr, "error: %s\n", what);
        std::exit(EXIT_FAILURE);
    }
}

inline WaveliftError last_error() {
    auto error = sized<WaveliftError>();
    wavelift_last_error(&error);
    return error;
}

inline void check(WaveliftStatus status) {
    if (status != WAVELIFT_STATUS_OK) expect(false, last_error().message);
}

// Calls a function whose last argument takes a new handle.
template <class T, class Function, class... Arguments>
Handle<T> make(void (*free)(T*), Function function, Arguments... arguments) {
    T* handle = nullptr;
    check(function(arguments..., &handle));
    return {handle, free};
}

// The same for a struct that it fills.
template <class T, class Function, class... Arguments> T get(Function function, Arguments... arguments) {
    auto value = sized<T>();
    check(function(arguments..., &value));
    return value;
}

// The same for text.
template <class Function, class... Arguments> std::string text(Function function, Arguments... arguments) {
    WaveliftBytes bytes;
    check(function(arguments..., &bytes));
    std::string copy(bytes.data, bytes.data + bytes.size);
    wavelift_bytes_free(&bytes);
    return copy;
}

// What a job leaves in each of its regions and targets.
inline std::map<std::string, Words> replay(const std::string& job, bool interpret) {
    std::map<std::string, Words> results;
    auto keep = [](void* user, const char* name, const uint8_t* bytes, size_t size) {
        auto& words = (*static_cast<decltype(results)*>(user))[name] = Words(size / 4);
        std::memcpy(words.data(), bytes, 4 * words.size());
    };
    check(wavelift_replay(job.c_str(), interpret, keep, &results));
    return results;
}

// The console's RAM: one region, at the start of one host buffer.
struct Ram {
    static constexpr uint64_t base = 0x10000, size = 0x10000;
    uint8_t* bytes;
    WaveliftMemory memory = sized<WaveliftMemory>();

    explicit Ram(void* host) : bytes(static_cast<uint8_t*>(host)) {
        memory.user = this;
        memory.read = [](void* user, uint64_t address, uint8_t* to, size_t wanted) -> size_t {
            if (address - base >= size) return 0;
            size_t count = std::min<uint64_t>(wanted, base + size - address);
            std::memcpy(to, static_cast<Ram*>(user)->bytes + (address - base), count);
            return count;
        };
        memory.region = [](void*, uint64_t address, WaveliftRange* range, uint64_t* buffer_offset) -> uint32_t {
            *range = {base, size};
            *buffer_offset = 0;
            return address - base < size;
        };
    }
    Ram(const Ram&) = delete;

    void write(uint64_t address, const Words& words) {
        std::memcpy(bytes + (address - base), words.data(), 4 * words.size());
    }

    Words read(uint64_t address, size_t count) const {
        Words words(count);
        std::memcpy(words.data(), bytes + (address - base), 4 * count);
        return words;
    }

    WaveliftDispatch dispatch(uint64_t entry, const Words& arguments) const {
        return {sizeof(WaveliftDispatch), static_cast<uint32_t>(arguments.size()), entry, arguments.data(), &memory, nullptr};
    }
};

// An RDNA2 compute shader with a row of lanes.
inline Handle<WaveliftLaunch> rdna2_launch(uint32_t lanes, uint32_t user_data) {
    auto state = sized<WaveliftRdna2>();
    state.wave_size = 64;
    state.workgroup[0] = lanes;
    state.workgroup[1] = state.workgroup[2] = 1;
    state.rsrc2 = user_data << 1;
    return make(wavelift_launch_free, wavelift_rdna2_launch_new, &state);
}
