using System.Collections;
using System.Collections.Concurrent;
using System.Globalization;
using System.Text;

namespace Tenrill;

/// <summary>Encodes .NET values as AttrValues, by way of protobuf's JSON.</summary>
internal static class AttributeValue
{
    // Eager ops give these again and again, and there are few of them.
    private static readonly ConcurrentDictionary<(string Type, object Value), byte[]> Common = [];

    public static byte[] Encode(string type, object value) => value is bool or DataType
        ? Common.GetOrAdd((type, value), static key => FromJson(key.Type, key.Value))
        : FromJson(type, value);

    /// <summary>The type that a value suggests, for an attribute such as <c>_class</c>, which no op defines.</summary>
    public static string TypeOf(object value) => value switch
    {
        string or byte[] => "string",
        bool => "bool",
        float or double => "float",
        DataType => "type",
        TensorShape => "shape",
        Tensor => "tensor",
        IEnumerable items => $"list({TypeOf(items.Cast<object>().FirstOrDefault(0))})",
        _ => "int",
    };

    private static byte[] FromJson(string type, object value)
    {
        var json = type.StartsWith("list(", StringComparison.Ordinal) && value is IEnumerable items and not string
            ? $$"""{"list":{{List(type["list(".Length..^1], items)}}}"""
            : $$"""{"{{Field(type)}}":{{Item(type, value)}}}""";
        using var proto = Native.TNR_ProtoFromJson("AttrValue", json);
        return proto.ToArray();
    }

    private static string List(string type, IEnumerable items) =>
        $$"""{"{{Field(type)}}":[{{string.Join(',', items.Cast<object>().Select(item => Item(type, item)))}}]}""";

    private static string Field(string type) => type is "string" or "int" or "float" or "bool" ? type[..1] : type;

    private static string Item(string type, object? value) => (type, value) switch
    {
        ("string", string text) => Item(type, Encoding.UTF8.GetBytes(text)),
        ("string", byte[] bytes) => Quoted(Convert.ToBase64String(bytes)),
        ("int", sbyte or byte or short or ushort or int or uint or long or ulong) => Quoted(value),
        ("float", double number) when double.IsFinite(number) && !float.IsFinite((float)number) =>
            throw new OverflowException($"{number} does not fit in a float."),
        ("float", float or double or int or long) => Quoted(value),
        ("bool", bool flag) => flag ? "true" : "false",
        ("type", DataType dataType) => $"{(int)dataType}",
        ("shape", TensorShape { Rank: null }) => """{"unknownRank":true}""",
        ("shape", IEnumerable<long> sizes) =>
            $$"""{"dim":[{{string.Join(',', sizes.Select(size => $$"""{"size":{{Quoted(size)}}}"""))}}]}""",
        ("func", string name) => $$"""{"name":"{{System.Text.Json.JsonEncodedText.Encode(name)}}"}""",
        _ => throw new ArgumentException($"{value?.GetType().Name ?? "Null"} is no value of type {type}."),
    };

    private static string Quoted(object value) => string.Create(CultureInfo.InvariantCulture, $"\"{value}\"");
}
