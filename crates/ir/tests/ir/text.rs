use kerngrad_ir::*;

const EVERYTHING: &str = include_str!("everything.ir");

#[test]
fn every_construct_round_trips() {
    let module: Module = EVERYTHING.parse().unwrap();
    assert_eq!(format!("{module:#}"), EVERYTHING);
    assert!(!module.to_string().contains('@'));
}

#[test]
fn the_manual_shows_what_is_printed() {
    let manual = include_str!("../../../../docs/ir.md");
    let example = manual.split("```").nth(1).unwrap().strip_prefix("text\n").unwrap();
    assert_eq!(example.parse::<Module>().unwrap().to_string(), example);
}

#[test]
fn no_two_tables_share_a_name() {
    let mut f = Function::new("f", false);
    let body = f.body;
    let mut b = Builder::new(&mut f, body);
    let (int, float) = (b.int(Type::I32.with_lanes(4), 1), b.float(Type::F32.with_lanes(4), 1.0));
    for &function in MathFn::ALL {
        let operand = |i| if function.int_operand() == Some(i) { int } else { float };
        b.math(function, &(0..function.arity()).map(operand).collect::<Vec<_>>());
    }
    for &op in IntOp::ALL {
        b.int_op(op, &vec![int; op.arity()]);
    }
    Predicate::ALL.iter().for_each(|&predicate| _ = b.compare(predicate, int, int));
    LaunchQuery::ALL.iter().for_each(|&query| _ = b.launch(query, 1));
    GroupQuery::ALL.iter().for_each(|&query| _ = b.group(query));
    let ops = |f: &Function| f.walk(f.body).iter().map(|&i| f[i].op.clone()).collect::<Vec<_>>();
    assert_eq!(ops(&f.to_string().parse().unwrap()), ops(&f));
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, message) in [
        ("kerngrad-ir 2", "line 1: expected format version 1, found `2`"),
        ("kerngrad-ir 1\nkernel k() {\nfrob\n}", "line 3: unknown operation `frob`"),
        ("kerngrad-ir 1\nkernel k() {\nbarrier.up\n}", "line 3: unknown operation `barrier.up`"),
        ("kerngrad-ir 1\nkernel k() {\nforget %x\n}", "line 3: this value is not defined"),
        ("kerngrad-ir 1\nkernel k(%x: f32x5) {}", "line 2: expected a type, found `f32x5`"),
        ("kerngrad-ir 1\nfile \"a", "line 2: malformed string"),
    ] {
        assert_eq!(text.parse::<Module>().unwrap_err().to_string(), message);
    }
}

#[test]
fn damaged_text_is_refused_or_round_trips() {
    let mut rng = fastrand::Rng::with_seed(1);
    let original: Vec<char> = EVERYTHING.chars().collect();
    for _ in 0..1000 {
        let mut chars = original.clone();
        let (to, from, length) =
            (rng.usize(..chars.len()), rng.usize(..chars.len()), rng.usize(..6));
        let end = (to + rng.usize(..6)).min(chars.len());
        chars.splice(to..end, original[from..].iter().take(length).copied());
        if let Ok(module) = String::from_iter(chars).parse::<Module>() {
            let printed = format!("{module:#}");
            assert_eq!(format!("{:#}", printed.parse::<Module>().unwrap()), printed);
        }
    }
}

#[test]
fn nesting_is_bounded() {
    let nested =
        |depth| format!("kernel k() {{{}{}}}", "if true {".repeat(depth), "}".repeat(depth));
    assert!(nested(MAX_NESTING).parse::<Function>().is_ok());
    let layout = format!("kernel k(%x: *global {}", "[1 x ".repeat(100_000));
    for text in [nested(100_000), layout] {
        assert!(text.parse::<Function>().unwrap_err().message.contains("too deeply"));
    }
}
