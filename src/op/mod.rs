//! What an op is: a signature, and the functions that infer its shapes and compute its values.

mod api_def;
mod attr;
mod custom;
mod definition;
mod fact;
mod half;
mod inference;
mod kernel;
mod node_view;
mod registry;
mod signature;
pub mod spec;
mod summary;
pub mod symbolic;
mod table;
mod validation;
mod watch;

pub use self::api_def::ApiDefMap;
pub use self::attr::{AttrKind, AttrValue, Attrs, FromAttr, FunctionRef, TensorAttr};
pub use self::custom::{CustomKernel, CustomShapeFn};
pub use self::definition::{Carries, FormulaFn, KernelFn, Op, ShapeFn};
pub use self::fact::Fact;
pub use self::inference::{Facts, Inference, infer};
pub use self::kernel::{Inputs, Kernel, Operand, Outputs, RunContext, Setup, evaluate, kernel, program_kernel};
pub use self::node_view::NodeView;
pub use self::registry::{Family, OpType, Registry};
pub use self::signature::{Argument, Attribute, DTypes, Signature, Types};
pub use self::summary::summarize;
pub use self::symbolic::{Backward, Expr, Gradient, GradientFn, Operands, Part};
pub use self::watch::{Site, Watch, Watcher};
