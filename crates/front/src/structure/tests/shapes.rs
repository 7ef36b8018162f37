//! Common statements must come out as they were written.

use super::*;

/// Blocks are separated by `;` and list their targets. One that starts with `_` is empty.
fn outline(graph: &str) -> String {
    let sketch = |block: &str| Sketch {
        targets: block.split_whitespace().filter_map(|word| word.parse().ok()).collect(),
        is_empty: block.contains('_'),
        uses: None,
    };
    let f = build(&graph.split(';').map(sketch).collect::<Vec<_>>(), false).unwrap();
    assert_eq!(f.variables(), []);
    outline_region(&f, f.body)
}

/// Calls appear as their block's number, and any result of an `If` or `Loop` as `flag`.
fn outline_region(f: &Function, region: Region) -> String {
    let name = |value: Value| match f.as_bool(value) {
        Some(truth) => truth.to_string(),
        None => f[value].name.as_deref().unwrap_or("flag").into(),
    };
    let statement = |&inst: &Inst| {
        let arm = |index: usize| outline_region(f, f[inst].regions[index]);
        match &f[inst].op {
            Op::Call(block) => Some(block.to_string()),
            Op::If => Some(format!("if {} {{{}}} {{{}}}", name(f[inst].args[0]), arm(0), arm(1))),
            Op::Loop => Some(format!("loop {{{}}}", arm(0))),
            _ => None,
        }
    };
    let yields = f[region].yields.iter().map(|&value| format!("^{}", name(value)));
    f[region].insts.iter().filter_map(statement).chain(yields).collect::<Vec<_>>().join(" ")
}

#[test]
fn branches_need_no_flags() {
    assert_eq!(outline("1 2; 3; 3;"), "0 if c0 {1} {2} 3");
    assert_eq!(outline("1 2; _ 3; 3; _"), "0 if c0 {} {2}");
    assert_eq!(outline("1 3; 2 3; 3;"), "0 if c0 {1 if c1 {2} {}} {} 3");
}

#[test]
fn short_circuits_make_one_condition() {
    assert_eq!(outline("1 3; 2 3; 4; 4;"), "0 if c0 {1 ^c1} {^false} if flag {2} {3} 4");
    assert_eq!(outline("2 1; 2 3; 3;"), "0 if c0 {^true} {1 ^c1} if flag {2} {} 3");
}

#[test]
fn a_plain_loop_repeats_on_its_own_condition() {
    assert_eq!(outline("1; 2 4; 3; 1;"), "0 loop {1 if c1 {2 3} {} ^c1} 4");
    let with_continue = outline("1; 2 6; 3 4; _ 5; 5; 1;");
    assert_eq!(with_continue, "0 loop {1 if c1 {2 if c2 {} {4} 5} {} ^c1} 6");
}

#[test]
fn loops_that_start_together_stay_apart() {
    assert_eq!(
        outline("_ 1; 2 3; 1; 0 4;"),
        "loop {loop {1 if c1 {2} {} ^c1} 3 if c3 {} {} ^c3} 4"
    );
}

#[test]
fn break_costs_one_flag() {
    assert_eq!(
        outline("1; 2 5; 4 3; _ 5; 1;"),
        "0 loop {1 if c1 {2 if c2 {4} {} ^c2} {^false} ^flag} 5"
    );
}

#[test]
fn the_code_of_an_exit_runs_after_the_loop() {
    assert_eq!(
        outline("1; 2 5; 4 3; ; 1;"),
        "0 loop {1 if c1 {2 if c2 {4 ^false} {^true} ^c2 ^flag} {^false ^false} ^flag ^flag} \
         if flag {3} {5}"
    );
}
