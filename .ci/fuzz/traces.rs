#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| de_monitor::fuzzing::traces(bytes));
