#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dxlate_fuzz::validate(dxlate_fuzz::shader(bytes));
});
