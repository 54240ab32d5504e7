//! Op definitions and `tf.Example`.

use std::sync::LazyLock;

use tenrill::graph::{Graph, ImportOptions, Port};
use tenrill::op::Signature;
use tenrill::op::spec::{self, Clause};
use tenrill::proto::{self, OpDef};
use tenrill::session::{Request, RunOptions, Session, SharedGraph};
use tenrill::tensor::{TString, Tensor};

use crate::{contained, graphs};

/// Reads the bytes in each form that an op's definition has. Returns whether they are a valid one in text.
pub fn op_spec(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let (definition, attrs) = text.split_once('\n').unwrap_or((&text, ""));
    let check = |def: OpDef| {
        let signature = Signature::new(def)?;
        _ = (signature.to_string(), spec::parse_attrs(&signature, attrs));
        Ok(())
    };
    contained(|| check(proto::decode("OpDef", bytes)?));
    contained(|| {
        let mut def = OpDef { name: "Custom".into(), ..OpDef::default() };
        let kinds = [Clause::Attribute, Clause::Input, Clause::Output].into_iter().cycle();
        kinds.zip(text.lines()).try_for_each(|(kind, line)| spec::add_clause(&mut def, kind, line))?;
        check(spec::finish(def))
    });
    contained(|| check(spec::parse_op(definition)?)).is_some()
}

/// Parses the features `a` to `c` in every way that the two ops have.
static PARSER: LazyLock<Session> = LazyLock::new(|| {
    let (mut graph, text) = (Graph::new(tenrill::ops::registry()), include_str!("examples.pbtxt"));
    graph.import(proto::text::parse(text).unwrap(), &ImportOptions::default()).unwrap();
    Session::new(SharedGraph::new(graph.into()), graphs::options())
});

/// Returns whether the bytes are an Example or a SequenceExample that has the expected types.
pub fn example(bytes: &[u8]) -> bool {
    let port = |name: &str| PARSER.graph().read().port(name).unwrap();
    let batch = Tensor::vector(&[bytes, &[], bytes].map(TString::new)).unwrap();
    let parses = |name: &&str| {
        let (feeds, fetches): ([Port; 1], [Port; 1]) = ([port("serialized")], [port(name)]);
        let request = Request { feeds: &feeds, fetches: &fetches, targets: &[] };
        contained(|| PARSER.fetch(request, &[&batch], &RunOptions::default())).is_some()
    };
    ["lists", "dense", "sequences"].into_iter().filter(parses).count() > 0
}
