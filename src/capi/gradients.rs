//! Differentiating a graph.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::sync::Arc;

use super::boundary::{Out, c_text, report, required};
use super::graph::TF_Graph;
use super::naming::take_source;
use super::operation::{TF_Operation, TF_Output};
use super::status::TF_Status;
use crate::autodiff::{self, CustomRule, Exercise};
use crate::error::Result;
use crate::graph::Port;

const NO_OUTPUT: TF_Output = TF_Output { oper: ptr::null_mut(), index: 0 };

/// The same as TF_AddGradientsWithPrefix with no prefix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_AddGradients(
    g: *mut TF_Graph,
    y: *mut TF_Output,
    ny: c_int,
    x: *mut TF_Output,
    nx: c_int,
    dx: *mut TF_Output,
    status: Option<&mut TF_Status>,
    dy: *mut TF_Output,
) {
    TF_AddGradientsWithPrefix(g, ptr::null(), y, ny, x, nx, dx, status, dy);
}

/// Adds the derivative of the sum of all `y` by each `x`, and writes the `nx` results to `dy`. `dx` holds each `y`'s
/// own gradient, or is NULL for ones. An `x` may be a variable's handle. Where no gradient arrives, as behind a
/// StopGradient, the result's `oper` is NULL. The new operations go under `prefix`, which must be unused; if it is
/// NULL, under `gradients`, `gradients_1` and so on in the thread's name scope. Calls, branches and loops on the way
/// gain outputs. On failure the graph is unchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_AddGradientsWithPrefix(
    g: *mut TF_Graph,
    prefix: *const c_char,
    y: *mut TF_Output,
    ny: c_int,
    x: *mut TF_Output,
    nx: c_int,
    dx: *mut TF_Output,
    status: Option<&mut TF_Status>,
    dy: *mut TF_Output,
) {
    report(status, || {
        let source = take_source();
        let (handle, mut results) = (required(g.as_ref(), "the graph")?, Out::new(dy, nx, "dy")?);
        let (outputs, sources) = (handle.ports(y, ny, "y")?, handle.ports(x, nx, "x")?);
        let given = if dx.is_null() { Vec::new() } else { handle.ports(dx, ny, "dx")? };
        let seeds = Vec::from_iter(outputs.into_iter().enumerate().map(|(index, y)| (y, given.get(index).copied())));
        let prefix = (!prefix.is_null()).then(|| c_text(prefix, "the prefix")).transpose()?;
        let gradients =
            handle.extend(source, |graph| autodiff::add_gradients(graph, prefix.as_deref(), &seeds, &sources))?;
        results.write(gradients.into_iter().map(|gradient| gradient.map_or(NO_OUTPUT, |port| handle.output(port))));
        Ok(())
    });
}

/// Builds one operation's gradient. `graph` is a scratch graph, which lasts for the call. In it `oper` is a copy of
/// the operation, whose inputs, outputs and attributes may be used, and `output_gradients` has a gradient for each of
/// its outputs. Add operations to `graph`, and write to `input_gradients` the gradient of each input that has one. A
/// status other than TF_OK fails the differentiation. The graph that is being differentiated refuses all calls.
pub type TNR_GradientFunction = Option<
    unsafe extern "C" fn(
        graph: *mut TF_Graph,
        oper: *mut TF_Operation,
        output_gradients: *const TF_Output,
        input_gradients: *mut TF_Output,
        user_data: *mut c_void,
        status: *mut TF_Status,
    ),
>;

/// Makes `function` the gradient, in all graphs, of the op type `name`, and of any operation whose string attribute
/// `_gradient_op_type` is `name`. It replaces any earlier one; NULL restores the built-in rule. Any thread that
/// differentiates may call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_RegisterGradient(
    name: *const c_char,
    function: TNR_GradientFunction,
    user_data: *mut c_void,
    status: Option<&mut TF_Status>,
) {
    let user_data = user_data.expose_provenance();
    let rule = function.map(|function| -> Arc<CustomRule> {
        Arc::new(move |exercise: &mut Exercise| {
            let mut answers = vec![NO_OUTPUT; exercise.graph.node(exercise.node).inputs.len()];
            let (node, upstream) = (exercise.node, &exercise.upstream);
            TF_Graph::lend(&mut exercise.graph, |handle| {
                let (given, mut status) =
                    (Vec::from_iter(upstream.iter().map(|&port| handle.output(port))), TF_Status::default());
                let (graph, user_data) =
                    (ptr::from_ref(handle).cast_mut(), ptr::with_exposed_provenance_mut(user_data));
                function(
                    graph,
                    handle.operation(node),
                    given.as_ptr(),
                    answers.as_mut_ptr(),
                    user_data,
                    &raw mut status,
                );
                status.to_result()?;
                let port = |answer: &TF_Output| (!answer.oper.is_null()).then(|| handle.port(*answer)).transpose();
                answers.iter().map(port).collect::<Result<Vec<Option<Port>>>>()
            })
        })
    });
    report(status, || c_text(name, "the name").map(|name| autodiff::register(&name, rule)));
}
