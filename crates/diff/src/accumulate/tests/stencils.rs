use super::*;

#[test]
fn stencils_gather_and_need_no_clear() {
    for (body, launch, floats) in [
        ("if (x > 0 && x < n - 1) { float g = TAKE(shadow[x]); ADD(d[x - 1], g); ADD(d[x + 1], -g); }", LINE, 250),
        ("ADD(d[x], seed[x]); ADD(d[x + 2], seed[x]);", LINE, 258),
        ("if (x < n) { ADD(d[max(x - 1, 0)], seed[x]); ADD(d[min(x + 1, n - 1)], seed[x]); }", LINE, 250),
        ("ADD(d[(x + n - 1) % n], seed[x]); ADD(d[(x + 1) % n], seed[x]);", FULL_LINE, 256),
        ("if (x < n) { ADD(d[x ? x - 1 : n - 1], seed[x]); ADD(d[x], seed[x]); }", LINE, 250),
        ("for (int j = 0; j < m; j++) ADD(d[x + j], seed[x] * seed[j]);", LINE, 262),
        ("if (x < n) for (int j = -m; j <= m; j++) ADD(d[clamp(x + j, 0, n - 1)], seed[x]);", LINE, 250),
        (
            "int i = y * n + x;
             if (x > 0 && y > 0 && x < n - 1 && y < m - 1) {
               ADD(d[i - 1], seed[i]); ADD(d[i + 1], seed[i]); ADD(d[i - n], seed[i]); ADD(d[i + n], seed[i]);
             }",
            PLANE,
            30 * 14,
        ),
        (
            "if (x >= n || y >= m) return;
             int i = y * n + x;
             ADD(d[x == 0 ? i : i - 1], seed[i]); ADD(d[y < m - 1 ? i + n : i], seed[i]);",
            PLANE,
            30 * 14,
        ),
        (
            "int row = x / m;
             if (x < m * n && row > 0 && row < n - 1) { ADD(d[x - m], seed[x]); ADD(d[x + m], seed[x]); }",
            Launch::new(&[256], &[64], &[("n", 30), ("m", 7)]),
            30 * 7,
        ),
        (
            "int i = group * get_local_size(0) + l; if (i < n) { ADD(d[i], seed[i]); ADD(d[i + 1], seed[i]); }",
            LINE,
            251,
        ),
        (
            "if (x > 0 && x < n - 1) for (int j = 1; j < m - 1; j++) {
               int i = j * n + x;
               ADD(d[i - 1], seed[i]); ADD(d[i + 1], seed[i]); ADD(d[i - n], seed[i]); ADD(d[i + n], seed[i]);
             }",
            LINE,
            250 * 7,
        ),
        (
            "if (x < n) for (int j = 0; j < 3; j++) { ADD(d[3 * x + j], seed[j]); ADD(d[3 * max(x - 1, 0) + j], seed[x]); }",
            LINE,
            250 * 3,
        ),
        ("if (x < n) for (int j = 0; j < 3; j++) ADD(d[2 * x + j], seed[x]);", LINE, 501),
        ("if (x < n) { ADD(d[x], seed[y]); ADD(d[x + 1], seed[x]); }", PLANE, 31),
        (
            "if (x < n) for (int j = 0; j < m; j++) { ADD(d[j * n + x], seed[y]); ADD(d[j * n + max(x - 1, 0)], seed[x]); }",
            PLANE,
            30 * 14,
        ),
        (
            "float g = 0;
             for (int j = 0; j < m; j++) g += seed[x + j];
             for (int j = 0; j < m; j++) ADD(d[x + j], tanh(g) * seed[j]);",
            LINE,
            262,
        ),
        (
            "float g = seed[y * n + x];
             ADD(d[y * n + min(x + 1, n - 1)], g); ADD(d[(y + m - 1) % m * n + x], g);",
            FULL_PLANE,
            32 * 16,
        ),
    ] {
        let lowered = Lowered::new(body, launch);
        assert_eq!((lowered.atomics(), lowered.cleared_from()), (0, 4 * floats), "{body}\n{lowered}");
    }
}

#[test]
fn near_misses_scatter() {
    let pair = "ADD(d[x], seed[x]); ADD(d[x + 1], seed[x]);";
    for (body, launch) in [
        (pair, PLANE),
        (pair, Launch { bytes: 4 * 256, ..LINE }),
        ("ADD(d[x], seed[l]); ADD(d[x + 1], seed[l]);", LINE),
        ("float g = TAKE(shadow[data[x]]); ADD(d[x], g); ADD(d[x + 1], g);", LINE),
        ("tile[l] = seed[x]; SYNC; ADD(d[x], tile[0]); ADD(d[x + 1], tile[1]);", LINE),
        ("float g = 1; for (int j = 0; j < m; j++) { ADD(d[x + j], g); g *= seed[x]; }", LINE),
        ("if (x < n && y > 0) { ADD(d[y * n + x - 1], 1); ADD(d[y * n + x], 1); }", PLANE),
        ("ADD(d[(x + n - 1) % n], seed[x]); ADD(d[(x + 1) % n], seed[x]);", LINE),
    ] {
        let lowered = Lowered::new(body, launch);
        assert!(lowered.atomics() > 0, "{body}\n{lowered}");
    }
}
