//! A quick pass of each fuzz target, on the same inputs every time.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use tenrill::checkpoint::Reader;
use tenrill::error::Code;
use tenrill::proto::{GraphDef, Message, text};
use tenrill_fuzz::{contained, mutate_bytes, mutate_graph, mutate_saved_model};

fn model(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/models").join(path)
}

/// Gives `target` the seed, which it must accept, and then mutants of it.
fn survives(target: fn(&[u8]) -> bool, seed: &[u8], rounds: usize, mutate: fn(&[u8], &mut Rng) -> Vec<u8>) {
    assert!(target(seed));
    let mut random = Rng::with_seed(0);
    for _ in 0..rounds {
        target(&(0..random.u8(1..4)).fold(seed.to_vec(), |bytes, _| mutate(&bytes, &mut random)));
    }
}

#[test]
fn every_kernel_survives_arbitrary_inputs() {
    let (registry, mut random, mut ran) = (tenrill::ops::registry(), Rng::with_seed(0), 0);
    for op in registry.implementations() {
        let signature = &registry.get(op.name).unwrap().signature;
        let mut has_run = false;
        for _ in 0..40 {
            let Some(graph) = contained(|| tenrill_fuzz::single_node(&mut random, signature)) else { continue };
            if tenrill_fuzz::graph_def(&graph) {
                has_run = true;
                (0..3)
                    .filter_map(|_| mutate_graph(&graph, &mut random))
                    .for_each(|graph| _ = tenrill_fuzz::graph_def(&graph));
            }
        }
        ran += usize::from(has_run);
    }
    assert!(ran > 300, "only {ran} ops got valid inputs");
}

#[test]
fn a_model_survives_changes() {
    let file = fs::read(model("counter/saved_model.pb")).unwrap();
    survives(tenrill_fuzz::saved_model, &file, 1000, mutate_bytes);
    survives(tenrill_fuzz::saved_model, &file, 500, |bytes, random| mutate_saved_model(bytes, random).unwrap());
}

#[test]
fn op_definitions_survive_changes() {
    let seed = b"Sum; in x: N * T; out y: Ref(T); attr N: int >= 1; attr T: {float, half} = DT_FLOAT; \
                 attr mode: {'a', 'b'} = 'a'; attr sizes: list(shape) = []\nN = 2, mode = 'b'";
    survives(tenrill_fuzz::op_spec, seed, 20_000, mutate_bytes);
}

#[test]
fn examples_survive_changes() {
    let seed = b"\x0a\x2e\x0a\x11\x0a\x01a\x12\x0c\x12\x0a\x0a\x08\0\0\x80?\0\0\0@\x0a\x0b\x0a\x01b\x12\x06\x1a\x04\x0a\x02\x03\x04\
                 \x0a\x0c\x0a\x01c\x12\x07\x0a\x05\x0a\x03abc";
    survives(tenrill_fuzz::example, seed, 20_000, mutate_bytes);
}

#[test]
fn checkpoints_survive_changes() {
    survives(
        tenrill_fuzz::checkpoint,
        &tenrill_fuzz::checkpoint_input(&model("counter/variables/variables")),
        3000,
        mutate_bytes,
    );
}

#[test]
fn a_damaged_checkpoint_never_gives_wrong_weights() {
    let (folder, source) = (tempfile::tempdir().unwrap(), model("counter/variables/variables"));
    let read_all = |prefix: &Path| {
        let reader = Reader::open(prefix)?;
        reader.names().into_iter().map(|name| reader.read(name, b"")).collect::<Result<Vec<_>, _>>()
    };
    let (prefix, weights) = (folder.path().join("copy"), read_all(&source).unwrap());
    let files = ["index", "data-00000-of-00001"]
        .map(|suffix| (prefix.with_extension(suffix), fs::read(source.with_extension(suffix)).unwrap()));
    for (path, whole) in &files {
        files.iter().for_each(|(path, whole)| fs::write(path, whole).unwrap());
        let flipped = (0..8 * whole.len()).map(|bit| {
            let mut bytes = whole.clone();
            bytes[bit / 8] ^= 1 << (bit % 8);
            bytes
        });
        for damaged in flipped.chain((0..whole.len()).map(|length| whole[..length].to_vec())) {
            fs::write(path, &damaged).unwrap();
            match read_all(&prefix) {
                // The table's footer has bytes that mean nothing.
                Ok(found) => assert!(found == weights && damaged.len() == whole.len()),
                Err(error) => assert_eq!(error.code(), Code::DataLoss, "{error}"),
            }
        }
    }
}

#[test]
fn an_empty_tensor_may_have_a_vast_axis() {
    let text = r#"
        node { name: "x" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "value" value {
            tensor { dtype: DT_FLOAT tensor_shape { dim { size: 0 } dim { size: SIZE } } } } } }
        node { name: "y" op: "SoftmaxCrossEntropyWithLogits" input: ["x", "x"]
            attr { key: "T" value { type: DT_FLOAT } } }"#;
    let runs = |size: i64| {
        let graph: GraphDef = text::parse(&text.replace("SIZE", &size.to_string())).unwrap();
        tenrill_fuzz::graph_def(&graph.encode_to_vec())
    };
    assert!(runs((1 << 56) - 1) && !runs(i64::MAX));
}
