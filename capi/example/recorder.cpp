// A guest that dispatches, draws and samples on the emulator of emulator.hpp, and checks its results.
//
// Usage: example_recorder FOLDER. It leaves the capture of a draw there.
#include "emulator.hpp"

namespace {

constexpr uint32_t code = Ram::base, data = code + 0x1000, table = code + 0x2000, scattered = code + 0x3000;
constexpr uint32_t raw_buffer = 0x31016fac;

void count(Emulator& emulator) {
    emulator.write(code, {
        0x34000082,             // v_lshlrev_b32 v0, 2, v0
        0xe0301000, 0x80000100, // buffer_load_dword v1, v0, s[0:3], 0 offen
        0xbf8c3f70,             // s_waitcnt vmcnt(0)
        0x4a020204,             // v_add_nc_u32 v1, s4, v1
        0xe0701000, 0x80000100, // buffer_store_dword v1, v0, s[0:3], 0 offen
        0xbf810000,             // s_endpgm
    });
    emulator.write(data, {1, 2, 3, 4});
    emulator.write(table, {1, 1, 1});
    auto launch = rdna2_launch(4, 5);
    emulator.dispatch(launch.get(), code, {data, 0, 16, raw_buffer, 10});
    emulator.dispatch(launch.get(), code, {data, 0, 16, raw_buffer, 20}, table);
    emulator.write(code + 16, {0x4c020204}); // v_sub_nc_u32 v1, s4, v1
    emulator.dispatch(launch.get(), code, {data, 0, 16, raw_buffer, 100});
    expect(emulator.run_frame().fault_count == 0, "nothing faults");
    expect(emulator.ram.read(data, 4) == Words{69, 68, 67, 66}, "two additions run, and then the patched code");
}

void scatter(Emulator& emulator) {
    emulator.write(code, {
        0x34000083,             // v_lshlrev_b32 v0, 3, v0
        0xe0341000, 0x80000000, // buffer_load_dwordx2 v[0:1], v0, s[0:3], 0 offen
        0x7e040204,             // v_mov_b32 v2, s4
        0xbf8c3f70,             // s_waitcnt vmcnt(0)
        0xdc708000, 0x007d0200, // global_store_dword v[0:1], v2, off
        0xbf810000,             // s_endpgm
    });
    emulator.write(table, {scattered + 4, 0, 0xdead00, 0});
    auto launch = rdna2_launch(2, 5);
    emulator.dispatch(launch.get(), code, {table, 0, 16, raw_buffer, 7});
    auto feedback = emulator.run_frame();
    expect(emulator.ram.read(scattered, 2) == Words{0, 7}, "a pointer from memory is written");
    expect(feedback.written_count == 1 && feedback.written[0].address == scattered, "its page is reported");
    expect(feedback.fault_count == 1, "the other pointer faults");
    auto faulted = emulator.ram.dispatch(feedback.faults[0].entry, {});
    wavelift_check_faults(feedback.faults[0].words, launch.get(), &faulted);
    expect(last_error().address == 0xdead00 && last_error().pc == code + 20, "the fault names its place");
    std::printf("%s\n", last_error().message);
}

// A strip of eight triangles, of which an NGG shader culls every second pair.
void draw_stripes(Emulator& emulator, const std::string& folder) {
    emulator.write(code + 0x100, {
        0x9394ff02, 0x0009000c,             // s_bfe_u32 s20, s2, 0x9000c
        0x9395ff02, 0x00090016,             // s_bfe_u32 s21, s2, 0x90016
        0x8f7c8c15,                         // s_lshl_b32 m0, s21, 12
        0x887c147c,                         // s_or_b32 m0, m0, s20
        0xbf900009,                         // s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
        0x3404049e,                         // v_lshlrev_b32 v2, 30, v2
        0xd7710000, 0x0401ff02, 0x80000000, // v_and_or_b32 v0, v2, 0x80000000, v0
        0xf8000941, 0x00000000,             // exp prim v0, off, off, off done
        0x2c020a81,                         // v_lshrrev_b32 v1, 1, v5
        0x36040a81,                         // v_and_b32 v2, 1, v5
        0x7e020d01,                         // v_cvt_f32_u32 v1, v1
        0x7e040d02,                         // v_cvt_f32_u32 v2, v2
        0xd54b0001, 0x03cde101,             // v_fma_f32 v1, v1, 0.5, -1.0
        0xd54b0002, 0x03cde902,             // v_fma_f32 v2, v2, 2.0, -1.0
        0x7e0602f2,                         // v_mov_b32 v3, 1.0
        0xf80008cf, 0x03030201,             // exp pos0 v1, v2, v3, v3 done
        0xbf810000,                         // s_endpgm
    });
    // v_mov_b32 v0, 1.0; exp mrt0 v0, v0, v0, v0 done vm; s_endpgm
    emulator.write(code + 0x200, {0x7e0002f2, 0xf800180f, 0x00000000, 0xbf810000});
    auto vertex_state = sized<WaveliftRdna2Vertex>();
    auto groups = sized<WaveliftRdna2Groups>();
    auto pixel_state = sized<WaveliftRdna2Pixel>();
    vertex_state.wave_size = pixel_state.wave_size = 64;
    vertex_state.stages = 1 << 13 | 1 << 25; // PRIMGEN_EN and PRIMGEN_PASSTHRU_EN
    vertex_state.rsrc1 = 2 << 29;            // GS_VGPR_COMP_CNT, so that v2 has the primitive's id
    groups.assembly.topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP;
    pixel_state.colour_formats = 9; // Four floats.
    pixel_state.shader_mask = 0xf;
    auto vertex = make(wavelift_launch_free, wavelift_rdna2_group_launch_new, &vertex_state, &groups);
    auto pixel = make(wavelift_launch_free, wavelift_rdna2_pixel_launch_new, &pixel_state);
    const WaveliftDispatch stages[] = {emulator.ram.dispatch(code + 0x100, {}), emulator.ram.dispatch(code + 0x200, {})};
    const WaveliftLaunch* launches[] = {vertex.get(), pixel.get()};
    const WaveliftDispatch* dispatches[] = {&stages[0], &stages[1]};
    auto call = sized<WaveliftDrawCall>();
    call.count = 10;
    call.instances = 1;

    emulator.gpu.describe_strip([&](const VkGraphicsPipelineCreateInfo& state) {
        auto capture = sized<WaveliftDrawCapture>();
        capture.size[0] = capture.size[1] = Gpu::side;
        capture.colour_formats[0] = Gpu::format;
        capture.call = &call;
        capture.pipeline_create_info = &state;
        check(wavelift_capture_draw(launches, dispatches, 2, &capture, folder.c_str(), nullptr));
        emulator.draw(launches, dispatches, call, state);
    });
}

// The red of a row of the target, as floats.
Words sample_row(Emulator& emulator) {
    emulator.write(code, {
        0xf40c0202, 0xfa000000, // s_load_dwordx8 s[8:15], s[4:5], 0x0
        0xf4080402, 0xfa000020, // s_load_dwordx4 s[16:19], s[4:5], 0x20
        0x7e020d00,             // v_cvt_f32_u32 v1, v0
        0x060202f0,             // v_add_f32 v1, 0.5, v1
        0x100202ff, 0x3e800000, // v_mul_f32 v1, 0.25, v1
        0x7e0402f0,             // v_mov_b32 v2, 0.5
        0x34000082,             // v_lshlrev_b32 v0, 2, v0
        0xbf8cc07f,             // s_waitcnt lgkmcnt(0)
        0xf09c0108, 0x00820301, // image_sample_lz v3, v[1:2], s[8:15], s[16:19] dmask:0x1 dim:SQ_RSRC_IMG_2D
        0xbf8c3f70,             // s_waitcnt vmcnt(0)
        0xe0701000, 0x80000300, // buffer_store_dword v3, v0, s[0:3], 0 offen
        0xbf810000,             // s_endpgm
    });
    // An image of 4 by 4 texels of 8-bit RGBA, and a sampler that takes the nearest.
    emulator.write(table, {0x3000, 56 << 20 | 3u << 30, 3 << 14, 0x90000fac, 0, 0, 0, 0, 0x92, 0, 0, 0});
    emulator.write(data, {7, 7, 7, 7});
    emulator.dispatch(rdna2_launch(Gpu::side, 6).get(), code, {data, 0, 16, raw_buffer, table, 0});
    emulator.run_frame();
    return emulator.ram.read(data, Gpu::side);
}

} // namespace

int main(int argc, char** argv) {
    expect(argc == 2, "usage: example_recorder FOLDER");
    const std::string folder = argv[1];
    Emulator emulator;
    count(emulator);
    scatter(emulator);

    // Through a mesh shader, if the device has those, and then through buffers.
    const Words stripes{0x3f800000, 0, 0x3f800000, 0};
    for (auto outlet : {WAVELIFT_OUTLET_MESH, WAVELIFT_OUTLET_BUFFERS}) {
        emulator.options.outlet = outlet;
        draw_stripes(emulator, folder);
        expect(sample_row(emulator) == stripes, "the draw leaves stripes");
    }
    auto picture = replay(folder + "/job.yaml", false).at("colour0");
    expect(Words(&picture[4], &picture[8]) == Words{~0u, 0, ~0u, 0}, "its capture replays");

    // A descriptor that the GPU may still write is left to the shader, which looks it up in the heap.
    emulator.ram.pending = table;
    expect(sample_row(emulator) != stripes, "the heap starts empty");
    expect(sample_row(emulator) == stripes, "the heap has what the last frame missed");
    std::printf("every dispatch and draw gave the right results\n");
}
