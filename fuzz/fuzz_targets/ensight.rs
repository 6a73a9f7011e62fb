#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| nrf::fuzzing::files("ensight", input));
