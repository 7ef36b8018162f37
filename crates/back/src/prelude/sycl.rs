//! The frame of a SYCL file. Standard SYCL has no way to ask for the running work-item, so helpers
//! and kernels are members of one struct that holds it.

use super::Prelude;

const OPENING: &str = "\
// Build with exact arithmetic: DPC++ needs -ffp-model=precise.
#include <sycl/sycl.hpp>

namespace kerngrad {";

/// What helper templates call by its plain name.
const IMPORTS: &str = "\
using sycl::ceil, sycl::copysign, sycl::fabs, sycl::floor, sycl::fmax, sycl::fmin, sycl::fmod,
  sycl::ilogb, sycl::isinf, sycl::isnan, sycl::ldexp, sycl::log, sycl::max, sycl::min,
  sycl::nextafter, sycl::pow, sycl::remainder, sycl::rint, sycl::rsqrt, sycl::signbit, sycl::sqrt,
  sycl::trunc;";

const STATE: &str = "\
sycl::nd_item<3> kg_item;
unsigned char* kg_local;";

const SUBMIT: &str = "\
// Dimension 2 of the range is the kernel's first, x. The local memory is in units of 16 bytes.
template <class Body>
sycl::event kg_submit(sycl::queue& queue, sycl::nd_range<3> range, size_t local_bytes, Body body) {
  return queue.submit([&](sycl::handler& handler) {
    sycl::local_accessor<sycl::uint4> local(sycl::range<1>(local_bytes ? (local_bytes + 15) / 16 : 1), handler);
    handler.parallel_for(range, [=](sycl::nd_item<3> item) {
      body(kg_kernels{item, (unsigned char*)&local[0]});
    });
  });
}";

/// The host's function that queues one kernel.
pub struct Launcher {
    pub name: String,
    pub definition: String,
}

impl Prelude {
    pub(super) fn sycl_file(self, kernels: Vec<String>) -> Vec<String> {
        let imports = (!self.members.is_empty()).then(|| IMPORTS.to_owned());
        let members = [vec![STATE.to_owned()], self.members, kernels].concat().join("\n\n");
        let indent = |line: &str| if line == "\n" { line.into() } else { format!("  {line}") };
        let members: String = members.split_inclusive('\n').map(indent).collect();
        let names = Vec::from_iter(self.launchers.iter().map(|launcher| launcher.name.as_str()));
        let exports: String =
            names.iter().map(|name| format!("KERNGRAD_EXPORT({name})\n")).collect();
        // So that one program can include several such files.
        let own = format!("inline namespace with_{} {{", names.first().unwrap_or(&"nothing"));
        let mut paragraphs = vec![format!("{OPENING}\n{own}")];
        paragraphs.extend(imports.into_iter().chain(self.declarations));
        paragraphs.extend([format!("struct kg_kernels {{\n{members}\n}};"), SUBMIT.into()]);
        paragraphs.extend(self.launchers.into_iter().map(|launcher| launcher.definition));
        paragraphs.extend(["}\n}".into(), format!("#ifdef KERNGRAD_EXPORT\n{exports}#endif")]);
        paragraphs
    }
}
