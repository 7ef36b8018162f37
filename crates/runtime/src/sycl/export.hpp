// Stands before a program, and gives each of its kernels a C function that returns null or a message.
#include <sycl/sycl.hpp>

#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

namespace kg_export {

struct Argument {
  const void* bytes;
  size_t size;
};

struct Call {
  sycl::queue* queue;
  size_t global[3], local[3], count;
  const Argument* arguments;
};

template <class T> T unpack(const Argument& argument) {
  if (argument.size != sizeof(T)) throw std::invalid_argument("an argument has the wrong size");
  T value;
  std::memcpy(&value, argument.bytes, sizeof value);
  return value;
}

template <class... Types> using Launcher = sycl::event(sycl::queue&, sycl::nd_range<3>, Types...);

template <class... Types, size_t... indices>
void apply(Launcher<Types...>* launcher, const Call& call, std::index_sequence<indices...>) {
  if (call.count != sizeof...(Types)) throw std::invalid_argument("the number of arguments is wrong");
  auto range = [](const size_t* size) { return sycl::range<3>(size[2], size[1], size[0]); };
  launcher(*call.queue, {range(call.global), range(call.local)}, unpack<Types>(call.arguments[indices])...);
}

template <class... Types> const char* launch(Launcher<Types...>* launcher, const Call& call) {
  thread_local std::string message;
  try {
    kg_export::apply(launcher, call, std::index_sequence_for<Types...>());
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
  } catch (...) {
    message = "an unknown exception";
  }
  return message.c_str();
}

}  // namespace kg_export

#define KERNGRAD_EXPORT(name)                                                \
  extern "C" __attribute__((visibility("default"))) const char* kg_launch_##name( \
      const kg_export::Call* call) {                                         \
    return kg_export::launch(&kerngrad::name, *call);                        \
  }
