// Collectives in local memory. The whole work-group must call them together.
// A group that is larger than the array of slots takes turns with it.

//@ work_group_shuffle type
static $T @work_group_shuffle($T x, int member, $LOCAL$T* slots) {
  $T result = x;
  int first = 0;
  do {
    unsigned own = @local_id() - first, source = (unsigned)member - first;
    if (own < $SLOTS) slots[own] = x;
    $BARRIER;
    if (source < $SLOTS && member < @local_size()) result = slots[source];
    $BARRIER;
    first += $SLOTS;
  } while (first < @local_size());
  return result;
}

//@ work_group_broadcast type
static $T @work_group_broadcast($T x, int member, $LOCAL$T* slots) {
  if (@local_id() == member) slots[0] = x;
  $BARRIER;
  $T result = slots[0];
  $BARRIER;
  return result;
}

//@ combine_range variant type
// Combines the values of the work-items from `from`, a multiple of 32, up to but not including `to`.
static $T @combine_range($T x, int from, int to, $LOCAL$T* slots) {
  $T result = $IDENTITY;
  int first = 0;
  do {
    unsigned own = @local_id() - first;
    if (own < $SLOTS) slots[own] = x;
    $BARRIER;
    if (own < $SLOTS && own % 32 == 0) {
      int count = min(32, @local_size() - @local_id());
      for (int k = 1; k < count; k++) slots[own + k] = @combine(slots[own + k - 1], slots[own + k]);
    }
    $BARRIER;
    for (int k = max(from, first); k < min(to, first + $SLOTS); k += 32) {
      result = @combine(result, slots[min(k + 32, to) - 1 - first]);
    }
    $BARRIER;
    first += $SLOTS;
  } while (first < @local_size());
  return result;
}

//@ work_group_reduce variant type
static $T @work_group_reduce($T x, $LOCAL$T* slots) {
  return @combine_range(x, 0, @local_size(), slots);
}

//@ work_group_scan_inclusive variant type
static $T @work_group_scan_inclusive($T x, $LOCAL$T* slots) {
  return @combine_range(x, 0, @local_id() + 1, slots);
}

//@ work_group_scan_exclusive variant type
static $T @work_group_scan_exclusive($T x, $LOCAL$T* slots) {
  return @combine_range(x, 0, @local_id(), slots);
}

//@ sub_group_shuffle type
static $T @sub_group_shuffle($T x, int member, $LOCAL$T* slots) {
  return @work_group_shuffle(x, (@local_id() & ~31) + (member & 31), slots);
}

//@ sub_group_reduce variant type
static $T @sub_group_reduce($T x, $LOCAL$T* slots) {
  int from = @local_id() & ~31;
  return @combine_range(x, from, min(from + 32, @local_size()), slots);
}

//@ sub_group_scan_inclusive variant type
static $T @sub_group_scan_inclusive($T x, $LOCAL$T* slots) {
  return @combine_range(x, @local_id() & ~31, @local_id() + 1, slots);
}

//@ sub_group_scan_exclusive variant type
static $T @sub_group_scan_exclusive($T x, $LOCAL$T* slots) {
  return @combine_range(x, @local_id() & ~31, @local_id(), slots);
}
