//! The calls of eager execution.

mod attributes;
mod context;
mod dlpack;
mod executor;
mod handle;
mod op;
mod tape;
