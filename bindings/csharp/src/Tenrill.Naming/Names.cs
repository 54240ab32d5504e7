using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

namespace Tenrill.Naming;

/// <summary>The names that code gives to ops and scopes. The library escapes them.</summary>
internal static class Names
{
    /// <summary>The variable, field or property that the value of an expression goes into.</summary>
    public static string? AssignedTo(ExpressionSyntax value) => value.Parent switch
    {
        EqualsValueClauseSyntax { Parent: VariableDeclaratorSyntax variable } => variable.Identifier.ValueText,
        EqualsValueClauseSyntax { Parent: PropertyDeclarationSyntax property } => property.Identifier.ValueText,
        AssignmentExpressionSyntax assignment when assignment.Right == value
            && assignment.Kind() is SyntaxKind.SimpleAssignmentExpression or SyntaxKind.CoalesceAssignmentExpression =>
            Of(assignment.Left),
        ParenthesizedExpressionSyntax parentheses => AssignedTo(parentheses),
        ConditionalExpressionSyntax conditional when conditional.Condition != value => AssignedTo(conditional),
        SwitchExpressionArmSyntax { Parent: SwitchExpressionSyntax choice } => AssignedTo(choice),
        BinaryExpressionSyntax binary when binary.IsKind(SyntaxKind.CoalesceExpression) => AssignedTo(binary),
        _ => null,
    };

    /// <summary>The name in an assignment's target: <c>x</c> for <c>x</c>, <c>this.x</c> and <c>x[0]</c>.</summary>
    public static string? Of(ExpressionSyntax target) => target switch
    {
        IdentifierNameSyntax { Identifier.ValueText: not "_" and var name } => name,
        MemberAccessExpressionSyntax member => Of(member.Name),
        ElementAccessExpressionSyntax element => Of(element.Expression),
        _ => null,
    };

    /// <summary>The scope of a method, if it or its type is marked.</summary>
    public static string? ScopeOf(IMethodSymbol method)
    {
        var type = method.ContainingType;
        var isLocal = method.MethodKind == MethodKind.LocalFunction;
        if (!IsMarked(method) && (isLocal || !Has(type, "NameScopeAttribute")))
            return null;
        // An explicit implementation's name starts with that of its interface.
        var member = (method.AssociatedSymbol ?? method).MetadataName.Split('.')[^1];
        return isLocal ? member
            : method.MethodKind is MethodKind.Constructor or MethodKind.StaticConstructor ? type.Name
            : $"{type.Name}.{member}";
    }

    public static bool IsMarked(IMethodSymbol method) =>
        Has(method, "NameScopeAttribute") || Has(method.AssociatedSymbol, "NameScopeAttribute");

    public static bool Has(ISymbol? symbol, string attribute) =>
        symbol is not null && symbol.GetAttributes().Any(each => Is(each.AttributeClass, attribute));

    /// <summary>Whether a type is Tenrill's type of this name.</summary>
    public static bool Is(ITypeSymbol? type, string name) =>
        type?.Name == name && type.ContainingAssembly?.Name == "Tenrill";
}
