use super::*;

impl Lowered<'_> {
    fn atomics_in_loops(&self) -> usize {
        let f = &self.variant.kernel;
        let nesting = Nesting::of(f);
        let is_in_loop = |&inst: &Inst| {
            matches!(f[inst].op, Op::Accumulate(..))
                && nesting.loops(f, nesting.parent(inst)).next().is_some()
        };
        f.walk(f.body).into_iter().filter(is_in_loop).count()
    }

    fn reductions(&self) -> usize {
        self.count(|op| matches!(op, Op::Collective(..)))
    }
}

#[test]
fn updates_of_one_address_merge_unless_one_is_observed() {
    for (body, atomics) in [
        ("ADD(d[data[x]], 1); if (x < n) ADD(d[data[x]], 2);", 1),
        ("ADD(d[data[x]], 1); SYNC; ADD(d[data[x]], 2);", 1),
        ("ADD(d[data[x]], 1); ADD(d[data[x + 1]], 2);", 2),
        ("ADD(d[data[x]], 1); d[x + n] = d[x]; ADD(d[data[x]], 2);", 2),
        ("ADD(tile[data[x]], 1); SYNC; ADD(tile[data[x]], 2); SYNC; d[x] = tile[l];", 2),
    ] {
        let lowered = Lowered::new(body, LINE);
        assert_eq!(lowered.atomics(), atomics, "{body}\n{lowered}");
    }
}

#[test]
fn an_invariant_address_leaves_its_loop() {
    for (body, left) in [
        ("for (int j = 0; j < m; j++) ADD(d[x / n], seed[j]);", 0),
        ("for (int j = 0; data[j]; j++) if (data[x]) ADD(d[data[x]], seed[j]);", 0),
        ("for (int j = 0; j < m; j++) ADD(d[data[j + x]], seed[j]);", 1),
        ("for (int j = 0; j < m; j++) { ADD(tile[l / 2], seed[j]); SYNC; } d[x] = tile[l];", 1),
    ] {
        let lowered = Lowered::new(body, LINE);
        assert_eq!(lowered.atomics_in_loops(), left, "{body}\n{lowered}");
    }
}

#[test]
fn a_common_address_is_reduced_where_the_whole_group_can_take_part() {
    for (body, reductions) in [
        ("ADD(d[0], seed[x]);", 1),
        ("if (x < n) ADD(d[group], seed[x]);", 1),
        ("for (int j = 0; j < x; j++) ADD(d[m], seed[j]);", 1),
        ("for (int j = 0; j < m; j++) if (x < n) ADD(d[j], seed[x]);", 1),
        ("if (x < n) for (int j = 0; j < 2 * m; j++) ADD(d[j], seed[x]);", 1),
        (
            "if (x < n && data[x]) for (int i = 0; i < m; i++) for (int j = 0; j < m; j++) ADD(d[i * m + j], seed[x]);",
            1,
        ),
        ("if (x < n) for (uint j = 0; j < n - 1u; j++) ADD(d[j], seed[x]);", 0),
        ("if (x < n && m < 99) for (int j = 0; j < m; j++) ADD(d[j], seed[x]);", 1),
        ("if (x < n) for (int j = 0; j < n / m; j++) ADD(d[j], seed[x]);", 0),
        ("for (int j = 0; j < x; j++) ADD(d[j], seed[x]);", 0),
        ("if (l == 0) ADD(d[0], seed[x]);", 0),
        ("ADD(tile[0], seed[x]); SYNC; d[x] = tile[l];", 1),
        ("if (data[x]) { ADD(tile[0], seed[x]); d[x] = TAKE(tile[0]); }", 0),
    ] {
        let lowered = Lowered::new(body, LINE);
        assert_eq!(lowered.reductions(), reductions, "{body}\n{lowered}");
    }
}

#[test]
fn elsewhere_a_common_address_is_only_marked() {
    let lowered = Lowered::new("for (int j = 0; j < x; j++) ADD(d[j], seed[x]);", LINE);
    assert_eq!(lowered.count(|op| matches!(op, Op::Accumulate(_, Contention::Shared))), 1);
}
