namespace Tenrill;

/// <summary>
/// Opens a <see cref="NameScope"/> such as <c>Encoder.Layer</c> for each call of a method, constructor or property. On
/// a type it marks all of these, except async methods and iterators, which cannot hold a scope.
/// </summary>
[AttributeUsage(
    AttributeTargets.Class | AttributeTargets.Struct | AttributeTargets.Method | AttributeTargets.Constructor
        | AttributeTargets.Property,
    Inherited = false)]
public sealed class NameScopeAttribute : Attribute;

/// <summary>
/// Marks an optional string parameter, in the manner of <see cref="CallerMemberNameAttribute"/>. If the caller leaves
/// it out, it gets the name of the variable, field or property that the call's result is assigned to.
/// </summary>
[AttributeUsage(AttributeTargets.Parameter)]
public sealed class AssignedNameAttribute : Attribute;
