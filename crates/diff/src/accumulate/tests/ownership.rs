use super::*;
use crate::Topic;

#[test]
fn owned_addresses_need_no_atomic() {
    let volume = Launch::new(&[8, 4, 4], &[4, 2, 2], &[("n", 8), ("m", 4)]);
    for (body, launch) in [
        ("ADD(d[x], 1);", LINE),
        ("ADD(d[n - 1 - x], 1);", LINE),
        ("ADD(d[group * 64 + l], 1);", LINE),
        ("ADD(d[3 * x], 1); ADD(d[3 * x + 2], 2);", LINE),
        ("ADD(d[x], 1); ADD(d[n + x], 2);", FULL_LINE),
        ("if (l == 0) ADD(d[group], 1);", LINE),
        ("if (x == 0) ADD(d[0], 1);", LINE),
        ("for (int j = 0; j < m; j++) ADD(d[x * m + j], j);", LINE),
        ("for (int j = x; j < n; j += get_global_size(0)) ADD(d[j], j);", LINE),
        ("for (int j = l; j < n; j += 64) ADD(d[group * n + j], j);", LINE),
        ("ADD(d[x % m * n + x / m], 1);", LINE),
        ("ADD(d[(x + 5) % n], 1);", FULL_LINE),
        ("ADD(d[y * n + x], 1);", FULL_PLANE),
        ("if (x < n) ADD(d[y * n + x], 1);", PLANE),
        ("if (y < m) ADD(d[x * m + y], 1);", PLANE),
        ("if ((uint)x < (uint)n) ADD(d[(uint)y * (uint)n + (uint)x], 1);", PLANE),
        ("ADD(d[(z * m + y) * n + x], 1);", volume),
    ] {
        let lowered = Lowered::new(body, launch);
        assert_eq!(lowered.atomics(), 0, "{body}\n{lowered}");
    }
}

#[test]
fn addresses_that_collide_stay_atomic_and_say_why() {
    let wrapping = Launch::new(&[1 << 33], &[64], &[]);
    for (body, launch) in [
        ("ADD(d[x], 1);", PLANE),
        ("ADD(d[x], 1);", wrapping),
        ("ADD(d[(uchar)x], 1);", Launch::new(&[512], &[64], &[])),
        ("ADD(d[l], 1);", LINE),
        ("ADD(d[x / 2], 1);", LINE),
        ("ADD(d[x % n], 1);", LINE),
        ("ADD(d[data[x]], 1);", LINE),
        ("ADD(d[x * n], 1);", Launch::new(&[256], &[64], &[("n", 0)])),
        ("ADD(d[group * 32 + l], 1);", LINE),
        ("ADD(d[x], 1); ADD(d[data[x]], 1);", LINE),
        ("if (l < 2) ADD(d[x - l], 1);", LINE),
        ("for (int j = 0; j <= m; j++) ADD(d[x * m + j], j);", LINE),
        ("for (int j = l; j < n; j += 32) ADD(d[group * n + j], j);", LINE),
        ("ADD(d[y * n + x], 1);", PLANE),
        ("if (x <= n) ADD(d[y * n + x], 1);", PLANE),
        ("if (x < n || y == 3) ADD(d[y * n + x], 1);", PLANE),
        ("ADD(d[x + y], 1);", PLANE),
    ] {
        let lowered = Lowered::new(body, launch);
        assert!(lowered.atomics() > 0, "{body}\n{lowered}");
        assert!(lowered.variant.notes.iter().any(|note| note.topic == Topic::Atomic), "{body}");
    }
}

#[test]
fn local_memory_is_owned_between_barriers() {
    let tree = |test: &str, sync: &str| {
        format!(
            "for (int s = n; s > 0; s /= 2) {{ if ({test}) ADD(tile[l + s], TAKE(tile[l])); {sync} }}"
        )
    };
    for (body, is_owned) in [
        ("ADD(tile[l], 1); SYNC; ADD(tile[63 - l], 2);".into(), true),
        ("ADD(tile[l], 1); ADD(tile[63 - l], 2);".into(), false),
        ("ADD(tile[l], 1); barrier(CLK_GLOBAL_MEM_FENCE); ADD(tile[63 - l], 2);".into(), false),
        ("ADD(tile[l], 1); if (n) SYNC; ADD(tile[63 - l], 2);".into(), false),
        ("for (int j = 0; j < n; j++) { ADD(tile[l + j], 1); SYNC; }".into(), true),
        ("for (int j = 0; j < n; j++) ADD(tile[l + j], 1);".into(), false),
        (
            "for (int j = 0; j < n; j++) { ADD(tile[l + j], 1); SYNC; ADD(tile[l + j], 2); }"
                .into(),
            false,
        ),
        (tree("l < s", "SYNC;"), true),
        (tree("l <= s", "SYNC;"), false),
        (tree("l < s", ""), false),
    ] {
        let lowered = Lowered::new(&format!("{body} SYNC; d[x] = tile[l];"), LINE);
        assert_eq!(lowered.atomics() == 0, is_owned, "{body}\n{lowered}");
    }
}

#[test]
fn with_every_pass_off_nothing_changes() {
    let body = "ADD(d[x], TAKE(shadow[x])); ADD(d[x], 1); ADD(d[x + 1], 1); ADD(d[0], 1);";
    let disabled = crate::accumulate::PASSES.iter().map(|&pass| pass.into()).collect();
    let lowered = Lowered::with(body, LINE, &Request { disabled, ..Request::default() });
    assert_eq!(lowered.to_string(), derivative(body).to_string());
    assert!(lowered.copies_the_seed() && lowered.cleared_from() == 0);
}
