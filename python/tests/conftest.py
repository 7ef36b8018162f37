"""Settings that must precede the first use of kerngrad and of JAX."""

import os

from manual import ROOT

# The user's own cache is left alone, as the Rust tests leave it.
os.environ.setdefault("KERNGRAD_CACHE_DIR", str(ROOT / "target/cache"))
# JAX would otherwise take most of a GPU's memory from the other tests.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
