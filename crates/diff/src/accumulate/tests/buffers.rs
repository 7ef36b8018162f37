use super::*;

#[test]
fn only_what_the_kernel_leaves_alone_is_cleared() {
    let short = Launch { bytes: 400, ..LINE };
    for (body, launch, floats) in [
        ("ADD(d[x], 1);", LINE, 256),
        ("ADD(d[x], 1);", Launch::new(&[0], &[64], &[]), 0),
        ("if (x == 0) ADD(d[0], 1);", Launch::new(&[0], &[64], &[]), 0),
        ("if (x < n) ADD(d[x], 1);", LINE, 250),
        ("if (x < n) ADD(d[x], 1);", Launch::new(&[128], &[64], &[("n", 250)]), 128),
        ("if (x < n && data[x]) ADD(d[x], 1);", LINE, 250),
        ("if (data[x]) ADD(d[x], 1);", short, 0),
        ("ADD(d[2 * x], 1); ADD(d[2 * x + 1], 2);", LINE, 512),
        ("ADD(d[x + 1], 1);", LINE, 0),
        ("if (l == 0) ADD(d[group], 1);", LINE, 4),
        ("for (int j = 0; j < m; j++) ADD(d[x * m + j], j);", LINE, 256 * 7),
        ("for (int j = 1; j < m; j++) ADD(d[x * m + j], j);", LINE, 0),
        ("for (int j = 0; j < m - 1; j++) ADD(d[x * m + j], j);", LINE, 0),
        ("for (int j = 0; j < m; j++) if (data[j]) ADD(d[x * m + j], j);", LINE, 256 * 7),
        ("for (int j = l; j < n; j += 64) if (data[j]) ADD(d[group * n + j], j);", LINE, 1000),
        ("for (int j = 0; j < data[x]; j++) if (j < m) ADD(d[j * 256 + x], j);", LINE, 256 * 7),
        ("for (int j = 0; j < data[x]; j++) if (j < m) ADD(d[j * 256 + x], j);", short, 0),
        ("for (int j = 0; j < data[x]; j++) ADD(d[j * 256 + x], j);", LINE, 0),
        ("for (int j = l; j < n; j += 64) ADD(d[group * n + j], j);", LINE, 1000),
        ("for (int j = l; j < n; j += 128) ADD(d[group * n + j], j);", LINE, 0),
        ("if (x < n && y < m) ADD(d[y * n + x], 1);", PLANE, 30 * 14),
        ("if (x < m) ADD(d[y * n + x], 1);", PLANE, 0),
        ("if (x > 0 && x < n - 1 && y > 0 && y < m - 1) ADD(d[y * n + x], 1);", PLANE, 30 * 13),
    ] {
        let lowered = Lowered::new(body, launch);
        assert_eq!(lowered.cleared_from(), 4 * floats, "{body}\n{lowered}");
    }
}

#[test]
fn a_seed_is_copied_only_if_a_cleared_element_may_be_read() {
    for (body, is_copied) in [
        ("d[x] = TAKE(shadow[x]);", false),
        ("if (x < n) d[x] = TAKE(shadow[x]);", false),
        ("for (int j = 0; j < m; j++) d[x * m + j] = TAKE(shadow[x * m + j]);", false),
        ("for (int j = 0; j < m; j++) d[x * m + j] = TAKE(shadow[x]);", false),
        ("d[x] = shadow[x]; shadow[x] = 2;", false),
        ("for (int j = 0; j < m; j++) d[x * m + j] = TAKE(shadow[x * m + j / 2]);", true),
        ("d[x] = TAKE(shadow[x / 2]);", true),
        ("d[x] = TAKE(shadow[data[x]]);", true),
    ] {
        let lowered = Lowered::new(body, LINE);
        assert_eq!(lowered.copies_the_seed(), is_copied, "{body}\n{lowered}");
    }
}

#[test]
fn a_few_stray_updates_wait_for_a_second_launch() {
    let row = "for (int j = 0; j < m; j++) ADD(d[x * m + j], seed[j]);";
    for (stray, waits) in [
        ("ADD(d[x * m + data[x]], TAKE(shadow[x]));", true),
        ("ADD(d[x * m + data[x]], TAKE(shadow[data[x]]));", false),
        ("tile[l] = seed[x]; SYNC; ADD(d[data[x]], tile[0]);", false),
        ("for (int j = 0; j < m; j++) ADD(d[data[x + j]], 1);", false),
    ] {
        let lowered = Lowered::new(&format!("{row} {stray}"), LINE);
        let found =
            (lowered.variant.sequel.is_some(), lowered.atomics() == 0, lowered.cleared_from() > 0);
        assert_eq!(found, (waits, waits, waits), "{stray}\n{lowered}");
    }
}
