//! Images and samplers, which only OpenCL has.

use kerngrad_ir::{Constant, ImageOp, ImageShape, Type, Value};

use super::Printer;
use super::expr::Expr;
use super::statement::Statement;
use crate::prelude::{CType, Specialization};

const ADDRESSING: [&str; 5] = ["NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"];

impl Printer<'_> {
    pub(super) fn sampler(&mut self, flags: Constant) -> Expr {
        let normalized = if flags.bits & 1 == 0 { "FALSE" } else { "TRUE" };
        let addressing = ADDRESSING.get((flags.bits >> 1 & 7) as usize).unwrap_or(&ADDRESSING[0]);
        let filter = if flags.bits & 0x20 == 0 { "NEAREST" } else { "LINEAR" };
        let value = format!(
            "CLK_NORMALIZED_COORDS_{normalized} | CLK_ADDRESS_{addressing} | CLK_FILTER_{filter}"
        );
        let name =
            self.prelude.declare("sampler", |name| format!("constant sampler_t {name} = {value};"));
        Expr::name(name, CType::signed(Type::Sampler))
    }

    pub(super) fn image(&mut self, op: ImageOp, args: &[Value], ty: Type) -> Expr {
        let (operands, ty) = (self.operands_as(args, false), CType::signed(ty));
        match op {
            ImageOp::Read | ImageOp::Sample if ty.ty.is_float() => {
                Expr::call("read_imagef", &operands, ty)
            }
            ImageOp::Read | ImageOp::Sample => {
                let unsigned =
                    self.with_sign(Expr::call("read_imageui", &operands, ty.bits()), false);
                let signed = Expr::call("read_imagei", &operands, ty);
                self.is_unsigned(&operands[0]).conditional(&unsigned, &signed)
            }
            ImageOp::ArraySize => Expr::call("get_image_array_size", &operands, ty).cast("int", ty),
            _ => Expr::call(&format!("get_image_{op}"), &operands, ty),
        }
    }

    pub(super) fn write_image(&mut self, args: &[Value]) {
        if let Type::Image(ImageShape::Volume, _) = self.f.ty(args[0]) {
            self.prelude.enable("cl_khr_3d_image_writes");
        }
        let [image, place] = [args[0], args[1]].map(|arg| self.operand_as(arg, false));
        let mut write = |suffix: &str| {
            let texel = self.operand_as(args[2], suffix == "ui");
            Statement::Line(format!("write_image{suffix}({image}, {place}, {texel});"))
        };
        let [float, unsigned, signed] = ["f", "ui", "i"].map(&mut write);
        let statement = if self.f.ty(args[2]).is_float() {
            float
        } else {
            Statement::branch(self.is_unsigned(&image), vec![unsigned], vec![signed])
        };
        self.out.push(statement);
    }

    /// The IR's integers have no sign, so the image says which built-in suits it.
    fn is_unsigned(&mut self, image: &Expr) -> Expr {
        let helper = self.prelude.helper("image_is_unsigned", Specialization::NONE);
        Expr::name(
            format!("{helper}(get_image_channel_data_type({image}))"),
            CType::signed(Type::BOOL),
        )
    }
}
