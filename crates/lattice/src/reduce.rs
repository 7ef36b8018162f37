//! Sums over all sites, in an order that only the layout decides.
//!
//! Each pass adds runs of blocks, number by number. The host adds the lanes of the last block, and
//! then the ranks. There are no atomics, so the bits are the same on every run.

use std::fmt::Display;
use std::sync::Mutex;

use kerngrad::{Argument, Arguments, Buffer, Kernel, Queue, Range};
use kerngrad_ir::{Constant, Function, Scalar};
use rustc_hash::FxHashMap;

use crate::field::RawField;
use crate::lattice::lock;
use crate::ranks::Summand;
use crate::{Lattice, Result};

/// The blocks that a work-item adds.
const RUN: usize = 64;
/// The runs in a work-group.
const ROWS: usize = 4;

/// The kernel of a pass, by the types that it reads and adds in.
pub(crate) type Folds = Mutex<FxHashMap<(Scalar, Scalar), Kernel>>;

/// The bits of each component of the sum. It is formed in 64 bits, if the device has them.
///
/// Ranks compare the `name`, so that they do not add up the parts of different sums.
pub(crate) fn total(field: &RawField, name: &dyn Display) -> Result<Vec<u64>> {
    let scalar = field.shape().scalar;
    if scalar.is_int() {
        let totals = add_lanes(field, name, fold::<i64>(field, Scalar::I64)?)?;
        return Ok(totals.into_iter().map(|it| Constant::int(scalar.into(), it).bits).collect());
    }
    let lanes = match field.lattice().queue().device().has_double() {
        true => fold::<f64>(field, Scalar::F64)?,
        false => fold::<f32>(field, Scalar::F32)?.into_iter().map(f64::from).collect(),
    };
    Ok(add_lanes(field, name, lanes)?
        .into_iter()
        .map(|it| Constant::float(scalar.into(), it).bits)
        .collect())
}

fn add_lanes<T: Summand>(field: &RawField, name: &dyn Display, block: Vec<T>) -> Result<Vec<T>> {
    let lanes = block.chunks(field.lattice().lanes());
    let mut totals = Vec::from_iter(lanes.filter_map(|it| it.iter().copied().reduce(T::plus)));
    field.lattice().ranks().sum(name, &mut totals)?;
    Ok(totals)
}

/// The sum of the field's blocks. `T` is `wide`.
fn fold<T: kerngrad::Element>(field: &RawField, wide: Scalar) -> Result<Vec<T>> {
    let (lattice, shape) = (field.lattice(), field.shape());
    let pass =
        Pass { queue: lattice.queue(), lanes: lattice.lanes(), components: shape.components() };
    let first = kernel(lattice, shape.scalar, wide)?;
    let mut blocks: Buffer<T> = pass.run(&first, &field.device_buffer()?, lattice.blocks())?;
    while blocks.len() > pass.width() {
        blocks = pass.run(&kernel(lattice, wide, wide)?, &blocks, blocks.len() / pass.width())?;
    }
    Ok(blocks.read()?)
}

struct Pass<'a> {
    queue: &'a Queue,
    lanes: usize,
    components: usize,
}

impl Pass<'_> {
    /// The numbers in a block.
    fn width(&self) -> usize {
        self.lanes * self.components
    }

    fn run<T: kerngrad::Element>(
        &self,
        kernel: &Kernel,
        terms: &Buffer<impl kerngrad::Element>,
        blocks: usize,
    ) -> Result<Buffer<T>> {
        let runs = blocks.div_ceil(RUN);
        let sums = self.queue.scratch(runs * self.width())?;
        let arguments = Arguments::new()
            .arg("terms", Argument::untyped_buffer(terms))
            .arg("sums", &sums)
            .arg("blocks", blocks as i32)
            .arg("width", self.width() as i32);
        let groups = runs.div_ceil(ROWS) * self.lanes;
        let range = Range::new([groups, ROWS, self.components]).local([self.lanes, ROWS, 1]);
        // SAFETY: `terms` has so many blocks, and each work-item writes its own number of `sums`.
        #[expect(unsafe_code, reason = "the driver runs the kernel unchecked")]
        unsafe {
            kernel.launch(self.queue, &range, &arguments)?;
        }
        Ok(sums)
    }
}

fn kernel(lattice: &Lattice, narrow: Scalar, wide: Scalar) -> Result<Kernel> {
    let mut folds = lock(&lattice.kernel_cache().folds);
    if let Some(kernel) = folds.get(&(narrow, wide)) {
        return Ok(kernel.clone());
    }
    let (add, zero) = if wide.is_float() { ("add", "0.0") } else { ("wrapping_add", "0") };
    let (lanes, narrow_bytes, wide_bytes) = (lattice.lanes(), narrow.bytes(), wide.bytes());
    let text = format!(
        "kernel add_blocks(%terms: *global {narrow} const restrict, %sums: *global {wide} restrict, \
         %blocks: i32, %width: i32) group_size({lanes}, {ROWS}, 1) {{
           %0: i64 = group_id.0
           %1: i64 = mul %0, {ROWS}:i64
           %2: i64 = local_id.1
           %3: i64 = add %1, %2
           %run: i32 = convert %3
           %4: i64 = group_id.2
           %5: i64 = mul %4, {lanes}:i64
           %6: i64 = local_id.0
           %7: i64 = add %5, %6
           %number: i32 = convert %7
           %first: i32 = mul %run, {RUN}:i32
           %8: bool = lt %first, %blocks
           if %8 {{
             %9: i32 = add %first, {RUN}:i32
             %end: i32 = s_min %9, %blocks
             %sum: {wide} = for %first, %end, 1:i32, {zero}:{wide} (%block: i32, %partial: {wide}) {{
               %10: i32 = mul %block, %width
               %11: i32 = add %10, %number
               %12: *global = offset.{narrow_bytes} %terms, %11
               %13: {narrow} = load %12
               %term: {wide} = convert %13
               %14: {wide} = {add} %partial, %term
               yield %14
             }}
             %15: i32 = mul %run, %width
             %16: i32 = add %15, %number
             %17: *global = offset.{wide_bytes} %sums, %16
             store %17, %sum
           }}
         }}"
    );
    let kernel = Kernel::from_ir(text.parse::<Function>().expect("the text is well formed"))?;
    Ok(folds.entry((narrow, wide)).or_insert(kernel).clone())
}
