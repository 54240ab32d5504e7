//! `TNR_Optimizer`, and a graph's variables.

use std::ffi::{c_char, c_int};
use std::ptr;

use super::boundary::{Failure, c_text, delete, fill, guard, report, required};
use super::graph::TF_Graph;
use super::naming::take_source;
use super::operation::{TF_Operation, TF_Output};
use super::status::TF_Status;
use crate::training::{GraphVariable, Optimizer, Setting, add_initializer, add_training_step, add_variable};

/// A kind of optimizer, and its settings. It holds no training state, and may serve many graphs.
pub struct TNR_Optimizer {
    optimizer: Optimizer,
    /// They are looked up once the graph is known.
    tensors: Vec<(String, TF_Output)>,
}

/// The two operations of a training step; both NULL on failure.
#[repr(C)]
pub struct TNR_TrainingStep {
    /// Run it as a target. A loss that the same run fetches is that from before the step.
    pub step: *mut TF_Operation,
    /// Resets the optimizer's state. Run it once before the first step, after the variables have their values.
    pub initializer: *mut TF_Operation,
}

impl Failure for TNR_TrainingStep {
    const FAILURE: Self = Self { step: ptr::null_mut(), initializer: ptr::null_mut() };
}

/// A variable's operations; all NULL on failure.
#[repr(C)]
pub struct TNR_Variable {
    /// What TF_AddGradients, TNR_AddTrainingStep and the ops that write a variable take.
    pub handle: TF_Output,
    pub value: TF_Output,
    /// Gives it its initial value.
    pub initializer: *mut TF_Operation,
}

impl Failure for TNR_Variable {
    const FAILURE: Self = Self { handle: TF_Output::FAILURE, value: TF_Output::FAILURE, initializer: ptr::null_mut() };
}

/// Adds a resource variable with the dtype and shape of `initial_value`. It is named as by TNR_NewOperation, by default
/// `Variable`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_AddVariable(
    graph: Option<&TF_Graph>,
    name: *const c_char,
    initial_value: TF_Output,
    trainable: bool,
    status: Option<&mut TF_Status>,
) -> TNR_Variable {
    report(status, || {
        let (source, handle) = (take_source(), required(graph, "the graph")?);
        let initial = handle.port(initial_value)?;
        let added = handle.extend(source, |graph| {
            let name = graph.scoped_name(&c_text(name, "").unwrap_or_default(), "Variable");
            add_variable(graph, name, initial, trainable)
        })?;
        let initializer = handle.operation(added.initializer);
        Ok(TNR_Variable { handle: handle.output(added.handle), value: handle.output(added.value), initializer })
    })
}

/// Adds one operation that runs the initializers that TNR_AddVariable and TNR_AddTrainingStep have made so far, in
/// that order of making. The variables of a model that was loaded are left alone.
#[unsafe(no_mangle)]
pub extern "C" fn TNR_AddInitializer(graph: Option<&TF_Graph>, status: Option<&mut TF_Status>) -> *mut TF_Operation {
    report(status, || {
        let (source, handle) = (take_source(), required(graph, "the graph")?);
        let added = handle.extend(source, |graph| {
            let name = graph.scoped_name("", "init");
            add_initializer(graph, name)
        });
        added.map(|id| handle.operation(id))
    })
}

/// Writes up to `max_variables` of the trainable variables, in the graph's order, and returns how many there are.
/// A variable of floats is trainable unless its bool attribute `_trainable` is false. A loaded model's say what
/// Python's did.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_GraphTrainableVariables(
    graph: Option<&TF_Graph>,
    variables: *mut TF_Output,
    max_variables: c_int,
) -> c_int {
    guard(|| {
        let handle = required(graph, "the graph")?;
        let found =
            Vec::from_iter(GraphVariable::trainable(&*handle.read()?).map(|variable| handle.output(variable.port)));
        fill(variables, max_variables, found.iter().copied()).map(|()| found.len() as c_int)
    })
}

/// `kind` is "sgd", "momentum", "nesterov", "adam", "adamw", "adagrad", "adadelta" or "rmsprop". The settings start
/// at the defaults of Keras. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_NewOptimizer(
    kind: *const c_char,
    status: Option<&mut TF_Status>,
) -> Option<Box<TNR_Optimizer>> {
    report(status, || {
        Ok(Some(Box::new(TNR_Optimizer {
            optimizer: Optimizer::new(&c_text(kind, "the kind")?)?,
            tensors: Vec::new(),
        })))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn TNR_DeleteOptimizer(optimizer: Option<Box<TNR_Optimizer>>) {
    delete(optimizer);
}

/// Changes a setting, such as "learning_rate". The error for an unknown one lists those that the optimizer has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_OptimizerSet(
    optimizer: Option<&mut TNR_Optimizer>,
    setting: *const c_char,
    value: f64,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let (handle, name) = (required(optimizer, "the optimizer")?, c_text(setting, "the setting")?);
        handle.optimizer.set(&name, Setting::Number(value)).map(|()| handle.tensors.retain(|tensor| tensor.0 != name))
    });
}

/// Takes a setting from a float scalar of the graph to be trained, such as a schedule or a placeholder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_OptimizerSetTensor(
    optimizer: Option<&mut TNR_Optimizer>,
    setting: *const c_char,
    value: TF_Output,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let (handle, name) = (required(optimizer, "the optimizer")?, c_text(setting, "the setting")?);
        handle.optimizer.set(&name, Setting::Number(0.0))?;
        handle.tensors.retain(|tensor| tensor.0 != name);
        handle.tensors.push((name.into(), value));
        Ok(())
    });
}

/// Adds a step that lowers the sum of `loss` by changing `variables`, or if that is NULL the trainable ones. Those
/// that get no gradient are left alone. A variable that is only looked up changes only in the rows that were. The
/// operations go under `name`, made unique, or if it is NULL under `train`, in the thread's name scope. On failure the
/// graph is unchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_AddTrainingStep(
    graph: Option<&TF_Graph>,
    name: *const c_char,
    optimizer: Option<&TNR_Optimizer>,
    loss: TF_Output,
    variables: *const TF_Output,
    num_variables: c_int,
    status: Option<&mut TF_Status>,
) -> TNR_TrainingStep {
    report(status, || {
        let source = take_source();
        let (handle, TNR_Optimizer { optimizer, tensors }) =
            (required(graph, "the graph")?, required(optimizer, "the optimizer")?);
        let (mut optimizer, loss) = (optimizer.clone(), handle.port(loss)?);
        for (setting, tensor) in tensors {
            optimizer.set(setting, Setting::Tensor(handle.port(*tensor).map_err(|error| error.within(setting))?))?;
        }
        let variables =
            (!variables.is_null()).then(|| handle.ports(variables, num_variables, "the variables")).transpose()?;
        let name = if name.is_null() { "train".into() } else { c_text(name, "the name")? };
        let added =
            handle.extend(source, |graph| add_training_step(graph, &optimizer, loss, variables.as_deref(), &name))?;
        Ok(TNR_TrainingStep { step: handle.operation(added.step), initializer: handle.operation(added.initializer) })
    })
}
