//! Images and samplers.

use kerngrad_ir::{ImageShape, Scalar};
use rspirv::spirv::{ImageOperands, Op};

use super::binary::Instruction;
use super::body::Body;
use super::builtins::call;
use super::constants::Operand;
use super::types::Type;
use super::{Read, unsupported};

/// SPIR-V counts channel orders and types from zero, and OpenCL C from these.
const FIRST_ORDER: u32 = 0x10b0;
const FIRST_TYPE: u32 = 0x10d0;

/// The built-in `stem` for texels of this type.
fn for_texels(stem: &str, texel: &Type) -> Read<String> {
    Ok(match texel.number()?.scalar() {
        Some(Scalar::F32) => format!("{stem}f"),
        Some(Scalar::F16) => format!("{stem}h"),
        _ => format!("{stem}i"),
    })
}

fn extents(shape: ImageShape) -> &'static [&'static str] {
    match shape {
        ImageShape::Line | ImageShape::LineBuffer => &["width"],
        ImageShape::LineArray => &["width", "array_size"],
        ImageShape::Plane | ImageShape::PlaneDepth => &["width", "height"],
        ImageShape::PlaneArray | ImageShape::PlaneArrayDepth => &["width", "height", "array_size"],
        ImageShape::Volume => &["width", "height", "depth"],
    }
}

impl Body<'_, '_> {
    pub fn image(&mut self, inst: &Instruction) -> Read<Option<String>> {
        Ok(Some(match inst.op {
            Op::ConstantSampler => {
                let (addressing, is_normalized) = (inst.word(0)? & 7, inst.word(1)? & 1);
                let flags = is_normalized | addressing << 1 | 0x10 << (inst.word(2)? & 1);
                let ty = self.result_type(inst)?;
                format!("call {ty} @__translate_sampler_initializer(i32 {flags})")
            }
            Op::ImageRead => self.read_image(inst, &[inst.word(0)?, inst.word(1)?])?,
            Op::ImageSampleExplicitLod => {
                let pair = self.module.definition(inst.word(0)?)?;
                if pair.op != Op::SampledImage {
                    return unsupported("an image or sampler that is chosen at run time");
                }
                self.read_image(inst, &[pair.word(0)?, pair.word(1)?, inst.word(1)?])?
            }
            Op::ImageWrite => {
                self.check_level(inst.rest(3))?;
                let args = self.operands(&[inst.word(0)?, inst.word(1)?, inst.word(2)?])?;
                call(&Type::Void, &for_texels("write_image", &args[2].ty)?, false, &args)
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => self.image_size(inst)?,
            Op::ImageQueryOrder => self.channel(inst, "get_image_channel_order", FIRST_ORDER)?,
            Op::ImageQueryFormat => {
                self.channel(inst, "get_image_channel_data_type", FIRST_TYPE)?
            }
            _ => return Ok(None),
        }))
    }

    fn read_image(&mut self, inst: &Instruction, args: &[u32]) -> Read<String> {
        self.check_level(inst.rest(2))?;
        let texel = self.result_type(inst)?;
        Ok(call(&texel, &for_texels("read_image", &texel)?, false, &self.operands(args)?))
    }

    /// Of the image operands, only level zero and a texel's sign are allowed.
    fn check_level(&self, operands: &[u32]) -> Read<()> {
        let signs = (ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND).bits();
        match *operands {
            [] => Ok(()),
            [mask] if mask & !signs == 0 => Ok(()),
            [mask, level]
                if mask & !signs == ImageOperands::LOD.bits()
                    && self.module.integer(level) == Some(0) =>
            {
                Ok(())
            }
            _ => unsupported("an image with several levels or samples"),
        }
    }

    fn image_size(&mut self, inst: &Instruction) -> Read<String> {
        let (image, ty) = (self.operand(inst, 0)?, self.result_type(inst)?);
        let Type::Image(shape, _) = image.ty else { return Err(inst.malformed()) };
        if inst.rest(1).iter().any(|&level| self.module.integer(level) != Some(0)) {
            return unsupported("an image with several levels or samples");
        }
        let lane = Type::Number(ty.number()?.element());
        let ask = |extent| {
            let name = format!("get_image_{extent}");
            self.temporary(lane.clone(), &call(&lane, &name, false, std::slice::from_ref(&image)))
        };
        let lanes = Vec::from_iter(extents(shape).iter().map(ask));
        self.construct(ty, &lanes).ok_or_else(|| inst.malformed())
    }

    fn channel(&mut self, inst: &Instruction, name: &str, first: u32) -> Read<String> {
        let args: [Operand; 1] = [self.operand(inst, 0)?];
        Ok(format!(
            "sub {}, {first}",
            self.temporary(Type::I32, &call(&Type::I32, name, false, &args))
        ))
    }
}
