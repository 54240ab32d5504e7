#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    tenrill_fuzz::graph_def(bytes);
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, room: usize, seed: u32| {
    match tenrill_fuzz::mutate_graph(&data[..size], &mut fastrand::Rng::with_seed(seed.into())) {
        Some(mutant) if mutant.len() <= room => {
            data[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(data, size, room),
    }
});
