//! A call through a pointer is a choice among the functions whose address is taken. It folds away
//! where the pointer is a constant, as it is when a function is passed to a template.

use kerngrad_ir::{Predicate, Type, Value};

use super::body::Body;
use super::{Lowered, Refusal};
use crate::llvm::{self, Argument, Call};

impl<'a> Body<'a, '_> {
    pub fn call_through_pointer(&mut self, call: &Call<'a>) -> Lowered<Vec<Value>> {
        let (pointer, arguments) = call.arguments.split_last().ok_or_else(no_target)?;
        let fits = |(_, target): &(i64, &llvm::Function<'a>)| {
            target.returns == call.returns
                && target.params.iter().map(passed_type).eq(arguments.iter().map(passed_type))
        };
        let targets = self.unit.module.pointed_to.iter().flat_map(|name| self.unit.function(name));
        let direct = |(number, target): (i64, &llvm::Function<'a>)| {
            (number, Call { callee: target.name, arguments: arguments.into(), ..call.clone() })
        };
        let calls = Vec::from_iter((1..).zip(targets).filter(fits).map(direct));
        let pointer = self.value(&pointer.operand)?;
        let number = self.b.load(pointer, Type::I32);
        self.choose_call(number, &calls)
    }

    fn choose_call(&mut self, number: Value, calls: &[(i64, Call<'a>)]) -> Lowered<Vec<Value>> {
        let ((own, call), others) = calls.split_first().ok_or_else(no_target)?;
        if others.is_empty() {
            return self.call(call);
        }
        let own = self.b.int(Type::I32, *own);
        let (is_own, outer) = (self.b.compare(Predicate::Eq, number, own), self.b.region);
        let [then, otherwise] = [(); 2].map(|()| self.b.f.add_region());
        self.b.region = then;
        self.b.f[then].yields = self.call(call)?;
        self.b.region = otherwise;
        self.b.f[otherwise].yields = self.choose_call(number, others)?;
        self.b.region = outer;
        Ok(self.b.branch(is_own, [then, otherwise]))
    }
}

fn passed_type<'t, 'a>(argument: &'t Argument<'a>) -> &'t llvm::Type<'a> {
    argument.attributes.by_value.as_ref().unwrap_or(&argument.operand.ty)
}

fn no_target() -> Refusal {
    Refusal::unsupported("a call of a virtual function, or through a pointer from the host,")
        .with_help("call the function by name, or pass it to a template")
}
