//! Turns any control-flow graph into nested regions, without copying code.

mod cfg;

pub use cfg::{Block, BlockId, Cfg, Terminator};
use kerngrad_ir::{Diagnostic, Function};

/// Appends the code of `cfg` to the body of `f`, and makes the body yield what it returns.
pub fn structure(f: &mut Function, cfg: Cfg) -> Result<(), Diagnostic> {
    let [Block { region, terminator: Terminator::Return(values), .. }] = &cfg.blocks[..] else {
        return Err(Diagnostic::new(f.location, "control flow is not supported yet"));
    };
    let (body, insts) = (f.body, std::mem::take(&mut f[*region].insts));
    f[body].insts.extend(insts);
    f[body].yields.clone_from(values);
    Ok(())
}
