//! In the graphs of these tests, a block calls a function named after it. Each call takes the
//! result of a dominating block's call, and its own result decides where the block goes.

mod random;
mod shapes;

use kerngrad_ir::*;

use super::{Block, Cfg, Terminator, structure};

/// A block of a test graph. It returns if it has no target, and switches if it has more than two.
#[derive(Clone, Debug, Default)]
struct Sketch {
    targets: Vec<usize>,
    /// An empty block has no call, and at most one target.
    is_empty: bool,
    /// The block whose result the call takes.
    uses: Option<usize>,
}

fn build(sketches: &[Sketch], returns_value: bool) -> Result<Function, Diagnostic> {
    let mut f = Function::new("f", false);
    let none = f.constant(Constant::int(Type::I32, -1));
    let mut call = |(id, sketch): (usize, &Sketch)| {
        let region = f.add_region();
        let op = Op::Call(id.to_string().into());
        let result =
            (!sketch.is_empty).then(|| Builder::new(&mut f, region).value(op, &[], Type::I32));
        (region, result.unwrap_or(none))
    };
    let calls: Vec<(Region, Value)> = sketches.iter().enumerate().map(&mut call).collect();
    let mut cfg = Cfg { blocks: Vec::new(), returns: vec![Type::I32; returns_value.into()] };
    for (sketch, &(region, value)) in sketches.iter().zip(&calls) {
        if let (Some(inst), Some(used)) = (f.producer(value), sketch.uses) {
            f[inst].args.push(calls[used].1);
        }
        let mut b = Builder::new(&mut f, region);
        let terminator = match sketch.targets[..] {
            [] => Terminator::Return(vec![value; returns_value.into()]),
            [target] => Terminator::Jump(target),
            [then, otherwise] => {
                let zero = b.zero(Type::I32);
                let condition = b.compare(Predicate::Eq, value, zero);
                let condition = b.named(&format!("c{}", cfg.blocks.len()), condition);
                Terminator::Branch { condition, then, otherwise }
            }
            [ref cases @ .., default] => {
                Terminator::Switch { value, cases: (0..).zip(cases.to_vec()).collect(), default }
            }
        };
        cfg.blocks.push(Block { region, terminator, location: Location::default() });
    }
    structure(&mut f, cfg)?;
    verify(&f).unwrap_or_else(|error| panic!("{error}\n{sketches:?}\n{f}"));
    Ok(f)
}
