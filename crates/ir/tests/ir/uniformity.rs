use kerngrad_ir::analysis::Level::{self, *};
use kerngrad_ir::analysis::Uniformity;
use kerngrad_ir::{Function, Nesting};

/// The level of `%it` in a kernel with this body, and that of the control where it is defined.
fn levels(kind: &str, body: &str) -> (Level, Level) {
    let text = format!(
        "{kind} k(%in: *global i64 const restrict, %out: *global i64 restrict, %n: i64) {{
           var %own: *private [4 x i64]
           var %tile: *local [4 x i64]
           %l: i64 = local_id.0
           %group: i64 = group_id.0
           %some: bool = lt %l, %n
           {}
         }}",
        body.replace("; ", "\n").replace('{', "{\n").replace('}', "\n}")
    );
    let f: Function = text.parse().unwrap();
    let mut results = f.walk(f.body).into_iter().flat_map(|inst| f[inst].results.clone());
    let it = results.find(|&value| f[value].name.as_deref() == Some("it")).unwrap();
    let uniformity = Uniformity::of(&f);
    (uniformity.value(it), uniformity.control(Nesting::of(&f).home(&f, it)))
}

#[test]
fn values_are_as_uniform_as_all_that_decides_them() {
    for (body, level) in [
        ("%it: i64 = add %n, 1:i64", Launch),
        ("%it: i64 = add %n, %group", WorkGroup),
        ("%it: i32 = sub_group_id", SubGroup),
        ("%it: i64 = add %group, %l", Varying),
        ("%it: i64 = if %some { yield %n } else { yield 0:i64 }", Varying),
        ("%it: i64 = for 0:i64, %n, 1:i64, %n (%i: i64, %c: i64) { yield %i }", Launch),
        ("%it: i64 = for 0:i64, %l, 1:i64, %n (%i: i64, %c: i64) { yield %i }", Varying),
        (
            "%it: i64 = loop %n (%c: i64) { %next: i64 = add %c, 1:i64; %go: bool = lt %c, %l; yield %go, %next }",
            Varying,
        ),
        ("%it: i64 = work_group.reduce.add %l", WorkGroup),
        ("%it: i64 = sub_group.broadcast %l, 0:i32", SubGroup),
        ("%it: i64 = work_group.inclusive_scan.add %n", Varying),
        ("%it: i64 = atomic.add %out, 1:i64", Varying),
    ] {
        assert_eq!(levels("kernel", body).0, level, "{body}");
    }
    assert_eq!(levels("function", "%it: i64 = add %n, 1:i64").0, Varying);
}

#[test]
fn loads_are_as_uniform_as_the_memory() {
    for (body, level) in [
        ("%it: i64 = load %in", Launch),
        ("%it: i64 = load.volatile %in", Varying),
        ("%it: i64 = load %out; store %out, %l", WorkGroup),
        ("%it: i64 = load %out; %old: i64 = atomic.add %out, %l", Varying),
        ("if %some { store %tile, %l }; barrier.local; %it: i64 = load %tile", WorkGroup),
        ("store %own, %n; %it: i64 = load %own", Launch),
        ("store %own, %l; %it: i64 = load %own", Varying),
        ("store %own, 0:i64; if %some { store %own, %n }; %it: i64 = load %own", Varying),
        ("%p: *private = offset.8 %own, %l; store %p, %n; %it: i64 = load %own", Varying),
    ] {
        assert_eq!(levels("kernel", body).0, level, "{body}");
    }
}

#[test]
fn control_is_as_uniform_as_the_branches_and_exits_around() {
    for (body, levels_there) in [
        ("if %some { %it: i64 = add %n, %n }", (Launch, Varying)),
        ("for 0:i64, %group, 1:i64 (%i: i64) { %it: i64 = add %i, %n }", (Launch, WorkGroup)),
        ("for.descending 0:i64, %l, 1:i64 (%i: i64) { %it: i64 = add %i, %n }", (Varying, Varying)),
        ("loop { %it: i64 = add %n, %n; yield %some }", (Launch, Varying)),
    ] {
        assert_eq!(levels("kernel", body), levels_there, "{body}");
    }
}
