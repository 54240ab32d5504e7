//! The calls of eager execution.

mod attributes;
mod context;
mod executor;
mod handle;
mod op;
