//! Names and prose that generators of bindings lay over op definitions.

use foldhash::HashMap;

use crate::error::{Result, joined};
use crate::proto::api_def::{Arg, Attr, Endpoint, Visibility};
use crate::proto::op_def::{ArgDef, AttrDef};
use crate::proto::{self, ApiDef, ApiDefs, OpDef};

pub struct ApiDefMap(HashMap<String, ApiDef>);

impl ApiDefMap {
    pub fn new(ops: Vec<OpDef>) -> Self {
        let argument = |ArgDef { name, description, .. }| Arg { rename_to: name.clone(), name, description };
        let attribute = |AttrDef { name, default_value, description, .. }| Attr {
            rename_to: name.clone(),
            name,
            default_value,
            description,
        };
        let plain = |op: OpDef| ApiDef {
            visibility: Visibility::Visible.into(),
            endpoint: vec![Endpoint { name: op.name.clone(), ..Endpoint::default() }],
            arg_order: op.input_arg.iter().map(|input| input.name.clone()).collect(),
            in_arg: op.input_arg.into_iter().map(argument).collect(),
            out_arg: op.output_arg.into_iter().map(argument).collect(),
            attr: op.attr.into_iter().map(attribute).collect(),
            graph_op_name: op.name,
            summary: op.summary,
            description: op.description,
            ..ApiDef::default()
        };
        Self(ops.into_iter().map(|op| (op.name.clone(), plain(op))).collect())
    }

    pub fn get(&self, op: &str) -> Option<&ApiDef> {
        self.0.get(op)
    }

    /// Applies an `ApiDefs` in text form. Ops that the map lacks are passed over.
    pub fn put(&mut self, text: &str) -> Result<()> {
        for changes in proto::text::parse::<ApiDefs>(&quote_blocks(text))?.op {
            let name = changes.graph_op_name.clone();
            self.0
                .get_mut(&name)
                .map_or(Ok(()), |base| merge(base, changes))
                .map_err(|error| error.within(format_args!("op '{name}'")))?;
        }
        Ok(())
    }
}

/// Turns each `field: <<END`, with the lines up to one that starts with `END`, into an ordinary string.
fn quote_blocks(text: &str) -> String {
    let (mut lines, mut quoted) = (text.lines(), String::new());
    while let Some(line) = lines.next() {
        match line.split_once(':').and_then(|(field, value)| Some((field, value.trim().strip_prefix("<<")?))) {
            Some((field, end)) => {
                let mut rest = "";
                let block = Vec::from_iter(
                    lines.by_ref().take_while(|line| line.strip_prefix(end).map(|after| rest = after).is_none()),
                );
                quoted += &format!("{field}: \"{}\"{rest}\n", block.join("\n").as_bytes().escape_ascii());
            }
            None => quoted.extend([line, "\n"]),
        }
    }
    quoted
}

fn replace_if_set<T: Default + PartialEq>(base: &mut T, change: T) {
    if change != T::default() {
        *base = change;
    }
}

fn merge(base: &mut ApiDef, changes: ApiDef) -> Result<()> {
    let missing = |name: &str| error!(FailedPrecondition, "there is no argument or attribute '{name}'");
    for (known, changed) in [(&mut base.in_arg, changes.in_arg), (&mut base.out_arg, changes.out_arg)] {
        for Arg { name, rename_to, description } in changed {
            let argument = known.iter_mut().find(|argument| argument.name == name).ok_or_else(|| missing(&name))?;
            replace_if_set(&mut argument.rename_to, rename_to);
            replace_if_set(&mut argument.description, description);
        }
    }
    for Attr { name, rename_to, default_value, description } in changes.attr {
        let attribute = base.attr.iter_mut().find(|attribute| attribute.name == name).ok_or_else(|| missing(&name))?;
        replace_if_set(&mut attribute.rename_to, rename_to);
        replace_if_set(&mut attribute.default_value, default_value);
        replace_if_set(&mut attribute.description, description);
    }
    let is_permutation = changes.arg_order.len() == base.arg_order.len()
        && base.arg_order.iter().all(|name| changes.arg_order.contains(name));
    if !changes.arg_order.is_empty() && !is_permutation {
        return Err(error!(FailedPrecondition, "arg_order must hold each of {:?} once", base.arg_order));
    }
    replace_if_set(&mut base.arg_order, changes.arg_order);
    replace_if_set(&mut base.visibility, changes.visibility);
    replace_if_set(&mut base.endpoint, changes.endpoint);
    replace_if_set(&mut base.summary, changes.summary);
    replace_if_set(&mut base.description, changes.description);
    let parts = [&changes.description_prefix, &base.description, &changes.description_suffix];
    base.description = joined(parts.into_iter().filter(|part| !part.is_empty()), "\n");
    Ok(())
}
