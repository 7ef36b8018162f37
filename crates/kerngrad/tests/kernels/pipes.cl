// Producers and consumers of pipes. Each packet says where it belongs, so no result depends on the
// order of arrival.
#pragma OPENCL EXTENSION cl_khr_subgroups : enable

typedef struct { int place; float value; float2 factors; } Packet;

Packet pack(global const float* x, int i) {
  return (Packet){i, sin(x[i]), (float2)(x[i] * x[0], 2.0f)};
}

void unpack(Packet packet, global float* y) {
  y[packet.place] += exp(packet.value) * packet.factors.x * packet.factors.y;
}

kernel void produce(global const float* x, write_only pipe Packet out, global int* status) {
  Packet packet = pack(x, get_global_id(0));
  status[packet.place] = write_pipe(out, &packet);
}

kernel void consume(read_only pipe Packet in, global float* y) {
  Packet packet;
  while (read_pipe(in, &packet) == 0) unpack(packet, y);
}

// A group reserves at once, and fills its packets from the last to the first.
kernel void produce_in_groups(global const float* x, write_only pipe Packet out, global int* status) {
  Packet packet = pack(x, get_global_id(0));
  reserve_id_t id = work_group_reserve_write_pipe(out, get_local_size(0));
  status[packet.place] = -1;
  if (is_valid_reserve_id(id)) {
    status[packet.place] = write_pipe(out, id, get_local_size(0) - 1 - get_local_id(0), &packet);
    work_group_commit_write_pipe(out, id);
  }
}

kernel void consume_in_sub_groups(read_only pipe Packet in, global float* y) {
  reserve_id_t id = sub_group_reserve_read_pipe(in, get_sub_group_size());
  if (is_valid_reserve_id(id)) {
    Packet packet;
    read_pipe(in, id, get_sub_group_local_id(), &packet);
    sub_group_commit_read_pipe(in, id);
    unpack(packet, y);
  }
}

kernel void consume_pairs(read_only pipe Packet in, global float* y) {
  reserve_id_t id = reserve_read_pipe(in, 2);
  if (!is_valid_reserve_id(id)) return;
  for (int i = 0; i < 2; i++) {
    Packet packet;
    read_pipe(in, id, i, &packet);
    unpack(packet, y);
  }
  commit_read_pipe(in, id);
}

kernel void measure(read_only pipe Packet in, global int* sizes) {
  sizes[0] = get_pipe_num_packets(in);
  sizes[1] = get_pipe_max_packets(in);
}
