//! The kernels that copy a field, and that pack and unpack its ghost cells.

use std::sync::OnceLock;

use kerngrad::{Argument, Arguments, Buffer, Kernel, Range};

use crate::element::Shape;
use crate::{Lattice, Result};

const GROUP: usize = 64;

/// Each move for both sizes of number. They are not static, since a kernel keeps alive every context
/// that it has run in.
pub(crate) type Moves = [OnceLock<Result<Kernel>>; 6];

const COPY: &str = "
kernel copy_field(%from: *global WORD const restrict, %to: *global WORD restrict, %count: i64) {
  %i: i64 = global_id.0
  %0: bool = lt %i, %count
  if %0 {
    %1: *global = offset.BYTES %from, %i
    %2: WORD = load %1
    %3: *global = offset.BYTES %to, %i
    store %3, %2
  }
}";

const GHOSTS: &str = "
kernel NAME(%field: *global WORD restrict, %packed: *global WORD restrict, \
    %slots: *global i32 const restrict, %lanes: i32, %components: i32, %count: i64) {
  %id: i64 = global_id.0
  %0: bool = lt %id, %count
  if %0 {
    %1: *global = offset.4 %slots, %id
    %slot: i32 = load %1
    %2: i32 = sub %lanes, 1:i32
    %lane: i32 = and %slot, %2
    %3: i32 = sub %slot, %lane
    %4: i32 = mul %3, %components
    %first: i32 = add %4, %lane
    %5: i64 = convert %components
    %start: i64 = mul %id, %5
    for 0:i32, %components, 1:i32 (%component: i32) {
      %6: i32 = mul %component, %lanes
      %7: *global = offset.BYTES %field, %6
      %in_field: *global = offset.BYTES %7, %first
      %8: *global = offset.BYTES %packed, %component
      %in_packed: *global = offset.BYTES %8, %start
      %word: WORD = load %in_FROM
      store %in_TO, %word
    }
  }
}";

#[derive(Clone, Copy)]
pub(super) enum Move {
    Copy,
    /// Copies the elements in some slots to a buffer, one after another.
    Pack,
    Unpack,
}

impl Move {
    fn text(self) -> String {
        let ghosts =
            |name, from, to| GHOSTS.replace("NAME", name).replace("FROM", from).replace("TO", to);
        match self {
            Self::Copy => COPY.into(),
            Self::Pack => ghosts("pack_ghosts", "field", "packed"),
            Self::Unpack => ghosts("unpack_ghosts", "packed", "field"),
        }
    }

    /// Numbers move as integers of their size, so one kernel serves two types.
    fn kernel(self, lattice: &Lattice, shape: Shape) -> Result<&Kernel> {
        let (moves, is_long) = (&lattice.kernel_cache().moves, shape.scalar.bytes() == 8);
        let kernel = moves[2 * self as usize + usize::from(is_long)].get_or_init(|| {
            let (word, bytes) = if is_long { ("i64", "8") } else { ("i32", "4") };
            let text = self.text().replace("WORD", word).replace("BYTES", bytes);
            Ok(Kernel::from_ir(text.parse().expect("the text is valid IR"))?)
        });
        kernel.as_ref().map_err(Clone::clone)
    }

    fn launch(
        self,
        lattice: &Lattice,
        shape: Shape,
        count: usize,
        arguments: Arguments,
    ) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let range = Range::new([count.next_multiple_of(GROUP)]).local([GROUP]);
        let arguments = arguments.arg("count", count as i64);
        // SAFETY: the callers give buffers that hold every slot, and no slot is written twice.
        #[expect(unsafe_code, reason = "the driver runs the kernel unchecked")]
        unsafe {
            Ok(self.kernel(lattice, shape)?.launch(lattice.queue(), &range, &arguments)?)
        }
    }

    pub fn ghosts(
        self,
        lattice: &Lattice,
        shape: Shape,
        slots: &Buffer<i32>,
        [field, packed]: [&Buffer<u8>; 2],
    ) -> Result<()> {
        let arguments = Arguments::new()
            .arg("field", Argument::untyped_buffer(field))
            .arg("packed", Argument::untyped_buffer(packed))
            .arg("slots", slots)
            .arg("lanes", lattice.lanes() as i32)
            .arg("components", shape.components() as i32);
        self.launch(lattice, shape, slots.len(), arguments)
    }
}

/// Copies the blocks of the rank's own sites.
pub(crate) fn copy(
    lattice: &Lattice,
    shape: Shape,
    from: &Buffer<u8>,
    to: &Buffer<u8>,
) -> Result<()> {
    let [from, to] = [from, to].map(Argument::untyped_buffer);
    let arguments = Arguments::new().arg("from", from).arg("to", to);
    let numbers = lattice.blocks() * lattice.lanes() * shape.components();
    Move::Copy.launch(lattice, shape, numbers, arguments)
}
