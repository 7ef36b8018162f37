//! Addresses as C: `x[i].f1` where an access matches the declared type, and casts where it does not.

use kerngrad_ir::{Address, Def, Inst, Layout, Op, ParamKind, Space, Type, Value};

use super::Printer;
use super::expr::{Expr, Precedence};
use crate::memory::{BYTE, element, members};
use crate::prelude::CType;

/// The declared root of an address.
struct Base {
    expr: Expr,
    element: Layout,
    /// The expression is the element itself, and not a pointer to it.
    is_object: bool,
    is_const: bool,
}

impl Base {
    fn pointer(&self) -> Expr {
        if self.is_object { self.expr.prefixed("&") } else { self.expr.clone() }
    }
}

fn moves_by(address: &Address, size: u64) -> bool {
    size > 0 && address.terms.iter().all(|&(_, stride)| stride.is_multiple_of(size))
}

fn is_whole(address: &Address, size: u64) -> bool {
    moves_by(address, size) && address.constant.unsigned_abs().is_multiple_of(size)
}

/// The fields and indices that lead to a `ty` at `offset` in `layout`, and whether it is unsigned.
fn path(layout: &Layout, offset: u64, ty: Type) -> Option<(String, bool)> {
    match layout {
        &Layout::Number { scalar, lanes, unsigned } => {
            (offset == 0 && ty == Type::Number(scalar, lanes)).then(|| (String::new(), unsigned))
        }
        Layout::Pointer(_) => (offset == 0 && ty == Type::I64).then(|| (String::new(), false)),
        Layout::Array(..) => {
            let (inner, size) = (element(layout), element(layout).size());
            let (rest, unsigned) = path(inner, offset.checked_rem(size)?, ty)?;
            Some((format!("[{}]{rest}", offset / size), unsigned))
        }
        Layout::Struct(layout) => {
            let (name, field) = members(layout).find(|(_, field)| {
                (field.offset..field.offset + field.layout.size()).contains(&offset)
            })?;
            let (rest, unsigned) = path(&field.layout, offset - field.offset, ty)?;
            Some((format!(".{name}{rest}"), unsigned))
        }
    }
}

impl Printer<'_> {
    /// The lvalue for a `ty` at `pointer`.
    pub(super) fn place(&mut self, pointer: Value, ty: Type, writes: bool, volatile: bool) -> Expr {
        let address = self.address(pointer);
        let base = self.base(address.root);
        if !(volatile || writes && base.is_const)
            && let Some(place) = self.declared_place(&address, &base, ty)
        {
            return place;
        }
        let qualifier = self.prelude.qualifier(self.space(pointer));
        let volatile = if volatile { "volatile " } else { "" };
        let name = self.prelude.aliasing_type_name(CType::signed(ty));
        let (name, size) = (format!("{volatile}{qualifier}{name}*"), ty.align());
        // Oclgrind reads an index from the start of a struct as one into its first array.
        if is_whole(&address, size) && !matches!(base.element, Layout::Struct(_)) {
            let index = self.index(&address, size).map_or("0".to_owned(), |index| index.text);
            base.pointer()
                .cast(&name, base.expr.ty)
                .suffixed(&format!("[{index}]"), CType::signed(ty))
        } else {
            self.pointer_at(&address, &BYTE).cast(&name, CType::signed(ty)).prefixed("*")
        }
    }

    fn declared_place(&mut self, address: &Address, base: &Base, ty: Type) -> Option<Expr> {
        let size = base.element.size();
        let within = moves_by(address, size).then(|| address.constant.rem_euclid(size as i64))?;
        let (path, unsigned) = path(&base.element, within as u64, ty)?;
        let suffix = match (self.index(address, size), base.is_object) {
            (None, true) => path,
            (None, false) => format!("[0]{path}"),
            (Some(index), false) => format!("[{index}]{path}"),
            (Some(_), true) => return None,
        };
        Some(base.expr.suffixed(&suffix, self.prelude.declared_type(ty, unsigned)))
    }

    /// `value` as a pointer to `pointee` that is not `const`.
    pub(super) fn pointer(&mut self, value: Value, pointee: &Layout) -> Expr {
        let address = self.address(value);
        self.pointer_at(&address, pointee)
    }

    fn pointer_at(&mut self, address: &Address, pointee: &Layout) -> Expr {
        let (base, space) = (self.base(address.root), self.space(address.root));
        let steps = [&base.element, pointee].into_iter().find(|it| is_whole(address, it.size()));
        let step = steps.unwrap_or(&BYTE);
        let mut pointer = base.pointer();
        if *step != base.element || (base.is_const && step == pointee) {
            pointer = pointer.cast(&self.pointer_type(space, step), pointer.ty);
        }
        if let Some(index) = self.index(address, step.size()) {
            pointer = pointer.binary("+", &index);
        }
        if step == pointee {
            pointer
        } else {
            pointer.cast(&self.pointer_type(space, pointee), pointer.ty)
        }
    }

    pub(super) fn pointer_type(&mut self, space: Space, pointee: &Layout) -> String {
        format!("{}{}*", self.prelude.qualifier(space), self.prelude.element_name(pointee))
    }

    pub(super) fn pointer_op(&mut self, inst: Inst, result: Value) -> Expr {
        let (arg, ty) = (self.f[inst].args[0], CType::signed(self.f.ty(result)));
        let pointee = self.pointees.get(result).clone();
        match self.f[inst].op {
            Op::Offset { .. } => self.pointer(result, &pointee),
            Op::IntToPointer => {
                self.operand(arg).cast(&self.pointer_type(self.space(result), &pointee), ty)
            }
            _ => {
                let pointee = self.pointees.get(arg).clone();
                self.pointer(arg, &pointee).cast(&self.prelude.type_name(ty), ty)
            }
        }
    }

    pub(super) fn space(&self, pointer: Value) -> Space {
        self.f.ty(pointer).space().expect("the operand is a pointer")
    }

    /// Takes a pointer apart, down to the first that has a name in C.
    fn address(&self, pointer: Value) -> Address {
        let mut address = Address { root: pointer, constant: 0, terms: Vec::new() };
        while !self.exprs.contains_key(&address.root)
            && let Some((&Op::Offset { stride }, &[base, index])) = self.f.definition(address.root)
        {
            match self.f.as_int(index) {
                Some(index) => {
                    let bytes = index.wrapping_mul(stride as i64);
                    address.constant = address.constant.wrapping_add(bytes);
                }
                None => address.terms.insert(0, (index, stride)),
            }
            address.root = base;
        }
        address
    }

    fn base(&mut self, root: Value) -> Base {
        let (f, element) = (self.f, self.pointees.get(root).clone());
        let kind = f.param_index(root).map(|index| &f.params[index].kind);
        let ty = CType::signed(f.ty(root));
        let expr = match f[root].def {
            Def::Constant(_) | Def::Undefined => {
                let bits = f.as_constant(root).map_or(0, |constant| constant.bits);
                let name = self.pointer_type(self.space(root), &element);
                Expr::name(bits.to_string(), ty).cast(&name, ty)
            }
            _ => self.exprs[&root].clone(),
        };
        let is_scalar =
            f.as_variable(root).is_some_and(|it| !matches!(it.layout, Layout::Array(..)));
        let is_const = match self.space(root) {
            Space::Constant => self.prelude.is_cpp() && f.root_layout(root).is_some(),
            _ => matches!(kind, Some(ParamKind::Buffer { is_const: true, .. })),
        };
        let is_object = is_scalar || matches!(kind, Some(ParamKind::Struct(_)));
        Base { expr, element, is_object, is_const }
    }

    /// The number of whole elements of `size` from the root to the address, unless it is zero.
    fn index(&mut self, address: &Address, size: u64) -> Option<Expr> {
        let constant = address.constant.div_euclid(size as i64);
        let is_small = matches!(self.space(address.root), Space::Private | Space::Local);
        let is_sum = address.terms.len() > 1 || constant != 0;
        let number = |text: String| Expr::new(text, Precedence::Unary, CType::signed(Type::I64));
        let mut sum: Option<Expr> = None;
        for &(value, stride) in &address.terms {
            let mut term = self.operand_as(value, false);
            // The IR adds in 64 bits, which matters only in memory that is large enough.
            if !is_small && (stride != size || (is_sum && sum.is_none())) {
                term = self.cast(term, CType::signed(Type::I64));
            }
            if stride != size {
                term = term.binary("*", &number((stride / size).to_string()));
            }
            sum = Some(sum.map_or(term.clone(), |sum| sum.binary("+", &term)));
        }
        match (sum, constant) {
            (sum, 0) => sum,
            (None, _) => Some(number(constant.to_string())),
            (Some(sum), _) => {
                let operator = if constant < 0 { "-" } else { "+" };
                Some(sum.binary(operator, &number(constant.unsigned_abs().to_string())))
            }
        }
    }
}
