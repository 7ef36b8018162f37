//! Pairs functions with their rules, by name.

use kerngrad_ir::{Diagnostic, Direction, Function, Mark, Module, Op, SourceName};

use super::signature;

const SUFFIXES: [(&str, Direction); 2] =
    [("_pushforward", Direction::Forward), ("_pullback", Direction::Reverse)];

/// Where Clad keeps rules. Those of members are in a namespace inside it, whatever their class.
const RULE_SCOPE: &str = "clad::custom_derivatives::";
const MEMBER_SCOPE: &str = "class_functions::";

/// Functions are given by their position in the module. With neither rule, it is numerical.
#[derive(Default)]
pub struct Ruled {
    pub function: usize,
    pub pushforward: Option<usize>,
    pub pullback: Option<usize>,
    pub fault: Option<Diagnostic>,
}

/// The functions that have rules, and a complaint about a rule that has no function.
pub fn rules(module: &Module) -> (Vec<Ruled>, Option<Diagnostic>) {
    let names: Vec<SourceName> =
        module.functions.iter().map(|f| SourceName::parse(f.source_name())).collect();
    let mut search = Search { module, names: &names, ruled: Vec::new() };
    let mut stray = None;
    for (index, rule) in module.functions.iter().enumerate().filter(|(_, f)| !f.is_kernel) {
        for (suffix, direction) in SUFFIXES {
            let Some(path) = names[index].path.strip_suffix(suffix) else { continue };
            let overloads = search.overloads(path, rule);
            if !overloads.is_empty() {
                search.assign(index, direction, &overloads);
            } else if rule.origin.fault.is_none() && !is_called(module, rule) {
                stray.get_or_insert_with(|| without_function(rule, path));
            }
        }
    }
    for (index, f) in module.functions.iter().enumerate() {
        let has_rule = search.ruled.iter().any(|ruled| ruled.function == index);
        match f.origin.mark {
            Some(mark) if has_rule => {
                let message =
                    format!("`{}` has a rule, and is also marked `{mark}`", f.source_name());
                let fault = Diagnostic::new(f.location, message).with_help("remove one of them");
                search.entry(index).fault = Some(fault);
            }
            Some(Mark::Numerical) => _ = search.entry(index),
            _ => {}
        }
    }
    search.ruled.retain(|ruled| module.functions[ruled.function].origin.fault.is_none());
    (search.ruled, stray)
}

struct Search<'m> {
    module: &'m Module,
    names: &'m [SourceName<'m>],
    ruled: Vec<Ruled>,
}

impl Search<'_> {
    fn entry(&mut self, function: usize) -> &mut Ruled {
        let known = self.ruled.iter().position(|ruled| ruled.function == function);
        let position = known.unwrap_or_else(|| {
            self.ruled.push(Ruled { function, ..Ruled::default() });
            self.ruled.len() - 1
        });
        &mut self.ruled[position]
    }

    fn overloads(&self, path: &str, rule: &Function) -> Vec<usize> {
        let path = path.strip_prefix(RULE_SCOPE).unwrap_or(path);
        let is_meant = |name: &SourceName| match path.strip_prefix(MEMBER_SCOPE) {
            Some(member) => name.last() == member && name.path != member,
            // The scope of a rule that could not be read may not be known.
            None if rule.origin.fault.is_some() => name.last() == SourceName::parse(path).last(),
            None => name.path == path,
        };
        (0..self.names.len()).filter(|&index| is_meant(&self.names[index])).collect()
    }

    fn assign(&mut self, index: usize, direction: Direction, overloads: &[usize]) {
        let (functions, names) = (&self.module.functions, self.names);
        let (rule, arguments) = (&functions[index], names[index].arguments);
        let fits = |&function: &usize| {
            (arguments.is_empty() || arguments == names[function].arguments)
                && signature::shadows(&functions[function], rule, direction).is_some()
        };
        let matching: Vec<usize> = overloads.iter().copied().filter(fits).collect();
        for &function in overloads {
            let f = &functions[function];
            let fault = if let Some(fault) = &rule.origin.fault {
                let message = format!("`{}` cannot be used: {fault}", rule.source_name());
                Diagnostic::new(rule.location, message)
            } else if matching.contains(&function) {
                let entry = self.entry(function);
                let slot = match direction {
                    Direction::Forward => &mut entry.pushforward,
                    Direction::Reverse => &mut entry.pullback,
                };
                if slot.replace(index).is_none() {
                    continue;
                }
                let message = format!("`{}` has two rules of this kind", f.source_name());
                Diagnostic::new(rule.location, message).with_help("remove one of them")
            } else if !arguments.is_empty() && self.lacks_instance(index, function) {
                let message = format!("this rule is not instantiated for `{}`", f.source_name());
                Diagnostic::new(rule.location, message).with_help("instantiate it explicitly")
            } else if matching.is_empty() && functions[function].origin.fault.is_none() {
                signature::mismatch(f, rule, direction)
            } else {
                continue;
            };
            self.entry(function).fault.get_or_insert(fault);
        }
    }

    /// Whether the function is an instance of a template, and the rule's template has none like it.
    fn lacks_instance(&self, rule: usize, function: usize) -> bool {
        let (path, arguments) = (&self.names[rule].path, self.names[function].arguments);
        !arguments.is_empty()
            && !self.names.iter().any(|name| name.path == *path && name.arguments == arguments)
    }
}

fn is_called(module: &Module, callee: &Function) -> bool {
    module.functions.iter().any(|f| {
        f.walk(f.body).into_iter().any(|inst| match &f[inst].op {
            Op::Call(name) => **name == callee.name,
            Op::CallDerivative(call) => *call.callee == callee.name,
            _ => false,
        })
    })
}

fn without_function(rule: &Function, path: &str) -> Diagnostic {
    let path = path.strip_prefix(RULE_SCOPE).unwrap_or(path);
    let message = format!("`{}` is a rule for `{path}`, which is not defined", rule.source_name());
    Diagnostic::new(rule.location, message)
        .with_help("rename or remove it; to give a built-in a rule, wrap it in a function")
}
