//! Variables in private, local and constant memory.

use kerngrad_ir::{Layout, Space, Type, Value, Variable};

use super::expr::Expr;
use super::{Printer, identifier};
use crate::Dialect;
use crate::memory::{element, scalars};
use crate::prelude::CType;

const NUMBERS_PER_LINE: usize = 8;

impl Printer<'_> {
    pub(super) fn declare_variables(&mut self) {
        let f = self.f;
        for value in f.variables() {
            let Some(variable) = f.as_variable(value) else { continue };
            let space = self.space(value);
            let name = if space == Space::Constant {
                self.declare_constant(value, variable)
            } else {
                let name = self.names.fresh(f[value].name.as_deref());
                let declaration = self.declaration(space, &variable.layout, variable.align, &name);
                self.line(format!("{declaration};"));
                name
            };
            self.exprs.insert(value, Expr::name(name, CType::signed(f.ty(value))));
        }
    }

    fn storage_class(&self, space: Space) -> &'static str {
        match (space, self.prelude.target.dialect) {
            (Space::Local, Dialect::Cuda) => "__shared__ ",
            // `__constant__` is small, and slow when the lanes of a warp read different elements.
            (Space::Constant, Dialect::Cuda) => "static __device__ const ",
            (Space::Constant, Dialect::Sycl) => "static constexpr ",
            _ => self.prelude.qualifier(space),
        }
    }

    pub(super) fn declaration(
        &mut self,
        space: Space,
        layout: &Layout,
        align: u64,
        name: &str,
    ) -> String {
        if space == Space::Local && self.prelude.is_sycl() {
            return self.local_reference(layout, name);
        }
        let align =
            if align > layout.align() { self.prelude.alignment(align) } else { String::new() };
        let declarator = self.prelude.declarator(layout, name);
        format!("{}{declarator}{align}", self.storage_class(space))
    }

    fn declare_constant(&mut self, value: Value, variable: &Variable) -> String {
        const NAME: &str = "@";
        let declaration = self.declaration(Space::Constant, &variable.layout, variable.align, NAME);
        let initializer = self.initializer(variable);
        let stem =
            format!("{}_data", identifier(self.f[value].name.as_deref().unwrap_or_default()));
        self.prelude
            .declare(&stem, |name| format!("{} = {initializer};", declaration.replace(NAME, name)))
    }

    /// Fitting leaves only constants that are finite scalars, or arrays of them.
    fn initializer(&mut self, variable: &Variable) -> String {
        let &Layout::Number { scalar, unsigned, .. } = element(&variable.layout) else {
            unreachable!("constants hold scalars");
        };
        let ty = CType::new(Type::from(scalar), unsigned);
        let literal = |constant| self.prelude.lane_literal(constant, ty);
        let bytes = variable.initial.as_deref().filter(|bytes| !bytes.is_empty()).unwrap_or(&[0]);
        let numbers: Vec<String> = scalars(scalar, bytes).map(literal).collect();
        let lines: Vec<String> =
            numbers.chunks(NUMBERS_PER_LINE).map(|line| line.join(", ")).collect();
        match (&variable.layout, &lines[..]) {
            (Layout::Array(..), [line]) => format!("{{{line}}}"),
            (Layout::Array(..), _) => format!("{{\n  {}\n}}", lines.join(",\n  ")),
            _ => lines.concat(),
        }
    }
}
