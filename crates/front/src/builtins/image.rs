//! Reads, writes and queries of images.

use kerngrad_ir::{Builder, ImageOp, Op, Type, Value};

use super::Builtin;

/// The IR's integers have no sign: that of a texel is the image's own.
pub fn lower(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    let image = call.args.first().copied().filter(|&arg| matches!(b.ty(arg), Type::Image(..)))?;
    let op = match (call.name, call.args.len()) {
        ("read_imagef" | "read_imageh" | "read_imagei" | "read_imageui", 2) => ImageOp::Read,
        ("read_imagef" | "read_imageh" | "read_imagei" | "read_imageui", 3) => ImageOp::Sample,
        ("write_imagef" | "write_imageh" | "write_imagei" | "write_imageui", 3) => ImageOp::Write,
        (name, 1) => {
            return Some(vec![query(b, name.strip_prefix("get_image_")?, image, call.result?)?]);
        }
        _ => return None,
    };
    let inst = b.inst(Op::Image(op), &call.args, call.result.as_slice(), &[]);
    Some(b.f[inst].results.clone())
}

fn query(b: &mut Builder, name: &str, image: Value, result: Type) -> Option<Value> {
    let ask = |b: &mut Builder, op| b.value(Op::Image(op), &[image], Type::I32);
    if name != "dim" {
        let answer = ask(b, ImageOp::from_name(name)?);
        return Some(b.convert(answer, result.scalar()?));
    }
    let mut extent = vec![ask(b, ImageOp::Width), ask(b, ImageOp::Height)];
    if result.lanes() == 4 {
        extent.extend([ask(b, ImageOp::Depth), b.zero(Type::I32)]);
    }
    Some(b.construct(&extent))
}
