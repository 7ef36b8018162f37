//! Operations that only derivatives have, from IR text.

use insta::assert_snapshot;
use kerngrad_ir::Function;

fn after(pass: fn(&mut Function), text: &str) -> Function {
    let mut f: Function = text.parse().unwrap();
    pass(&mut f);
    f
}

#[test]
fn float_identities_are_exact() {
    assert_snapshot!(after(
        kerngrad_opt::simplify,
        "function f(%x: f32, %y: f32) {
           %zero_seed: f32 = scale 0.0:f32, %x
           %constant_seed: f32 = scale 2.0:f32, %x
           %unit_factor: f32 = scale %x, 1.0:f32
           %infinite_factor: f32 = scale %x, inf:f32
           %plus_zero: f32 = add %x, 0.0:f32
           %minus_zero: f32 = add %x, -0.0:f32
           %times_zero: f32 = mul %x, 0.0:f32
           %itself: f32 = sub %y, %y
           %marked: f32 = zero_where true, %y
           return %zero_seed, %constant_seed, %unit_factor, %infinite_factor, %plus_zero, %minus_zero, %times_zero, %itself, %marked
         }"
    ));
}

#[test]
fn private_shadows_become_values() {
    assert_snapshot!(after(
        kerngrad_opt::simplify,
        "kernel k(%x: *global f32, %n: i32) {
           var %shadow: *private f32
           store %shadow, 1.0:f32
           for.descending 0:i32, %n, 1:i32 (%i: i32) {
             %at: *global = offset.4 %x, %i
             %seed: f32 = take %at
             accumulate %shadow, %seed
             accumulate %at, 0.0:f32
           }
           %sum: f32 = take %shadow
           accumulate %x, %sum
         }"
    ));
}

#[test]
fn dead_code_includes_cycles_and_unread_variables() {
    assert_snapshot!(after(
        kerngrad_opt::remove_dead_code,
        r#"kernel k(%x: *global f32, %n: i32) {
           var %tile: *local [4 x f32]
           %sum: f32, %unused: f32 = for 0:i32, %n, 1:i32, 0.0:f32, 1.0:f32 (%i: i32, %a: f32, %b: f32) {
             %next_a: f32 = add %a, 1.0:f32
             %next_b: f32 = mul %b, %a
             store %tile, %next_b
             yield %next_a, %next_b
           }
           for 0:i32, %n, 1:i32 (%j: i32) {
             comment "nothing else is here"
           }
           barrier.local
           store %x, %sum
         }"#
    ));
}

#[test]
fn shared_memory_is_read_again_after_assembly() {
    let f = after(
        kerngrad_opt::simplify,
        r#"function f(%tile: *local f32) {
             %before: f32 = load %tile
             assembly "bar.sync 1, 64;"
             %after: f32 = load %tile
             return %before, %after
           }"#,
    );
    assert_ne!(f[f.body].yields[0], f[f.body].yields[1]);
}
