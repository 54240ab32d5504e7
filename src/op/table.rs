//! The signatures of TensorFlow's public ops, as text that `build.rs` indexes.

const TEXT: &str = include_str!("signatures.txt");
/// Where each line starts and its name ends, sorted by name.
const INDEX: &[(u32, u32)] = include!(concat!(env!("OUT_DIR"), "/signature_index.rs"));

pub const COUNT: usize = INDEX.len();

pub fn find(name: &str) -> Option<usize> {
    let name_at = |&(start, end): &(u32, u32)| TEXT.as_bytes()[start as usize..end as usize].iter().copied();
    INDEX.binary_search_by(|entry| name_at(entry).cmp(name.bytes())).ok()
}

pub fn name(index: usize) -> &'static str {
    &TEXT[INDEX[index].0 as usize..INDEX[index].1 as usize]
}

pub fn spec(index: usize) -> &'static str {
    TEXT[INDEX[index].0 as usize..].lines().next().unwrap_or_default()
}
