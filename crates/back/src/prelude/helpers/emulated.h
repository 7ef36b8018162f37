// Collectives in local memory. The whole work-group must call them together.
// Slots hold bits, so that types of one width share them. There is one for each work-item.

//@ work_group_shuffle type
static $T @work_group_shuffle($T x, int member, $LOCAL$U* slots) {
  slots[@local_id()] = @to_bits(x);
  $BARRIER;
  $T result = @from_bits(slots[member >= 0 && member < @local_size() ? member : 0]);
  $BARRIER;
  return result;
}

//@ work_group_broadcast type
static $T @work_group_broadcast($T x, int member, $LOCAL$U* slots) {
  if (@local_id() == member) slots[0] = @to_bits(x);
  $BARRIER;
  $T result = @from_bits(slots[0]);
  $BARRIER;
  return result;
}

//@ scan_segment variant type
// The first of 32 work-items turns their values into running totals.
static void @scan_segment($LOCAL$U* values) {
  int count = min(32, @local_size() - @local_id());
  for (int k = 1; k < count; k++) values[k] = @to_bits(@combine(@from_bits(values[k - 1]), @from_bits(values[k])));
}

//@ combine_range variant type
// Combines the values of the work-items from `from`, a multiple of 32, up to but not including `to`.
static $T @combine_range($T x, int from, int to, $LOCAL$U* slots) {
  int own = @local_id();
  slots[own] = @to_bits(x);
  $BARRIER;
  if (own % 32 == 0) @scan_segment(slots + own);
  $BARRIER;
  $T result = $IDENTITY;
  for (int k = from; k < to; k += 32) result = @combine(result, @from_bits(slots[min(k + 32, to) - 1]));
  $BARRIER;
  return result;
}

//@ work_group_reduce variant type
static $T @work_group_reduce($T x, $LOCAL$U* slots) {
  return @combine_range(x, 0, @local_size(), slots);
}

//@ work_group_scan_inclusive variant type
static $T @work_group_scan_inclusive($T x, $LOCAL$U* slots) {
  return @combine_range(x, 0, @local_id() + 1, slots);
}

//@ work_group_scan_exclusive variant type
static $T @work_group_scan_exclusive($T x, $LOCAL$U* slots) {
  return @combine_range(x, 0, @local_id(), slots);
}

//@ sub_group_shuffle type
static $T @sub_group_shuffle($T x, int member, $LOCAL$U* slots) {
  return @work_group_shuffle(x, (@local_id() & ~31) + (member & 31), slots);
}

//@ sub_group_reduce variant type
static $T @sub_group_reduce($T x, $LOCAL$U* slots) {
  int from = @local_id() & ~31;
  return @combine_range(x, from, min(from + 32, @local_size()), slots);
}

//@ sub_group_scan_inclusive variant type
static $T @sub_group_scan_inclusive($T x, $LOCAL$U* slots) {
  return @combine_range(x, @local_id() & ~31, @local_id() + 1, slots);
}

//@ sub_group_scan_exclusive variant type
static $T @sub_group_scan_exclusive($T x, $LOCAL$U* slots) {
  return @combine_range(x, @local_id() & ~31, @local_id(), slots);
}
