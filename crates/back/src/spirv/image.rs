//! Images and samplers.

use kerngrad_ir::{Constant, ImageAccess, ImageOp, ImageShape, Type, Value};
use rspirv::dr::Operand;
use rspirv::spirv::{
    AccessQualifier, Capability, Dim, ImageFormat, ImageOperands, Op, SamplerAddressingMode,
    SamplerFilterMode, Word,
};

use super::assembler::{Assembler, ids};
use super::kernel::Writer;

/// SPIR-V counts channel orders and types from zero, and OpenCL C from these.
const FIRST_ORDER: u32 = 0x10b0;
const FIRST_TYPE: u32 = 0x10d0;

/// The dimensions of a shape, and what the query of its size gives.
fn geometry(shape: ImageShape) -> (Dim, &'static [ImageOp]) {
    use {ImageOp::*, ImageShape::*};
    match shape {
        Line => (Dim::Dim1D, &[Width]),
        LineArray => (Dim::Dim1D, &[Width, ArraySize]),
        LineBuffer => (Dim::DimBuffer, &[Width]),
        Plane | PlaneDepth => (Dim::Dim2D, &[Width, Height]),
        PlaneArray | PlaneArrayDepth => (Dim::Dim2D, &[Width, Height, ArraySize]),
        Volume => (Dim::Dim3D, &[Width, Height, Depth]),
    }
}

impl Assembler {
    pub fn image_type(&mut self, shape: ImageShape, access: ImageAccess) -> Word {
        let (dimensions, extents) = geometry(shape);
        self.require(Capability::ImageBasic);
        match dimensions {
            Dim::Dim1D => self.require(Capability::Sampled1D),
            Dim::DimBuffer => self.require(Capability::SampledBuffer),
            _ => {}
        }
        let access = match access {
            ImageAccess::Read => AccessQualifier::ReadOnly,
            ImageAccess::Write => AccessQualifier::WriteOnly,
            ImageAccess::ReadWrite => {
                self.require(Capability::ImageReadWrite);
                AccessQualifier::ReadWrite
            }
        };
        let is_depth = matches!(shape, ImageShape::PlaneDepth | ImageShape::PlaneArrayDepth);
        let flags = [is_depth, extents.contains(&ImageOp::ArraySize), false, false];
        let mut operands = vec![Operand::IdRef(self.void()), dimensions.into()];
        operands.extend(flags.map(|flag| Operand::from(u32::from(flag))));
        operands.extend([ImageFormat::Unknown.into(), access.into()]);
        self.declare(Op::TypeImage, None, operands)
    }

    pub fn sampler(&mut self, flags: u64) -> Word {
        self.require(Capability::LiteralSampler);
        let addressing = SamplerAddressingMode::from_u32(flags as u32 >> 1 & 7);
        let operands = vec![
            addressing.unwrap_or(SamplerAddressingMode::None).into(),
            (flags as u32 & 1).into(),
            if flags & 0x20 == 0 { SamplerFilterMode::Nearest } else { SamplerFilterMode::Linear }
                .into(),
        ];
        let ty = self.ty(Type::Sampler);
        self.declare(Op::ConstantSampler, Some(ty), operands)
    }
}

impl Writer<'_> {
    pub fn write_image(&mut self, args: &[Value]) {
        let operands = ids(&self.values(args));
        self.effect(Op::ImageWrite, operands);
    }

    pub fn image(&mut self, op: ImageOp, args: &[Value], ty: Type) -> Option<Word> {
        let mut channel = |query, first| {
            let operands = [self.apply(query, ty, args), self.asm.int(first)];
            self.compute(Op::IAdd, ty, &operands)
        };
        Some(match op {
            ImageOp::ChannelOrder => channel(Op::ImageQueryOrder, FIRST_ORDER),
            ImageOp::ChannelType => channel(Op::ImageQueryFormat, FIRST_TYPE),
            ImageOp::Read => self.apply(Op::ImageRead, ty, args),
            ImageOp::Sample => self.sample(args, ty),
            _ => self.extent(op, args[0])?,
        })
    }

    fn sample(&mut self, args: &[Value], ty: Type) -> Word {
        let (image, operands) = (self.asm.ty(self.f.ty(args[0])), self.values(args));
        let pair = self.asm.declare(Op::TypeSampledImage, None, ids(&[image]));
        let pair = self.emit(Op::SampledImage, pair, ids(&operands[..2]));
        let (level, ty) = (self.asm.constant(Constant::float(Type::F32, 0.0)), self.asm.ty(ty));
        let operands = [ids(&[pair, operands[2]]), vec![ImageOperands::LOD.into()], ids(&[level])];
        self.emit(Op::ImageSampleExplicitLod, ty, operands.concat())
    }

    fn extent(&mut self, op: ImageOp, image: Value) -> Option<Word> {
        let Type::Image(shape, _) = self.f.ty(image) else { return None };
        let (extents, image) = (geometry(shape).1, self.value(image));
        let lane = extents.iter().position(|&extent| extent == op)?;
        let ty = Type::I32.with_lanes(extents.len() as u8);
        let size = if shape == ImageShape::LineBuffer {
            self.compute(Op::ImageQuerySize, ty, &[image])
        } else {
            let level = self.asm.int(0);
            self.compute(Op::ImageQuerySizeLod, ty, &[image, level])
        };
        Some(if ty.is_vector() { self.extract(size, lane as u8, Type::I32) } else { size })
    }
}
