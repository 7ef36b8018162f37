// Collectives on NVIDIA's warps. A work-group has at most 32 of them.

//@ sub_group_width
static int @sub_group_width(void) {
  return 32;
}

//@ sub_group_shuffle type
static $T @sub_group_shuffle($T x, int member) {
  return @warp_shuffle(0xffffffffu, x, member);
}

//@ sub_group_any type
// All ones if any lane's `x` is not zero. The compiler knows that lanes agree on a vote.
static $T @sub_group_any($T x) {
  return @ballot(0xffffffffu, x != 0) != 0 ? ~($T)0 : 0;
}

//@ combine_warps variant type
// Combines what the last lanes of the first `count` warps hold.
static $T @combine_warps($T total, int count, $LOCAL$U* slots) {
  if (@sub_group_local_id() == @sub_group_size() - 1) slots[@sub_group_id()] = @to_bits(total);
  $BARRIER;
  $T result = $IDENTITY;
  for (int warp = 0; warp < count; warp++) result = @combine(result, @from_bits(slots[warp]));
  $BARRIER;
  return result;
}

//@ work_group_reduce variant type
static $T @work_group_reduce($T x, $LOCAL$U* slots) {
  return @combine_warps(@sub_group_reduce(x), @num_sub_groups(), slots);
}

//@ work_group_scan_inclusive variant type
static $T @work_group_scan_inclusive($T x, $LOCAL$U* slots) {
  $T within = @sub_group_scan_inclusive(x);
  return @combine(@combine_warps(within, @sub_group_id(), slots), within);
}

//@ work_group_scan_exclusive variant type
static $T @work_group_scan_exclusive($T x, $LOCAL$U* slots) {
  $T within = @sub_group_scan_exclusive(x);
  return @combine(@combine_warps(@combine(within, x), @sub_group_id(), slots), within);
}

//@ whole_sub_group_reduce variant type
// For groups that have no partial warp.
static $T @whole_sub_group_reduce($T x) {
  int lane = @sub_group_local_id();
  for (int d = 16; d > 0; d /= 2) x = @combine(x, @sub_group_shuffle(x, lane ^ d));
  return x;
}

//@ whole_work_group_reduce variant type
static $T @whole_work_group_reduce($T x, $LOCAL$U* slots) {
  return @combine_warps(@whole_sub_group_reduce(x), @num_sub_groups(), slots);
}
