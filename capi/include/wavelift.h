// wavelift's C API. This file is generated from the crate wavelift-c; do not edit it.
//
// - A function that can fail returns a WaveliftStatus, and wavelift_last_error says more. No panic leaves the library.
// - A struct that starts with struct_size may grow in later releases. Zero it and set struct_size to its sizeof,
//   whether the library reads it or fills it.
// - A pointer is valid and aligned for all that the function is told it holds. It may be null only where that is said,
//   or where its count is 0; another null pointer is refused. The library keeps no pointer past a call, but for
//   the callbacks of a recorder and of a table of variants.
// - A Vulkan handle is a void pointer if it is dispatchable, and otherwise a uint64_t.
// - Each handle is freed by its own function, which accepts null. Threads may share a handle that they pass as const.
// - A uint32_t that says whether something holds is 0 or 1. Text is UTF-8. Callbacks do not throw.
//
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef WAVELIFT_H
#define WAVELIFT_H

#include <stddef.h>
#include <stdint.h>

// The arguments of a Maxwell dispatch.
#define WAVELIFT_MAXWELL_ARGUMENTS 54

// The arguments of a Maxwell dispatch that has pools.
#define WAVELIFT_MAXWELL_POOL_ARGUMENTS 62

// For RDNA2, this argument of a dispatch and the next may hold the address of the table of border colours, low word
// first. Without them, a border from the table is left to the emulator's sampler.
#define WAVELIFT_BORDER_TABLE_ARGUMENT 64

// The words of the fault buffer.
#define WAVELIFT_FAULT_WORDS 6

// The words of the buffer of misses. It is an array of `WaveliftKey`; one whose first word is 0 is unused.
#define WAVELIFT_MISS_WORDS 2304

// The bytes in the program header that comes before a graphics stage's code.
#define WAVELIFT_MAXWELL_HEADER_BYTES 80

// The arguments of a Maxwell vertex shader that may fetch its own attributes.
#define WAVELIFT_MAXWELL_VERTEX_ARGUMENTS 170

// The bytes of GDS.
#define WAVELIFT_PERSISTENT_BYTES 65536

// What came of a call. Later releases may add failures.
enum WaveliftStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    WAVELIFT_STATUS_OK = 0,
    // The shader does not serve this dispatch, which needs a translation of its own. The last error is not set, and
    // `wavelift_bindings_mismatch` says why.
    WAVELIFT_STATUS_MISMATCH = 1,
    // There is no such entry, variant or mismatch. The last error is not set.
    WAVELIFT_STATUS_NOT_FOUND = 2,
    // A pointer, a size, an index or an option is wrong.
    WAVELIFT_STATUS_INVALID_ARGUMENT = 3,
    // The launch state is impossible.
    WAVELIFT_STATUS_INVALID_LAUNCH = 4,
    // Control reaches what is not an instruction.
    WAVELIFT_STATUS_INVALID_CODE = 5,
    // The code is valid, but cannot be translated.
    WAVELIFT_STATUS_REFUSED = 6,
    // The shader passes one of the stated limits.
    WAVELIFT_STATUS_LIMIT = 7,
    // The host lacks something.
    WAVELIFT_STATUS_HOST = 8,
    // The shader faulted while it ran.
    WAVELIFT_STATUS_FAULT = 9,
    // The bytes are not a stored shader, a recipe or a job that this release can open.
    WAVELIFT_STATUS_FORMAT = 10,
    // A file could not be read or written.
    WAVELIFT_STATUS_IO = 11,
    // wavelift broke one of its own rules, or panicked. Please report it.
    WAVELIFT_STATUS_INTERNAL = 12,
    WAVELIFT_STATUS_DEVICE_LOST = 13,
    // An allocation on the device failed.
    WAVELIFT_STATUS_OUT_OF_MEMORY = 14,
    // Another Vulkan call failed.
    WAVELIFT_STATUS_VULKAN = 15,
    // One of your callbacks said that it failed.
    WAVELIFT_STATUS_CALLBACK = 16,
    // The dispatch or the draw cannot be written as a job.
    WAVELIFT_STATUS_CAPTURE = 17,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftStatus WaveliftStatus;
#else
typedef uint32_t WaveliftStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a binding holds. A later release adds a kind only for shaders that this one refuses, or under a new option.
enum WaveliftBindingKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The plan's buffer of this index.
    WAVELIFT_BINDING_KIND_BUFFER = 0,
    // The plan's image of this index.
    WAVELIFT_BINDING_KIND_IMAGE = 1,
    // The plan's sampler of this index.
    WAVELIFT_BINDING_KIND_SAMPLER = 2,
    // The plan's parameters.
    WAVELIFT_BINDING_KIND_PARAMETERS = 3,
    // `WAVELIFT_FAULT_WORDS` zeros, for `wavelift_check_faults` afterwards.
    WAVELIFT_BINDING_KIND_FAULTS = 4,
    // The words of a `WaveliftPageTable`.
    WAVELIFT_BINDING_KIND_PAGE_TABLE = 5,
    // Its bitmap, which starts as zeros, for `wavelift_page_table_written` afterwards.
    WAVELIFT_BINDING_KIND_WRITTEN_PAGES = 6,
    // `WAVELIFT_PERSISTENT_BYTES` of GDS, which the caller keeps between dispatches.
    WAVELIFT_BINDING_KIND_PERSISTENT = 7,
    // The slices of spilled shared memory.
    WAVELIFT_BINDING_KIND_SHARED_SLICES = 8,
    // The three group counts of a pooled shader.
    WAVELIFT_BINDING_KIND_GROUP_COUNTS = 9,
    // What `wavelift_descriptor_table` gave.
    WAVELIFT_BINDING_KIND_DESCRIPTOR_TABLE = 10,
    // `WAVELIFT_MISS_WORDS` zeros, where the shader lists the keys that the table lacks.
    WAVELIFT_BINDING_KIND_MISSES = 11,
    // With descriptor indexing, an array of the heap's descriptors of one type, by slot.
    WAVELIFT_BINDING_KIND_ARRAY = 12,
    // The scratch of a draw that runs as groups.
    WAVELIFT_BINDING_KIND_DRAW_SCRATCH = 13,
    // The indices that such a draw's schedule gives.
    WAVELIFT_BINDING_KIND_DRAW_INDICES = 14,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftBindingKind WaveliftBindingKind;
#else
typedef uint32_t WaveliftBindingKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum WaveliftChip
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    WAVELIFT_CHIP_GFX1030 = 0,
    WAVELIFT_CHIP_GFX1013 = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftChip WaveliftChip;
#else
typedef uint32_t WaveliftChip;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Flags for what a shader does itself, in place of the host's view.
enum WaveliftConversion
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It swizzles what it samples. Loads and stores always do.
    WAVELIFT_CONVERSION_SWIZZLE = 1,
    // It converts the format of what it loads or stores, through a raw view.
    WAVELIFT_CONVERSION_FORMAT = 2,
    // Only for samples of picked images: a promise that the dispatch writes none of their memory. It makes them faster.
    WAVELIFT_CONVERSION_UNWRITTEN = 4,
    // Where it picks a sample's image or sampler, it has a second path for those that Vulkan lacks.
    WAVELIFT_CONVERSION_FILTER = 8,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftConversion WaveliftConversion;
#else
typedef uint32_t WaveliftConversion;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a host's arithmetic does with denormals.
enum WaveliftDenormals
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It may keep or flush any of them, as Vulkan allows.
    WAVELIFT_DENORMALS_UNKNOWN = 0,
    WAVELIFT_DENORMALS_FLUSHED = 1,
    WAVELIFT_DENORMALS_KEPT = 2,
    // It keeps them in compute shaders, and may flush them in other stages.
    WAVELIFT_DENORMALS_KEPT_IN_COMPUTE = 3,
    // It flushes them, but not in a minimum, a maximum or a rounding to a whole number. Under `RoundingModeRTE` it
    // keeps them in all but `Fma`. NVIDIA's driver does so for f32.
    WAVELIFT_DENORMALS_FLUSHED_IN_ARITHMETIC = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftDenormals WaveliftDenormals;
#else
typedef uint32_t WaveliftDenormals;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum WaveliftDescriptorKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    WAVELIFT_DESCRIPTOR_KIND_IMAGE = 1,
    WAVELIFT_DESCRIPTOR_KIND_SAMPLER = 2,
    WAVELIFT_DESCRIPTOR_KIND_ACCELERATION_STRUCTURE = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftDescriptorKind WaveliftDescriptorKind;
#else
typedef uint32_t WaveliftDescriptorKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a running shader did wrong: the first word of its fault buffer. Later releases may add more.
enum WaveliftFault
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    WAVELIFT_FAULT_NONE = 0,
    WAVELIFT_FAULT_UNMAPPED = 1,
    WAVELIFT_FAULT_MISALIGNED = 2,
    WAVELIFT_FAULT_BAD_JUMP = 3,
    WAVELIFT_FAULT_TRAP = 4,
    WAVELIFT_FAULT_UNSUPPORTED = 5,
    // Translate the shader again with `optimistic` off.
    WAVELIFT_FAULT_ASSUMPTION = 6,
    WAVELIFT_FAULT_OUTSIDE_BINDING = 7,
    WAVELIFT_FAULT_LOOP_BUDGET = 8,
    WAVELIFT_FAULT_MISSING_DESCRIPTOR = 9,
    WAVELIFT_FAULT_ABSENT_LANE = 10,
    WAVELIFT_FAULT_BARYCENTRICS = 11,
    WAVELIFT_FAULT_LOOPS_CUT = 12,
    WAVELIFT_FAULT_CODE_WRITE = 13,
    WAVELIFT_FAULT_SCRATCH_OVERRUN = 14,
    WAVELIFT_FAULT_PRIMITIVE_ID = 15,
    WAVELIFT_FAULT_INVALID_DESCRIPTOR = 16,
    WAVELIFT_FAULT_SHARED_IMAGE = 17,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftFault WaveliftFault;
#else
typedef uint32_t WaveliftFault;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How floats are computed.
enum WaveliftFloats
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Host arithmetic: NaN bits, denormals, directed rounding and fusing are the host's.
    WAVELIFT_FLOATS_FAST = 0,
    // Bit-exact, apart from approximate instructions.
    WAVELIFT_FLOATS_STRICT = 1,
    // The default: the guest's rounding direction and denormal mode, on host arithmetic where that can obey them.
    WAVELIFT_FLOATS_GUEST = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftFloats WaveliftFloats;
#else
typedef uint32_t WaveliftFloats;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The type of a view.
enum WaveliftImageShape
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    WAVELIFT_IMAGE_SHAPE_LINE = 0,
    WAVELIFT_IMAGE_SHAPE_PLANE = 1,
    WAVELIFT_IMAGE_SHAPE_VOLUME = 2,
    WAVELIFT_IMAGE_SHAPE_CUBE = 3,
    WAVELIFT_IMAGE_SHAPE_LINE_ARRAY = 4,
    WAVELIFT_IMAGE_SHAPE_PLANE_ARRAY = 5,
    WAVELIFT_IMAGE_SHAPE_MULTISAMPLED = 6,
    WAVELIFT_IMAGE_SHAPE_MULTISAMPLED_ARRAY = 7,
    WAVELIFT_IMAGE_SHAPE_CUBE_ARRAY = 8,
    // No view has it.
    WAVELIFT_IMAGE_SHAPE_BUFFER = 9,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftImageShape WaveliftImageShape;
#else
typedef uint32_t WaveliftImageShape;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How an instruction uses an image.
enum WaveliftImageUse
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    WAVELIFT_IMAGE_USE_SAMPLE = 0,
    WAVELIFT_IMAGE_USE_LOAD = 1,
    WAVELIFT_IMAGE_USE_STORE = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftImageUse WaveliftImageUse;
#else
typedef uint32_t WaveliftImageUse;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Where the guest's shared memory goes.
enum WaveliftLds
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Workgroup memory if it fits, else a buffer.
    WAVELIFT_LDS_AUTO = 0,
    WAVELIFT_LDS_SHARED = 1,
    WAVELIFT_LDS_BUFFER = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftLds WaveliftLds;
#else
typedef uint32_t WaveliftLds;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The kind of a shader.
enum WaveliftStage
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    WAVELIFT_STAGE_COMPUTE = 0,
    WAVELIFT_STAGE_VERTEX = 1,
    WAVELIFT_STAGE_PIXEL = 2,
    WAVELIFT_STAGE_CONTROL = 3,
    WAVELIFT_STAGE_EVALUATION = 4,
    WAVELIFT_STAGE_GEOMETRY = 5,
    WAVELIFT_STAGE_MESH = 6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftStage WaveliftStage;
#else
typedef uint32_t WaveliftStage;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What the host's vertex input gives a shader for an attribute.
enum WaveliftAttributeType
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    WAVELIFT_ATTRIBUTE_TYPE_FLOAT = 0,
    WAVELIFT_ATTRIBUTE_TYPE_UINT = 1,
    WAVELIFT_ATTRIBUTE_TYPE_SINT = 2,
    // Integers that the shader turns into floats, for a host that lacks the scaled format.
    WAVELIFT_ATTRIBUTE_TYPE_UNSIGNED_SCALED = 3,
    WAVELIFT_ATTRIBUTE_TYPE_SIGNED_SCALED = 4,
    // Nothing. All four words read as 0.
    WAVELIFT_ATTRIBUTE_TYPE_ABSENT = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftAttributeType WaveliftAttributeType;
#else
typedef uint32_t WaveliftAttributeType;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a geometry shader takes or makes.
enum WaveliftPrimitive
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    WAVELIFT_PRIMITIVE_POINT = 0,
    WAVELIFT_PRIMITIVE_LINE = 1,
    WAVELIFT_PRIMITIVE_TRIANGLE = 2,
    WAVELIFT_PRIMITIVE_LINE_ADJACENCY = 3,
    WAVELIFT_PRIMITIVE_TRIANGLE_ADJACENCY = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftPrimitive WaveliftPrimitive;
#else
typedef uint32_t WaveliftPrimitive;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The type of the values that a view gives.
enum WaveliftTexels
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    WAVELIFT_TEXELS_FLOAT = 0,
    WAVELIFT_TEXELS_UINT = 1,
    WAVELIFT_TEXELS_SINT = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftTexels WaveliftTexels;
#else
typedef uint32_t WaveliftTexels;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Flags for what a shader does with a buffer or an image.
enum WaveliftUsage
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    WAVELIFT_USAGE_READ = 1,
    WAVELIFT_USAGE_WRITTEN = 2,
    WAVELIFT_USAGE_ATOMIC = 4,
    // It converts a format.
    WAVELIFT_USAGE_FORMATTED = 8,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftUsage WaveliftUsage;
#else
typedef uint32_t WaveliftUsage;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The format of a view.
enum WaveliftViewFormat
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The host's equal of the guest's.
    WAVELIFT_VIEW_FORMAT_NATIVE = 0,
    // The same, as a format that depth comparisons can use.
    WAVELIFT_VIEW_FORMAT_DEPTH = 1,
    // A texel's bits: R8_UINT, R16_UINT, R32_UINT, R32G32_UINT or R32G32B32A32_UINT, by its size.
    WAVELIFT_VIEW_FORMAT_RAW = 2,
    // R64_UINT, for atomics.
    WAVELIFT_VIEW_FORMAT_RAW64 = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftViewFormat WaveliftViewFormat;
#else
typedef uint32_t WaveliftViewFormat;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How guest lanes map to host invocations.
enum WaveliftWaves
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Lane-local where that is proved, else packed.
    WAVELIFT_WAVES_AUTO = 0,
    WAVELIFT_WAVES_PACKED = 1,
    WAVELIFT_WAVES_LANE_LOCAL = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftWaves WaveliftWaves;
#else
typedef uint32_t WaveliftWaves;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a command does.
enum WaveliftAction
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Orders all earlier commands and their writes before all later ones.
    WAVELIFT_ACTION_BARRIER = 0,
    // Copies the guest memory in `range` to the start of the scratch.
    WAVELIFT_ACTION_COPY = 1,
    // Dispatches workgroups along x.
    WAVELIFT_ACTION_DISPATCH = 2,
    // Draws patches of one vertex with the rasteriser off, in a render pass of its own. The bytes of the scratch in
    // `range` are feedback buffer 0, and its counter goes to `offset` at the end.
    WAVELIFT_ACTION_CAPTURE = 3,
    // Draws the workgroups of a mesh shader, along x.
    WAVELIFT_ACTION_DRAW_MESH = 4,
    // Draws one instance of vertices that count from 0.
    WAVELIFT_ACTION_DRAW = 5,
    // The same with 32-bit indices, which start at `offset` in the scratch.
    WAVELIFT_ACTION_DRAW_INDEXED = 6,
    // Draws as the call itself says. If it is indirect, its command is at the start of the scratch.
    WAVELIFT_ACTION_DRAW_CALL = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftAction WaveliftAction;
#else
typedef uint32_t WaveliftAction;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How the primitives of a draw's groups reach the rasteriser.
enum WaveliftOutlet
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // As a plain vertex or evaluation shader where that is proved to do the same, and else as the next. A host with
    // `slow_mesh_shaders` takes buffers instead.
    WAVELIFT_OUTLET_AUTO = 0,
    // From a mesh shader, where the host has one that is large enough, and else as the next.
    WAVELIFT_OUTLET_MESH = 1,
    // From buffers, which a compute shader fills and a generated vertex shader reads.
    WAVELIFT_OUTLET_BUFFERS = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftOutlet WaveliftOutlet;
#else
typedef uint32_t WaveliftOutlet;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The topologies that Vulkan lacks. They follow the values of `VkPrimitiveTopology`.
enum WaveliftTopology
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    WAVELIFT_TOPOLOGY_RECTANGLES = 11,
    WAVELIFT_TOPOLOGY_QUADS = 12,
    WAVELIFT_TOPOLOGY_QUAD_STRIP = 13,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum WaveliftTopology WaveliftTopology;
#else
typedef uint32_t WaveliftTopology;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// An evaluated plan: what to bind for one dispatch, or for each module of a draw. Its storage is used again for the next.
typedef struct WaveliftBindings WaveliftBindings;

// A folder of translations. Threads and processes may share it, and damage to it costs a retranslation at most.
typedef struct WaveliftCache WaveliftCache;

// A list of commands.
typedef struct WaveliftCommands WaveliftCommands;

// Your `VkDevice`, with a pipeline cache. Free all that was made from it before you destroy the `VkDevice`: pipelines,
// recorders, frames, variant tables, and the bindings of their lookups.
typedef struct WaveliftDevice WaveliftDevice;

// The modules of a draw, in the pipeline's order.
typedef struct WaveliftDraw WaveliftDraw;

// The parameters, descriptors, page tables and pipelines that some recorded commands use. Any number may be in flight.
typedef struct WaveliftFrame WaveliftFrame;

// All that is fixed about a shader besides its code.
typedef struct WaveliftLaunch WaveliftLaunch;

// Where guest memory lies on the device, for accesses that were not traced. It never changes.
typedef struct WaveliftPageTable WaveliftPageTable;

// A compute shader or a draw's modules, compiled for the recorder. It may be freed while frames that use it are in flight.
typedef struct WaveliftPipeline WaveliftPipeline;

// All that the translation of a shader or a draw reads. Any thread can translate it with no guest memory, and so can a
// later release and another GPU. It holds the game's code.
typedef struct WaveliftRecipe WaveliftRecipe;

// Records dispatches and draws for one queue, on one thread at a time. It never submits or waits. Barriers between
// dispatches are yours.
//
// In each of its functions, `commands` is a `VkCommandBuffer` that is recording and will be submitted once at most.
// The bound pipeline, descriptor sets, push constants and vertex buffers are replaced. `number` may be null, and is
// given the number that the frame's faults name. After a failure, recording can go on. Its callbacks must not call
// its own functions, so map a buffer that one of them creates once the call has returned.
typedef struct WaveliftRecorder WaveliftRecorder;

// What wavelift wants enabled on a physical device.
typedef struct WaveliftRequirements WaveliftRequirements;

// How one draw runs. For each batch in turn, record the commands of `wavelift_schedule_prepare` outside the render pass
// and then those of `wavelift_schedule_draw` inside it, all with the same scratch.
typedef struct WaveliftSchedule WaveliftSchedule;

// A translated shader, with its resource plan.
typedef struct WaveliftShader WaveliftShader;

// Each shader's translations, with their pipelines. An address keeps its newest 64.
typedef struct WaveliftVariants WaveliftVariants;

// Bytes that the library gives away. `wavelift_bytes_free` frees them. After a failure they are null and 0.
typedef struct WaveliftBytes {
    uint8_t *data;
    size_t size;
} WaveliftBytes;

// What a cache has done since it was made.
typedef struct WaveliftCacheStats {
    uint32_t struct_size;
    uint32_t reserved;
    // Shaders that were read from the folder.
    uint64_t hits;
    // Shaders that had to be translated.
    uint64_t misses;
    // Files that were cut short, corrupt or unreadable.
    uint64_t damaged;
    // Files that could not be written.
    uint64_t failed_writes;
} WaveliftCacheStats;

// Guest addresses.
typedef struct WaveliftRange {
    uint64_t address;
    uint64_t size;
} WaveliftRange;

// A guest's descriptor, with what a shader needs of it. Fields of another kind are 0.
typedef struct WaveliftDescriptor {
    uint32_t struct_size;
    // A `WaveliftDescriptorKind`.
    uint32_t kind;
    // The guest's descriptor, or the four words that name an acceleration structure, with zeros after them.
    uint32_t words[8];
    // The first instruction that uses it, in bytes from the entry point. It is 0 for a key.
    int64_t offset;
    // An image's `WaveliftUsage` flags. They are 0 for a key.
    uint32_t usage;
    // The `WaveliftImageShape` of the view, which starts at the descriptor's first layer and first level.
    uint32_t shape;
    // A `WaveliftTexels`.
    uint32_t texels;
    // A `WaveliftViewFormat`.
    uint32_t format;
    // Whether the view applies the descriptor's swizzle. Otherwise its own is the identity.
    uint32_t swizzled;
    // Whether it is a storage image.
    uint32_t storage;
    // A storage image's one level, counted from the descriptor's first.
    uint32_t storage_level;
    // Whether a sampler compares depths. Its coordinates are always normalised.
    uint32_t compares;
    // Whether a sampler reads integers, and so has an integer border and no filter.
    uint32_t integers;
    // Whether it is a sampler of eight words, as Maxwell's are, and not of four.
    uint32_t wide;
} WaveliftDescriptor;

// Your view, sampler or top-level acceleration structure for a `WaveliftDescriptor`.
typedef struct WaveliftTexture {
    uint32_t struct_size;
    // The `VkImageLayout` that a view's image has whenever a shader uses it.
    uint32_t layout;
    // The `VkImageView`, `VkSampler` or `VkAccelerationStructureKHR`.
    uint64_t handle;
    // An acceleration structure's device address.
    uint64_t address;
    // The `VkImageViewCreateInfo` or `VkSamplerCreateInfo` that made it, which a descriptor heap takes in place of the
    // handle. After a callback it must last until the next one, or until the recorder's function returns.
    const void *create_info;
} WaveliftTexture;

// How the library reads guest memory. Addresses are below 2^48. Callbacks run on the thread of the call that needs them.
// An evaluation asks `read` and `is_final` for the aligned 256 bytes around a word, and so seldom asks twice.
typedef struct WaveliftMemory {
    uint32_t struct_size;
    uint32_t reserved;
    // The first argument of each callback.
    void *user;
    // Copies from `address` on, across adjacent regions, and returns how many bytes were mapped.
    size_t (*read)(void *user, uint64_t address, uint8_t *bytes, size_t size);
    // Returns whether `address` is mapped. If so, it gives the run of memory around it that lies in one host buffer,
    // and where that starts in the buffer. All three numbers are multiples of 4.
    uint32_t (*region)(void *user, uint64_t address, struct WaveliftRange *range, uint64_t *buffer_offset);
    // Returns whether `read` gives what a dispatch recorded now will see: not so while the GPU may still write there.
    // If null, all memory is final.
    uint32_t (*is_final)(void *user, uint64_t address, uint64_t size);
    // Returns the `WaveliftConversion` flags of what the shader is to do itself for a `WaveliftImageUse` of the image
    // with these eight words. They are null for every image that the shader picks while it runs. If the callback is
    // null, the answer is `WAVELIFT_CONVERSION_FORMAT`.
    uint32_t (*conversion)(void *user, const uint32_t *descriptor, uint32_t image_use);
    // Returns whether the host has the view or the sampler for a bound descriptor, given as the nine words of a
    // `WaveliftKey`. If not, it is not bound, and a lane that uses it faults. If null, the host has all of them.
    uint32_t (*serves)(void *user, const uint32_t *key);
    // Only a recorder asks. Returns whether a range of one region is mapped. If so, it gives the `VkBuffer` and the offset
    // of the range's first byte, which is the region's modulo 256. `usage` has `WaveliftUsage` flags. Outside a render
    // pass it may record an upload or a barrier.
    uint32_t (*buffer)(void *user, uint64_t address, uint64_t size, uint32_t usage, uint64_t *buffer, uint64_t *offset);
    // The same for the view or the sampler of a bound descriptor. If null, the recorder refuses a shader that binds one.
    uint32_t (*texture)(void *user, const struct WaveliftDescriptor *descriptor, struct WaveliftTexture *out);
} WaveliftMemory;

// What the option `scaling` and some `WaveliftStageOptions` read for each draw. They make no variants.
typedef struct WaveliftDrawValues {
    uint32_t struct_size;
    // The host's pixels for each of the guest's, along each axis of the targets. 0 stands for 1.
    float target_scale;
    // The factors of x, y, z and w for each user clip plane.
    float clip_planes[8][4];
    // With `clip_disable`, the guest's viewport: its x, y, width and height, as in a `VkViewport`.
    float viewport[4];
    // The larger viewport that the host then draws with, in the guest's pixels too. Zeros stand for `viewport`.
    float host_viewport[4];
} WaveliftDrawValues;

// What changes from one dispatch or draw of a shader to the next.
typedef struct WaveliftDispatch {
    uint32_t struct_size;
    uint32_t argument_count;
    // The guest address of the first instruction. Code is read from `memory`.
    uint64_t entry;
    const uint32_t *arguments;
    const struct WaveliftMemory *memory;
    // It may be null. Give each stage of a draw the same.
    const struct WaveliftDrawValues *values;
} WaveliftDispatch;

// An image as your texture cache has it. A capture needs this of each tiled image.
typedef struct WaveliftCapturedImage {
    uint32_t descriptor[8];
    // Each level in view, and in that each layer, row after row with no gaps. They are in the guest's format.
    const uint8_t *bytes;
    size_t size;
} WaveliftCapturedImage;

// A descriptor set, and the first of a run of binding numbers in it.
typedef struct WaveliftRun {
    uint32_t set;
    uint32_t first_binding;
} WaveliftRun;

// The choices for a translation. Start from `wavelift_options_default`.
typedef struct WaveliftOptions {
    uint32_t struct_size;
    // A `WaveliftFloats`.
    uint32_t floats;
    // A `WaveliftLds`.
    uint32_t lds;
    // A `WaveliftWaves`.
    uint32_t waves;
    // Whether to trace pointers to buffers. If not, every access goes through the page table.
    uint32_t tracing;
    // Whether to make the assumptions that only the running shader can check. It is off by default.
    uint32_t optimistic;
    // Whether the group counts lie in GPU memory. It matters only where shared memory goes to a buffer.
    uint32_t indirect;
    // Whether a write through the page table marks its page.
    uint32_t track_writes;
    // Bounds the work that an invocation does in loops; 1 << 28 lasts for seconds. 0 is no bound.
    uint32_t loop_budget;
    // The bytes of push constants that a shader may use, as multiples of 4. What does not fit goes to a buffer.
    uint32_t push_constant_offset;
    uint32_t push_constant_size;
    // The bindings that the guest does not know of. Keep 16 numbers for them.
    struct WaveliftRun hidden;
    struct WaveliftRun buffers;
    struct WaveliftRun images;
    struct WaveliftRun samplers;
    // The two bindings of a shader whose shared memory lies in a buffer.
    struct WaveliftRun spill;
    // The set of the arrays that stand in for a heap, on a host with descriptor indexing.
    uint32_t array_set;
    // Whether the resource heap is shared with shaders that load acceleration structures from it.
    uint32_t heap_acceleration_structures;
    // The resource heap's stride in bytes, or 0 to infer it.
    uint32_t heap_stride;
    // Whether the module holds the guest's disassembly, and ties its code to that with `OpLine`.
    uint32_t debug_info;
    // A `WaveliftOutlet`.
    uint32_t outlet;
    // The most primitives in each of a draw's groups, or 0 for as many as the guest allows.
    uint32_t group_primitives;
    // Whether the shader loads and decodes each descriptor as it runs. Its module is then far longer and slower.
    uint32_t general;
    // Whether the report lists every obstacle to running lane-local.
    uint32_t list_obstacles;
    // Whether each buffer's stride is a parameter, so that another makes no variant. A cache turns it on where that pays.
    uint32_t open_strides;
    // The same for null descriptors of buffers, and for strides too.
    uint32_t open_nulls;
    // Whether the host's images and targets may be larger or smaller than the guest's.
    uint32_t scaling;
} WaveliftOptions;

// What the capture of a dispatch needs besides its shader. Each pointer may be null.
typedef struct WaveliftDispatchCapture {
    uint32_t struct_size;
    uint32_t groups[3];
    // Whether the group counts lie at `indirect_address` instead.
    uint32_t indirect;
    uint32_t image_count;
    uint64_t indirect_address;
    // How many instructions the interpreter may run to find the memory. 0 stands for 100,000,000.
    uint64_t step_limit;
    const struct WaveliftCapturedImage *images;
    // The job takes their `floats`.
    const struct WaveliftOptions *options;
    // The `WAVELIFT_PERSISTENT_BYTES` that GDS holds.
    const uint8_t *gds;
} WaveliftDispatchCapture;

// The vertices and instances of a draw, as `vkCmdDraw` and `vkCmdDrawIndexed` take them.
typedef struct WaveliftDrawCall {
    uint32_t struct_size;
    // In an indirect draw, these two are the most that it may ask for.
    uint32_t count;
    uint32_t instances;
    uint32_t first;
    uint32_t first_instance;
    int32_t vertex_offset;
    // 2 or 4, or 0 for a draw with no indices.
    uint32_t index_bytes;
    // Whether its arguments lie at `indirect_address`.
    uint32_t indirect;
    // Guest addresses.
    uint64_t index_address;
    uint64_t indirect_address;
} WaveliftDrawCall;

// What the capture of a draw needs besides its shaders. The job's targets start cleared.
typedef struct WaveliftDrawCapture {
    uint32_t struct_size;
    // The width, the height and the layers of the targets. 0 layers stand for 1. The job is not scaled, so this and the
    // viewports are in the guest's pixels.
    uint32_t size[3];
    // The `VkFormat` of each target, or 0 where there is none.
    uint32_t colour_formats[8];
    uint32_t depth_format;
    uint32_t image_count;
    uint32_t vertex_buffer_count;
    uint32_t memory_count;
    // The guest memory of each buffer of transform feedback, up to the last that is not empty.
    struct WaveliftRange feedback[4];
    const struct WaveliftDrawCall *call;
    // A `VkGraphicsPipelineCreateInfo` that also holds the values of its dynamic state, and whose pointers are null or
    // valid. Null stands for no culling, test or blending, and a viewport over all of the targets.
    const void *pipeline_create_info;
    // The guest memory of each binding of its vertex input, by number. Only a vertex shader with `inputs` has any.
    const struct WaveliftRange *vertex_buffers;
    const struct WaveliftCapturedImage *images;
    // Further guest memory, such as what untraced pointers reach.
    const struct WaveliftRange *memory;
    // The job takes their `floats`. They may be null.
    const struct WaveliftOptions *options;
} WaveliftDrawCapture;

// How a host computes the floats of one width. Zeros promise nothing. Where a device's independence properties tie
// widths together, set only a control that all of those widths have, and only one.
typedef struct WaveliftFloatControls {
    // A `WaveliftDenormals`: what the driver is known to do where a module declares no denormal mode.
    uint32_t denormals;
    // `shaderDenormPreserveFloat*`.
    uint32_t can_preserve;
    // `shaderDenormFlushToZeroFloat*`.
    uint32_t can_flush;
    // `shaderRoundingModeRTEFloat*`.
    uint32_t rounds_to_nearest;
    // `shaderRoundingModeRTZFloat*`.
    uint32_t rounds_toward_zero;
    // Whether `Fma` is known to be fused.
    uint32_t fuses;
    // Whether `x + 0`, `x * 0` and `x - x` are known to be computed, and not taken for `x` or 0.
    uint32_t honours_zeros;
    // Whether `PackHalf2x16` is known to round to nearest. It counts only for f32.
    uint32_t packs_to_nearest;
} WaveliftFloatControls;

// The limits and features of a Vulkan device that translation depends on. Take it from `wavelift_requirements_host`,
// or start from `wavelift_host_default`.
typedef struct WaveliftHost {
    uint32_t struct_size;
    // The minor version of the SPIR-V to write, from 3 to 6.
    uint32_t spirv_minor;
    // The size of full subgroups that a pipeline can count on: a power of two from 4 to 128.
    uint32_t subgroup_size;
    // Whether a subgroup's invocations always run together, so that no control barrier is needed among them.
    // Lavapipe's do, and it would pair such a barrier with another subgroup's workgroup barrier.
    uint32_t lockstep_subgroups;
    // Whether 64-bit values must be joined and masked by arithmetic on their halves. With subgroups of 16, lavapipe 26
    // aborts on the usual forms.
    uint32_t splits_long_logic;
    // Whether the driver may load through a device address that all invocations share, even if none of them runs the
    // load. Lavapipe 26 does, and crashes.
    uint32_t speculates_uniform_loads;
    // `maxComputeWorkGroupInvocations`, and no more than `maxComputeWorkGroupSize[0]`.
    uint32_t max_invocations;
    // `maxComputeSharedMemorySize`.
    uint32_t max_shared_bytes;
    // `maxStorageBufferRange`.
    uint32_t max_buffer_range;
    // `minStorageBufferOffsetAlignment`.
    uint32_t buffer_alignment;
    // `maxUniformBufferRange`.
    uint32_t max_uniform_range;
    // The storage buffers that one shader can bind.
    uint32_t max_buffers;
    // `bufferDeviceAddress`. Without it, an untraced load reads a copy of guest memory, an untraced write is refused,
    // and leaving a binding is a fault.
    uint32_t device_addresses;
    // `shaderFloat64`. Without it, doubles are computed with integers.
    uint32_t float64;
    // `shaderBufferInt64Atomics`.
    uint32_t buffer_atomics64;
    // `shaderSharedInt64Atomics`.
    uint32_t shared_atomics64;
    // `storageBuffer8BitAccess` and `storageBuffer16BitAccess`, with `shaderInt8` and `shaderInt16`.
    uint32_t narrow_storage;
    // `workgroupMemoryExplicitLayout`, with its 8-bit and 16-bit access.
    uint32_t explicit_layout;
    // `shaderSignedZeroInfNanPreserveFloat32`, and `Float64` too unless `drops_special_doubles` is set.
    uint32_t preserves_special_floats;
    // Whether `Fma` is known to be fused, or a quotient never to be too large. Otherwise fast reciprocals are rounded
    // in integers, so that integer division stays exact.
    uint32_t tame_reciprocals;
    // Whether the driver is known to respect `Aliased`. NVIDIA's keeps a load from a variable that is never written
    // across loop trips and barriers, so elsewhere each buffer load is made visible on its own.
    uint32_t honours_aliasing;
    // The sampled and storage images that one shader can bind.
    uint32_t max_images;
    // The samplers that one shader can bind.
    uint32_t max_samplers;
    // `shaderStorageImageWriteWithoutFormat`. Without it, stores go through raw views that name their formats.
    uint32_t storage_images;
    // `shaderStorageImageMultisample`.
    uint32_t multisampled_storage;
    // `shaderImageInt64Atomics`.
    uint32_t image_atomics64;
    // `imageCubeArray`.
    uint32_t cube_arrays;
    // `shaderResourceMinLod`. Without it, the shader picks the levels of a clamped sample itself.
    uint32_t min_lod;
    // Partly bound arrays of images and samplers that can be updated while in use, and indexed lane by lane.
    uint32_t descriptor_indexing;
    // `rayQuery` and `accelerationStructure`.
    uint32_t ray_queries;
    // Whether `VK_EXT_descriptor_heap` is used in place of indexing. The sizes that follow count only then.
    uint32_t descriptor_heap;
    // `imageDescriptorSize`.
    uint32_t image_descriptor_size;
    // `bufferDescriptorSize`.
    uint32_t buffer_descriptor_size;
    // What `OpConstantSizeOfEXT` gives for an acceleration structure. A conformant device gives a buffer's size.
    uint32_t acceleration_structure_descriptor_size;
    // `samplerDescriptorSize`.
    uint32_t sampler_descriptor_size;
    // The greater of `imageDescriptorAlignment` and `bufferDescriptorAlignment`.
    uint32_t descriptor_alignment;
    // Whether compute shaders have arithmetic subgroup operations.
    uint32_t subgroup_arithmetic;
    // Whether `robustBufferAccess2` is on, checks ranges more cheaply than a shader can, and rounds the end of a
    // uniform buffer to 16 bytes at most. Each resource must then be bound with exactly its padding and its range.
    uint32_t robust_buffers;
    // Whether `NMin` and `NMax` are known to put -0 below +0.
    uint32_t orders_zeros;
    // The largest subgroup of a fragment shader, if it has ballots, votes, shuffles and arithmetic, and helpers take
    // part in them under `shaderMaximalReconvergence`. Otherwise 0, and each quad is a wave of its own.
    uint32_t pixel_subgroup_size;
    // Whether fragment shaders have quad operations.
    uint32_t pixel_quads;
    // `vertexPipelineStoresAndAtomics`. A vertex shader needs it to write memory or to report a fault.
    uint32_t vertex_stores;
    // `fragmentStoresAndAtomics`. The same holds for a pixel shader.
    uint32_t pixel_stores;
    // `fragmentShaderBarycentric`.
    uint32_t barycentrics;
    // `VK_EXT_shader_stencil_export`.
    uint32_t stencil_export;
    // `VK_EXT_shader_viewport_index_layer` or its core features, with `multiViewport`.
    uint32_t vertex_layers;
    // `geometryShader`, without which a fragment shader cannot read its layer.
    uint32_t pixel_layers;
    // `shaderClipDistance`.
    uint32_t clip_distances;
    // `sampleRateShading`.
    uint32_t sample_shading;
    // `dualSrcBlend`.
    uint32_t dual_source_blend;
    // `shaderSubgroupUniformControlFlow`. It serves compute shaders where `pixel_subgroup_size` is 0, since any other
    // size stands for `shaderMaximalReconvergence`.
    uint32_t uniform_control_flow;
    // Whether the driver ends a shader's loops after some number of trips in all, as lavapipe 22 does. Modules then
    // report a fault when it has.
    uint32_t cuts_loops_short;
    // The bits in the widest float that the driver is known to round to a whole number rightly: 64, 32 or 0.
    uint32_t widest_rounded_float;
    // `maxVertexOutputComponents`.
    uint32_t max_vertex_outputs;
    // `maxFragmentInputComponents`.
    uint32_t max_pixel_inputs;
    // Whether the subgroups of a workgroup are known to make progress side by side.
    uint32_t concurrent_subgroups;
    // Whether the device lacks `shaderSignedZeroInfNanPreserveFloat64`.
    uint32_t drops_special_doubles;
    // `shaderFloat16`, with `shaderRoundingModeRTEFloat16`, `shaderDenormPreserveFloat16` and
    // `shaderSignedZeroInfNanPreserveFloat16`. Without it, a float is rounded to f16 in integers.
    uint32_t float16;
    // Whether `PackHalf2x16` and `UnpackHalf2x16` are known to keep denormal halves.
    uint32_t keeps_half_denormals;
    // How the device computes f32.
    struct WaveliftFloatControls singles;
    // How the device computes f64.
    struct WaveliftFloatControls doubles;
    // Whether the driver may unroll a loop too few times, as Mesa 22 and 26 do. Modules then ask it to unroll none.
    uint32_t unrolls_wrongly;
    // Whether the driver may misjudge the range of a word that a loop carries, as Mesa 22 does. Modules then hide it.
    uint32_t misjudges_ranges;
    // Whether `Fma` of f16 is known to be fused. It counts only with `float16`.
    uint32_t fuses_halves;
    // `tessellationShader`, with `shaderTessellationAndGeometryPointSize`.
    uint32_t tessellation;
    // `geometryShader`, with `shaderTessellationAndGeometryPointSize`.
    uint32_t geometry;
    // `transformFeedback` and `geometryStreams`.
    uint32_t transform_feedback;
    // `shaderDemoteToHelperInvocation`.
    uint32_t demotes;
    // `shaderDrawParameters`.
    uint32_t draw_parameters;
    // `fragmentShaderPixelInterlock`.
    uint32_t pixel_interlock;
    // `shaderInt64`. Without it, a 64-bit integer is two words, and no 64-bit atomic is the host's.
    uint32_t int64;
    // `vulkanMemoryModel`. Without it, modules use GLSL's model, and there can be no descriptor heap.
    uint32_t memory_model;
    // Whether compute shaders have votes, ballots and shuffles. Without them, a shader that must be packed is refused.
    uint32_t subgroup_operations;
    // Whether a pipeline's subgroups may be wider than `subgroup_size`, which is then at most 32. No size is required.
    uint32_t varying_subgroups;
    // `shaderStorageImageReadWithoutFormat`. It counts only with `storage_images`.
    uint32_t storage_reads;
    // `shaderCullDistance`. It counts only with `clip_distances`.
    uint32_t cull_distances;
    // `maxMeshWorkGroupInvocations`, or 0 unless mesh shaders have all that compute shaders have of subgroups.
    uint32_t max_mesh_invocations;
    // The lower of `maxMeshOutputVertices` and `maxMeshOutputPrimitives`.
    uint32_t max_mesh_size;
    // `maxMeshSharedMemorySize`.
    uint32_t max_mesh_shared_bytes;
    // `maxMeshOutputMemorySize`.
    uint32_t max_mesh_output_bytes;
    // `maxMeshOutputComponents`.
    uint32_t max_mesh_components;
    // `maxMeshOutputLayers`.
    uint32_t max_mesh_layers;
    // The most workgroups along x, of a dispatch and of any mesh shader.
    uint32_t max_groups;
    // Whether `robustImageAccess2` is on. Each view must then have exactly its descriptor's width, height and layers.
    uint32_t robust_images;
    // Whether the error of `Log2` is known to be relative near 1 too, as AMD's is.
    uint32_t precise_logarithm;
    // Whether f16 is known to keep denormals and round to nearest unasked. Modules then do not ask, since NVIDIA's
    // driver would stop flushing f32.
    uint32_t implicit_half_controls;
    // Whether a value that is loaded in a loop may be lost to an invocation that leaves it early, as on SwiftShader.
    uint32_t loses_loop_values;
    // Whether `Log2`, `Exp2` and conversions to f32 are right only for ordinary operands, as on SwiftShader.
    uint32_t rough_float_edges;
    // Whether groups are known to run more slowly as mesh shaders than through buffers, which are then the default.
    uint32_t slow_mesh_shaders;
    // Whether a conversion of an f32 to a 32-bit integer is known to saturate, and to give 0 for a NaN.
    uint32_t saturates_conversions;
    // Whether a subgroup's barrier in a mesh shader may wait for the whole workgroup, as with NVIDIA's driver.
    uint32_t widens_mesh_barriers;
} WaveliftHost;

// The choices for a device. Zeros and nulls stand for the defaults.
typedef struct WaveliftDeviceSetup {
    uint32_t struct_size;
    // The images and acceleration structures that a recorder's heap holds: 16,384 by default, and at most 200,000.
    uint32_t heap_slots;
    // The most bytes of the buffer that holds spilled shared memory. The default is 256 MiB.
    uint64_t spill_budget;
    // Where the driver's compiled pipelines are kept from one run to the next.
    const struct WaveliftCache *cache;
    // A weaker profile than the device's own, which forces the translator's fallbacks.
    const struct WaveliftHost *host;
} WaveliftDeviceSetup;

// What a device needs of your buffers. With `VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT`, their memory needs
// `VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT`.
typedef struct WaveliftDeviceInfo {
    uint32_t struct_size;
    // The `VkBufferUsageFlags` of guest memory.
    uint32_t buffer_usage;
    // Those of a draw's scratch.
    uint32_t scratch_usage;
} WaveliftDeviceInfo;

// What a draw translated to.
typedef struct WaveliftDrawInfo {
    uint32_t struct_size;
    // For `wavelift_draw_module`.
    uint32_t module_count;
    // The first module of the pipeline that draws. Each compute shader before it is a pipeline, and so are a vertex
    // shader and the next two, which capture patches.
    uint32_t first_drawn;
    // Whether that pipeline has `topology` in place of the draw's own, with no restart and with patches of one vertex.
    uint32_t has_topology;
    // A `VkPrimitiveTopology`.
    uint32_t topology;
} WaveliftDrawInfo;

// One of a draw's modules.
typedef struct WaveliftDrawModule {
    uint32_t struct_size;
    // The `WaveliftStage` that it is in the host's pipeline.
    uint32_t stage;
    // An ordinary shader. It lasts as long as the draw, which frees it.
    const struct WaveliftShader *shader;
    // The index of the launch that it comes from. Evaluate its plan with that launch's dispatch.
    uint32_t source;
    uint32_t reserved;
} WaveliftDrawModule;

// A failure. Its text lasts until the same thread's next one.
typedef struct WaveliftError {
    uint32_t struct_size;
    // A `WaveliftStatus`.
    uint32_t status;
    // All of it in one line.
    const char *message;
    // The guest instruction, or empty.
    const char *instruction;
    // Whether `pc` and `offset` are known.
    uint32_t has_pc;
    // A `WaveliftFault`.
    uint32_t fault;
    // The instruction's guest address.
    uint64_t pc;
    // Its distance from the entry point, in bytes.
    int64_t offset;
    // The guest address that a fault involves, or 0.
    uint64_t address;
} WaveliftError;

// The first fault of a dispatch, or of one module of a draw.
typedef struct WaveliftFrameFault {
    // The guest address of the shader.
    uint64_t entry;
    // What the recorder gave the dispatch or the draw.
    uint32_t number;
    // The module's index in its draw, or 0 for a dispatch.
    uint32_t module;
    // For `wavelift_check_faults`. The first is a `WaveliftFault`.
    uint32_t words[WAVELIFT_FAULT_WORDS];
} WaveliftFrameFault;

// A descriptor that a shader picked while it ran, as the shader reports it and looks it up.
typedef struct WaveliftKey {
    uint32_t words[9];
} WaveliftKey;

// What came of a frame. The pointers last until the recorder retires another.
typedef struct WaveliftFeedback {
    uint32_t struct_size;
    uint32_t fault_count;
    uint32_t written_count;
    uint32_t missed_count;
    // In the order of recording.
    const struct WaveliftFrameFault *faults;
    // Guest memory that was written through the page table, sorted and apart. With the option `track_writes`, these are
    // the pages that really were. A shader that can write that way without it counts as writing all.
    const struct WaveliftRange *written;
    // The descriptors that shaders picked and the heap lacked: up to 256, each once.
    const struct WaveliftKey *missed;
} WaveliftFeedback;

// The launch state of an RDNA2 compute shader. A dispatch's arguments are its user data.
typedef struct WaveliftRdna2 {
    uint32_t struct_size;
    // A `WaveliftChip`.
    uint32_t chip;
    // 32 or 64.
    uint32_t wave_size;
    uint32_t workgroup[3];
    // `COMPUTE_PGM_RSRC1`, which gives MODE.
    uint32_t rsrc1;
    // `COMPUTE_PGM_RSRC2`, which gives the size of LDS and says which registers are filled.
    uint32_t rsrc2;
    // For each lane.
    uint32_t scratch_bytes;
    // If 1, the grid is given in threads, by the three arguments after the user data. Dispatch enough workgroups to
    // cover them: the last along each axis has only those that are left.
    uint32_t grid_in_threads;
    // If 1, no flat address reaches LDS or scratch, and flat accesses cost less.
    uint32_t lacks_apertures;
} WaveliftRdna2;

// The launch state of a GCN compute shader. Its `chip` is a `WaveliftGcnChip`, and its `wave_size` is 64.
typedef struct WaveliftRdna2 WaveliftGcn;

// The launch state of one of GCN's stages before the rasteriser. A dispatch's arguments are its user data. With
// stream-out, five follow: where each of the four buffers goes on, in words, and how many more primitives fit.
typedef struct WaveliftGcnVertex {
    uint32_t struct_size;
    // A `WaveliftGcnChip`.
    uint32_t chip;
    // A `WaveliftGcnStage`.
    uint32_t stage;
    // The stage's `SPI_SHADER_PGM_RSRC1` and `RSRC2`.
    uint32_t rsrc1;
    uint32_t rsrc2;
    // For each lane.
    uint32_t scratch_bytes;
    // Whether a lone VS's loads at the vertex's or the instance's index become vertex attributes, as far as they can.
    uint32_t fetch_attributes;
    // Unless 0, the size of points for which a VS exports none.
    float point_size;
} WaveliftGcnVertex;

// What is fixed about how a draw's primitives are put together.
typedef struct WaveliftAssembly {
    // A `VkPrimitiveTopology` or a `WaveliftTopology`.
    uint32_t topology;
    // 2 or 4, or 0 for a draw with no indices.
    uint32_t index_bytes;
    // Whether an index of all ones starts afresh.
    uint32_t restart;
    // Whether the draw's counts lie in GPU memory.
    uint32_t indirect;
} WaveliftAssembly;

// What all of a draw's stages before the rasteriser are given. The registers of stages that it lacks are ignored.
typedef struct WaveliftGcnDraw {
    uint32_t struct_size;
    struct WaveliftAssembly assembly;
    // The most layers that the targets have, or 0 if that is not known.
    uint32_t layers;
    uint32_t pa_cl_vs_out_cntl;
    uint32_t vgt_shader_stages_en;
    uint32_t vgt_instance_step_rate_0;
    uint32_t vgt_instance_step_rate_1;
    uint32_t vgt_primitiveid_en;
    uint32_t spi_shader_pgm_rsrc2_ls;
    uint32_t vgt_ls_hs_config;
    uint32_t vgt_tf_param;
    // The bits of floats. A maximum of 0 stands for 64.
    uint32_t vgt_hos_min_tess_level;
    uint32_t vgt_hos_max_tess_level;
    uint32_t vgt_gs_mode;
    uint32_t vgt_esgs_ring_itemsize;
    uint32_t vgt_gsvs_ring_itemsize;
    uint32_t vgt_gs_vert_itemsize;
    uint32_t vgt_gs_max_vert_out;
    uint32_t vgt_gs_instance_cnt;
    uint32_t vgt_gs_out_prim_type;
} WaveliftGcnDraw;

// Fixed-function state that is applied to a stage's inputs and outputs. Zeros change nothing.
typedef struct WaveliftStageOptions {
    uint32_t struct_size;
    // The `WaveliftAttributeType` of each location.
    uint8_t attributes[32];
    // Whether z runs from -w to w in the guest's clip space.
    uint32_t symmetric_depth;
    // Whether each position's y is negated.
    uint32_t flip_y;
    // Unless 0, positions are in pixels, and the host's viewport has this width and height.
    float window[2];
    // Unless 0, the size of points, whatever the shader says.
    float point_size;
    // If either has a bit, they say which of the shader's eight clip distances clip, and which only cull.
    uint32_t clip_distances;
    uint32_t cull_distances;
    // Unless 0, 1 more than the `VkCompareOp` that the alpha of colour 0 must pass against the reference.
    uint32_t alpha_test;
    float alpha_reference;
    // Unless 0, a pixel's y counts up from the bottom of a target of this height.
    float lower_left_height;
    // A bit for each of the draw's eight clip planes that clips, and for each that only culls.
    uint32_t clip_planes;
    uint32_t cull_planes;
    // Whether positions move from the guest's viewport to a larger one of the host's, so that neither clips them.
    uint32_t clip_disable;
} WaveliftStageOptions;

// The launch state of an RDNA2 pixel shader. A dispatch's arguments are its user data.
typedef struct WaveliftRdna2Pixel {
    uint32_t struct_size;
    // A `WaveliftChip`.
    uint32_t chip;
    // 32 or 64.
    uint32_t wave_size;
    // `SPI_SHADER_PGM_RSRC1_PS` and `RSRC2_PS`.
    uint32_t rsrc1;
    uint32_t rsrc2;
    // For each lane.
    uint32_t scratch_bytes;
    // `SPI_PS_INPUT_ENA`.
    uint32_t input_enable;
    // `SPI_PS_INPUT_ADDR`.
    uint32_t input_address;
    // `SPI_BARYC_CNTL`.
    uint32_t barycentric_control;
    // `SPI_PS_INPUT_CNTL_0` and those after it.
    uint32_t input_control[32];
    // The `parameters` of the vertex shader's `WaveliftVertexInfo`. Attributes that name others take their defaults.
    // For `wavelift_translate_draw`, set all bits, and it clears those that are not fed.
    uint32_t fed;
    // `SPI_SHADER_COL_FORMAT`.
    uint32_t colour_formats;
    // `CB_SHADER_MASK`.
    uint32_t shader_mask;
    // `DB_SHADER_CONTROL`. Clear its `Z_ORDER` if the pipeline turns alpha into coverage, which keeps the tests late.
    uint32_t depth_control;
    // Whether the second colour is the second source of the first target's blending.
    uint32_t dual_source;
    // The `WaveliftTexels` of each target.
    uint32_t target_texels[8];
    // For each channel of each target, 1 to 4 for the exported channel that it takes, or 0 for its own.
    uint8_t swizzles[8][4];
    // A bit for each target that is UNORM, SNORM or sRGB with at most 10 bits a channel. It only makes the shader faster.
    uint32_t normalised_targets;
    // The vertices in each of the draw's primitives: 1, 2 or 3, or with neighbours 4 or 6. With 1, an attribute with
    // `PT_SPRITE_TEX` is the point's coordinate. With 0, triangles are assumed and such an attribute is refused.
    uint32_t primitive_vertices;
    // `PNT_SPRITE_TOP_1`: whether a point's t runs upward.
    uint32_t sprites_rise;
} WaveliftRdna2Pixel;

// The launch state of a GCN pixel shader, with the same two differences.
typedef struct WaveliftRdna2Pixel WaveliftGcnPixel;

// The `OrbShdr` record that follows the code of a PlayStation 4's shader.
typedef struct WaveliftGcnRecord {
    uint32_t struct_size;
    uint32_t version;
    // The console's number for the kind of shader.
    uint32_t kind;
    uint32_t code_bytes;
    uint32_t crc;
    // The low word first.
    uint32_t hash[2];
} WaveliftGcnRecord;

// The launch state of an RDNA2 vertex shader. A dispatch's arguments are its user data and then, for an NGG shader,
// the two words of s0 and s1 and the address of any second half.
typedef struct WaveliftRdna2Vertex {
    uint32_t struct_size;
    // A `WaveliftChip`.
    uint32_t chip;
    // 32 or 64.
    uint32_t wave_size;
    // `SPI_SHADER_PGM_RSRC1` and `RSRC2`, of the VS or for NGG of the GS. They give MODE and the count of user data.
    uint32_t rsrc1;
    uint32_t rsrc2;
    // For each lane.
    uint32_t scratch_bytes;
    // `VGT_SHADER_STAGES_EN`. A geometry or a mesh shader needs `wavelift_rdna2_group_launch_new`.
    uint32_t stages;
    // `PA_CL_VS_OUT_CNTL`.
    uint32_t output_control;
    // Whether loads at the vertex's or the instance's index become vertex attributes, as far as they can.
    uint32_t fetch_attributes;
    // Unless 0, the size of points for which the shader exports none. Vulkan needs a size to draw points.
    float point_size;
    // Unless 0, the draw is a list with no indices and a first vertex of 0, whose primitives have this many vertices.
    // Only then does a plain vertex shader have a primitive id.
    uint32_t list_vertices;
} WaveliftRdna2Vertex;

// What lets the stage of a `WaveliftRdna2Vertex` run as groups. A register that is 0 stands for groups of one wave.
typedef struct WaveliftRdna2Groups {
    uint32_t struct_size;
    // A domain shader takes no notice of it.
    struct WaveliftAssembly assembly;
    // The most layers that the targets have, or 0 if that is not known.
    uint32_t layers;
    // It counts only with a geometry or a mesh shader, or for rectangles.
    uint32_t vgt_gs_out_prim_type;
    uint32_t vgt_gs_onchip_cntl;
    uint32_t ge_cntl;
    uint32_t vgt_esgs_ring_itemsize;
    uint32_t ge_max_output_per_subgroup;
    uint32_t ge_ngg_subgrp_cntl;
    uint32_t vgt_gs_max_vert_out;
    uint32_t vgt_gs_instance_cnt;
    uint32_t vgt_primitiveid_en;
    uint32_t spi_vs_out_config;
    uint32_t spi_shader_idx_format;
} WaveliftRdna2Groups;

// The launch state of a merged LS and HS. A dispatch's arguments are its user data, the two words of s0 and s1, and the
// address of any second half.
typedef struct WaveliftRdna2Hull {
    uint32_t struct_size;
    // A `WaveliftChip`.
    uint32_t chip;
    // 32 or 64.
    uint32_t wave_size;
    // `SPI_SHADER_PGM_RSRC1_HS` and `RSRC2_HS`.
    uint32_t rsrc1;
    uint32_t rsrc2;
    // For each lane.
    uint32_t scratch_bytes;
    // Its topology is always the patches of `vgt_ls_hs_config`.
    struct WaveliftAssembly assembly;
    uint32_t vgt_ls_hs_config;
    uint32_t vgt_tf_param;
    // `VGT_HOS_MIN_TESS_LEVEL` and `VGT_HOS_MAX_TESS_LEVEL`. A maximum of 0 stands for 64.
    float min_level;
    float max_level;
} WaveliftRdna2Hull;

// The launch state of a Maxwell compute shader. `wavelift_maxwell_arguments` makes a dispatch's arguments.
typedef struct WaveliftMaxwell {
    uint32_t struct_size;
    uint32_t workgroup[3];
    // Shared memory for each workgroup.
    uint32_t lds_bytes;
    // Local memory for each thread.
    uint32_t local_bytes;
    // Where LD and ST reach shared and local memory. If both are 0, they are 0xfe000000 and 0xff000000.
    uint32_t lds_window;
    uint32_t local_window;
    // The constant bank that holds the handles of bound textures and surfaces. NVN's is 2.
    uint32_t handle_bank;
    // Nonzero if a handle's texture index also picks its sampler.
    uint32_t linked_samplers;
    // These bytes of this bank list storage buffers, 16 apart: a 64-bit address, and then a 32-bit size.
    uint32_t storage_bank;
    uint32_t storage_offset;
    uint32_t storage_bytes;
} WaveliftMaxwell;

// What a Maxwell dispatch reaches besides its constant banks.
typedef struct WaveliftMaxwellPools {
    uint32_t struct_size;
    // Nonzero if `code_segment` is given.
    uint32_t has_code_segment;
    // The texture headers (TIC) and the samplers (TSC), which have 32 bytes each.
    struct WaveliftRange textures;
    struct WaveliftRange samplers;
    // Where JMP, JMX, JCAL and LEPC count from.
    uint64_t code_segment;
} WaveliftMaxwellPools;

// A key, and the slot of the heap that holds its descriptor.
typedef struct WaveliftSlot {
    struct WaveliftKey key;
    uint32_t slot;
} WaveliftSlot;

// What transform feedback writes to one buffer for each vertex.
typedef struct WaveliftMaxwellStreamOut {
    uint32_t stream;
    // The bytes from one vertex to the next.
    uint32_t stride;
    // How many words it takes. With none, the buffer is not filled.
    uint32_t count;
    // For each word, the address over 4 of its attribute. One that the shader does not write, such as 0xff, is skipped.
    uint8_t attributes[128];
} WaveliftMaxwellStreamOut;

// How a vertex attribute lies in guest memory.
typedef struct WaveliftAttributeLayout {
    // A `VkFormat`, or 0 for an attribute that the draw lacks.
    uint32_t format;
    // The bytes from one element to the next.
    uint32_t stride;
    // Whether there is an element for each instance, and not for each vertex.
    uint32_t per_instance;
    // How many instances then share each element. With 0, all do.
    uint32_t step_rate;
} WaveliftAttributeLayout;

// The state of the 3D engine that a draw's shaders depend on.
typedef struct WaveliftMaxwellPipeline {
    uint32_t struct_size;
    // The constant bank in which bound instructions find their handles: `SET_BINDLESS_TEXTURE`.
    uint32_t handle_bank;
    // Whether a handle's texture index also picks its sampler: `SET_SAMPLER_BINDING`.
    uint32_t linked_samplers;
    // The bank that lists storage buffers by address and size, 16 bytes apart.
    uint32_t storage_bank;
    // For each `WaveliftStage`, the first byte of its list, and the byte after its last.
    uint32_t storage_offsets[6][2];
    // Unless 0, a vertex program A runs first, and program B's code lies this many bytes after its own. The vertex
    // stage's entry is then A's code.
    int32_t program_distance;
    uint8_t program_a_header[WAVELIFT_MAXWELL_HEADER_BYTES];
    // `SET_TESSELLATION_PARAMETERS`.
    uint32_t tessellation_mode;
    // For an evaluation shader with no control shader: the vertices of a patch, and its four outer and two inner levels.
    uint32_t patch_vertices;
    float default_levels[6];
    // The `WaveliftPrimitive` that a geometry shader is given.
    uint32_t primitive;
    // A bit for each attribute, by its address over 4, that a passthrough geometry shader does not pass on.
    uint32_t passthrough_mask[8];
    struct WaveliftMaxwellStreamOut feedback[4];
    // Whether the host draws each quad as two triangles, so that primitive ids must be halved.
    uint32_t quads_as_triangles;
    // Whether `SR_Y_DIRECTION` is -1.
    uint32_t y_negate;
    // Whether `IPA.SC` takes the provoking vertex's value.
    uint32_t flat_shading;
    // Whether a primitive that faces back has the back colours.
    uint32_t two_sided;
    // Whether a point's second coordinate is 1 at its top.
    uint32_t sprites_rise;
    // The `WaveliftTexels` of each target.
    uint32_t target_texels[8];
    // The targets that colour 0 goes to, if the header does not ask for several.
    uint32_t target_count;
    // Whether colour 1 is the second source of target 0's blending.
    uint32_t dual_source;
    // Whether the depth and stencil tests come before the pixel shader.
    uint32_t early_tests;
    // Whether the pixel shader runs for each sample.
    uint32_t per_sample;
    // The samples of a pixel. 0 stands for 1.
    uint32_t samples;
    // Whether the next two are given. With them, compute shaders stand in for vertex and geometry shaders that the host
    // cannot run. The vertex stage's arguments then come from `wavelift_maxwell_vertex_arguments`.
    uint32_t has_vertex_source;
    struct WaveliftAssembly assembly;
    // By location.
    struct WaveliftAttributeLayout attributes[32];
} WaveliftMaxwellPipeline;

// What an evaluated plan holds. The pointers last until its next evaluation.
typedef struct WaveliftBindingsInfo {
    uint32_t struct_size;
    uint32_t buffer_count;
    uint32_t image_count;
    uint32_t sampler_count;
    // Whether the shader has writes that were not traced, and so may write any mapped address.
    uint32_t untraced_writes;
    uint32_t push_constant_words;
    // A multiple of 4.
    uint32_t parameter_words;
    uint32_t reserved;
    const uint32_t *push_constants;
    // The contents of `WAVELIFT_BINDING_KIND_PARAMETERS`.
    const uint32_t *parameters;
} WaveliftBindingsInfo;

// A range of guest memory to bind.
typedef struct WaveliftBuffer {
    uint32_t struct_size;
    // `WaveliftUsage` flags.
    uint32_t usage;
    // It lies in one region. If it is empty, bind any buffer of 16 bytes or more.
    struct WaveliftRange range;
    // The binding starts this many bytes before the range, so that its offset in the host buffer is aligned.
    uint32_t padding;
    // Whether it comes from `descriptor`, and not from a bare pointer.
    uint32_t has_descriptor;
    uint32_t descriptor[4];
} WaveliftBuffer;

// A guest region and the device address of its first byte. All three numbers are multiples of 4.
typedef struct WaveliftMapping {
    struct WaveliftRange range;
    uint64_t device_address;
} WaveliftMapping;

// What to upload for a page table.
typedef struct WaveliftPageTableInfo {
    uint32_t struct_size;
    uint32_t reserved;
    // They last as long as the table.
    const uint32_t *words;
    size_t word_count;
    // The size of the `WAVELIFT_BINDING_KIND_WRITTEN_PAGES` that goes with it.
    size_t bitmap_words;
} WaveliftPageTableInfo;

// A recipe that has been translated at boot. The pointers last until the callback returns.
typedef struct WaveliftRebuilt {
    uint32_t struct_size;
    uint32_t reserved;
    // One of these two is null, as the recipe is of a shader or of a draw.
    const struct WaveliftShader *shader;
    const struct WaveliftDraw *draw;
    // The bytes of your own that the recipe was given.
    const uint8_t *state;
    size_t state_size;
} WaveliftRebuilt;

// How to build at boot. Each callback may be null.
typedef struct WaveliftRebuild {
    uint32_t struct_size;
    // With 0, there is one for each core.
    uint32_t threads;
    // The first argument of each callback.
    void *user;
    // Compiles one recipe's pipeline, and returns whether it could. It runs on several threads at once.
    uint32_t (*compile)(void *user, const struct WaveliftRebuilt *rebuilt);
    // Runs on the calling thread, at the start and after each recipe, and returns whether to go on. `failure` is null,
    // or says why that recipe could not be built.
    uint32_t (*progress)(void *user, uint32_t done, uint32_t total, const char *failure);
} WaveliftRebuild;

// One batch of a draw's schedule.
typedef struct WaveliftBatch {
    uint32_t struct_size;
    uint32_t index;
    // A `VkBuffer` with the device's `scratch_usage`, and a multiple of 256 from which it has the schedule's
    // `scratch_bytes`. Nothing else may use them until the last batch has been drawn.
    uint64_t scratch;
    uint64_t scratch_offset;
    // It was made from the pipeline's draw, for the device's profile.
    const struct WaveliftSchedule *schedule;
} WaveliftBatch;

// What a draw needs.
typedef struct WaveliftScheduleInfo {
    uint32_t struct_size;
    uint32_t batch_count;
    // It needs no initial value. If it is 0, there is nothing to prepare. It serves as a storage, index, indirect and
    // transform feedback buffer, as a feedback counter, and as both ends of a copy.
    uint64_t scratch_bytes;
    // What to bind as the draw's indices, from `index_padding` bytes before it. If it is empty, bind any buffer.
    struct WaveliftRange indices;
    uint32_t index_padding;
    uint32_t reserved;
} WaveliftScheduleInfo;

// One command.
typedef struct WaveliftCommand {
    uint32_t struct_size;
    // A `WaveliftAction`.
    uint32_t action;
    // The modules of the draw that make its pipeline.
    uint32_t first_module;
    uint32_t module_count;
    // Whether `count` is the byte of the scratch that has an indirect command, and not the count itself.
    uint32_t indirect;
    uint32_t count;
    uint64_t offset;
    struct WaveliftRange range;
} WaveliftCommand;

// What a shader's pipeline needs.
typedef struct WaveliftShaderInfo {
    uint32_t struct_size;
    uint32_t spirv_words;
    // The module, whose entry point is `main`. It lasts as long as the shader.
    const uint32_t *spirv;
    // For `wavelift_shader_binding`.
    uint32_t binding_count;
    // For `wavelift_shader_code_range`.
    uint32_t code_range_count;
    // The bytes of push constants that it declares.
    uint32_t push_constant_offset;
    uint32_t push_constant_size;
    // Unless 0, the pipeline needs full subgroups of this size.
    uint32_t subgroup_size;
    // Whether it can write through the page table, and so outside its written buffers.
    uint32_t paged_writes;
    // Unless 0, shared memory lies in a buffer, with a slice of this size for each host workgroup. Three words then
    // steer the shader: its first push constants or, if it has none, its first parameters.
    uint32_t spill_slice_bytes;
    // If 0, those words are added to the workgroup id, so that a grid can run in parts. If 1, any number of workgroups
    // along x take the guest's in turn, and the first word is the index of the counts in their buffer.
    uint32_t spill_pooled;
    // Whether it indexes the heaps of `VK_EXT_descriptor_heap`.
    uint32_t uses_heap;
    // With `heap_stride`, its heap layout, as `wavelift_heap_stride` takes it.
    uint32_t heap_acceleration_structures;
    uint32_t heap_stride;
    // A `WaveliftStage`.
    uint32_t stage;
    // Whether a grid past the host's limits can run in parts. The shader then adds `first_group_words` words, for x, y
    // and z, to its workgroup's id: its first push constants or, if it has none, its first parameters.
    uint32_t runs_in_parts;
    uint32_t first_group_words;
    // Whether its atomics on buffers take a lock that only its own dispatch knows. A barrier must then part it from
    // other dispatches with atomics on the same words.
    uint32_t locks_atomics;
    // Whether it is a compute or pixel shader that can change nothing. A null descriptor often makes one.
    uint32_t has_no_effect;
} WaveliftShaderInfo;

// One binding that a module declares.
typedef struct WaveliftBinding {
    uint32_t struct_size;
    uint32_t set;
    uint32_t binding;
    // A `VkDescriptorType`.
    uint32_t descriptor_type;
    // A `WaveliftBindingKind`.
    uint32_t kind;
    // Which of the plan's buffers, images or samplers it is.
    uint32_t index;
} WaveliftBinding;

// How far a shader reaches into one of the plan's buffers.
typedef struct WaveliftExtent {
    uint32_t struct_size;
    // Whether translation proves that no access ends past `bytes` from the buffer's start.
    uint32_t is_bounded;
    uint32_t bytes;
    // The furthest that an access ends, counting only the constant in its offset. Where the rest is an index times a
    // stride, that is how much of a record the shader uses.
    uint32_t record_bytes;
} WaveliftExtent;

// What a tessellation or geometry shader reads and makes. A field that its stage lacks is 0.
typedef struct WaveliftPrimitiveInfo {
    uint32_t struct_size;
    // A bit for each parameter of a vertex that it reads, and for each that it exports.
    uint32_t parameters_read;
    uint32_t parameters;
    // A bit for each parameter of the patch that a control shader exports, or that an evaluation shader reads.
    uint32_t patch_parameters;
    // The vertices that a control shader writes, or the most that a geometry shader's invocation emits.
    uint32_t vertices;
    // How many invocations a geometry shader has for each primitive.
    uint32_t invocations;
    // The `WaveliftPrimitive` that a geometry shader takes, and the one that it emits.
    uint32_t input;
    uint32_t output;
} WaveliftPrimitiveInfo;

// What a vertex shader reads and writes, or what the vertices of an evaluation or geometry shader hold.
typedef struct WaveliftVertexInfo {
    uint32_t struct_size;
    // For `wavelift_shader_vertex_attribute`.
    uint32_t attribute_count;
    // A bit for each parameter that it exports. Parameter n is four floats at location n.
    uint32_t parameters;
    // How many it writes.
    uint32_t clip_distances;
    uint32_t cull_distances;
    // Whether it writes each of these.
    uint32_t point_size;
    uint32_t layer;
    uint32_t viewport;
    // For each `WaveliftTexels`, a bit for each location at which your own vertex input must supply that kind of number.
    uint32_t inputs[3];
    // A bit for each buffer of transform feedback that it fills.
    uint32_t feedback_buffers;
} WaveliftVertexInfo;

// A vertex attribute of raw words. The shader converts them, and ignores those that lie past the buffer's end.
typedef struct WaveliftVertexAttribute {
    uint32_t struct_size;
    uint32_t location;
    // Which of the plan's buffers is the vertex buffer. Bind it with no padding.
    uint32_t buffer;
    // Its first byte in each record.
    uint32_t offset;
    uint32_t stride;
    // A `VkFormat`, from `R32_UINT` to `R32G32B32A32_UINT`.
    uint32_t format;
    // Whether there is a record for each instance, and not for each vertex.
    uint32_t per_instance;
} WaveliftVertexAttribute;

// What a pixel shader reads and writes.
typedef struct WaveliftPixelInfo {
    uint32_t struct_size;
    // A bit for each parameter that it reads.
    uint32_t parameters;
    // A bit for each colour target that it writes. The others need a write mask of 0.
    uint32_t targets;
    // The `WaveliftTexels` of each target that it writes.
    uint32_t target_texels[8];
    // Whether it writes each of these.
    uint32_t dual_source;
    uint32_t depth;
    uint32_t stencil;
    uint32_t sample_mask;
    // Whether it can discard a pixel.
    uint32_t discards;
    // Whether the depth and stencil tests come before it.
    uint32_t early_tests;
    // Whether it runs for each sample.
    uint32_t per_sample;
    // Whether it uses `VK_KHR_fragment_shader_barycentric`.
    uint32_t barycentrics;
    // A bit for each channel that it writes to each target, as in `VkColorComponentFlags`.
    uint8_t channels[8];
    // How it reads each parameter: 0 not at all, 1 flat, 2 for each vertex, 3 with perspective, 4 linearly.
    uint8_t readings[32];
    // Where it interpolates each: 1 at the centre, 2 at the centroid, 3 at the sample, and 0 nowhere or at several.
    uint8_t spots[32];
} WaveliftPixelInfo;

// The image that a descriptor names.
typedef struct WaveliftImageInfo {
    uint32_t struct_size;
    // The image's own `WaveliftImageShape`.
    uint32_t shape;
    uint64_t address;
    // The texels of level 0 along each axis. Layers are not among them.
    uint32_t size[3];
    uint32_t samples;
    // The levels that it has, and the layers up to the last in view.
    uint32_t levels;
    uint32_t layers;
} WaveliftImageInfo;

// How a table makes its variants. It needs `device` or `host`, and all else may be null or 0.
typedef struct WaveliftVariantsSetup {
    uint32_t struct_size;
    // Whether the cache keeps the recipe of each new variant, for `wavelift_cache_rebuild`. Recording one takes as long
    // as a translation.
    uint32_t keeps_recipes;
    // With a device, each compute shader gets a pipeline for the recorder, and `host` is ignored.
    const struct WaveliftDevice *device;
    const struct WaveliftHost *host;
    const struct WaveliftCache *cache;
    // The first argument of each callback. The table keeps all three until it and its variants are gone.
    void *user;
    // Makes something of your own for a new variant, such as a pipeline, and returns whether it could.
    uint32_t (*compile)(void *user, const struct WaveliftShader *shader, void **compiled);
    // Is given that once the variant is gone, on the thread that let go of it last. Frames in flight may still use it.
    void (*destroy)(void *user, void *compiled);
} WaveliftVariantsSetup;

// One translation. The bindings of the lookup keep it until their next lookup, or until they are freed.
typedef struct WaveliftVariant {
    uint32_t struct_size;
    uint32_t reserved;
    const struct WaveliftShader *shader;
    // It is null unless the table has a device and this is a compute shader.
    const struct WaveliftPipeline *pipeline;
    // What `compile` made.
    void *compiled;
} WaveliftVariant;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Frees the bytes, and leaves them null and 0. `bytes` may be null.
void wavelift_bytes_free(struct WaveliftBytes *bytes);

// A cache in `folder`, which the first write creates. It stays within `max_bytes`; with 0 it is off.
WaveliftStatus wavelift_cache_new(const char *folder, uint64_t max_bytes, struct WaveliftCache **out);

void wavelift_cache_free(struct WaveliftCache *cache);

WaveliftStatus wavelift_cache_stats(const struct WaveliftCache *cache, struct WaveliftCacheStats *out);

// Keeps other data, such as a Vulkan pipeline cache, under a name of any bytes.
WaveliftStatus wavelift_cache_store(const struct WaveliftCache *cache,
                                    const uint8_t *name,
                                    size_t name_size,
                                    const uint8_t *data,
                                    size_t size);

// Gives what was last stored under a name, or `WAVELIFT_STATUS_NOT_FOUND`.
WaveliftStatus wavelift_cache_load(const struct WaveliftCache *cache,
                                   const uint8_t *name,
                                   size_t name_size,
                                   struct WaveliftBytes *out);

// Writes a dispatch as `job.yaml` in a folder, with the guest memory that it needs. Call it before the dispatch runs,
// while that memory is final. One that is refused or faults is captured too, and its job replays to the same error.
// `may_lack_memory` may be null, and is told whether the job may lack memory that the shader reaches.
WaveliftStatus wavelift_capture_dispatch(const struct WaveliftLaunch *launch,
                                         const struct WaveliftDispatch *dispatch,
                                         const struct WaveliftDispatchCapture *capture,
                                         const char *folder,
                                         uint32_t *may_lack_memory);

// The same for the stages that `wavelift_translate_draw` takes, which all have the same memory. The job holds what their
// plans name, and so lacks what only the running shaders find.
WaveliftStatus wavelift_capture_draw(const struct WaveliftLaunch *const *launches,
                                     const struct WaveliftDispatch *const *dispatches,
                                     size_t count,
                                     const struct WaveliftDrawCapture *capture,
                                     const char *folder,
                                     uint32_t *may_lack_memory);

// Runs a job file on a Vulkan device that it opens, or a dispatch on the interpreter if `interpret` is 1. It then calls
// `visit` with the name and the bytes of each region and target. Unlike the `wavelift` command, it has the instructions
// that this build of the library adds.
WaveliftStatus wavelift_replay(const char *job, uint32_t interpret, void (*visit)(void *user,
                                                                                  const char *name,
                                                                                  const uint8_t *bytes,
                                                                                  size_t size), void *user);

// Uses a `VkDevice` that was created with the requirements, and touches none of its queues. `setup` may be null.
WaveliftStatus wavelift_device_new(const struct WaveliftRequirements *requirements,
                                   void *device,
                                   const struct WaveliftDeviceSetup *setup,
                                   struct WaveliftDevice **out);

void wavelift_device_free(struct WaveliftDevice *device);

WaveliftStatus wavelift_device_info(const struct WaveliftDevice *device, struct WaveliftDeviceInfo *out);

// Adds the pipelines that the driver has compiled to the cache. A write that fails is only counted.
WaveliftStatus wavelift_device_save(const struct WaveliftDevice *device);

// Compiles a compute shader that was translated for the device's profile.
WaveliftStatus wavelift_compute_pipeline_new(const struct WaveliftDevice *device,
                                             const struct WaveliftShader *shader,
                                             struct WaveliftPipeline **out);

// Compiles a draw's modules. Your `VkGraphicsPipelineCreateInfo` gives the fixed-function and dynamic state, and the
// render pass or the formats of dynamic rendering. It chains no `VkPipelineCreateFlags2CreateInfo`. Its stages and its
// layout are replaced. So is its vertex input, which must then not be dynamic, unless the vertex shader has `inputs`.
WaveliftStatus wavelift_graphics_pipeline_new(const struct WaveliftDevice *device,
                                              const struct WaveliftDraw *draw,
                                              const void *pipeline_create_info,
                                              struct WaveliftPipeline **out);

void wavelift_pipeline_free(struct WaveliftPipeline *pipeline);

// Translates the `count` stages of a guest's draw, each a launch and a dispatch, in the pipeline's order. A stage may
// become several modules. Each is told what the one before it exports, and has the sets and push constants that
// `wavelift_options_for_stage` gives, in place of those of `options`. `options` and `cache` may be null.
WaveliftStatus wavelift_translate_draw(const struct WaveliftLaunch *const *launches,
                                       const struct WaveliftDispatch *const *dispatches,
                                       size_t count,
                                       const struct WaveliftHost *host,
                                       const struct WaveliftOptions *options,
                                       const struct WaveliftCache *cache,
                                       struct WaveliftDraw **out);

void wavelift_draw_free(struct WaveliftDraw *draw);

WaveliftStatus wavelift_draw_info(const struct WaveliftDraw *draw, struct WaveliftDrawInfo *out);

// One of a draw's modules, in the pipeline's order.
WaveliftStatus wavelift_draw_module(const struct WaveliftDraw *draw, uint32_t index, struct WaveliftDrawModule *out);

// Evaluates the plan of every module, given the dispatches of the draw's `count` stages, or gives
// `WAVELIFT_STATUS_MISMATCH`. `wavelift_bindings_module` then has each module's bindings.
WaveliftStatus wavelift_draw_evaluate(const struct WaveliftDraw *draw,
                                      const struct WaveliftDispatch *const *dispatches,
                                      size_t count,
                                      struct WaveliftBindings *bindings);

// Describes the last call that failed on this thread. If none has, its status is `WAVELIFT_STATUS_OK`.
WaveliftStatus wavelift_last_error(struct WaveliftError *out);

// The library's version, such as "1.2.3".
const char *wavelift_version(void);

// Closes the frame of all that was recorded since the last call. `commands` is outside a render pass, and runs after
// all of that.
WaveliftStatus wavelift_recorder_end_frame(struct WaveliftRecorder *recorder,
                                           void *commands,
                                           struct WaveliftFrame **out);

// Takes back one of the recorder's frames once all its commands have run, and frees the handle.
WaveliftStatus wavelift_recorder_retire(struct WaveliftRecorder *recorder,
                                        struct WaveliftFrame *frame,
                                        struct WaveliftFeedback *out);

// Frees a frame that was never submitted, or whose device is lost.
void wavelift_frame_free(struct WaveliftFrame *frame);

WaveliftStatus wavelift_gcn_launch_new(const WaveliftGcn *state, struct WaveliftLaunch **out);

// `wavelift_translate_draw` takes a draw's stages in their order. `options` may be null.
WaveliftStatus wavelift_gcn_vertex_launch_new(const struct WaveliftGcnVertex *state,
                                              const struct WaveliftGcnDraw *draw,
                                              const struct WaveliftStageOptions *options,
                                              struct WaveliftLaunch **out);

// `options` may be null.
WaveliftStatus wavelift_gcn_pixel_launch_new(const WaveliftGcnPixel *state,
                                             const struct WaveliftStageOptions *options,
                                             struct WaveliftLaunch **out);

// Finds the record of the shader at a dispatch's entry point. Translation does not need it.
WaveliftStatus wavelift_gcn_record(const struct WaveliftDispatch *dispatch, struct WaveliftGcnRecord *out);

// As `wavelift_rdna2_vertex_launch_new`, for a stage that `wavelift_translate_draw` may run as groups: an NGG shader
// that culls, a geometry, mesh or domain shader, or a plain one with stream-out or a topology that Vulkan lacks.
WaveliftStatus wavelift_rdna2_group_launch_new(const struct WaveliftRdna2Vertex *state,
                                               const struct WaveliftRdna2Groups *groups,
                                               struct WaveliftLaunch **out);

// The first stage of a draw that tessellates. Only `wavelift_translate_draw` takes it.
WaveliftStatus wavelift_rdna2_hull_launch_new(const struct WaveliftRdna2Hull *state, struct WaveliftLaunch **out);

WaveliftStatus wavelift_rdna2_launch_new(const struct WaveliftRdna2 *state, struct WaveliftLaunch **out);

WaveliftStatus wavelift_maxwell_launch_new(const struct WaveliftMaxwell *state, struct WaveliftLaunch **out);

void wavelift_launch_free(struct WaveliftLaunch *launch);

// Writes the `WAVELIFT_MAXWELL_ARGUMENTS` words of a dispatch whose constant banks, from bank 0 on, lie in these
// ranges. There are at most 18. A bank that is empty or not given reads as zeros.
WaveliftStatus wavelift_maxwell_arguments(const struct WaveliftRange *banks, size_t bank_count, uint32_t *out);

// As `wavelift_maxwell_arguments`, for a shader that may use textures. It writes `WAVELIFT_MAXWELL_POOL_ARGUMENTS` words.
WaveliftStatus wavelift_maxwell_pool_arguments(const struct WaveliftRange *banks,
                                               size_t bank_count,
                                               const struct WaveliftMaxwellPools *pools,
                                               uint32_t *out);

// Reads the `WAVELIFT_FAULT_WORDS` that a finished dispatch left in its fault buffer. After `WAVELIFT_STATUS_FAULT`,
// the last error names the instruction.
WaveliftStatus wavelift_check_faults(const uint32_t *words,
                                     const struct WaveliftLaunch *launch,
                                     const struct WaveliftDispatch *dispatch);

// A desktop GPU with 32-wide subgroups.
WaveliftStatus wavelift_host_default(struct WaveliftHost *out);

// The profile of a driver on a typical device: `radv`, `nvidia`, `anv`, `turnip` or `moltenvk`, in any letter case.
WaveliftStatus wavelift_host_named(const char *name, struct WaveliftHost *out);

// Examines a `VkPhysicalDevice` of a `VkInstance` that was created with `api_version`. `get_instance_proc_addr` is
// `vkGetInstanceProcAddr`, cast. After `WAVELIFT_STATUS_HOST`, the last error names what the device lacks.
WaveliftStatus wavelift_requirements_new(void (*get_instance_proc_addr)(void),
                                         void *instance,
                                         void *physical_device,
                                         uint32_t api_version,
                                         struct WaveliftRequirements **out);

void wavelift_requirements_free(struct WaveliftRequirements *requirements);

// The profile of a device that is created with the requirements.
WaveliftStatus wavelift_requirements_host(const struct WaveliftRequirements *requirements, struct WaveliftHost *out);

// The first queue family that can both draw and dispatch, or else the first that can dispatch. Any other will do for the
// work that it can run.
WaveliftStatus wavelift_requirements_queue_family(const struct WaveliftRequirements *requirements,
                                                  uint32_t *out);

// Adds the extensions and features to a `VkDeviceCreateInfo`, once, and keeps all that it asks for already.
// It writes to the feature structures of its chain, and points it to memory that lasts as long as `requirements`.
WaveliftStatus wavelift_requirements_enable(struct WaveliftRequirements *requirements, void *device_create_info);

WaveliftStatus wavelift_bindings_image(const struct WaveliftBindings *bindings,
                                       uint32_t index,
                                       struct WaveliftDescriptor *out);

WaveliftStatus wavelift_bindings_sampler(const struct WaveliftBindings *bindings,
                                         uint32_t index,
                                         struct WaveliftDescriptor *out);

// What to put in the slot of a key.
WaveliftStatus wavelift_key_describe(const struct WaveliftKey *key, struct WaveliftDescriptor *out);

// The contents of `WAVELIFT_BINDING_KIND_DESCRIPTOR_TABLE` that give these distinct keys their slots.
WaveliftStatus wavelift_descriptor_table(const struct WaveliftSlot *slots, size_t count, struct WaveliftBytes *out);

// The bytes from one slot of the resource heap to the next, as a shader with this heap layout computes them.
WaveliftStatus wavelift_heap_stride(const struct WaveliftHost *host,
                                    uint32_t heap_acceleration_structures,
                                    uint32_t heap_stride,
                                    uint32_t *out);

// Disassembles words from first to last, for the launch's chip and wave size. Each instruction is a line that starts
// with its offset, and the text has no terminator. Maxwell's code starts with a scheduling word.
WaveliftStatus wavelift_disassemble(const struct WaveliftLaunch *launch,
                                    const uint32_t *code,
                                    size_t word_count,
                                    struct WaveliftBytes *out);

// The control-flow graph of the shader at `dispatch->entry`, as text for Graphviz. A refused shader has one too.
WaveliftStatus wavelift_control_flow_graph(const struct WaveliftLaunch *launch,
                                           const struct WaveliftDispatch *dispatch,
                                           struct WaveliftBytes *out);

// How often that shader has each instruction: a line for each mnemonic in order, with a space and its count.
WaveliftStatus wavelift_instructions_used(const struct WaveliftLaunch *launch,
                                          const struct WaveliftDispatch *dispatch,
                                          struct WaveliftBytes *out);

// Links the `count` stages of a draw, and writes a launch for each to `out`, or nulls after a failure. `headers` holds
// their program headers one after another, in the pipeline's order. `options` serves the whole pipeline, and may be null.
// A dispatch's entry is the code after the header.
WaveliftStatus wavelift_maxwell_pipeline_launches_new(const uint8_t *headers,
                                                      size_t count,
                                                      const struct WaveliftMaxwellPipeline *state,
                                                      const struct WaveliftStageOptions *options,
                                                      struct WaveliftLaunch **out);

// Adds up to 32 attributes and 4 buffers of transform feedback, each from number 0 on, to the arguments that
// `wavelift_maxwell_pool_arguments` has written. An attribute's range starts at its first element, and a buffer's where
// the draw's first vertex goes. `arguments` has `WAVELIFT_MAXWELL_VERTEX_ARGUMENTS` words.
WaveliftStatus wavelift_maxwell_vertex_arguments(const struct WaveliftRange *attributes,
                                                 size_t attribute_count,
                                                 const struct WaveliftRange *feedback,
                                                 size_t feedback_count,
                                                 uint32_t *arguments);

WaveliftStatus wavelift_options_default(struct WaveliftOptions *out);

// The defaults for a `WaveliftStage`, with which the shaders of a pipeline do not meet. A vertex shader has set 0
// and the push constants below 64. A pixel shader has set 1 and those from 64 to 128. The stages between them share
// set 0, from bindings 528, 1056 and 1584 on, and push no constants.
WaveliftStatus wavelift_options_for_stage(uint32_t stage, struct WaveliftOptions *out);

WaveliftStatus wavelift_bindings_new(struct WaveliftBindings **out);

void wavelift_bindings_free(struct WaveliftBindings *bindings);

// Evaluates the shader's plan for a dispatch, or gives `WAVELIFT_STATUS_MISMATCH`. It reads no code, and allocates
// nothing once `bindings` has grown to the plan's size.
WaveliftStatus wavelift_shader_evaluate(const struct WaveliftShader *shader,
                                        const struct WaveliftDispatch *dispatch,
                                        struct WaveliftBindings *bindings);

// Says what changed, as text with no terminator, if the last evaluation or lookup met a shader that did not serve its
// dispatch. Otherwise it gives `WAVELIFT_STATUS_NOT_FOUND`.
WaveliftStatus wavelift_bindings_mismatch(const struct WaveliftBindings *bindings, struct WaveliftBytes *out);

// The bindings of one module, among those that `wavelift_draw_evaluate` gave. They last until its next call.
WaveliftStatus wavelift_bindings_module(const struct WaveliftBindings *bindings,
                                        uint32_t index,
                                        const struct WaveliftBindings **out);

WaveliftStatus wavelift_bindings_info(const struct WaveliftBindings *bindings, struct WaveliftBindingsInfo *out);

WaveliftStatus wavelift_bindings_buffer(const struct WaveliftBindings *bindings,
                                        uint32_t index,
                                        struct WaveliftBuffer *out);

// Builds the table of some mappings. Where two overlap, the later one holds.
WaveliftStatus wavelift_page_table_new(const struct WaveliftMapping *mappings,
                                       size_t count,
                                       struct WaveliftPageTable **out);

void wavelift_page_table_free(struct WaveliftPageTable *table);

WaveliftStatus wavelift_page_table_info(const struct WaveliftPageTable *table, struct WaveliftPageTableInfo *out);

// Calls `visit` for each page that the table's bitmap marks, in order, cut to its region.
WaveliftStatus wavelift_page_table_written(const struct WaveliftPageTable *table,
                                           const uint32_t *bitmap,
                                           size_t bitmap_words,
                                           void (*visit)(void *user, uint64_t address, uint64_t size),
                                           void *user);

// Records what `wavelift_translate` reads, which takes as long as a translation. A shader that is refused is recorded
// too. `options` may be null.
WaveliftStatus wavelift_recipe_of_shader(const struct WaveliftLaunch *launch,
                                         const struct WaveliftDispatch *dispatch,
                                         const struct WaveliftHost *host,
                                         const struct WaveliftOptions *options,
                                         struct WaveliftRecipe **out);

// The same for `wavelift_translate_draw`.
WaveliftStatus wavelift_recipe_of_draw(const struct WaveliftLaunch *const *launches,
                                       const struct WaveliftDispatch *const *dispatches,
                                       size_t count,
                                       const struct WaveliftHost *host,
                                       const struct WaveliftOptions *options,
                                       struct WaveliftRecipe **out);

void wavelift_recipe_free(struct WaveliftRecipe *recipe);

// Gives a recipe bytes of your own, such as the fixed-function state that its pipeline needs at boot.
WaveliftStatus wavelift_recipe_set_state(struct WaveliftRecipe *recipe, const uint8_t *state, size_t size);

// Translates a recipe. That of one shader gives one module. Unless `cache` is null, it keeps the recipe for
// `wavelift_cache_rebuild`.
WaveliftStatus wavelift_recipe_translate(const struct WaveliftRecipe *recipe,
                                         const struct WaveliftHost *host,
                                         const struct WaveliftCache *cache,
                                         struct WaveliftDraw **out);

// The whole recipe, in a form that this release and every later one can open.
WaveliftStatus wavelift_recipe_to_bytes(const struct WaveliftRecipe *recipe, struct WaveliftBytes *out);

// Opens what `wavelift_recipe_to_bytes` gave.
WaveliftStatus wavelift_recipe_from_bytes(const uint8_t *data, size_t size, struct WaveliftRecipe **out);

// Translates every recipe that a cache keeps, and hands each to `compile`. The modules go into the cache too. It works
// after an upgrade of the library and on another GPU. A recipe that fails is only reported to `progress`.
WaveliftStatus wavelift_cache_rebuild(const struct WaveliftCache *cache,
                                      const struct WaveliftHost *host,
                                      const struct WaveliftRebuild *rebuild);

// The recorder keeps a copy of `memory`, which needs `buffer`. Its callbacks and its `user` must outlive the recorder.
WaveliftStatus wavelift_recorder_new(const struct WaveliftDevice *device,
                                     const struct WaveliftMemory *memory,
                                     struct WaveliftRecorder **out);

void wavelift_recorder_free(struct WaveliftRecorder *recorder);

// Maps guest addresses to a `VkBuffer` from an offset on, for accesses that were not traced. All are multiples of 4.
// A buffer of 0 unmaps them. The buffer must outlive the frames that saw it mapped. The first use after a change
// uploads the whole page table, so make changes between frames.
WaveliftStatus wavelift_recorder_map(struct WaveliftRecorder *recorder,
                                     struct WaveliftRange range,
                                     uint64_t buffer,
                                     uint64_t offset);

// Puts a texture in the heap of those that shaders pick while they run, or with null removes it. It must live until it
// has been removed and every frame that was recorded before then has run.
WaveliftStatus wavelift_recorder_set_texture(struct WaveliftRecorder *recorder,
                                             const struct WaveliftDescriptor *descriptor,
                                             const struct WaveliftTexture *texture);

// The `VkBuffer` of the recorder's GDS, which starts as zeros. You may fill it, or copy to and from it.
WaveliftStatus wavelift_recorder_persistent(const struct WaveliftRecorder *recorder, uint64_t *out);

// Records a dispatch of the guest's three group counts, outside a render pass.
WaveliftStatus wavelift_recorder_dispatch(struct WaveliftRecorder *recorder,
                                          void *commands,
                                          const struct WaveliftPipeline *pipeline,
                                          const struct WaveliftBindings *bindings,
                                          const uint32_t *groups,
                                          uint32_t *number);

// The same with the counts that a guest address holds when it starts. Translate its shader with the option `indirect`.
WaveliftStatus wavelift_recorder_dispatch_indirect(struct WaveliftRecorder *recorder,
                                                   void *commands,
                                                   const struct WaveliftPipeline *pipeline,
                                                   const struct WaveliftBindings *bindings,
                                                   uint64_t address,
                                                   uint32_t *number);

// Records a draw that needs no scratch, inside a render pass, with what `wavelift_draw_evaluate` gave. If `call` is
// null it only binds, for draws that you record next. Vertex attributes need `robustBufferAccess`, unless the draw
// stays inside its buffers.
WaveliftStatus wavelift_recorder_draw(struct WaveliftRecorder *recorder,
                                      void *commands,
                                      const struct WaveliftPipeline *pipeline,
                                      const struct WaveliftBindings *bindings,
                                      const struct WaveliftDrawCall *call,
                                      uint32_t *number);

// Records all that comes before a batch of any draw, outside the render pass. Compute shaders read the guest's vertices
// and indices here, so order the writes to those first. If the draw needs scratch, it ends with a full barrier.
WaveliftStatus wavelift_recorder_prepare(struct WaveliftRecorder *recorder,
                                         void *commands,
                                         const struct WaveliftPipeline *pipeline,
                                         const struct WaveliftBindings *bindings,
                                         const struct WaveliftBatch *batch,
                                         uint32_t *number);

// Records the draw of a batch that has been prepared, inside the render pass.
WaveliftStatus wavelift_recorder_draw_batch(struct WaveliftRecorder *recorder,
                                            void *commands,
                                            const struct WaveliftPipeline *pipeline,
                                            const struct WaveliftBindings *bindings,
                                            const struct WaveliftBatch *batch,
                                            uint32_t *number);

// Plans a draw, within `budget` bytes of scratch, or 256 MiB if that is 0. `dispatch` is that of any of its stages, and
// gives the guest's memory.
WaveliftStatus wavelift_schedule_new(const struct WaveliftDraw *draw,
                                     const struct WaveliftDrawCall *call,
                                     const struct WaveliftDispatch *dispatch,
                                     const struct WaveliftHost *host,
                                     uint64_t budget,
                                     struct WaveliftSchedule **out);

void wavelift_schedule_free(struct WaveliftSchedule *schedule);

WaveliftStatus wavelift_schedule_info(const struct WaveliftSchedule *schedule, struct WaveliftScheduleInfo *out);

// The commands that come before a batch, outside the render pass, and how many there are.
WaveliftStatus wavelift_schedule_prepare(const struct WaveliftSchedule *schedule,
                                         uint32_t batch,
                                         struct WaveliftCommands **out,
                                         uint32_t *count);

// The commands that draw a batch, inside the render pass, and how many there are. None is a barrier.
WaveliftStatus wavelift_schedule_draw(const struct WaveliftSchedule *schedule,
                                      uint32_t batch,
                                      struct WaveliftCommands **out,
                                      uint32_t *count);

void wavelift_commands_free(struct WaveliftCommands *commands);

WaveliftStatus wavelift_commands_get(const struct WaveliftCommands *commands,
                                     uint32_t index,
                                     struct WaveliftCommand *out);

// Fills in a command's own words, in a copy of the `word_count` words of push constants that the plan of one of its
// shaders gave.
WaveliftStatus wavelift_commands_fill(const struct WaveliftCommands *commands,
                                      uint32_t index,
                                      const struct WaveliftShader *shader,
                                      uint32_t *push_constants,
                                      size_t word_count);

// Translates the shader at `dispatch->entry`. The result serves this dispatch, and every other at the same code for
// which `wavelift_shader_evaluate` succeeds. `options` may be null for the defaults, and `cache` for none.
WaveliftStatus wavelift_translate(const struct WaveliftLaunch *launch,
                                  const struct WaveliftDispatch *dispatch,
                                  const struct WaveliftHost *host,
                                  const struct WaveliftOptions *options,
                                  const struct WaveliftCache *cache,
                                  struct WaveliftShader **out);

void wavelift_shader_free(struct WaveliftShader *shader);

WaveliftStatus wavelift_shader_info(const struct WaveliftShader *shader, struct WaveliftShaderInfo *out);

// One of the bindings that the module declares, hidden ones too, in order of set and number.
WaveliftStatus wavelift_shader_binding(const struct WaveliftShader *shader,
                                       uint32_t index,
                                       struct WaveliftBinding *out);

// The extent of the plan's buffer with this index. A shader that the first release stored has none.
WaveliftStatus wavelift_shader_extent(const struct WaveliftShader *shader, uint32_t index, struct WaveliftExtent *out);

// One run of the guest code that was translated, if the shader starts at `entry`. Free the shader when any changes.
WaveliftStatus wavelift_shader_code_range(const struct WaveliftShader *shader,
                                          uint64_t entry,
                                          uint32_t index,
                                          struct WaveliftRange *out);

// The paths that translation took and why, as lines of text with no terminator.
WaveliftStatus wavelift_shader_report(const struct WaveliftShader *shader, struct WaveliftBytes *out);

// The whole shader, in a form that this release and every later one can open.
WaveliftStatus wavelift_shader_to_bytes(const struct WaveliftShader *shader, struct WaveliftBytes *out);

// Opens what `wavelift_shader_to_bytes` gave.
WaveliftStatus wavelift_shader_from_bytes(const uint8_t *data, size_t size, struct WaveliftShader **out);

WaveliftStatus wavelift_shader_primitive_info(const struct WaveliftShader *shader, struct WaveliftPrimitiveInfo *out);

WaveliftStatus wavelift_rdna2_vertex_launch_new(const struct WaveliftRdna2Vertex *state, struct WaveliftLaunch **out);

// The same with fixed-function state, which may be null.
WaveliftStatus wavelift_rdna2_vertex_launch_with_options(const struct WaveliftRdna2Vertex *state,
                                                         const struct WaveliftStageOptions *options,
                                                         struct WaveliftLaunch **out);

WaveliftStatus wavelift_rdna2_pixel_launch_new(const struct WaveliftRdna2Pixel *state, struct WaveliftLaunch **out);

// The same with fixed-function state, which may be null.
WaveliftStatus wavelift_rdna2_pixel_launch_with_options(const struct WaveliftRdna2Pixel *state,
                                                        const struct WaveliftStageOptions *options,
                                                        struct WaveliftLaunch **out);

WaveliftStatus wavelift_shader_vertex_info(const struct WaveliftShader *shader, struct WaveliftVertexInfo *out);

// One of a vertex shader's attributes, in the order of their locations.
WaveliftStatus wavelift_shader_vertex_attribute(const struct WaveliftShader *shader,
                                                uint32_t index,
                                                struct WaveliftVertexAttribute *out);

WaveliftStatus wavelift_shader_pixel_info(const struct WaveliftShader *shader, struct WaveliftPixelInfo *out);

// Decodes an image's descriptor, as the guest of `launch` reads it. It also writes the `VkImageViewCreateInfo` of the
// view that is asked for, but for its image, which has all the levels and layers of the guest's. It gives
// `WAVELIFT_STATUS_HOST` for a null descriptor, and where Vulkan has no such view.
WaveliftStatus wavelift_image_info(const struct WaveliftLaunch *launch,
                                   const struct WaveliftDescriptor *descriptor,
                                   void *view_create_info,
                                   struct WaveliftImageInfo *out);

// Writes the `VkSamplerCreateInfo` of a sampler's descriptor, or gives `WAVELIFT_STATUS_HOST`. It leaves out what needs
// an extension or a limit of the device: the reduction, a border that Vulkan does not name, a cube that is not
// seamless, and the bounds on the bias and the anisotropy.
WaveliftStatus wavelift_sampler_info(const struct WaveliftLaunch *launch,
                                     const struct WaveliftDescriptor *descriptor,
                                     void *sampler_create_info);

WaveliftStatus wavelift_variants_new(const struct WaveliftVariantsSetup *setup, struct WaveliftVariants **out);

void wavelift_variants_free(struct WaveliftVariants *variants);

// Finds the variant that serves a dispatch, with its plan evaluated into `bindings`, or gives
// `WAVELIFT_STATUS_NOT_FOUND`. It compares launches by what they hold, and reads no code. `options` may be null.
WaveliftStatus wavelift_variants_find(const struct WaveliftVariants *variants,
                                      const struct WaveliftLaunch *launch,
                                      const struct WaveliftDispatch *dispatch,
                                      const struct WaveliftOptions *options,
                                      struct WaveliftBindings *bindings,
                                      struct WaveliftVariant *out);

// The same, but where there is none it translates, compiles and keeps one. `wavelift_bindings_mismatch` then says why
// an earlier one did not serve. A refusal is not kept.
WaveliftStatus wavelift_variants_find_or_translate(const struct WaveliftVariants *variants,
                                                   const struct WaveliftLaunch *launch,
                                                   const struct WaveliftDispatch *dispatch,
                                                   const struct WaveliftOptions *options,
                                                   struct WaveliftBindings *bindings,
                                                   struct WaveliftVariant *out);

// Forgets each variant that has code in `range`. Call it once that has been overwritten or unmapped.
WaveliftStatus wavelift_variants_invalidate(const struct WaveliftVariants *variants, struct WaveliftRange range);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* WAVELIFT_H */
