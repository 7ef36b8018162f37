// SYCL's runtime behind a C interface. Each function that can fail returns null or a message.
#include <sycl/sycl.hpp>

#include <string>
#include <vector>

namespace {

struct Facts {
  char name[256], platform[256];
  unsigned long long is_gpu, is_cpu, has_double, max_group_size, max_group_shape[3], local_memory,
      global_memory, max_allocation;
};

template <class Job> const char* attempt(Job job) {
  thread_local std::string message;
  try {
    job();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
  } catch (...) {
    message = "an unknown exception";
  }
  return message.c_str();
}

void rethrow(sycl::exception_list errors) {
  for (auto error : errors) std::rethrow_exception(error);
}

Facts facts_of(const sycl::device& device) {
  namespace info = sycl::info::device;
  auto shape = device.get_info<info::max_work_item_sizes<3>>();
  Facts facts{{}, {}, device.is_gpu(), device.is_cpu(), device.has(sycl::aspect::fp64),
              device.get_info<info::max_work_group_size>(), {shape[2], shape[1], shape[0]},
              device.get_info<info::local_mem_size>(), device.get_info<info::global_mem_size>(),
              device.get_info<info::max_mem_alloc_size>()};
  device.get_info<info::name>().copy(facts.name, 255);
  device.get_platform().get_info<sycl::info::platform::name>().copy(facts.platform, 255);
  return facts;
}

}  // namespace

extern "C" {

const char* kg_count_devices(size_t* count) {
  return attempt([=] { *count = sycl::device::get_devices().size(); });
}

const char* kg_describe(size_t index, Facts* facts) {
  return attempt([=] { *facts = facts_of(sycl::device::get_devices().at(index)); });
}

// In the context of `sibling`, if there is one.
const char* kg_open(size_t index, sycl::queue* sibling, sycl::queue** queue) {
  return attempt([=] {
    auto device = sycl::device::get_devices().at(index);
    auto context = sibling ? sibling->get_context() : sycl::context(device);
    *queue = new sycl::queue(context, device, rethrow, sycl::property::queue::in_order());
  });
}

void kg_close(sycl::queue* queue) { delete queue; }

const char* kg_allocate(sycl::queue* queue, size_t bytes, void** memory) {
  return attempt([=] { *memory = sycl::aligned_alloc_device(128, bytes, *queue); });
}

const char* kg_free(sycl::queue* queue, void* memory) {
  return attempt([=] { sycl::free(memory, *queue); });
}

const char* kg_is_known(sycl::queue* queue, void* memory, bool* is_known) {
  return attempt([=] {
    *is_known = sycl::get_pointer_type(memory, queue->get_context()) != sycl::usm::alloc::unknown;
  });
}

const char* kg_copy(sycl::queue* queue, void* to, const void* from, size_t bytes) {
  return attempt([=] { queue->memcpy(to, from, bytes); });
}

const char* kg_clear(sycl::queue* queue, void* memory, size_t bytes) {
  return attempt([=] { queue->memset(memory, 0, bytes); });
}

const char* kg_finish(sycl::queue* queue) {
  return attempt([=] { queue->wait_and_throw(); });
}

// Standard SYCL has no empty command that is sure to keep its place in a queue.
const char* kg_mark(sycl::queue* queue, sycl::event* after, sycl::event** event) {
  return attempt([=] {
    *event = new sycl::event(queue->submit([=](sycl::handler& handler) {
      if (after) handler.depends_on(*after);
      handler.host_task([] {});
    }));
  });
}

const char* kg_is_complete(sycl::event* event, bool waits, bool* is_complete) {
  return attempt([=] {
    if (waits) event->wait_and_throw();
    auto status = event->get_info<sycl::info::event::command_execution_status>();
    *is_complete = status == sycl::info::event_command_status::complete;
  });
}

void kg_forget(sycl::event* event) { delete event; }
}
