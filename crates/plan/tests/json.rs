use kerngrad_plan::{ParseError, Plan};
use serde_json::Value;

const EVERY_STEP: &str = include_str!("data/every_step.json");

#[test]
fn a_plan_is_written_as_it_was_read() {
    let written = Plan::from_json(EVERY_STEP).unwrap().to_json();
    let value = |text| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(value(&written), value(EVERY_STEP));
}

#[test]
fn another_version_is_refused_before_its_steps_are_read() {
    let error = Plan::from_json(r#"{"version": 3, "steps": [{"step": "new"}]}"#).unwrap_err();
    assert!(matches!(error, ParseError::Version(3)), "{error}");
}

#[test]
fn other_text_is_refused() {
    let deep = format!("{}0{}", r#"["add", 1, "#.repeat(10_000), "]".repeat(10_000));
    let deep = EVERY_STEP.replace(r#""bytes": 8"#, &format!(r#""bytes": {deep}"#));
    for text in ["", "{}", &EVERY_STEP.replace("\"clear\"", "\"wipe\""), &deep] {
        assert!(matches!(Plan::from_json(text), Err(ParseError::Malformed(_))));
    }
}

#[test]
fn damaged_text_is_refused_or_round_trips() {
    const ROUNDS: usize = 1000;
    let words = Vec::from_iter(EVERY_STEP.split_inclusive([' ', ',', '[', '{']));
    let extremes = ["", "-1,", "1e99,", "9223372036854775808,", "null,", "\"\\u0000\","];
    let (mut rng, mut read) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..ROUNDS {
        let mut damaged = words.clone();
        let supply = if rng.bool() { &words[..] } else { &extremes };
        damaged[rng.usize(..words.len())] = rng.choice(supply).unwrap();
        if let Ok(plan) = Plan::from_json(&damaged.concat()) {
            assert_eq!(Plan::from_json(&plan.to_json()).unwrap(), plan);
            read += 1;
        }
    }
    assert!(0 < read && read < ROUNDS);
}
