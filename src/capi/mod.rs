//! The C API: one file a handle type. It converts pointers and stops panics, and holds no logic of its own.
//!
//! Doc comments on exported items become the C header, and are addressed to the C caller.
//!
//! # Safety
//! Every export has the same contract. A pointer is NULL or valid for the call; an array has the stated length; a
//! handle is one that the library gave out and that has not been deleted. NULL never crashes.

#![allow(non_camel_case_types, non_snake_case, reason = "the names are TensorFlow's")]
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, reason = "one contract, above, covers every export")]

mod api_def;
mod attr_value;
mod attributes;
mod boundary;
mod buffer;
mod checkpoint_reader;
mod custom;
mod description;
mod devices;
mod eager;
mod function;
mod gradients;
mod graph;
mod import;
mod json;
mod library;
mod listing;
mod mutation;
mod naming;
mod operation;
mod partial_run;
mod plugin;
mod saving;
mod session;
mod signature;
mod status;
mod string;
mod tensor;
mod training;
mod unsupported;
mod watching;
mod while_loop;
