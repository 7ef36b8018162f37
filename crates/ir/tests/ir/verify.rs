use kerngrad_ir::*;

fn refusal(body: &str) -> String {
    let text = format!("kernel k(%p: *global f32, %x: f32, %n: i32, %c: bool) {{\n{body}\n}}");
    text.parse::<Function>().expect_err(body).message
}

#[test]
fn wrong_types_and_counts_are_refused() {
    for body in [
        "%r: f32 = add %x, %n",
        "%r: f32 = add %x",
        "add %x, %x",
        "%r: i32 = div %n, %n",
        "%r: bool = shl %c, %c",
        "%r: f32 = pown %x, %x",
        "%r: f32 = isnan %x",
        "%r: bool = u_lt %x, %x",
        "%r: f32 = select %n, %x, %x",
        "%r: f32x2 = convert %n",
        "%r: f64 = bitcast %n",
        "%r: f32x3 = construct %x, %x",
        "%r: f32 = extract.2 1.0:f32x2",
        "%r: *local = offset.4 %p, %n",
        "%r: *local = cast_space %p",
        "%r: bool = load %p",
        "store.align3 %p, %x",
        "store 0:*constant, %x",
        "accumulate %p, %n",
        "forget %p",
        "%r: f32 = atomic.xor %p, %x",
        "%r: f32 = sub_group.shuffle %x",
        "%r: i64 = global_id.3",
        "if %n {}",
        "%r: f32 = if %c { yield %x }",
        "for %n, %n, 1:i64 (%i: i32) {}",
        "%r: f32 = loop %x (%y: f32) { yield %y }",
    ] {
        assert!(refusal(body).contains("wrong signature"), "{body}");
    }
}

#[test]
fn values_stay_in_their_regions() {
    assert_eq!(
        refusal("if %c { %y: f32 = neg %x }\nstore %p, %y"),
        "invalid IR in `k`: an operand is out of scope in `store %p, %y`"
    );
    let other_arm = "%r: f32 = if %c {\n%y: f32 = neg %x\nyield %y } else { yield %y }";
    assert!(refusal(other_arm).contains("a yielded value is out of scope"));
}

#[test]
fn kernels_neither_return_values_nor_abandon_inside_regions() {
    assert!(refusal("return %x").contains("a kernel returns a value"));
    assert!(refusal("if %c { abandon_if %c }").contains("only a kernel's body"));
}

#[test]
fn an_instruction_has_one_place() {
    let mut f: Function = "kernel k() { barrier.local }".parse().unwrap();
    let body = f.body;
    f[body].insts.extend_from_within(..);
    assert!(verify(&f).unwrap_err().message.contains("placed twice"));
}
