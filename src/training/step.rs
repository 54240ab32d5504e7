//! Adds one step of an optimizer to a graph, in standard ops.

use foldhash::HashSet;

use super::initializers::INITIALIZER;
use super::optimizer::{Method, Optimizer, RATE, Setting, is_decay_rate};
use super::variables::GraphVariable;
use crate::autodiff;
use crate::error::Result;
use crate::graph::{Graph, NodeId, Port, Writer, check_node_name};
use crate::op::Expr;
use crate::op::symbolic::{Parts, Sketch};
use crate::tensor::{DType, PartialShape};

pub struct TrainingStep {
    pub step: NodeId,
    /// Resets the optimizer's own state. It must run before the first step.
    pub initializer: NodeId,
}

/// A variable's gradient: whole, or for the distinct rows at `indices`.
#[derive(Clone, Copy)]
struct Gradient {
    values: Port,
    indices: Option<Port>,
}

/// Minimises the sum of `loss` over `variables`, or if there is no list over all that are trainable. Those that get
/// no gradient are left alone. The nodes go under an unused name scope like `name`. On failure there are none.
pub fn add_training_step(
    graph: &mut Graph,
    optimizer: &Optimizer,
    loss: Port,
    variables: Option<&[Port]>,
    name: &str,
) -> Result<TrainingStep> {
    check_node_name(name).map_err(|error| error.within(format_args!("the name '{name}'")))?;
    for (setting, port) in optimizer.tensors() {
        let fact = graph.fact(port)?;
        let fits = fact.dtype.base().is_float() && fact.shape.agrees(&PartialShape::SCALAR);
        require!(fits, "{setting} must be a float scalar, not {} {}", fact.dtype, fact.shape)?;
    }
    let name = graph.name_scope() + name;
    let (variables, scope) = (chosen(graph, variables)?, graph.unused_scope(&name));
    graph.transaction(|graph| {
        let sources = Vec::from_iter(variables.iter().map(|variable| variable.port));
        let gradients = autodiff::differentiate(graph, &format!("{scope}/gradients"), &[(loss, None)], &sources)?;
        let mut stepper =
            Stepper { writer: Writer::new(graph, scope), optimizer, initializers: Vec::new(), count: None };
        let trained = variables.iter().zip(&gradients).filter(|(_, parts)| !parts.is_empty());
        let trained = trained
            .map(|(variable, parts)| Ok((variable, stepper.total(variable, parts)?)))
            .collect::<Result<Vec<_>>>()?;
        let loss_name = &stepper.writer.graph.node(loss.node).name;
        require!(
            !trained.is_empty(),
            "'{loss_name}' has no gradient by any of the {} variables to train",
            variables.len()
        )?;
        stepper.finish(loss, &trained)
    })
}

fn chosen(graph: &Graph, listed: Option<&[Port]>) -> Result<Vec<GraphVariable>> {
    let Some(listed) = listed else { return Ok(GraphVariable::trainable(graph).collect()) };
    let mut seen = HashSet::default();
    let variable = |port: &Port| {
        let (variable, node) = (GraphVariable::at(graph, port.node), graph.node(port.node));
        let variable = variable
            .filter(|variable| variable.port == *port && (variable.dtype.is_float() || variable.dtype.is_complex()));
        variable.ok_or_else(|| invalid!("'{}' ({}) is not a variable of floats", node.name, node.op.name()))
    };
    listed.iter().filter(|&&port| seen.insert(port)).map(variable).collect()
}

struct Stepper<'a> {
    writer: Writer<'a>,
    optimizer: &'a Optimizer,
    initializers: Vec<NodeId>,
    /// For Adam, the number of this step, from 1.
    count: Option<Port>,
}

/// The optimizer's settings, as tensors of one dtype.
#[derive(Clone, Copy)]
struct Settings<'a> {
    optimizer: &'a Optimizer,
    dtype: DType,
    count: Option<Port>,
}

impl Settings<'_> {
    /// Zero if the optimizer has no such setting.
    fn get<'s>(self, sketch: &'s Sketch<'s>, name: &str) -> Expr<'s> {
        match self.optimizer.get(name).unwrap_or(Setting::Number(0.0)) {
            // Rounded to one, a rate of decay would stop all learning.
            Setting::Number(number) if self.dtype == DType::BF16 && is_decay_rate(name) => {
                sketch.scalar(number.min(255.0 / 256.0), self.dtype)
            }
            Setting::Number(number) => sketch.scalar(number, self.dtype),
            Setting::Tensor(port) => sketch.symbol(port.into()).cast(self.dtype),
        }
    }

    fn all<'s>(self, sketch: &'s Sketch<'s>, names: &[&str]) -> Vec<Expr<'s>> {
        names.iter().map(|name| self.get(sketch, name)).collect()
    }

    /// Adam's two betas, each to the power of the step's number.
    fn powers<'s>(self, sketch: &'s Sketch<'s>) -> [Expr<'s>; 2] {
        let count = sketch.symbol(self.count.expect("Adam counts its steps").into()).cast(self.dtype);
        ["beta_1", "beta_2"].map(|beta| self.get(sketch, beta).op("Pow", count))
    }
}

impl<'a> Stepper<'a> {
    fn total(&mut self, variable: &GraphVariable, parts: &Parts) -> Result<Gradient> {
        Sketch::on(&mut self.writer, |sketch| {
            let Some([indices, values]) = sketch.rows(parts) else {
                return Ok(Gradient {
                    values: sketch.dense(parts, sketch.symbol(variable.port.into())).build()?.into(),
                    indices: None,
                });
            };
            let [distinct, places] = indices.op("Unique", ()).outputs();
            let values = values.op("UnsortedSegmentSum", (places, distinct.op("Size", ())));
            Ok(Gradient { values: values.build()?.into(), indices: Some(distinct.build()?.into()) })
        })
    }

    fn finish(mut self, loss: Port, trained: &[(&GraphVariable, Gradient)]) -> Result<TrainingStep> {
        let counter = matches!(self.optimizer.kind.method, Method::Adam).then(|| self.add_counter()).transpose()?;
        let slots = trained.iter().map(|(variable, _)| self.add_slots(variable)).collect::<Result<Vec<_>>>()?;
        let initializers = std::mem::take(&mut self.initializers);
        let initializer = self.writer.group("initialize", initializers)?;
        self.writer.graph.annotate(initializer, INITIALIZER, true);

        // No variable changes until the loss and every gradient have been computed from the old values.
        let computed = trained.iter().map(|(_, gradient)| gradient.values).chain([loss]).chain(self.count);
        let gate = self.writer.group("computed", computed.map(|port| port.node).collect())?;
        let (mut updates, scope) = (Vec::new(), self.writer.scope.clone());
        self.writer.awaited = vec![gate];
        if let Some(counter) = counter {
            updates.push(self.writer.effect(|sketch| {
                counter.op(sketch, ["AssignAddVariableOp", "AssignAdd"], sketch.scalar(1.0, DType::I64))
            })?);
        }
        for (&(variable, gradient), slots) in trained.iter().zip(slots) {
            self.writer.scope = format!("{scope}/{}", self.writer.graph.node(variable.port.node).name);
            self.writer.awaited = vec![gate];
            updates.extend(self.update(variable, &slots, gradient)?);
        }
        self.writer.scope = scope;
        Ok(TrainingStep { step: self.writer.group("step", updates)?, initializer })
    }

    fn add_counter(&mut self) -> Result<GraphVariable> {
        let name = format!("{}/iterations", self.writer.scope);
        let counter = GraphVariable::add_state(self.writer.graph, name, true, DType::I64, PartialShape::SCALAR)?;
        self.initializers.push(self.writer.effect(|sketch| counter.assign(sketch.scalar(0.0, DType::I64)))?);
        self.count = Some(self.writer.value(|sketch| counter.read(sketch) + 1)?);
        Ok(counter)
    }

    fn settings(&self, variable: &GraphVariable) -> Settings<'a> {
        Settings { optimizer: self.optimizer, dtype: variable.dtype, count: self.count }
    }

    fn add_slots(&mut self, variable: &GraphVariable) -> Result<Vec<GraphVariable>> {
        let settings = self.settings(variable);
        let add = |slot: &&str| {
            let name = format!("{}/{}/{slot}", self.writer.scope, self.writer.graph.node(variable.port.node).name);
            let slot = GraphVariable::add_state(
                self.writer.graph,
                name,
                variable.is_resource,
                variable.dtype,
                variable.shape.clone(),
            )?;
            self.initializers.push(self.writer.effect(|sketch| {
                let shape = sketch.symbol(variable.port.into()).shape();
                slot.assign(shape.op("Fill", settings.get(sketch, "initial_accumulator_value")))
            })?);
            Ok(slot)
        };
        self.optimizer.kind.slots.iter().map(add).collect()
    }

    fn update(&mut self, variable: &GraphVariable, slots: &[GraphVariable], gradient: Gradient) -> Result<Vec<NodeId>> {
        let (settings, kind) = (self.settings(variable), self.optimizer.kind);
        if self.optimizer.get("weight_decay").is_some() {
            let decay = self.writer.effect(|sketch| {
                let indices = gradient.indices.map(|indices| sketch.symbol(indices.into()));
                let weights = indices.map_or_else(|| variable.read(sketch), |indices| variable.gather(indices));
                subtract(
                    variable,
                    indices,
                    weights * (settings.get(sketch, "weight_decay") * settings.get(sketch, RATE)),
                )
            })?;
            self.writer.awaited = vec![decay];
        }
        if let (Method::Adam, Some(indices)) = (kind.method, gradient.indices) {
            return sparse_adam(&mut self.writer, settings, [variable, &slots[0], &slots[1]], indices, gradient.values);
        }
        let update = self.writer.effect(|sketch| {
            let (values, indices) =
                (sketch.symbol(gradient.values.into()), gradient.indices.map(|port| sketch.symbol(port.into())));
            let slots = Vec::from_iter(slots.iter().map(|slot| sketch.symbol(slot.port.into())));
            let rate = settings.get(sketch, RATE);
            match kind.method {
                Method::Descent if indices.is_some() => subtract(variable, indices, values * rate),
                Method::Descent => {
                    variable.op(sketch, ["ResourceApplyGradientDescent", "ApplyGradientDescent"], (rate, values))
                }
                Method::Adam => {
                    let others =
                        (settings.powers(sketch), rate, settings.all(sketch, &["beta_1", "beta_2", "epsilon"]));
                    variable.op(sketch, ["ResourceApplyAdam", "ApplyAdam"], (slots, others, values))
                }
                Method::Ops { dense, sparse, before, after } => {
                    let inputs = (
                        slots,
                        settings.all(sketch, before),
                        values,
                        Vec::from_iter(indices),
                        settings.all(sketch, after),
                    );
                    let update = variable.op(sketch, if indices.is_some() { sparse } else { dense }, inputs);
                    if kind.name == "nesterov" { update.with("use_nesterov", true) } else { update }
                }
            }
        })?;
        Ok(vec![update])
    }
}

/// Takes `amount` from a variable, or from its rows at `indices`.
fn subtract<'s>(variable: &GraphVariable, indices: Option<Expr<'s>>, amount: Expr<'s>) -> Expr<'s> {
    match indices {
        Some(indices) => variable.op(amount.sketch, ["ResourceScatterSub", "ScatterSub"], (indices, amount)),
        None => variable.op(amount.sketch, ["AssignSubVariableOp", "AssignSub"], amount),
    }
}

/// Adam on some rows. The moments of the others do not decay, so a step costs what its batch costs.
fn sparse_adam(
    writer: &mut Writer,
    settings: Settings,
    [variable, first, second]: [&GraphVariable; 3],
    indices: Port,
    values: Port,
) -> Result<Vec<NodeId>> {
    let (mut updates, mut moments) = (Vec::new(), Vec::new());
    for (slot, beta, is_squared) in [(first, "beta_1", false), (second, "beta_2", true)] {
        let moment = writer.value(|sketch| {
            let (old, values) = (slot.gather(sketch.symbol(indices.into())), sketch.symbol(values.into()));
            old + (if is_squared { values * values } else { values } - old) * (1.0 - settings.get(sketch, beta))
        })?;
        let inputs = [indices, moment].map(Into::into);
        updates.push(writer.effect(|sketch| {
            slot.op(sketch, ["ResourceScatterUpdate", "ScatterUpdate"], inputs.map(|input| sketch.symbol(input)))
        })?);
        moments.push(moment);
    }
    updates.push(writer.effect(|sketch| {
        let [indices, mean, square] = [indices, moments[0], moments[1]].map(|port| sketch.symbol(port.into()));
        let [first_power, second_power] = settings.powers(sketch);
        let rate = settings.get(sketch, RATE) * (1.0 - second_power).op("Sqrt", ()) / (1.0 - first_power);
        subtract(variable, Some(indices), mean * rate / (square.op("Sqrt", ()) + settings.get(sketch, "epsilon")))
    })?);
    Ok(updates)
}
