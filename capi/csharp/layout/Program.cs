// Fails unless the library has every function of the bindings. It then prints C that compiles only if the header's
// structs have the sizes and the offsets of theirs.
using System.Runtime.InteropServices;
using Wavelift;

Marshal.PrelinkAll(typeof(Api));
Console.WriteLine("#include <wavelift.h>");
foreach (var type in typeof(Api).Assembly.GetTypes().Where(it => it.IsPublic && it.IsValueType && !it.IsEnum))
{
    // A handle has no fields, and no size in C.
    if (type.GetFields().Length > 0) Assert($"sizeof({type.Name})", Marshal.SizeOf(type));
    foreach (var field in type.GetFields()) Assert($"offsetof({type.Name}, {field.Name})", Marshal.OffsetOf(type, field.Name));
}

static void Assert(string what, long value) => Console.WriteLine($"_Static_assert({what} == {value}, \"\");");
