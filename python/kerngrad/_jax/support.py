"""The parts of JAX that a release may lack. Without any of them, no array of JAX is taken."""

from .._frameworks import require

NEEDED = (
    "jax.core.ShapedArray.manual_axis_type",
    "jax.core.Tracer",
    "jax.enable_x64",
    "jax.extend.core.Primitive",
    "jax.ffi.ffi_lowering",
    "jax.interpreters.ad.Zero",
    "jax.interpreters.ad.is_undefined_primal",
    "jax.interpreters.ad.primitive_jvps",
    "jax.interpreters.ad.primitive_transposes",
    "jax.interpreters.batching.primitive_batchers",
    "jax.interpreters.mlir.register_lowering",
    "jax.interpreters.xla.apply_primitive",
    "jax.lax.pcast",
    "jax.typeof",
)

require("jax", NEEDED, tested="0.10.2 and 0.11.2")
