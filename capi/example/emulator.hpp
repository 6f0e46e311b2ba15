// All that an emulator with its own Vulkan device does with shaders, when it leaves the binding to wavelift's recorder.
#pragma once
#include "gpu.hpp"

// Members go in reverse order, so the device goes last.
struct Emulator {
    static constexpr uint64_t scratch_bytes = 1 << 20;

    Gpu gpu;
    Handle<WaveliftDevice> device = make(wavelift_device_free, wavelift_device_new, gpu.requirements.get(), gpu.device, nullptr);
    WaveliftHost host = get<WaveliftHost>(wavelift_requirements_host, gpu.requirements.get());
    WaveliftDeviceInfo needs = get<WaveliftDeviceInfo>(wavelift_device_info, device.get());
    WaveliftOptions options = get<WaveliftOptions>(wavelift_options_default);
    Gpu::Buffer scratch = gpu.create_buffer(scratch_bytes, needs.scratch_usage);
    Gpu::Buffer buffer = gpu.create_buffer(Ram::size, needs.buffer_usage);

    struct Memory : Ram {
        Emulator& emulator;
        // An address that the GPU may still write. A real emulator tracks ranges.
        uint64_t pending = 0;
        explicit Memory(Emulator& owner) : Ram(owner.buffer.bytes), emulator(owner) {}
        static Memory& of(void* user) { return *static_cast<Memory*>(static_cast<Ram*>(user)); }
    } ram{*this};

    // Any launch says how its guest's descriptors are read.
    Handle<WaveliftLaunch> guest = rdna2_launch(1, 0);
    VkImageViewCreateInfo view_info{};
    VkSamplerCreateInfo sampler_info{};
    Handle<WaveliftRecorder> recorder{nullptr, wavelift_recorder_free};
    Handle<WaveliftVariants> variants{nullptr, wavelift_variants_free};
    Handle<WaveliftBindings> bindings = make(wavelift_bindings_free, wavelift_bindings_new);

    Emulator() {
        ram.memory.is_final = [](void* user, uint64_t address, uint64_t size) -> uint32_t {
            return Memory::of(user).pending - address >= size;
        };
        ram.memory.buffer = [](void* user, uint64_t address, uint64_t, uint32_t, uint64_t* buffer, uint64_t* offset) -> uint32_t {
            *buffer = (uint64_t)Memory::of(user).emulator.buffer.handle;
            *offset = address - Ram::base;
            return *offset < Ram::size;
        };
        ram.memory.texture = [](void* user, const WaveliftDescriptor* descriptor, WaveliftTexture* out) -> uint32_t {
            *out = Memory::of(user).emulator.texture(*descriptor);
            return 1;
        };
        recorder = make(wavelift_recorder_free, wavelift_recorder_new, device.get(), &ram.memory);
        check(wavelift_recorder_map(recorder.get(), {Ram::base, Ram::size}, (uint64_t)buffer.handle, 0));
        auto setup = sized<WaveliftVariantsSetup>();
        setup.device = device.get();
        variants = make(wavelift_variants_free, wavelift_variants_new, &setup);
        options.track_writes = 1;
    }

    // Stands for a texture cache, which would find the image by its address and keep its views.
    WaveliftTexture texture(const WaveliftDescriptor& descriptor) {
        if (descriptor.kind == WAVELIFT_DESCRIPTOR_KIND_SAMPLER) {
            check(wavelift_sampler_info(guest.get(), &descriptor, &sampler_info));
            return {sizeof(WaveliftTexture), 0, (uint64_t)gpu.create_sampler(sampler_info), 0, &sampler_info};
        }
        auto image = get<WaveliftImageInfo>(wavelift_image_info, guest.get(), &descriptor, &view_info);
        expect(image.size[0] == Gpu::side, "the only image is the target");
        view_info.image = gpu.image;
        return {sizeof(WaveliftTexture), VK_IMAGE_LAYOUT_GENERAL, (uint64_t)gpu.create_view(view_info), 0, &view_info};
    }

    // A write by the guest's CPU, which may hit code.
    void write(uint64_t address, const Words& words) {
        ram.write(address, words);
        check(wavelift_variants_invalidate(variants.get(), {address, 4 * words.size()}));
    }

    // Records one workgroup, or with `counts` those that that guest address holds.
    void dispatch(const WaveliftLaunch* launch, uint64_t entry, const Words& user_data, uint64_t counts = 0) {
        auto dispatch = ram.dispatch(entry, user_data);
        options.indirect = counts != 0;
        auto find = wavelift_variants_find_or_translate;
        auto pipeline = get<WaveliftVariant>(find, variants.get(), launch, &dispatch, &options, bindings.get()).pipeline;
        const uint32_t groups[] = {1, 1, 1};
        check(counts ? wavelift_recorder_dispatch_indirect(recorder.get(), gpu.commands, pipeline, bindings.get(), counts, nullptr)
                     : wavelift_recorder_dispatch(recorder.get(), gpu.commands, pipeline, bindings.get(), groups, nullptr));
        gpu.barrier();
    }

    // Records a draw of two stages. A real emulator would keep the pipeline for as long as the draw evaluates.
    void draw(const WaveliftLaunch* const launches[2], const WaveliftDispatch* const dispatches[2],
              const WaveliftDrawCall& call, const VkGraphicsPipelineCreateInfo& state) {
        auto draw = make(wavelift_draw_free, wavelift_translate_draw, launches, dispatches, 2, &host, &options, nullptr);
        auto pipeline = make(wavelift_pipeline_free, wavelift_graphics_pipeline_new, device.get(), draw.get(), &state);
        check(wavelift_draw_evaluate(draw.get(), dispatches, 2, bindings.get()));

        auto schedule = make(wavelift_schedule_free, wavelift_schedule_new, draw.get(), &call, dispatches[0], &host, scratch_bytes);
        auto needs = get<WaveliftScheduleInfo>(wavelift_schedule_info, schedule.get());
        auto record = [&](auto function, auto what) {
            check(function(recorder.get(), gpu.commands, pipeline.get(), bindings.get(), what, nullptr));
        };
        if (needs.scratch_bytes == 0) return gpu.render(true, [&] { record(wavelift_recorder_draw, &call); });
        for (uint32_t index = 0; index < needs.batch_count; index++) {
            WaveliftBatch batch{sizeof batch, index, (uint64_t)scratch.handle, 0, schedule.get()};
            record(wavelift_recorder_prepare, &batch);
            gpu.render(index == 0, [&] { record(wavelift_recorder_draw_batch, &batch); });
        }
    }

    // Runs a frame, and gives the heap what it lacked. A real emulator would retire it when its fence signals.
    WaveliftFeedback run_frame() {
        WaveliftFrame* frame;
        check(wavelift_recorder_end_frame(recorder.get(), gpu.commands, &frame));
        gpu.run();
        auto feedback = get<WaveliftFeedback>(wavelift_recorder_retire, recorder.get(), frame);
        for (uint32_t index = 0; index < feedback.missed_count; index++) {
            auto descriptor = get<WaveliftDescriptor>(wavelift_key_describe, &feedback.missed[index]);
            auto found = texture(descriptor);
            check(wavelift_recorder_set_texture(recorder.get(), &descriptor, &found));
        }
        return feedback;
    }
};
