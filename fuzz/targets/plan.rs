//! A plan is refused, or is written as JSON that reads back the same.

#![no_main]

use kerngrad_plan::Plan;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(plan) = Plan::from_json(text) {
        assert_eq!(Plan::from_json(&plan.to_json()).unwrap(), plan);
    }
});
