// Sub-group collectives for devices that can shuffle. The last sub-group may be partial.

//@ sub_group_scan_inclusive variant type
static $T @sub_group_scan_inclusive($T x) {
  int lane = @sub_group_local_id(), size = @sub_group_width();
  for (int d = 1; d < size; d *= 2) {
    $T lower = @sub_group_shuffle(x, max(lane - d, 0));
    if (lane >= d) x = @combine(lower, x);
  }
  return x;
}

//@ sub_group_scan_exclusive variant type
static $T @sub_group_scan_exclusive($T x) {
  int lane = @sub_group_local_id();
  $T lower = @sub_group_shuffle(@sub_group_scan_inclusive(x), max(lane - 1, 0));
  return lane == 0 ? $IDENTITY : lower;
}

//@ sub_group_reduce variant type
static $T @sub_group_reduce($T x) {
  int lane = @sub_group_local_id(), size = @sub_group_size();
  if (size != 32) return @sub_group_shuffle(@sub_group_scan_inclusive(x), size - 1);
  for (int d = 16; d > 0; d /= 2) x = @combine(x, @sub_group_shuffle(x, lane ^ d));
  return x;
}
