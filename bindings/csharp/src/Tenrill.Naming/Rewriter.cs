using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;
using Microsoft.CodeAnalysis.Operations;
using Microsoft.CodeAnalysis.Text;

namespace Tenrill.Naming;

/// <summary>
/// Finds the edits that make one file's ops name themselves. None adds or removes a line. The walk meets them in the
/// order of the text: what opens comes before a node's children, and what closes comes after.
/// </summary>
internal sealed class Rewriter(SemanticModel model) : CSharpSyntaxWalker
{
    public SyntaxTree Tree => model.SyntaxTree;

    public List<TextChange> Changes { get; } = [];

    public List<string> Errors { get; } = [];

    public static Rewriter Of(SemanticModel model)
    {
        var rewriter = new Rewriter(model);
        var root = model.SyntaxTree.GetRoot();
        // The compiler reports a file that does not parse best as it was written.
        if (!root.GetDiagnostics().Any(diagnostic => diagnostic.Severity == DiagnosticSeverity.Error))
            rewriter.Visit(root);
        return rewriter;
    }

    public override void Visit(SyntaxNode? node)
    {
        if (node is ExpressionSyntax operand && OperatorEndingIn(operand) is { } operation)
            MarkOperand(operand, operation);
        else if (node is not LambdaExpressionSyntax lambda || !IsExpressionTree(lambda))
            base.Visit(node);
    }

    /// <summary><c>var y = Relu(x)</c> becomes <c>var y = Relu(x, name: "y")</c>.</summary>
    public override void VisitArgumentList(ArgumentListSyntax node)
    {
        base.VisitArgumentList(node);
        if (node.Parent is not ExpressionSyntax call || Names.AssignedTo(call) is not { } name)
            return;
        var arguments = model.GetOperation(call) switch
        {
            IInvocationOperation invocation => invocation.Arguments,
            IObjectCreationOperation creation => creation.Arguments,
            _ => [],
        };
        var separator = node.Arguments.Count == 0 ? "" : ", ";
        var parameter = arguments.Where(argument => argument.ArgumentKind == ArgumentKind.DefaultValue)
            .Select(argument => argument.Parameter).FirstOrDefault(each => Names.Has(each, "AssignedNameAttribute"));
        if (parameter is not null)
            Insert(node.CloseParenToken.SpanStart, $"{separator}@{parameter.Name}: \"{name}\"");
    }

    /// <summary>A marked body starts by opening its scope.</summary>
    public override void VisitBlock(BlockSyntax node)
    {
        if (OpenScope(node) is var (statement, _))
            Insert(node.OpenBraceToken.Span.End, statement);
        base.VisitBlock(node);
    }

    /// <summary>A marked <c>=> value;</c> becomes a block.</summary>
    public override void VisitArrowExpressionClause(ArrowExpressionClauseSyntax node)
    {
        if (OpenScope(node) is not var (statement, method))
        {
            base.VisitArrowExpressionClause(node);
            return;
        }
        var (open, close) = node.Parent is BasePropertyDeclarationSyntax ? ("{ get {", "; } }") : ("{", "; }");
        var keyword = method.ReturnsVoid || node.Expression is ThrowExpressionSyntax ? "" : "return ";
        Changes.Add(new(node.ArrowToken.Span, $"{open}{statement} {keyword}"));
        base.VisitArrowExpressionClause(node);
        Changes.Add(new(node.GetLastToken().GetNextToken().Span, close));
    }

    /// <summary><c>var sum = a + b</c> becomes <c>var sum = a + OperatorSite.Mark(b, "sum")</c>.</summary>
    private void MarkOperand(ExpressionSyntax operand, ExpressionSyntax operation)
    {
        // In an interpolated string a bare colon would start a format.
        var (open, close) = operand.Ancestors().OfType<InterpolationSyntax>().Any() ? ("(", ")") : ("", "");
        var name = operation is AssignmentExpressionSyntax compound
            ? Names.Of(compound.Left)
            : Names.AssignedTo(operation);
        Insert(operand.SpanStart, $"{open}global::Tenrill.OperatorSite.Mark(");
        base.Visit(operand);
        Insert(operand.Span.End, name is null ? $"){close}" : $", \"{name}\"){close}");
    }

    /// <summary>The use of an operator on tensors whose last operand this is.</summary>
    private ExpressionSyntax? OperatorEndingIn(ExpressionSyntax operand)
    {
        ExpressionSyntax? operation = operand.Parent switch
        {
            BinaryExpressionSyntax binary when binary.Right == operand => binary,
            AssignmentExpressionSyntax assignment when assignment.Right == operand => assignment,
            PrefixUnaryExpressionSyntax unary => unary,
            _ => null,
        };
        var symbol = operation is null ? null : model.GetSymbolInfo(operation).Symbol;
        return symbol is IMethodSymbol { MethodKind: MethodKind.UserDefinedOperator } method
            && Names.Is(method.ContainingType, "Tensor") && Names.Is(method.ReturnType, "Tensor")
            ? operation
            : null;
    }

    /// <summary>If this is the body of a marked member, the statement that opens its scope.</summary>
    private (string Statement, IMethodSymbol Method)? OpenScope(SyntaxNode body)
    {
        var method = body.Parent switch
        {
            BasePropertyDeclarationSyntax property => (model.GetDeclaredSymbol(property) as IPropertySymbol)?.GetMethod,
            BaseMethodDeclarationSyntax or AccessorDeclarationSyntax or LocalFunctionStatementSyntax =>
                model.GetDeclaredSymbol(body.Parent) as IMethodSymbol,
            _ => null,
        };
        if (method is null || Names.ScopeOf(method) is not { } scope)
            return null;
        var ownNodes = body.DescendantNodes(node => node is not LocalFunctionStatementSyntax);
        if (!method.IsAsync && !ownNodes.OfType<YieldStatementSyntax>().Any())
            return ($" using var tenrillScope{body.SpanStart} = new global::Tenrill.NameScope(\"{scope}\");", method);
        if (Names.IsMarked(method))
        {
            var place = body.Parent!.GetLocation().GetMappedLineSpan();
            Errors.Add($"{place.Path}({place.StartLinePosition.Line + 1}): error TNR001: {scope} is async or an "
                + "iterator, so it cannot have [NameScope]: a scope belongs to one thread and one call.");
        }
        return null;
    }

    private bool IsExpressionTree(LambdaExpressionSyntax lambda) =>
        model.GetTypeInfo(lambda).ConvertedType?.Name is "Expression" or "LambdaExpression";

    private void Insert(int position, string text) => Changes.Add(new(new TextSpan(position, 0), text));
}
