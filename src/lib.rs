//! Tenrill: the TensorFlow C API over a graph engine written in Rust.
//!
//! Each module uses only those declared above it. `docs/architecture.md` explains the design.

#[macro_use]
pub mod error;

pub mod log;

pub mod memory;

pub mod proto;

#[macro_use]
pub mod tensor;

pub mod pool;

#[macro_use]
pub mod compute;

pub mod files;

pub mod resource;

pub mod op;

pub mod graph;

pub mod checkpoint;

pub mod events;

pub mod ops;

pub mod autodiff;

pub mod training;

pub mod plan;

pub mod exec;

pub mod dump;

pub mod session;

pub mod eager;

pub mod saved_model;

pub mod capi;
