//! `TF_OpDefinitionBuilder`.

use std::ffi::{c_char, c_int};

use super::shapes::{TF_ShapeInferenceContext, shape_function};
use crate::capi::boundary::{c_text, delete, guard, report, required};
use crate::capi::status::TF_Status;
use crate::error::{Error, Result};
use crate::op::spec::{self, Clause};
use crate::op::{OpType, Signature};
use crate::ops;
use crate::proto::{OpDef, OpDeprecation};

/// An op's definition under construction. TF_RegisterOpDefinition reports any mistake made along the way.
pub struct TF_OpDefinitionBuilder {
    def: OpDef,
    infer: Option<unsafe extern "C" fn(*mut TF_ShapeInferenceContext, *mut TF_Status)>,
    mistake: Option<Error>,
}

type Handle<'a> = Option<&'a mut TF_OpDefinitionBuilder>;

fn edit(builder: Handle, change: impl FnOnce(&mut OpDef) -> Result<()>) {
    guard(|| {
        let builder = required(builder, "the builder")?;
        builder.mistake = builder.mistake.take().or(change(&mut builder.def).err());
        Ok(())
    });
}

fn set_flag(builder: Handle, flag: fn(&mut OpDef) -> &mut bool, value: bool) {
    if let Some(builder) = builder {
        *flag(&mut builder.def) = value;
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NewOpDefinitionBuilder(op_name: *const c_char) -> Option<Box<TF_OpDefinitionBuilder>> {
    guard(|| {
        let def = OpDef { name: c_text(op_name, "the op's name")?.into(), ..OpDef::default() };
        Ok(Some(Box::new(TF_OpDefinitionBuilder { def, infer: None, mistake: None })))
    })
}

/// Checks the definition, and makes the op known to the whole process. Either way it deletes `builder`.
#[unsafe(no_mangle)]
pub extern "C" fn TF_RegisterOpDefinition(
    builder: Option<Box<TF_OpDefinitionBuilder>>,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let TF_OpDefinitionBuilder { def, infer, mistake } = *required(builder, "the builder")?;
        mistake.map_or(Ok(()), |mistake| Err(mistake.within(format_args!("op '{}'", def.name))))?;
        ops::registry().add(OpType::custom(Signature::new(spec::finish(def))?, infer.map(shape_function))?)
    });
}

/// For a builder that is not registered.
#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteOpDefinitionBuilder(builder: Option<Box<TF_OpDefinitionBuilder>>) {
    delete(builder);
}

/// Such as `T: {float, double} = DT_FLOAT`, `N: int >= 1` or `sizes: list(int) = []`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpDefinitionBuilderAddAttr(
    builder: Option<&mut TF_OpDefinitionBuilder>,
    attr_spec: *const c_char,
) {
    edit(builder, |def| spec::add_clause(def, Clause::Attribute, &c_text(attr_spec, "an attribute")?));
}

/// Such as `x: float`, `x: T` or `items: N * T`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpDefinitionBuilderAddInput(
    builder: Option<&mut TF_OpDefinitionBuilder>,
    input_spec: *const c_char,
) {
    edit(builder, |def| spec::add_clause(def, Clause::Input, &c_text(input_spec, "an input")?));
}

/// Spelt as an input is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpDefinitionBuilderAddOutput(
    builder: Option<&mut TF_OpDefinitionBuilder>,
    output_spec: *const c_char,
) {
    edit(builder, |def| spec::add_clause(def, Clause::Output, &c_text(output_spec, "an output")?));
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_OpDefinitionBuilderSetIsCommutative(
    builder: Option<&mut TF_OpDefinitionBuilder>,
    is_commutative: bool,
) {
    set_flag(builder, |def| &mut def.is_commutative, is_commutative);
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_OpDefinitionBuilderSetIsAggregate(
    builder: Option<&mut TF_OpDefinitionBuilder>,
    is_aggregate: bool,
) {
    set_flag(builder, |def| &mut def.is_aggregate, is_aggregate);
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_OpDefinitionBuilderSetIsStateful(builder: Option<&mut TF_OpDefinitionBuilder>, is_stateful: bool) {
    set_flag(builder, |def| &mut def.is_stateful, is_stateful);
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_OpDefinitionBuilderSetAllowsUninitializedInput(
    builder: Option<&mut TF_OpDefinitionBuilder>,
    allows_uninitialized_input: bool,
) {
    set_flag(builder, |def| &mut def.allows_uninitialized_input, allows_uninitialized_input);
}

/// Graphs of `version` and later refuse the op.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpDefinitionBuilderDeprecated(
    builder: Option<&mut TF_OpDefinitionBuilder>,
    version: c_int,
    explanation: *const c_char,
) {
    edit(builder, |def| {
        c_text(explanation, "the explanation")
            .map(|text| def.deprecation = Some(OpDeprecation { version, explanation: text.into() }))
    });
}

/// Without one, the outputs' shapes are unknown. Any thread may call it, and it must state only what is true.
#[unsafe(no_mangle)]
pub extern "C" fn TF_OpDefinitionBuilderSetShapeInferenceFunction(
    builder: Option<&mut TF_OpDefinitionBuilder>,
    shape_inference_func: Option<unsafe extern "C" fn(ctx: *mut TF_ShapeInferenceContext, status: *mut TF_Status)>,
) {
    if let Some(builder) = builder {
        builder.infer = shape_inference_func;
    }
}
