using System.Runtime.InteropServices.Marshalling;

namespace Tenrill.Interop;

/// <summary>A <c>TF_Status *</c> parameter. It passes the thread's status, and throws if the call fails.</summary>
[NativeMarshalling(typeof(Marshaller))]
internal readonly struct Status
{
    [CustomMarshaller(typeof(Status), MarshalMode.ManagedToUnmanagedIn, typeof(Marshaller))]
    internal struct Marshaller
    {
        [ThreadStatic]
        private static StatusHandle? threadStatus;

        private nint status;

        public void FromManaged(Status _) => status = (threadStatus ??= Native.TF_NewStatus()).DangerousGetHandle();

        public readonly nint ToUnmanaged() => status;

        public readonly void OnInvoked()
        {
            if (Native.TF_GetCode(status) is not StatusCode.Ok and var code)
                throw TenrillException.For(code, Native.TF_Message(status));
        }

        public readonly void Free()
        {
        }
    }
}

/// <summary>UTF-8 text. What the library returns stays the library's.</summary>
[CustomMarshaller(typeof(string), MarshalMode.ManagedToUnmanagedIn, typeof(In))]
[CustomMarshaller(typeof(string), MarshalMode.ElementIn, typeof(In))]
[CustomMarshaller(typeof(string), MarshalMode.ManagedToUnmanagedOut, typeof(Out))]
internal static class Text
{
    internal static class In
    {
        public static nint ConvertToUnmanaged(string? text) => text is not null && text.Contains('\0')
            ? throw new ArgumentException($"A name or a path cannot hold a NUL: \"{text.Replace("\0", "\\0")}\".")
            : Marshal.StringToCoTaskMemUTF8(text);

        public static string? ConvertToManaged(nint text) => Marshal.PtrToStringUTF8(text);

        public static void Free(nint text) => Marshal.FreeCoTaskMem(text);
    }

    internal static class Out
    {
        public static string? ConvertToManaged(nint text) => Marshal.PtrToStringUTF8(text);
    }
}
