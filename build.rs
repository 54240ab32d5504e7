//! Generates the protobuf types and the signature index, and sets the shared library's link options.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use prost::Message;
use prost_types::DescriptorProto;
use prost_types::field_descriptor_proto::Type;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SIGNATURES: &str = "src/op/signatures.txt";

/// Fields that stay encoded until someone needs them, so that loading skips most of a model.
const LAZY_FIELDS: [(&str, &str); 4] = [
    ("FunctionDefLibrary", "function"),
    ("MetaGraphDef", "graph_def"),
    ("MetaInfoDef", "stripped_op_list"),
    ("SavedModel", "meta_graphs"),
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=proto");
    println!("cargo::rerun-if-changed={SIGNATURES}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    generate_messages(&out)?;
    index_signatures(&out)?;
    set_link_options(&out)
}

fn generate_messages(out: &Path) -> Result<()> {
    let mut files = fs::read_dir("proto")?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    let mut schema = protox::compile(files, ["proto"])?;
    schema.file.iter_mut().for_each(|file| file.source_code_info = None);
    fs::write(out.join("schema.bin"), schema.encode_to_vec())?;
    schema.file.iter_mut().flat_map(|file| &mut file.message_type).for_each(make_cheap_to_decode);
    fs::write(out.join("decoded_schema.bin"), schema.encode_to_vec())?;
    prost_build::Config::new()
        .bytes(["."])
        .enable_type_names()
        .prost_types_path("::prost_reflect::prost_types")
        .boxed(".tensorflow.AttrValue.value.list")
        .boxed(".tensorflow.AttrValue.value.tensor")
        .compile_fds(schema)?;
    Ok(())
}

/// Turns maps into lists of entries, and lazy or opaque messages into bytes. The wire format stays the same.
fn make_cheap_to_decode(message: &mut DescriptorProto) {
    message.options = None;
    let name = message.name().to_owned();
    for field in &mut message.field {
        if field.type_name() == ".tensorflow.Opaque" || LAZY_FIELDS.contains(&(&name, field.name())) {
            field.set_type(Type::Bytes);
            field.type_name = None;
        }
    }
    message.nested_type.iter_mut().for_each(make_cheap_to_decode);
}

/// Lists where each line starts and where its op's name ends. Offsets, unlike pointers, need no work at load time.
fn index_signatures(out: &Path) -> Result<()> {
    let (mut index, mut start) = (String::from("&["), 0);
    for line in fs::read_to_string(SIGNATURES)?.split_inclusive('\n') {
        if !line.starts_with('#') {
            write!(index, "({start}, {}),", start + line.find([';', '\n']).unwrap_or(line.len()))?;
        }
        start += line.len();
    }
    Ok(fs::write(out.join("signature_index.rs"), index + "]")?)
}

fn set_link_options(out: &Path) -> Result<()> {
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        // Pool threads outlive `dlclose`, so the code they run must too.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libtenrill.so,-z,nodelete");
    }
    // Binaries linked against libtensorflow ask for these symbol versions. Only lld, the default linker of this
    // target, takes a second version script.
    if env::var("TARGET")? == "x86_64-unknown-linux-gnu" {
        let script = out.join("versions.map");
        fs::write(&script, "VERS_1.0 {};\ntensorflow {};\n")?;
        println!("cargo::rustc-cdylib-link-arg=-Wl,--version-script={}", script.display());
        // Many kernels compile to the same code for several dtypes.
        println!("cargo::rustc-link-arg=-Wl,--icf=all");
    }
    Ok(())
}
