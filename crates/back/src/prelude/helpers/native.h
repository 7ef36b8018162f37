// Sub-groups that the driver provides.

//@ sub_group_local_id
static int @sub_group_local_id(void) {
  return get_sub_group_local_id();
}

//@ sub_group_size
static int @sub_group_size(void) {
  return get_sub_group_size();
}

//@ sub_group_width
static int @sub_group_width(void) {
  return get_sub_group_size();
}

//@ sub_group_shuffle type
static $T @sub_group_shuffle($T x, int member) {
  $U bits = @to_bits(x);
  $U moved = $SHUFFLE((uint)bits, (uint)member);
  if (sizeof x == 8) moved |= (ulong)$SHUFFLE((uint)((ulong)bits >> 32), (uint)member) << 32;
  return @from_bits(moved);
}
