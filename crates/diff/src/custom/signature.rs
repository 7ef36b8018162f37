//! The parameters and results that a rule must have.
//!
//! Both rules start with the function's parameters. A pushforward goes on with a tangent for each.
//! A pullback goes on with the cotangent of the result, and a pointer to the cotangent of each.

use kerngrad_ir::*;

/// How a rule's parameters line up with those of its function, by position.
pub struct Shadows {
    /// For each of the function's own, the rule's that repeats it and the one for its derivative.
    pub params: Vec<Line>,
    /// In a pullback, the cotangent of the result.
    pub seed: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Line {
    pub own: usize,
    pub primal: usize,
    pub shadow: Option<usize>,
}

/// The positions of the parameters that the source declares.
pub fn declared(f: &Function) -> std::ops::Range<usize> {
    let end = f.params.len().saturating_sub(f.origin.supplied);
    usize::from(f.origin.returns_in_param).min(end)..end
}

/// What a parameter holds, or points to.
pub fn layout(f: &Function, index: usize) -> Layout {
    let value = f.param_values()[index];
    f.root_layout(value).cloned().unwrap_or_else(|| Layout::of(f.ty(value)))
}

pub fn is_buffer(f: &Function, index: usize) -> bool {
    matches!(f.params[index].kind, ParamKind::Buffer { .. })
}

fn is_mutable(f: &Function, index: usize) -> bool {
    matches!(f.params[index].kind, ParamKind::Buffer { is_const: false, .. })
}

fn floats(layout: &Layout) -> Vec<Type> {
    layout.leaves().into_iter().map(|leaf| leaf.ty).filter(|ty| ty.is_float()).collect()
}

/// The types of the floats that a function returns, lane by lane.
pub fn returned_floats(f: &Function) -> Vec<Type> {
    if f.origin.returns_in_param {
        return floats(&layout(f, 0));
    }
    f[f.body].yields.iter().flat_map(|&value| floats(&Layout::of(f.ty(value)))).collect()
}

/// `None` if the rule does not fit. Derivatives may be left out for all parameters without floats,
/// then also for all pointers to `const`, and then for all pointers.
pub fn shadows(f: &Function, rule: &Function, direction: Direction) -> Option<Shadows> {
    let (results, given) = (returned_floats(f), returned_floats(rule));
    let mut rest = declared(rule);
    let primals: Vec<usize> = rest.by_ref().take(declared(f).len()).collect();
    let repeats = primals.len() == declared(f).len()
        && declared(f).zip(&primals).all(|(own, &primal)| is_alike(f, own, rule, primal));
    let seed = (direction == Direction::Reverse && !results.is_empty()).then(|| rest.next());
    let gives = match (direction, seed) {
        (Direction::Forward, _) => given == results || given == results.repeat(2),
        (_, None) => given.is_empty(),
        (_, Some(seed)) => {
            given.is_empty() && !is_mutable(rule, seed?) && floats(&layout(rule, seed?)) == results
        }
    };
    let has_floats = |own: usize| layout(f, own).has_float();
    let choices: [&dyn Fn(usize) -> bool; 4] = [
        &|_| true,
        &has_floats,
        &|own| has_floats(own) && (!is_buffer(f, own) || is_mutable(f, own)),
        &|own| has_floats(own) && !is_buffer(f, own),
    ];
    let count = |chosen: &dyn Fn(usize) -> bool| declared(f).filter(|&own| chosen(own)).count();
    let chosen = choices.into_iter().find(|chosen| count(chosen) == rest.len())?;
    let line =
        |(own, primal)| Line { own, primal, shadow: chosen(own).then(|| rest.next()).flatten() };
    let params: Vec<Line> = declared(f).zip(primals).map(line).collect();
    let fits = |line: &Line| match (line.shadow, direction) {
        (None, _) => true,
        (Some(shadow), Direction::Forward) => is_alike(f, line.own, rule, shadow),
        (Some(shadow), Direction::Reverse) => {
            is_buffer(rule, shadow) && floats(&layout(rule, shadow)) == floats(&layout(f, line.own))
        }
    };
    // Types alone cannot tell a derivative that is out of order, or one left out from another.
    let is_misnamed = |line: &Line| {
        let named = line.shadow.and_then(|shadow| rule.params[shadow].name.strip_prefix("d_"));
        let is_named = |line: &Line| Some(rule.params[line.primal].name.as_str()) == named;
        !is_named(line) && params.iter().any(is_named)
    };
    (repeats && gives && params.iter().all(|line| fits(line) && !is_misnamed(line)))
        .then_some(Shadows { params, seed: seed.flatten() })
}

fn is_alike(f: &Function, own: usize, rule: &Function, other: usize) -> bool {
    f.ty(f.param_values()[own]) == rule.ty(rule.param_values()[other])
        && is_buffer(f, own) == is_buffer(rule, other)
        && layout(f, own).leaves() == layout(rule, other).leaves()
}

pub fn mismatch(f: &Function, rule: &Function, direction: Direction) -> Diagnostic {
    let (name, rule_name) = (f.source_name(), rule.source_name());
    let message = format!("`{rule_name}` does not have the signature of a rule for `{name}`");
    let result = match (f.origin.returns_in_param, f[f.body].yields.as_slice()) {
        (true, _) => spell_layout(&layout(f, 0)),
        (_, []) => "void".into(),
        (_, &[value]) => spell_layout(&Layout::of(f.ty(value))),
        _ => "RESULT".into(),
    };
    let mut params: Vec<String> = declared(f).map(|own| spell_param(f, own, "", false)).collect();
    let is_reverse = direction == Direction::Reverse;
    if is_reverse && !returned_floats(f).is_empty() {
        params.push(format!("{result} d_result"));
    }
    let with_floats = declared(f).filter(|&own| layout(f, own).has_float());
    params.extend(with_floats.map(|own| spell_param(f, own, "d_", is_reverse)));
    let result = if is_reverse { "void" } else { &result };
    let help = format!("declare it as `{result} {rule_name}({})`", params.join(", "));
    Diagnostic::new(rule.location, message).with_help(help)
}

fn spell_param(f: &Function, own: usize, prefix: &str, is_added_to: bool) -> String {
    let (ty, name) = (spell_layout(&layout(f, own)), &f.params[own].name);
    let space = match f.ty(f.param_values()[own]).space() {
        Some(Space::Constant) if is_added_to => "global ".into(),
        Some(space @ (Space::Global | Space::Local | Space::Constant)) => format!("{space} "),
        _ => String::new(),
    };
    match f.params[own].kind {
        ParamKind::Buffer { is_const: true, .. } if !is_added_to => {
            format!("{space}const {ty}* {prefix}{name}")
        }
        _ if is_added_to || is_buffer(f, own) => format!("{space}{ty}* {prefix}{name}"),
        _ => format!("{ty} {prefix}{name}"),
    }
}

fn spell_layout(layout: &Layout) -> String {
    match layout {
        &Layout::Number { scalar, lanes, unsigned } => {
            let name = match scalar {
                Scalar::Bool | Scalar::I8 => "char",
                Scalar::I16 => "short",
                Scalar::I32 => "int",
                Scalar::I64 => "long",
                Scalar::F16 => "half",
                Scalar::F32 => "float",
                Scalar::F64 => "double",
            };
            let lanes = if lanes > 1 { lanes.to_string() } else { String::new() };
            format!("{}{name}{lanes}", if unsigned { "u" } else { "" })
        }
        Layout::Pointer(_) => "void*".into(),
        Layout::Array(element, _) => spell_layout(element),
        Layout::Struct(layout) => layout.name.clone(),
    }
}
