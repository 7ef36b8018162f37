//! Makes a failing case smaller.

use std::time::Instant;

use crate::case::Case;
use crate::source::Text;

/// Takes each step after which the case still `fails`, until there is none or time is up.
pub fn shrink(mut case: Case, deadline: Instant, mut fails: impl FnMut(&Case) -> bool) -> Case {
    let mut fails = |case: &Case| Instant::now() < deadline && fails(case);
    loop {
        let length = Text::of(&case).len();
        case = shrink_tree(case, &mut fails);
        while let Some(plainer) = case.with_plainer_settings().into_iter().find(&mut fails) {
            case = plainer;
        }
        if Text::of(&case).len() == length {
            return case;
        }
    }
}

fn shrink_tree(mut case: Case, fails: &mut impl FnMut(&Case) -> bool) -> Case {
    let mut position = 1;
    while let Some(replacements) = case.tree.nth_mut(position).map(|node| node.replacements()) {
        let length = Text::of(&case).len();
        let candidates = replacements.into_iter().filter_map(|replacement| {
            let mut candidate = case.clone();
            *candidate.tree.nth_mut(position)? = replacement;
            (Text::of(&candidate).len() < length).then_some(candidate)
        });
        match { candidates }.find(&mut *fails) {
            Some(smaller) => case = smaller,
            None => position += 1,
        }
    }
    case
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::case::Precision;

    #[test]
    fn only_what_fails_is_left() {
        let source = |case: &Case| Text::of(case).source(Precision::Single, true);
        let fails = |case: &Case| source(case).contains("tanh(");
        let mut rng = fastrand::Rng::with_seed(0);
        let cases = std::iter::repeat_with(|| Case::draw(&mut rng, 2));
        for case in cases.filter(|case| fails(case) && source(case).len() > 2000).take(2) {
            let small = shrink(case, Instant::now() + Duration::from_secs(3600), fails);
            assert!(fails(&small) && source(&small).len() < 900, "{}", source(&small));
        }
    }
}
