// For work-groups of unknown size, which take turns with a fixed number of slots.

//@ work_group_shuffle type
static $T @work_group_shuffle($T x, int member, $LOCAL$U* slots) {
  $T result = x;
  int first = 0;
  do {
    unsigned own = @local_id() - first, source = (unsigned)member - first;
    if (own < $SLOTS) slots[own] = @to_bits(x);
    $BARRIER;
    if (source < $SLOTS && member < @local_size()) result = @from_bits(slots[source]);
    $BARRIER;
    first += $SLOTS;
  } while (first < @local_size());
  return result;
}

//@ combine_range variant type
// Combines the values of the work-items from `from`, a multiple of 32, up to but not including `to`.
static $T @combine_range($T x, int from, int to, $LOCAL$U* slots) {
  $T result = $IDENTITY;
  int first = 0;
  do {
    unsigned own = @local_id() - first;
    if (own < $SLOTS) slots[own] = @to_bits(x);
    $BARRIER;
    if (own < $SLOTS && own % 32 == 0) @scan_segment(slots + own);
    $BARRIER;
    for (int k = max(from, first); k < min(to, first + $SLOTS); k += 32) {
      result = @combine(result, @from_bits(slots[min(k + 32, to) - 1 - first]));
    }
    $BARRIER;
    first += $SLOTS;
  } while (first < @local_size());
  return result;
}
