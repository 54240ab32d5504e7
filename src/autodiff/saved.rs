//! The functions that Python saves for `tf.custom_gradient`.
//!
//! The forward code ends in an `IdentityN` of its results and arguments. The function takes the gradient of each of
//! those, and then the tensors that it captured.

use bytes::Bytes;

use super::calls::{call, dense_upstream};
use super::scopes::Scopes;
use super::walk::Site;
use crate::error::Result;
use crate::graph::{Function, Graph};
use crate::op::symbolic::{Part, Parts};
use crate::op::{AttrValue, Attrs};
use crate::proto::node_def::AttrEntry;
use crate::proto::{FunctionDef, Message, NodeDef};

const NODE: &str = "custom_gradient_details";
const CAPTURED_IN: &str = "_captured_in";
const CAPTURED: &str = "_captured";
const ANSWERED: &str = "_answered";

/// What the function's signature does not tell. It is kept on an idle node of the function, and so survives export;
/// Python refuses a function that has attributes of its own which it does not know.
pub struct SavedGradient {
    /// Each captured tensor's function, which is empty for the outermost graph, and its name there.
    pub captures: Vec<(String, String)>,
    /// For each input of the `IdentityN`, whether the function returns a gradient.
    pub answered: Vec<bool>,
}

impl SavedGradient {
    /// The encoded function, with these details.
    pub fn attach_to(&self, function: &[u8]) -> Result<Bytes> {
        let mut attrs = Attrs::default();
        attrs.set(CAPTURED_IN, self.captures.iter().map(|capture| &*capture.0).collect::<AttrValue>());
        attrs.set(CAPTURED, self.captures.iter().map(|capture| &*capture.1).collect::<AttrValue>());
        attrs.set(ANSWERED, self.answered.iter().copied().collect::<AttrValue>());
        let attr = attrs.to_protos(|key, value| AttrEntry { key, value })?;
        let node = NodeDef { name: NODE.into(), op: "NoOp".into(), attr, ..NodeDef::default() };
        // Messages that follow each other are merged.
        let addition = FunctionDef { node_def: vec![node], ..FunctionDef::default() };
        Ok([function, &addition.encode_to_vec()].concat().into())
    }

    fn of(function: &Function, caller: &Graph) -> Result<Self> {
        let body = function.instantiate(caller, &Attrs::default())?.graph;
        let attrs = &body.node(body.require(NODE)?).attrs;
        let (places, names): (Vec<&str>, Vec<&str>) = (attrs.get(CAPTURED_IN)?, attrs.get(CAPTURED)?);
        let captures = places.into_iter().zip(names).map(|(place, name)| (place.into(), name.into())).collect();
        Ok(Self { captures, answered: attrs.get(ANSWERED)? })
    }
}

/// `None` if the graph came without the function for the rule `name`, or without what it needs.
pub fn differentiate(scopes: &mut Scopes, site: Site, name: &str) -> Result<Option<Vec<Parts>>> {
    let Some(function) = scopes.outermost().library.named_gradient(name).cloned() else { return Ok(None) };
    let Ok(SavedGradient { captures, answered }) = SavedGradient::of(&function, scopes.outermost()) else {
        return Ok(None);
    };
    let captures = captures.iter().map(|(function, tensor)| scopes.find(function, tensor)).collect::<Option<Vec<_>>>();
    let fits = answered.iter().filter(|&&is_answered| is_answered).count() == function.op_type.signature.outputs.len();
    let Some(captures) = captures.filter(|_| fits) else { return Ok(None) };
    let inputs = [dense_upstream(scopes, site)?, captures].concat();
    let mut gradients = call(scopes, &function, Attrs::default(), &inputs)?.into_iter().map(Part::Dense);
    Ok(Some(answered.into_iter().map(|is_answered| gradients.by_ref().take(is_answered.into()).collect()).collect()))
}
