//! Images as buffers, for derivatives and for devices that have no images.
//!
//! A sampled read first becomes fetches of whole texels and their weights (`sampling`). Fetches and
//! writes then become loads and stores (`access`), so no later pass needs a rule for images.
//!
//! In the lowered kernel an image is a buffer of texels in row-major order, and a sampler is its
//! flags as a `uint`. Each image's extents follow the other parameters, as `int`s.

mod access;
mod format;
mod sampling;

use std::collections::BTreeMap;

pub use format::{Encoding, Format};
use kerngrad_ir::*;
pub use sampling::expand_filter;

use self::access::Texels;

/// What is known of the arguments, by position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Known {
    /// An image that is left out has its [usual](Format::usual) format.
    pub formats: BTreeMap<usize, Format>,
    /// A sampler that is left out has its flags tested at run time.
    pub samplers: BTreeMap<usize, u32>,
}

/// Whether the function takes an image or a sampler.
pub fn takes_images(f: &Function) -> bool {
    f.param_values().iter().any(|&param| matches!(f.ty(param), Type::Image(..) | Type::Sampler))
}

/// The queries that give an image's extents, the fastest axis first.
pub fn extents(shape: ImageShape) -> &'static [ImageOp] {
    use {ImageOp::*, ImageShape::*};
    match shape {
        Line | LineBuffer => &[Width],
        LineArray => &[Width, ArraySize],
        Plane | PlaneDepth => &[Width, Height],
        PlaneArray | PlaneArrayDepth => &[Width, Height, ArraySize],
        Volume => &[Width, Height, Depth],
    }
}

/// The type of the colour in each read and write of an image.
pub fn colour_types(f: &Function, image: Value) -> Vec<Type> {
    let colour = |inst: Inst| match (&f[inst].op, &f[inst].args[..]) {
        (Op::Image(ImageOp::Read | ImageOp::Sample), &[own, ..]) if own == image => {
            Some(f.ty(f[inst].results[0]))
        }
        (Op::Image(ImageOp::Write), &[own, _, colour]) if own == image => Some(f.ty(colour)),
        _ => None,
    };
    f.walk(f.body).into_iter().filter_map(colour).collect()
}

/// Lowers the images and samplers of a flattened function, and simplifies it.
pub fn lower(function: &Function, known: &Known) -> Result<Function, Diagnostic> {
    check_uses(function)?;
    let mut f = function.clone();
    samplers_to_flags(&mut f, known);
    f.rewrite(sampling::expand);
    let mut images = BTreeMap::new();
    for (position, param) in f.param_values().to_vec().into_iter().enumerate() {
        if let Type::Image(shape, access) = f.ty(param) {
            let format = known.formats.get(&position).copied();
            let format = format.unwrap_or_else(|| Format::usual(function, param));
            images.insert(param, Texels::declare(&mut f, position, shape, access, format));
        }
    }
    f.rewrite(|b, inst| images.get(b.f[inst].args.first()?)?.lower(b, inst));
    crate::simplify(&mut f);
    Ok(f)
}

/// Each access must name its image, since images differ in format.
fn check_uses(f: &Function) -> Result<(), Diagnostic> {
    let is_image = |&value: &Value| matches!(f.ty(value), Type::Image(..));
    let is_fault = |&inst: &Inst| match f[inst].op {
        Op::Image(_) => f.param_index(f[inst].args[0]).is_none(),
        _ => f.uses(inst).any(|value| is_image(&value)),
    };
    f.walk(f.body).into_iter().find(is_fault).map_or(Ok(()), |inst| {
        Err(Diagnostic::new(f[inst].location, "an image cannot be chosen at run time")
            .with_help("use each one in its own branch"))
    })
}

fn samplers_to_flags(f: &mut Function, known: &Known) {
    let mut values = f.param_values().to_vec();
    for inst in f.walk(f.body) {
        values.extend(f.uses(inst).chain(f[inst].results.iter().copied()));
        values.extend(f[inst].regions.iter().flat_map(|&region| &f[region].params));
    }
    values.retain(|&value| f.ty(value) == Type::Sampler);
    let mut replaced = ValueMap::default();
    for value in values {
        match f[value].def {
            Def::Constant(flags) => {
                replaced.insert(value, f.constant(Constant { ty: Type::I32, ..flags }));
            }
            Def::Undefined => replaced.insert(value, f.undefined(Type::I32)),
            _ => f[value].ty = Type::I32,
        }
        let Some(position) = f.param_index(value) else { continue };
        f.params[position].kind = ParamKind::Value { unsigned: true };
        if let Some(&flags) = known.samplers.get(&position) {
            replaced.insert(value, f.constant(Constant::int(Type::I32, flags.into())));
        }
    }
    f.replace_uses(f.body, |value| replaced.get(value));
}
