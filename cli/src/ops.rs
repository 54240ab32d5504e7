//! `tenrill ops`.

use tenrill::error::Result;
use tenrill::op::{Gradient, OpType};

use crate::terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// An op's name, or a part of some names in any case [default: every op that can run]
    name: Option<String>,
}

pub fn main(Arguments { name }: &Arguments) -> Result<()> {
    let (registry, name) = (tenrill::ops::registry(), name.as_deref().unwrap_or_default());
    let is_listed = |op: &&OpType| op.name().to_lowercase().contains(&name.to_lowercase()) && op.op.is_some();
    let listed = Vec::from_iter(registry.all().map(|op| &**op).filter(is_listed));
    if !listed.is_empty() && !registry.contains(name) {
        return terminal::print(&String::from_iter(listed.iter().map(|op| format!("{}\n", op.signature))));
    }
    let op = registry.get(name)?;
    let support = match op.op.map(|op| op.gradient) {
        None => "It cannot run here.",
        Some(Gradient::Rule(_) | Gradient::Structural) => "It can run here, and has a gradient.",
        Some(_) => "It can run here, and has no gradient.",
    };
    terminal::print(&format!("{}\n{support}\n", op.signature))
}
