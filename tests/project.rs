//! Checks of the source tree: the generated files are current, and modules depend one way.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tenrill::op::Gradient;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// With `TENRILL_UPDATE` set, rewrites the file instead.
fn assert_current(file: &str, contents: &str) {
    if env::var_os("TENRILL_UPDATE").is_some() {
        fs::write(root().join(file), contents).unwrap();
    }
    assert!(fs::read_to_string(root().join(file)).unwrap() == contents, "{file} is out of date: run `make generated`");
}

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file(root().join("cbindgen.toml")).unwrap();
    let bindings =
        cbindgen::Builder::new().with_config(config).with_src(root().join("src/capi/mod.rs")).generate().unwrap();
    let mut header = Vec::new();
    bindings.write(&mut header);
    assert_current("include/tenrill.h", str::from_utf8(&header).unwrap());
}

#[test]
fn the_list_of_ops_is_current() {
    let mut page = String::from(
        "# Ops\n\nThe ops that Tenrill can run. `make generated` writes this page from the registry.\n\n\
         A graph may hold any of TensorFlow's 1,626 public ops. A run that needs one that is not listed here, or a dtype \
         that its kernel lacks, fails with `TF_UNIMPLEMENTED` before it starts, and names all such ops. \
         `TNR_OpSummary` gives an op's signature. Ops in *italics* are element-wise, and fuse with their neighbours.\n\n\
         A ∂ marks an op that has a gradient, and a ∅ one at which a gradient ends, as in TensorFlow's Python. Gradients \
         pass by ops whose results are integers, booleans or strings; at any other op they are an error.\n",
    );
    for (title, family) in tenrill::ops::FAMILIES {
        let mut ops: Vec<_> = family.iter().copied().flatten().collect();
        ops.sort_by_key(|op| op.name);
        let names = ops.iter().map(|op| {
            let mark = match op.gradient {
                Gradient::Rule(_) | Gradient::Structural => " ∂",
                Gradient::Stops => " ∅",
                Gradient::Missing => "",
            };
            if op.formula.is_some() { format!("*{}*{mark}", op.name) } else { format!("{}{mark}", op.name) }
        });
        page += &format!("\n## {title} ({})\n\n{}\n", ops.len(), names.collect::<Vec<_>>().join(",\n"));
    }
    assert_current("docs/ops.md", &page);
}

#[test]
fn every_exported_function_is_called_by_a_c_test() {
    let read = |file: PathBuf| fs::read_to_string(file).unwrap();
    let folders = ["tests/c", "tests/c/api", "tests/c/own"].map(|folder| root().join(folder).read_dir().unwrap());
    let tests: String = folders
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
        .map(read)
        .collect();
    let words: HashSet<_> = tests.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let sources: String = rust_files(&root().join("src/capi")).into_iter().map(read).collect();
    let exports = sources
        .split("#[unsafe(no_mangle)]")
        .skip(1)
        .map(|item| item.split(['(', '<']).next().unwrap().rsplit(' ').next().unwrap());
    assert_eq!(exports.filter(|name| !words.contains(name)).collect::<Vec<_>>(), [""; 0]);
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => Some(path.with_extension("rs")).filter(|file| file.exists()).into_iter().collect(),
    }
}

#[test]
fn each_module_uses_only_those_above_it() {
    let declarations = fs::read_to_string(root().join("src/lib.rs")).unwrap();
    let modules: Vec<_> =
        declarations.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).collect();
    for (position, module) in modules.iter().enumerate() {
        let files = rust_files(&root().join("src").join(module));
        assert!(!files.is_empty(), "{module} has no source");
        for file in files {
            let source = fs::read_to_string(&file).unwrap();
            for path in source.split("crate::").skip(1) {
                let group = path.strip_prefix('{').and_then(|group| group.split('}').next());
                let used =
                    group.unwrap_or_else(|| path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap());
                let later = used.split(',').find(|used| modules[position + 1..].contains(&used.trim()));
                assert_eq!(later, None, "{} uses a module below its own", file.display());
            }
        }
    }
}
