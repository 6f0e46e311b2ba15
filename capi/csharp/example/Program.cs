// Translates a Maxwell shader from C#, and prints what its dispatches write. It fails if a result is wrong.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;
using Wavelift;
using static Wavelift.Api;

static unsafe class Program
{
    const ulong Base = 0x10000, Bank = Base + 0x100;
    static readonly uint[] Ram = new uint[0x1000];
    static ulong RamBytes => 4 * (ulong)Ram.Length;

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    static nuint Read(void* user, ulong address, byte* bytes, nuint size)
    {
        if (address - Base >= RamBytes) return 0;
        int count = (int)Math.Min(size, Base + RamBytes - address);
        MemoryMarshal.AsBytes(Ram.AsSpan()).Slice((int)(address - Base), count).CopyTo(new Span<byte>(bytes, count));
        return (nuint)count;
    }

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    static uint Region(void* user, ulong address, WaveliftRange* range, ulong* bufferOffset)
    {
        *range = new WaveliftRange { address = Base, size = RamBytes };
        *bufferOffset = 0;
        return address - Base < RamBytes ? 1u : 0u;
    }

    static void Check(WaveliftStatus status)
    {
        if (status == WaveliftStatus.Ok) return;
        var error = new WaveliftError();
        wavelift_last_error(&error);
        throw new InvalidOperationException(Marshal.PtrToStringUTF8((nint)error.message));
    }

    static string Take(WaveliftBytes bytes)
    {
        string text = Encoding.UTF8.GetString(bytes.data, (int)bytes.size);
        wavelift_bytes_free(&bytes);
        return text;
    }

    static void Main()
    {
        // A scheduling word; MOV R0, c[0x1][0x0]; STG [R0], RZ; EXIT
        uint[] code = [0xfc0007e0, 0x001f8000, 0x70000, 0x4c980784, 0x700ff, 0xeedc0000, 0x7000f, 0xe3000000];
        code.CopyTo(Ram, 0);
        var state = new WaveliftMaxwell();
        (state.workgroup[0], state.workgroup[1], state.workgroup[2]) = (32, 1, 1);
        WaveliftLaunch* launch;
        Check(wavelift_maxwell_launch_new(&state, &launch));
        WaveliftBytes text;
        fixed (uint* words = code) Check(wavelift_disassemble(launch, words, (nuint)code.Length, &text));
        Console.Write(Take(text));

        var host = new WaveliftHost();
        fixed (byte* name = "nvidia\0"u8) Check(wavelift_host_named(name, &host));
        var setup = new WaveliftVariantsSetup { host = &host };
        WaveliftVariants* variants;
        WaveliftBindings* bindings;
        Check(wavelift_variants_new(&setup, &variants));
        Check(wavelift_bindings_new(&bindings));

        var banks = stackalloc WaveliftRange[] { default, new() { address = Bank, size = 4 } };
        var arguments = stackalloc uint[WAVELIFT_MAXWELL_ARGUMENTS];
        Check(wavelift_maxwell_arguments(banks, 2, arguments));
        var memory = new WaveliftMemory { read = &Read, region = &Region };
        var dispatch = new WaveliftDispatch
        {
            entry = Base, arguments = arguments, argument_count = WAVELIFT_MAXWELL_ARGUMENTS, memory = &memory,
        };
        foreach (uint pointer in new uint[] { 0x11000, 0x12000 })
        {
            Ram[(Bank - Base) / 4] = pointer;
            var variant = new WaveliftVariant();
            var info = new WaveliftShaderInfo();
            var buffer = new WaveliftBuffer();
            Check(wavelift_variants_find_or_translate(variants, launch, &dispatch, null, bindings, &variant));
            Check(wavelift_shader_info(variant.shader, &info));
            Check(wavelift_bindings_buffer(bindings, 0, &buffer));
            Console.WriteLine($"{info.spirv_words} words of SPIR-V, with {buffer.range.address:x} {(WaveliftUsage)buffer.usage}");
            if (info.spirv[0] != 0x07230203 || buffer.range.address != pointer) throw new Exception("a wrong result");
        }

        wavelift_bindings_free(bindings);
        wavelift_variants_free(variants);
        wavelift_launch_free(launch);
    }
}
