using System.Text.Json;
using System.Text.Json.Nodes;

namespace Tenrill;

/// <summary>What an op takes and gives.</summary>
/// <param name="Name">The op's type, such as <c>MatMul</c>.</param>
/// <param name="Inputs">The inputs, in order.</param>
/// <param name="Outputs">The outputs, in order.</param>
/// <param name="Attributes">The attributes, those that the inputs imply included.</param>
/// <param name="IsStateful">Whether the op has effects, or results that its inputs do not determine.</param>
public sealed record OpDef(
    string Name, IReadOnlyList<ArgumentDef> Inputs, IReadOnlyList<ArgumentDef> Outputs,
    IReadOnlyList<AttributeDef> Attributes, bool IsStateful)
{
    /// <summary>The attribute with this name, or null.</summary>
    public AttributeDef? FindAttribute(string name) => Attributes.FirstOrDefault(attribute => attribute.Name == name);

    internal static OpDef Parse(string json)
    {
        var op = JsonNode.Parse(json)!;
        return new(
            (string)op["name"]!, List(op["inputArg"], Argument), List(op["outputArg"], Argument),
            List(op["attr"], Attribute), (bool?)op["isStateful"] ?? false);
    }

    /// <summary>Reads a name such as <c>DT_FLOAT</c>.</summary>
    internal static DataType ParseType(string name) =>
        Enum.Parse<DataType>(name["DT_".Length..].Replace("_REF", "").Replace("_", ""), ignoreCase: true);

    private static ArgumentDef Argument(JsonNode argument) => new(
        (string)argument["name"]!, (string?)argument["type"] is { } type ? ParseType(type) : null,
        (string?)argument["typeAttr"], (string?)argument["numberAttr"], (string?)argument["typeListAttr"]);

    private static AttributeDef Attribute(JsonNode attribute) => new(
        (string)attribute["name"]!, (string)attribute["type"]!,
        attribute["defaultValue"] is { } value ? JsonDocument.Parse(value.ToJsonString()).RootElement : null,
        List(attribute["allowedValues"]?["list"]?["type"], type => ParseType((string)type!)));

    private static IReadOnlyList<T> List<T>(JsonNode? items, Func<JsonNode, T> parse) =>
        [.. items?.AsArray().Select(item => parse(item!)) ?? []];
}

/// <summary>An input or an output of an op.</summary>
/// <param name="Name">Its name.</param>
/// <param name="Type">Its data type, if that is fixed.</param>
/// <param name="TypeAttribute">The attribute that holds its data type.</param>
/// <param name="NumberAttribute">For a list of one data type, the attribute that holds its length.</param>
/// <param name="TypeListAttribute">For a list of any data types, the attribute that holds them.</param>
public sealed record ArgumentDef(
    string Name, DataType? Type, string? TypeAttribute, string? NumberAttribute, string? TypeListAttribute)
{
    /// <summary>Whether it is a list of tensors.</summary>
    public bool IsList => NumberAttribute is not null || TypeListAttribute is not null;
}

/// <summary>An attribute of an op.</summary>
/// <param name="Name">Its name.</param>
/// <param name="Type">Such as <c>int</c>, <c>type</c> or <c>list(shape)</c>.</param>
/// <param name="DefaultValue">An AttrValue in protobuf's JSON, such as <c>{"b":false}</c>; null if it has none.</param>
/// <param name="AllowedTypes">The data types that it may hold; empty for any.</param>
public sealed record AttributeDef(
    string Name, string Type, JsonElement? DefaultValue, IReadOnlyList<DataType> AllowedTypes);
