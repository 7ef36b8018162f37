//! Each work-item reports its sub-group and lane, so the expected values hold at any sub-group size.

use crate::support::{Built, buffer, numbers, on_every_device, on_every_device_as_itself, parse};

/// Two dimensions, more work-items than emulation has slots, and a partial last sub-group.
const GROUP: [u64; 2] = [20, 15];

fn kernel(name: &str, body: &str) -> kerngrad_ir::Function {
    parse(&format!(
        "kernel {name}(%input: *global i32, %places: *global i32x4, %output: *global i32) {{
          %0: i64 = local_id.1
          %1: i64 = local_size.0
          %2: i64 = mul %0, %1
          %3: i64 = local_id.0
          %id: i64 = add %2, %3
          %group: i32 = sub_group_id
          %lane: i32 = sub_group_local_id
          %size: i32 = sub_group_size
          %groups: i32 = num_sub_groups
          %4: i32x4 = construct %group, %lane, %size, %groups
          %5: *global = offset.16 %places, %id
          store %5, %4
          %6: *global = offset.4 %input, %id
          %x: i32 = load %6
          %row: *global = offset.64 %output, %id
          {body}
        }}"
    ))
}

/// What one work-item sees of a scope.
struct Member {
    values: Vec<i32>,
    own: usize,
    sub_group: i32,
}

/// Runs a kernel, and gives each work-item's view of `scope` with its sixteen results.
fn run(built: &Built, name: &str, scope: &str) -> Vec<(Member, [i32; 16])> {
    let count = (GROUP[0] * GROUP[1]) as usize;
    let mut random = fastrand::Rng::with_seed(2);
    let input: Vec<i32> = (0..count).map(|_| random.i32(-100..100) | 1).collect();
    let inputs = [buffer(&input), buffer(&vec![0; 4 * count]), buffer(&vec![0; 16 * count])];
    let outputs = built.run(name, &inputs, &GROUP, &GROUP);
    let places: Vec<[i32; 4]> = numbers(&outputs[1]);
    let member = |id: usize| {
        let [sub_group, lane, size, groups] = places[id];
        let mut peers: Vec<usize> =
            (0..count).filter(|&other| places[other][0] == sub_group).collect();
        peers.sort_by_key(|&peer| places[peer][1]);
        assert_eq!((peers.len(), peers[lane as usize]), (size as usize, id));
        assert_eq!(places.iter().map(|place| place[0] + 1).max(), Some(groups));
        match scope {
            "sub_group" => Member {
                values: peers.iter().map(|&peer| input[peer]).collect(),
                own: lane as usize,
                sub_group,
            },
            _ => Member { values: input.clone(), own: id, sub_group },
        }
    };
    (0..count).map(member).zip(numbers(&outputs[2])).collect()
}

type Oracle = fn(&[i32], usize) -> i32;

const CASES: [(&str, &str, Oracle); 16] = [
    ("f32", "reduce.add %v", |all, _| all.iter().sum()),
    ("f64", "inclusive_scan.add %v", |all, own| all[..=own].iter().sum()),
    ("i64", "exclusive_scan.add %v", |all, own| all[..own].iter().sum()),
    ("i32", "reduce.mul %v", |all, _| all.iter().fold(1, |a, &b| a.wrapping_mul(b))),
    ("i16", "exclusive_scan.mul %v", |all, own| {
        all[..own].iter().fold(1_i16, |a, &b| a.wrapping_mul(b as i16)).into()
    }),
    ("f16", "inclusive_scan.min %v", |all, own| {
        all[..=own].iter().fold(i32::MAX, |a, &b| a.min(b))
    }),
    ("i8", "exclusive_scan.max %v", |all, own| all[..own].iter().fold(-128, |a, &b| a.max(b))),
    ("i32", "exclusive_scan.u_min %v", |all, own| {
        all[..own].iter().fold(u32::MAX, |a, &b| a.min(b as u32)) as i32
    }),
    ("i32", "reduce.u_max %v", |all, _| all.iter().fold(0, |a, &b| a.max(b as u32)) as i32),
    ("i32", "exclusive_scan.and %v", |all, own| all[..own].iter().fold(-1, |a, b| a & b)),
    ("i32", "inclusive_scan.or %v", |all, own| all[..=own].iter().fold(0, |a, b| a | b)),
    ("bool", "inclusive_scan.xor %v", |_, own| own as i32 % 2 - 1),
    ("f64", "broadcast %v, 2:i32", |all, _| all[2]),
    ("i8", "shuffle %v, %mirror", |all, own| all[all.len() - 1 - own]),
    ("i64", "shuffle_xor %v, 3:i32", |all, own| all[own ^ 3]),
    ("f32", "reduce.max %v", |all, _| all.iter().fold(i32::MIN, |a, &b| a.max(b))),
];

#[test]
fn every_collective_gives_its_members_values() {
    let mirrors = [
        ("sub_group", "%last: i32 = sub %size, 1:i32\n%mirror: i32 = sub %last, %lane\n"),
        (
            "work_group",
            "%rows: i64 = local_size.1\n%all: i64 = mul %rows, %1\n%last: i64 = sub %all, 1:i64
             %wide: i64 = sub %last, %id\n%mirror: i32 = convert %wide\n",
        ),
    ];
    let kernels = mirrors.map(|(scope, mirror)| {
        let case = |(column, (ty, operation, _)): (usize, &(&str, &str, Oracle))| {
            format!(
                "%v: {ty} = convert %x
                 %r: {ty} = {scope}.{operation}
                 %r: i32 = convert %r
                 %cell: *global = offset.4 %row, {column}:i32
                 store %cell, %r\n"
            )
        };
        kernel(
            scope,
            &(mirror.to_owned() + &CASES.iter().enumerate().map(case).collect::<String>()),
        )
    });
    on_every_device_as_itself(&kernels, |built| {
        for (scope, _) in mirrors {
            for (member, results) in run(built, scope, scope) {
                let expected = CASES.map(|(_, _, oracle)| oracle(&member.values, member.own));
                assert_eq!(results, expected, "{scope} member {}", member.own);
            }
        }
    });
}

#[test]
fn sub_groups_may_take_different_paths() {
    let body = "
        %parity: i32 = and %group, 1:i32
        %is_odd: bool = eq %parity, 1:i32
        %chosen: i32 = if %is_odd {
          %trips: i32 = and %group, 7:i32
          %hash: i32 = for.descending 0:i32, %trips, 2:i32, 0:i32 (%i: i32, %h: i32) {
            %value: i32 = sub_group.broadcast %x, 1:i32
            %a: i32 = mul %h, 3:i32
            %b: i32 = mul %value, %i
            %c: i32 = add %a, %b
            yield %c
          }
          yield %hash
        } else {
          %cell: *global = offset.4 %row, 1:i32
          store %cell, 7:i32
          barrier.sub_group.global
          %total: i32, %count: i32 = loop 0:i32, 0:i32 (%t: i32, %n: i32) {
            %sum: i32 = sub_group.reduce.add %x
            %more: i32 = add %t, %sum
            %next: i32 = add %n, 1:i32
            %again: bool = lt %n, %group
            yield %again, %more, %next
          }
          yield %total
        }
        store %row, %chosen
        %third: i32 = work_group.shuffle %lane, 3:i32
        %before: i32 = work_group.exclusive_scan.add %third
        %position: i32 = convert %id
        %surplus: i32 = mul %position, -3:i32
        %zero: i32 = add %before, %surplus
        %last: *global = offset.4 %row, 2:i32
        store %last, %zero";
    on_every_device(&[kernel("paths", body)], |built| {
        for (Member { values, sub_group, .. }, results) in run(built, "paths", "sub_group") {
            let indices = (0..sub_group % 8).rev().filter(|i| i % 2 == 0);
            let expected = match sub_group % 2 {
                1 => [indices.fold(0, |h, i| h * 3 + values[1] * i), 0, 0],
                _ => [values.iter().sum::<i32>() * (sub_group + 1), 7, 0],
            };
            assert_eq!(results[..3], expected, "in sub-group {sub_group}");
        }
    });
}
