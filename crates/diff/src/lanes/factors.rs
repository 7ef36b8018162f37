//! Moves arithmetic from every lane to the factors that they share: `(2 d) x` becomes `d (2 x)`,
//! and `d a + e b + d c` becomes `d (a + c) + e b`.
//!
//! Legal where products may be fused, since it rounds no worse: only products change places, and
//! each has an error of its own size already. Two factors are never multiplied together. In
//! `(d a) b` the seed may be all that keeps `a b` in range.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::Varying;
use crate::edit::uses_in;

pub(crate) const SHARE_FACTORS: &str = "share-factors";

/// The sizes of the constants that may join a factor, whose range they then hardly change.
const MODERATE: std::ops::RangeInclusive<f64> = 0.0625..=16.0;
/// Longer sums are left as they are, which keeps the pass linear.
const MOST_PRODUCTS: usize = 16;

#[derive(Clone, Copy)]
struct Product {
    seed: Value,
    factor: Value,
    is_negated: bool,
}

pub(super) fn share(f: &mut Function, varying: &Varying) {
    let mut uses = FxHashMap::<Value, usize>::default();
    uses_in(f, f.body).into_iter().for_each(|value| *uses.entry(value).or_default() += 1);
    // The values that are sums of products and have one use, by the region that defines them.
    let mut sums = FxHashMap::<(Region, Value), Vec<Product>>::default();
    f.rewrite(|b, inst| {
        let result = *b.f[inst].results.first().filter(|&&it| varying.contains(it))?;
        let sum_at = |value: Value| sums.get(&(b.region, value)).cloned();
        let operands = Vec::from_iter(b.f[inst].args.iter().copied().map(sum_at));
        let mut products = products_of(b, inst, varying, operands)?;
        if merge_like_terms(b, &mut products) {
            compute(b, inst, &products);
        }
        if uses.get(&result) == Some(&1) && products.len() <= MOST_PRODUCTS {
            sums.insert((b.region, result), products);
        }
        None
    });
}

/// What `inst` is as a sum of products, given what its operands are. A constant joins the factor.
fn products_of(
    b: &mut Builder,
    inst: Inst,
    varying: &Varying,
    operands: Vec<Option<Vec<Product>>>,
) -> Option<Vec<Product>> {
    let InstData { op, args, .. } = b.f[inst].clone();
    let negated = |sum: &[Product]| {
        Vec::from_iter(sum.iter().map(|&it| Product { is_negated: !it.is_negated, ..it }))
    };
    let (product, constant) = match (op, operands.as_slice()) {
        (Op::Neg, [Some(sum)]) => return Some(negated(sum)),
        (Op::Add, [Some(left), Some(right)]) => return Some([&left[..], right].concat()),
        (Op::Sub, [Some(left), Some(right)]) => {
            return Some([left.clone(), negated(right)].concat());
        }
        (Op::Mul, [Some(sum), _]) if sum.len() == 1 && is_moderate(b.f, args[1]) => {
            (sum[0], args[1])
        }
        (Op::Scale, _) if !varying.contains(args[1]) => {
            let product = Product { seed: args[0], factor: args[1], is_negated: false };
            match b.f.definition(args[0]) {
                Some((Op::Mul, &[seed, by])) if is_moderate(b.f, by) => {
                    (Product { seed, ..product }, by)
                }
                _ => return Some(vec![product]),
            }
        }
        _ => return None,
    };
    let products = vec![Product { factor: b.mul(product.factor, constant), ..product }];
    compute(b, inst, &products);
    Some(products)
}

fn is_moderate(f: &Function, value: Value) -> bool {
    f.as_constant(value).and_then(Constant::real).is_some_and(|it| MODERATE.contains(&it.abs()))
}

/// Leaves one product for each seed. Returns whether there were more.
fn merge_like_terms(b: &mut Builder, products: &mut Vec<Product>) -> bool {
    let all = std::mem::take(products);
    for &next in &all {
        match products.iter_mut().find(|known| known.seed == next.seed) {
            Some(known) if known.is_negated == next.is_negated => {
                known.factor = b.add(known.factor, next.factor);
            }
            Some(known) => known.factor = b.sub(known.factor, next.factor),
            None => products.push(next),
        }
    }
    products.len() < all.len()
}

/// Makes `inst` the last step of summing these, in an order that lets every product be fused.
fn compute(b: &mut Builder, inst: Inst, products: &[Product]) {
    let mut operands = products.iter().map(|&Product { seed, factor, is_negated }| {
        [seed, if is_negated { b.neg(factor) } else { factor }]
    });
    let (first, rest) = (operands.next().expect("a sum has a term"), Vec::from_iter(operands));
    let (op, args) = rest.into_iter().fold((Op::Scale, first), |(op, args), [seed, factor]| {
        let sum = b.value(op, &args, b.ty(seed));
        (Op::Add, [sum, b.scale(seed, factor)])
    });
    (b.f[inst].op, b.f[inst].args) = (op, args.into());
}
