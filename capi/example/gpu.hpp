// The Vulkan code that an emulator has already. Only `Gpu`'s constructor knows of wavelift.
#pragma once
#include "support.hpp"

#include <vulkan/vulkan.h>

template <class T> T vulkan(VkStructureType type) {
    T value{};
    value.sType = type;
    return value;
}

inline void check(VkResult result) { expect(result >= VK_SUCCESS, "a Vulkan call failed"); }

// A device with one queue, its buffers, and one small target that shaders can also sample.
struct Gpu {
    static constexpr uint32_t side = 4;
    static constexpr VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
    static constexpr VkImageSubresourceRange whole{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

    VkInstance instance;
    VkPhysicalDevice physical;
    Handle<WaveliftRequirements> requirements{nullptr, wavelift_requirements_free};
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkImage image;
    std::vector<VkDeviceMemory> allocations;
    std::vector<VkBuffer> buffers;
    std::vector<VkImageView> views;
    std::vector<VkSampler> samplers;

    Gpu() {
        auto application = vulkan<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
        application.apiVersion = VK_API_VERSION_1_3;
        auto instance_info = vulkan<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
        instance_info.pApplicationInfo = &application;
        check(vkCreateInstance(&instance_info, nullptr, &instance));
        uint32_t count = 1;
        check(vkEnumeratePhysicalDevices(instance, &count, &physical));
        expect(count == 1, "there is no Vulkan device");

        requirements = make(wavelift_requirements_free, wavelift_requirements_new,
                            reinterpret_cast<void (*)()>(vkGetInstanceProcAddr), instance, physical, VK_API_VERSION_1_3);
        const float priority = 1;
        VkDeviceQueueCreateInfo queues{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
        check(wavelift_requirements_queue_family(requirements.get(), &queues.queueFamilyIndex));
        auto features = vulkan<VkPhysicalDeviceVulkan13Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
        features.dynamicRendering = VK_TRUE;
        auto info = vulkan<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
        info.pNext = &features;
        info.queueCreateInfoCount = 1;
        info.pQueueCreateInfos = &queues;
        check(wavelift_requirements_enable(requirements.get(), &info));
        check(vkCreateDevice(physical, &info, nullptr, &device));

        vkGetDeviceQueue(device, queues.queueFamilyIndex, 0, &queue);
        VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, queues.queueFamilyIndex};
        check(vkCreateCommandPool(device, &pool_info, nullptr, &pool));
        VkCommandBufferAllocateInfo one{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool, {}, 1};
        check(vkAllocateCommandBuffers(device, &one, &commands));
        create_target();
        begin();
    }
    Gpu(const Gpu&) = delete;

    ~Gpu() {
        for (auto sampler : samplers) vkDestroySampler(device, sampler, nullptr);
        for (auto view : views) vkDestroyImageView(device, view, nullptr);
        for (auto buffer : buffers) vkDestroyBuffer(device, buffer, nullptr);
        vkDestroyImage(device, image, nullptr);
        for (auto allocation : allocations) vkFreeMemory(device, allocation, nullptr);
        vkDestroyCommandPool(device, pool, nullptr);
        vkDestroyDevice(device, nullptr);
        vkDestroyInstance(instance, nullptr);
    }

    VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags wanted, bool has_address) {
        VkPhysicalDeviceMemoryProperties offer;
        vkGetPhysicalDeviceMemoryProperties(physical, &offer);
        auto flags = vulkan<VkMemoryAllocateFlagsInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
        if (has_address) flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
        VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, 0};
        auto& type = info.memoryTypeIndex;
        while (!(needs.memoryTypeBits >> type & 1) || (~offer.memoryTypes[type].propertyFlags & wanted)) type++;
        check(vkAllocateMemory(device, &info, nullptr, &allocations.emplace_back()));
        return allocations.back();
    }

    struct Buffer {
        VkBuffer handle;
        void* bytes;
    };

    // A buffer of zeros that the host can reach.
    Buffer create_buffer(uint64_t size, VkBufferUsageFlags usage) {
        auto info = vulkan<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
        info.size = size;
        info.usage = usage;
        check(vkCreateBuffer(device, &info, nullptr, &buffers.emplace_back()));
        Buffer buffer{buffers.back(), nullptr};
        VkMemoryRequirements needs;
        vkGetBufferMemoryRequirements(device, buffer.handle, &needs);
        auto memory = allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                               usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
        check(vkBindBufferMemory(device, buffer.handle, memory, 0));
        check(vkMapMemory(device, memory, 0, size, 0, &buffer.bytes));
        std::memset(buffer.bytes, 0, size);
        return buffer;
    }

    void create_target() {
        auto info = vulkan<VkImageCreateInfo>(VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO);
        info.flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
        info.imageType = VK_IMAGE_TYPE_2D;
        info.format = format;
        info.extent = {side, side, 1};
        info.mipLevels = info.arrayLayers = info.samples = VK_SAMPLE_COUNT_1_BIT;
        info.usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT;
        check(vkCreateImage(device, &info, nullptr, &image));
        VkMemoryRequirements needs;
        vkGetImageMemoryRequirements(device, image, &needs);
        check(vkBindImageMemory(device, image, allocate(needs, 0, false), 0));
        create_view({VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, nullptr, 0, image, VK_IMAGE_VIEW_TYPE_2D, format, {}, whole});
    }

    VkImageView create_view(const VkImageViewCreateInfo& info) {
        check(vkCreateImageView(device, &info, nullptr, &views.emplace_back()));
        return views.back();
    }

    VkSampler create_sampler(const VkSamplerCreateInfo& info) {
        check(vkCreateSampler(device, &info, nullptr, &samplers.emplace_back()));
        return samplers.back();
    }

    // Gives `use` the fixed-function state of a pipeline that draws a strip on the target.
    template <class Use> void describe_strip(Use use) const {
        const VkViewport viewport{0, 0, side, side, 0, 1};
        const VkRect2D scissor{{0, 0}, {side, side}};
        VkPipelineInputAssemblyStateCreateInfo assembly{VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                                                        nullptr, 0, VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP, VK_FALSE};
        VkPipelineViewportStateCreateInfo viewports{VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
                                                    nullptr, 0, 1, &viewport, 1, &scissor};
        auto raster = vulkan<VkPipelineRasterizationStateCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO);
        raster.lineWidth = 1;
        auto samples = vulkan<VkPipelineMultisampleStateCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO);
        samples.rasterizationSamples = VK_SAMPLE_COUNT_1_BIT;
        VkPipelineColorBlendAttachmentState replace{};
        replace.colorWriteMask = 0xf;
        VkPipelineColorBlendStateCreateInfo blend{VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                  nullptr, 0, VK_FALSE, {}, 1, &replace, {}};
        VkPipelineRenderingCreateInfo targets{VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, nullptr, 0, 1, &format, {}, {}};
        auto info = vulkan<VkGraphicsPipelineCreateInfo>(VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO);
        info.pNext = &targets;
        info.pInputAssemblyState = &assembly;
        info.pViewportState = &viewports;
        info.pRasterizationState = &raster;
        info.pMultisampleState = &samples;
        info.pColorBlendState = &blend;
        use(info);
    }

    // Orders all earlier work before all later work, and before the host's reads.
    void barrier(bool discards_target = false) const {
        const VkAccessFlags written = VK_ACCESS_MEMORY_WRITE_BIT, used = written | VK_ACCESS_MEMORY_READ_BIT;
        VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, written, used | VK_ACCESS_HOST_READ_BIT};
        VkImageMemoryBarrier target{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, nullptr, written, used,
                                    VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL, 0, 0, image, whole};
        const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        vkCmdPipelineBarrier(commands, all, all | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &memory, 0, nullptr, discards_target, &target);
    }

    // Runs `draw` inside a render pass.
    template <class Draw> void render(bool clears, Draw draw) const {
        barrier(clears);
        auto target = vulkan<VkRenderingAttachmentInfo>(VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO);
        target.imageView = views[0];
        target.imageLayout = VK_IMAGE_LAYOUT_GENERAL;
        target.loadOp = clears ? VK_ATTACHMENT_LOAD_OP_CLEAR : VK_ATTACHMENT_LOAD_OP_LOAD;
        VkRenderingInfo info{VK_STRUCTURE_TYPE_RENDERING_INFO, nullptr, 0, {{0, 0}, {side, side}}, 1, 0, 1, &target, nullptr, nullptr};
        vkCmdBeginRendering(commands, &info);
        draw();
        vkCmdEndRendering(commands);
        barrier();
    }

    void begin() const {
        auto info = vulkan<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
        check(vkResetCommandPool(device, pool, 0));
        check(vkBeginCommandBuffer(commands, &info));
    }

    // Submits the commands, waits for them, and starts the next.
    void run() const {
        auto info = vulkan<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
        info.commandBufferCount = 1;
        info.pCommandBuffers = &commands;
        check(vkEndCommandBuffer(commands));
        check(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
        check(vkQueueWaitIdle(queue));
        begin();
    }
};
