//! Integer expressions that both a kernel and a test can evaluate.

use std::rc::Rc;

/// The values of `x`, `y`, `j`, `nx`, `ny` and `pitch`.
pub type Point = [i32; 6];

/// An integer expression, as source and as a function.
#[derive(Clone)]
pub struct Int(pub String, pub Rc<dyn Fn(&Point) -> i32>);

pub fn number(value: i32) -> Int {
    Int(format!("({value})"), Rc::new(move |_| value))
}

pub fn variables() -> [Int; 6] {
    let names = ["x", "y", "j", "nx", "ny", "pitch"];
    std::array::from_fn(|i| Int(names[i].into(), Rc::new(move |point| point[i])))
}

impl Int {
    pub fn op(&self, name: &str, other: &Int) -> Int {
        let apply: fn(i32, i32) -> i32 = match name {
            "+" => |a, b| a + b,
            "-" => |a, b| a - b,
            "*" => |a, b| a * b,
            "/" => |a, b| a / b,
            "%" => |a, b| a % b,
            "&" => |a, b| a & b,
            "^" => |a, b| a ^ b,
            "<" => |a, b| (a < b).into(),
            "!=" => |a, b| (a != b).into(),
            "&&" => |a, b| (a != 0 && b != 0).into(),
            "min" => i32::min,
            _ => i32::max,
        };
        let (Int(left, a), Int(right, b)) = (self.clone(), other.clone());
        let text = if name.starts_with('m') {
            format!("{name}({left}, {right})")
        } else {
            format!("({left} {name} {right})")
        };
        Int(text, Rc::new(move |point| apply(a(point), b(point))))
    }

    pub fn plus(&self, value: i32) -> Int {
        self.op("+", &number(value))
    }

    pub fn choose(&self, a: &Int, b: &Int) -> Int {
        let [test, yes, no] = [self, a, b].map(|int| int.1.clone());
        let text = format!("({} ? {} : {})", self.0, a.0, b.0);
        Int(text, Rc::new(move |point| if test(point) != 0 { yes(point) } else { no(point) }))
    }
}
