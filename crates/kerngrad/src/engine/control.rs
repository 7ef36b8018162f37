//! Branches and loops as LLVM's blocks. Values leave them through memory, which `opt` then promotes.

use kerngrad_ir::*;

use super::spelling::ty;
use super::write::Writer;

impl Writer<'_> {
    /// Makes the memory through which each of these values is passed.
    fn add_slots(&mut self, values: &[Value]) {
        let slot = |&value: &Value| format!("  %{value}.slot = alloca {}", ty(self.f.ty(value)));
        self.entry.extend(Vec::from_iter(values.iter().map(slot)));
    }

    fn store(&mut self, values: &[Value], slots: &[Value]) {
        for (&value, slot) in values.iter().zip(slots) {
            self.lines.push(format!("  store {}, ptr %{slot}.slot", self.typed(value)));
        }
    }

    fn load(&mut self, values: &[Value], slots: &[Value]) {
        for (&value, slot) in values.iter().zip(slots) {
            let (name, ty) = (self.name(value), ty(self.f.ty(value)));
            self.lines.push(format!("  {name} = load {ty}, ptr %{slot}.slot"));
        }
    }

    pub fn branch(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let f = self.f;
        let InstData { args, results, regions, .. } = &f[inst];
        self.add_slots(results);
        self.lines.push(format!(
            "  br {}, label %{}, label %{}",
            self.typed(args[0]),
            regions[0],
            regions[1]
        ));
        for &arm in regions {
            self.lines.push(format!("{arm}:"));
            self.contents(arm)?;
            self.store(&f[arm].yields, results);
            self.lines.push(format!("  br label %{inst}.end"));
        }
        self.lines.push(format!("{inst}.end:"));
        self.load(results, results);
        Ok(())
    }

    pub fn repetition(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let f = self.f;
        let (InstData { op, args, results, .. }, body) = (&f[inst], f[inst].regions[0]);
        let RegionData { params, yields, .. } = &f[body];
        let carried = &params[params.len() - results.len()..];
        self.add_slots(params);
        self.store(&args[args.len() - results.len()..], carried);
        let counting = if let Op::For(counting) = op { Some(counting) } else { None };
        if counting.is_some() {
            self.store(&args[..1], params);
        }
        self.lines.push(format!("  br label %{inst}.head\n{inst}.head:"));
        self.load(params, params);
        if let Some(counting) = counting {
            let (index, end) = (self.typed(params[0]), self.name(args[1]));
            let below = if counting.unsigned { "ult" } else { "slt" };
            self.lines.push(format!("  %{inst}.more = icmp {below} {index}, {end}"));
            self.lines
                .push(format!("  br i1 %{inst}.more, label %{body}, label %{inst}.end\n{body}:"));
        }
        self.contents(body)?;
        self.store(&yields[yields.len() - results.len()..], carried);
        let end = match counting {
            Some(counting) => {
                let (index, step) = (self.typed(params[0]), self.name(args[2]));
                let (flag, ty) =
                    (if counting.unsigned { "nuw" } else { "nsw" }, ty(f.ty(params[0])));
                format!(
                    "  %{inst}.next = add {flag} {index}, {step}\n  \
                     store {ty} %{inst}.next, ptr %{}.slot\n  br label %{inst}.head",
                    params[0]
                )
            }
            None => {
                format!("  br {}, label %{inst}.head, label %{inst}.end", self.typed(yields[0]))
            }
        };
        self.lines.push(format!("{end}\n{inst}.end:"));
        self.load(results, carried);
        Ok(())
    }
}
