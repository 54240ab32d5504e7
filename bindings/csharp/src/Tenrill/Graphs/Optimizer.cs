namespace Tenrill;

/// <summary>
/// A way to train the variables of a graph. Each setting is a number, or a scalar of the graph, such as a schedule.
/// The defaults are those of Keras.
/// </summary>
public sealed class Optimizer
{
    private readonly string kind;
    private readonly (string Name, Tensor? Value)[] settings;

    private Optimizer(string kind, Tensor? learningRate, params (string, Tensor?)[] others) =>
        (this.kind, settings) = (kind, [("learning_rate", learningRate), .. others]);

    /// <summary>Plain gradient descent.</summary>
    public static Optimizer Sgd(Tensor? learningRate = null) => new("sgd", learningRate);

    /// <summary>Gradient descent with momentum.</summary>
    public static Optimizer Momentum(Tensor? learningRate = null, Tensor? momentum = null, bool nesterov = false) =>
        new(nesterov ? "nesterov" : "momentum", learningRate, ("momentum", momentum));

    /// <summary>Adam.</summary>
    public static Optimizer Adam(
        Tensor? learningRate = null, Tensor? beta1 = null, Tensor? beta2 = null, Tensor? epsilon = null) =>
        new("adam", learningRate, ("beta_1", beta1), ("beta_2", beta2), ("epsilon", epsilon));

    /// <summary>Adam with decoupled weight decay.</summary>
    public static Optimizer AdamW(
        Tensor? learningRate = null, Tensor? weightDecay = null, Tensor? beta1 = null, Tensor? beta2 = null,
        Tensor? epsilon = null) =>
        new("adamw", learningRate, ("weight_decay", weightDecay), ("beta_1", beta1), ("beta_2", beta2),
            ("epsilon", epsilon));

    /// <summary>Adagrad.</summary>
    public static Optimizer Adagrad(
        Tensor? learningRate = null, Tensor? initialAccumulatorValue = null, Tensor? epsilon = null) =>
        new("adagrad", learningRate, ("initial_accumulator_value", initialAccumulatorValue), ("epsilon", epsilon));

    /// <summary>Adadelta.</summary>
    public static Optimizer Adadelta(Tensor? learningRate = null, Tensor? rho = null, Tensor? epsilon = null) =>
        new("adadelta", learningRate, ("rho", rho), ("epsilon", epsilon));

    /// <summary>RMSprop.</summary>
    public static Optimizer RmsProp(
        Tensor? learningRate = null, Tensor? rho = null, Tensor? momentum = null, Tensor? epsilon = null) =>
        new("rmsprop", learningRate, ("rho", rho), ("momentum", momentum), ("epsilon", epsilon));

    /// <summary>
    /// Adds a step that lowers the sum of <paramref name="loss"/> by changing <paramref name="variables"/>, or else all
    /// the trainable ones. Call <see cref="Graph.AddInitializer"/> after this, as the optimizer has state too.
    /// </summary>
    public Operation Minimize(
        Tensor loss, Tensor[]? variables = null, [AssignedName] string? name = null,
        [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        ArgumentNullException.ThrowIfNull(loss);
        var graph = loss.InGraph.Graph;
        var ports = variables is null ? null : graph.SourcePorts(variables);
        using var lease = new Lease();
        lease.Hold(graph.Handle);
        using var optimizer = Native.TNR_NewOptimizer(kind);
        foreach (var (setting, value) in settings)
        {
            if (value is Literal)
                Native.TNR_OptimizerSet(optimizer, setting, ToDouble(value));
            else if (value is not null)
                Native.TNR_OptimizerSetTensor(optimizer, setting, value.ToInput(graph, null, new(file, line)));
        }
        new Origin(file, line).Announce();
        var training = Native.TNR_AddTrainingStep(
            graph.Handle, name, optimizer, loss.InGraph.PortIn(graph), ports, ports?.Length ?? 0);
        return graph.OperationAt(training.Step);
    }

    private static double ToDouble(Tensor literal)
    {
        using var eager = Eager.Begin();
        using var value = Ops.Constant(literal, DataType.Double);
        return value.ToScalar<double>();
    }
}
