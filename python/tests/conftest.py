"""Leaves the user's own cache alone, as the Rust tests do."""

import os

from manual import ROOT

os.environ.setdefault("KERNGRAD_CACHE_DIR", str(ROOT / "target/cache"))
