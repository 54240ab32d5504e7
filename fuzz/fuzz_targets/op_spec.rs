#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    tenrill_fuzz::op_spec(bytes);
});
