//! IR text is refused, or is printed as text that reads back the same.

#![no_main]

use kerngrad_ir::Module;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(module) = text.parse::<Module>() {
        let printed = format!("{module:#}");
        assert_eq!(format!("{:#}", printed.parse::<Module>().unwrap()), printed);
    }
});
