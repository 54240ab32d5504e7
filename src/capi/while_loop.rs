//! `TF_WhileParams`.

use std::ffi::{c_char, c_int};
use std::ptr;
use std::sync::Arc;

use super::boundary::{Failure, Out, c_slice, c_text, guard, report, required};
use super::graph::{Enclosure, TF_Graph};
use super::operation::TF_Output;
use super::status::TF_Status;
use crate::error::Result;
use crate::graph::{LoopPart, Port};

/// A loop under construction. Fill in `cond_output`, `body_outputs` and `name`, and change nothing else.
#[repr(C)]
pub struct TF_WhileParams {
    /// The number of loop variables.
    pub ninputs: c_int,
    pub cond_graph: *mut TF_Graph,
    /// The variables, in `cond_graph`.
    pub cond_inputs: *const TF_Output,
    /// A bool scalar: whether the body runs again.
    pub cond_output: TF_Output,
    pub body_graph: *mut TF_Graph,
    /// The variables, in `body_graph`.
    pub body_inputs: *const TF_Output,
    /// The variables' next values.
    pub body_outputs: *mut TF_Output,
    /// The loop's name, which must last until TF_FinishWhile returns.
    pub name: *const c_char,
}

impl Failure for TF_WhileParams {
    const FAILURE: Self = Self {
        ninputs: 0,
        cond_graph: ptr::null_mut(),
        cond_inputs: ptr::null(),
        cond_output: TF_Output::FAILURE,
        body_graph: ptr::null_mut(),
        body_inputs: ptr::null(),
        body_outputs: ptr::null_mut(),
        name: ptr::null(),
    };
}

/// Starts a loop whose variables begin as `inputs`. Operations in its two graphs may also read outputs of `g` and of
/// the graphs around that, and loops nest. End it with TF_FinishWhile or TF_AbortWhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NewWhile(
    g: *mut TF_Graph,
    inputs: *mut TF_Output,
    ninputs: c_int,
    status: Option<&mut TF_Status>,
) -> TF_WhileParams {
    report(status, || {
        let (outer, inputs) = (TF_Graph::share(g)?, c_slice(inputs, ninputs, "inputs")?);
        require!(!inputs.is_empty(), "TF_NewWhile() must be passed at least one input")?;
        let inputs = inputs.iter().map(|&input| outer.input(input)).collect::<Result<Vec<_>>>()?;
        let part = || -> Result<_> {
            let graph = outer.read()?.start_loop_part(&inputs)?;
            Ok(TF_Graph::new(graph, Some(Enclosure::new(outer.clone(), inputs.clone()))))
        };
        let (test, body) = (part()?, part()?);
        let array = |output: &dyn Fn(u32) -> TF_Output| {
            Box::into_raw((0..ninputs as u32).map(output).collect::<Box<[_]>>()).cast()
        };
        Ok(TF_WhileParams {
            ninputs,
            cond_inputs: array(&|node| test.output(Port { node, index: 0 })),
            body_inputs: array(&|node| body.output(Port { node, index: 0 })),
            body_outputs: array(&|_| TF_Output::FAILURE),
            cond_graph: Arc::into_raw(test).cast_mut(),
            body_graph: Arc::into_raw(body).cast_mut(),
            ..TF_WhileParams::FAILURE
        })
    })
}

/// What [`TF_NewWhile`] allocated.
struct Owned {
    test: Arc<TF_Graph>,
    body: Arc<TF_Graph>,
    body_outputs: Box<[TF_Output]>,
}

impl TF_WhileParams {
    unsafe fn reclaim(&self) -> Result<Owned> {
        let arrays = [self.cond_inputs, self.body_inputs, self.body_outputs];
        let is_loop_part = |graph: *mut TF_Graph| graph.as_ref().is_some_and(|graph| graph.enclosure.is_some());
        let is_whole = is_loop_part(self.cond_graph) && is_loop_part(self.body_graph) && !arrays.contains(&ptr::null());
        require!(is_whole, "TF_WhileParams must be created by successful TF_NewWhile() call")?;
        let (test, body) = (Arc::from_raw(self.cond_graph), Arc::from_raw(self.body_graph));
        let count = body.enclosure.as_ref().map_or(0, |enclosure| enclosure.inputs.len());
        let [_, _, body_outputs] =
            arrays.map(|array| Box::from_raw(ptr::slice_from_raw_parts_mut(array.cast_mut(), count)));
        Ok(Owned { test, body, body_outputs })
    }
}

/// Adds the loop to its graph, as one While operation, and writes the variables' last values to `outputs`. Whether it
/// fails or not, it frees all that `params` holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_FinishWhile(
    params: Option<&TF_WhileParams>,
    status: Option<&mut TF_Status>,
    outputs: *mut TF_Output,
) {
    report(status, || {
        let params = required(params, "the TF_WhileParams")?;
        let Owned { test, body, body_outputs } = params.reclaim()?;
        let (name, mut outputs) =
            (c_text(params.name, "the loop's `name`")?, Out::new(outputs, body_outputs.len(), "outputs")?);
        let condition = [test.input(params.cond_output).map_err(|error| error.within("`cond_output`"))?];
        let next = body_outputs.iter().enumerate().map(|(index, &output)| {
            body.input(output).map_err(|error| error.within(format_args!("`body_outputs[{index}]`")))
        });
        let next = next.collect::<Result<Vec<_>>>()?;
        let [outside_test, outside] = [&test, &body].map(|part| part.enclosure.as_ref().expect("it is a loop's part"));
        let captures = [outside_test, outside].map(|enclosure| enclosure.captures.lock().clone());
        let node = outside.graph.write()?.add_while(
            &name,
            &outside.inputs,
            LoopPart {
                graph: &mut *test.write()?,
                captures: &Vec::from_iter(captures[0].clone()),
                results: &condition,
            },
            LoopPart { graph: &mut *body.write()?, captures: &Vec::from_iter(captures[1].clone()), results: &next },
        )?;
        outputs.write((0..).map(|index| outside.graph.output(Port { node, index })));
        Ok(())
    });
}

/// Frees all that `params` holds, and adds nothing to the graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_AbortWhile(params: Option<&TF_WhileParams>) {
    guard(|| required(params, "the TF_WhileParams")?.reclaim().map(drop));
}
