//! The optimizers: their settings, their state, and the ops that apply them.

use crate::error::{Result, joined};
use crate::graph::Port;

/// A hyperparameter: a number, or a scalar that each step computes or is fed.
#[derive(Clone, Copy)]
pub enum Setting {
    Number(f64),
    Tensor(Port),
}

/// How an optimizer changes a variable.
#[derive(Clone, Copy)]
pub(super) enum Method {
    Descent,
    Adam,
    /// By TensorFlow's ops for all rows and for some, each for a handle and for a reference. They take the variable,
    /// the slots, the settings in `before`, the gradient, any indices, and the settings in `after`.
    Ops {
        dense: [&'static str; 2],
        sparse: [&'static str; 2],
        before: &'static [&'static str],
        after: &'static [&'static str],
    },
}

pub(super) struct Kind {
    pub name: &'static str,
    /// With their defaults, which are those of Keras.
    settings: &'static [(&'static str, f64)],
    /// The state that goes with each variable.
    pub slots: &'static [&'static str],
    pub method: Method,
}

macro_rules! ops {
    ($name:literal, $before:expr, $after:expr) => {
        Method::Ops {
            dense: [concat!("ResourceApply", $name), concat!("Apply", $name)],
            sparse: [concat!("ResourceSparseApply", $name), concat!("SparseApply", $name)],
            before: &$before,
            after: &$after,
        }
    };
}

pub(super) const RATE: &str = "learning_rate";

/// Whether a setting must be below one.
pub(super) fn is_decay_rate(name: &str) -> bool {
    matches!(name, "beta_1" | "beta_2" | "rho")
}

const MOMENTUM: Kind = Kind {
    name: "momentum",
    settings: &[(RATE, 0.01), ("momentum", 0.9)],
    slots: &["momentum"],
    method: ops!("Momentum", [RATE], ["momentum"]),
};

const ADAM: Kind = Kind {
    name: "adam",
    settings: &[(RATE, 0.001), ("beta_1", 0.9), ("beta_2", 0.999), ("epsilon", 1e-7)],
    slots: &["m", "v"],
    method: Method::Adam,
};

const KINDS: &[Kind] = &[
    Kind { name: "sgd", settings: &[(RATE, 0.01)], slots: &[], method: Method::Descent },
    MOMENTUM,
    Kind { name: "nesterov", ..MOMENTUM },
    ADAM,
    Kind {
        name: "adamw",
        settings: &[(RATE, 0.001), ("beta_1", 0.9), ("beta_2", 0.999), ("epsilon", 1e-7), ("weight_decay", 0.004)],
        ..ADAM
    },
    Kind {
        name: "adagrad",
        settings: &[(RATE, 0.001), ("initial_accumulator_value", 0.1), ("epsilon", 1e-7)],
        slots: &["accumulator"],
        method: ops!("AdagradV2", [RATE, "epsilon"], []),
    },
    Kind {
        name: "adadelta",
        settings: &[(RATE, 0.001), ("rho", 0.95), ("epsilon", 1e-7)],
        slots: &["accumulated_gradient", "accumulated_update"],
        method: ops!("Adadelta", [RATE, "rho", "epsilon"], []),
    },
    Kind {
        name: "rmsprop",
        settings: &[(RATE, 0.001), ("rho", 0.9), ("momentum", 0.0), ("epsilon", 1e-7)],
        slots: &["velocity", "momentum"],
        method: ops!("RMSProp", [RATE, "rho", "momentum", "epsilon"], []),
    },
];

#[derive(Clone)]
pub struct Optimizer {
    pub(super) kind: &'static Kind,
    /// In the order of the kind's.
    settings: Vec<Setting>,
}

impl Optimizer {
    /// The case of `name` does not matter.
    pub fn new(name: &str) -> Result<Self> {
        let names = || joined(KINDS.iter().map(|kind| kind.name), ", ");
        let kind = KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name));
        let kind = kind.ok_or_else(|| error!(NotFound, "there is no optimizer '{name}', only: {}", names()))?;
        Ok(Self { kind, settings: kind.settings.iter().map(|setting| Setting::Number(setting.1)).collect() })
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.kind.settings.iter().position(|setting| setting.0 == name)
    }

    pub fn set(&mut self, name: &str, value: Setting) -> Result<()> {
        let names = || joined(self.kind.settings.iter().map(|setting| setting.0), ", ");
        let position = self
            .position(name)
            .ok_or_else(|| invalid!("{} has no setting '{name}', only: {}", self.kind.name, names()))?;
        if let Setting::Number(number) = value {
            let end = if is_decay_rate(name) { 1.0 } else { f64::INFINITY };
            require!((0.0..end).contains(&number), "{name} must be in [0, {end}), but is {number}")?;
        }
        self.settings[position] = value;
        Ok(())
    }

    /// `None` if this kind has no such setting.
    pub(super) fn get(&self, name: &str) -> Option<Setting> {
        self.position(name).map(|position| self.settings[position])
    }

    pub(super) fn tensors(&self) -> impl Iterator<Item = (&'static str, Port)> {
        let settings = self.kind.settings.iter().zip(&self.settings);
        settings.filter_map(
            |(named, setting)| if let Setting::Tensor(port) = setting { Some((named.0, *port)) } else { None },
        )
    }
}
