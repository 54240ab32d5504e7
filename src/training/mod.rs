//! A graph's variables, and the steps that train them.

mod optimizer;
mod step;
mod variables;

pub use self::optimizer::{Optimizer, Setting};
pub use self::step::{TrainingStep, add_training_step};
pub use self::variables::{GraphVariable, Purpose, TRAINABLE};
