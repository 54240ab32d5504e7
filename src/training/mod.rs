//! A graph's variables, and the steps that train them.

mod initializers;
mod optimizer;
mod step;
mod variables;

pub use self::initializers::{INITIALIZER, NewVariable, add_initializer, add_variable};
pub use self::optimizer::{Optimizer, Setting};
pub use self::step::{TrainingStep, add_training_step};
pub use self::variables::{GraphVariable, Purpose, TRAINABLE};
