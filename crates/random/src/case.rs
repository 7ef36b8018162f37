//! One random kernel, with its launch and the derivatives to ask for.

use fastrand::Rng;
use kerngrad::{Mode, Request, Standard};

use crate::expand::Expander;
use crate::grammar::{GRAMMAR, Role};
use crate::parameters::{ALIASES, Element, Kind, PARAMETERS};
use crate::source::Text;
use crate::tree::{Node, Part};

/// Words of the grammar that a kernel may do without, besides most parameters. Kernels that leave
/// out different things find more faults than kernels that all have a little of everything.
const OPTIONAL: &[&str] = &[
    "array",
    "grid",
    "local_record",
    "pair",
    "overlay",
    "p",
    "g",
    "q",
    "table",
    "inner",
    "caller",
    "update",
    "in_step",
    "built_in",
    "bit_trick",
    "from_vector",
    "kept",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
}

#[derive(Clone, Debug)]
pub struct Sizes {
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    /// The number of values that the kernel's `i` takes.
    pub items: usize,
    pub width: usize,
    pub steps: usize,
    pub pitch: usize,
}

#[derive(Clone, Debug)]
pub struct Case {
    /// Its children are the kernel's body, then each definition and declaration of the grammar.
    pub tree: Node,
    pub sizes: Sizes,
    pub precision: Precision,
    pub standard: Standard,
    pub restrict: bool,
    pub aliases: Vec<(&'static str, &'static str)>,
    /// These may name parameters that the kernel does not have.
    pub wrt: Vec<&'static str>,
    pub of: Vec<&'static str>,
    /// Reverse or split.
    pub adjoint_mode: Mode,
    /// Whether to differentiate with `__enzyme_autodiff` too, where the signature allows it.
    pub in_place: bool,
    pub accumulate: bool,
    pub keep_primal: bool,
    pub deterministic: bool,
    pub memory_budget: Option<u64>,
    pub disabled_pass: Option<&'static str>,
    pub data_seed: u64,
}

fn one_in(rng: &mut Rng, odds: u32) -> bool {
    rng.u32(..odds) == 0
}

impl Case {
    pub fn draw(rng: &mut Rng, max_groups: usize) -> Self {
        let shapes = [
            &["line"; 5][..],
            &["plane"; 2],
            &["strided"],
            &["cooperative"; 4],
            &["cooperative_plane", "square"],
        ]
        .concat();
        let shape = shapes[rng.usize(..shapes.len())];
        let precision = if one_in(rng, 4) { Precision::Double } else { Precision::Single };
        let standard = match (one_in(rng, if shape == "cooperative" { 2 } else { 5 }), rng.bool()) {
            (false, _) => Standard::Cl12,
            (true, false) => Standard::Cl20,
            (true, true) => Standard::Cl30,
        };
        let left_out = left_out(rng, shape, precision, standard);
        let aliases: Vec<_> = ALIASES.into_iter().filter(|_| rng.bool()).collect();
        let (wrt, of) = activity(rng, &aliases);
        // Passes come and go, so their number must not change what else is drawn.
        let pass = rng.fork().choice(Request::optional_passes().collect::<Vec<_>>());
        let mut case = Self {
            tree: draw_tree(rng, shape, left_out),
            sizes: Sizes::draw(rng, shape, max_groups),
            precision,
            standard,
            restrict: aliases.is_empty() && rng.bool(),
            aliases,
            wrt,
            of,
            adjoint_mode: if one_in(rng, 3) { Mode::Split } else { Mode::Reverse },
            in_place: one_in(rng, 3),
            accumulate: one_in(rng, 5),
            keep_primal: one_in(rng, 4),
            memory_budget: one_in(rng, 5).then(|| 1 << rng.u32(10..15)),
            disabled_pass: one_in(rng, 4).then_some(pass).flatten(),
            data_seed: rng.u64(..),
            deterministic: one_in(rng, 4),
        };
        // Where an atomic's result may decide an output, only split mode is promised.
        if Text::of(&case).has_tickets() {
            (case.adjoint_mode, case.in_place) = (Mode::Split, false);
        }
        case
    }

    /// The case with one setting fewer, in each possible way.
    pub fn with_plainer_settings(&self) -> Vec<Self> {
        let mut cases = Vec::new();
        let mut add = |applies: bool, change: &dyn Fn(&mut Self)| {
            if applies {
                cases.push(self.clone());
                cases.last_mut().into_iter().for_each(change);
            }
        };
        add(self.accumulate, &|case| case.accumulate = false);
        add(self.keep_primal, &|case| case.keep_primal = false);
        add(self.deterministic, &|case| case.deterministic = false);
        add(self.memory_budget.is_some(), &|case| case.memory_budget = None);
        add(self.disabled_pass.is_some(), &|case| case.disabled_pass = None);
        add(self.adjoint_mode == Mode::Split && !Text::of(self).has_tickets(), &|case| {
            case.adjoint_mode = Mode::Reverse
        });
        add(!self.aliases.is_empty(), &|case| case.aliases.clear());
        add(self.restrict, &|case| case.restrict = false);
        add(self.wrt != ["x"], &|case| case.wrt = vec!["x"]);
        add(self.of != ["y"], &|case| case.of = vec!["y"]);
        cases
    }
}

fn left_out(
    rng: &mut Rng,
    shape: &str,
    precision: Precision,
    standard: Standard,
) -> Vec<&'static str> {
    let data = PARAMETERS.iter().filter(|it| !matches!(it.kind, Kind::Size(_) | Kind::Local));
    let optional = data.map(|it| it.name).filter(|name| !["x", "y", "field"].contains(name));
    let share_kept = 0.1 + 0.6 * rng.f32();
    let mut words: Vec<_> = optional.chain(OPTIONAL.iter().copied()).collect();
    words.retain(|_| rng.f32() > share_kept);
    words.extend(match precision {
        Precision::Single => &["double_only"][..],
        Precision::Double => &["hx", "hy"],
    });
    // An atomic maximum is refused where its operand depends on the order of an atomic sum.
    words.push(if rng.bool() { "add_locally" } else { "max_by_swap" });
    if standard == Standard::Cl12 {
        words.push("modern");
    }
    if !shape.starts_with("cooperative") {
        words.extend(["tile", "l"]);
    }
    words
}

/// The `wrt` and `of` parameters, which always include `x` and `y`.
fn activity(rng: &mut Rng, aliases: &[(&str, &str)]) -> (Vec<&'static str>, Vec<&'static str>) {
    let (mut wrt, mut of) = (Vec::new(), Vec::new());
    for parameter in PARAMETERS.iter().filter(|it| it.element != Element::Int) {
        let name = parameter.name;
        if aliases.iter().any(|&(later, _)| later == name) {
            continue;
        }
        let (is_wrt, is_of) = match parameter.kind {
            Kind::Input(_) | Kind::Value => {
                (matches!(name, "x" | "field") || !one_in(rng, 4), false)
            }
            Kind::Output(_) => (rng.bool(), name == "y" || !one_in(rng, 5)),
            _ => (false, false),
        };
        wrt.extend(is_wrt.then_some(name));
        of.extend(is_of.then_some(name));
    }
    (wrt, of)
}

fn draw_tree(rng: &mut Rng, shape: &'static str, left_out: Vec<&'static str>) -> Node {
    let named = GRAMMAR.symbols.iter().filter(|symbol| symbol.role != Role::Part);
    let symbols = std::iter::once(shape).chain(named.map(|symbol| symbol.name));
    let mut expander = Expander::new(rng, left_out);
    Node {
        parts: symbols.map(|symbol| Part::Node(expander.start(symbol))).collect(),
        ..Node::default()
    }
}

impl Sizes {
    fn draw(rng: &mut Rng, shape: &str, max_groups: usize) -> Self {
        // Shuffles stay within fours, and 40 has a second sub-group that is not full.
        let group = [4, 4, 4, 4, 8, 8, 8, 8, 12, 16, 32, 40][rng.usize(..12)];
        let groups = rng.usize(1..=max_groups).min((8 * max_groups).div_ceil(group));
        let launched = group * groups;
        let (global, local, width, height) = match shape {
            "plane" => {
                // A tall one has whole strips away from its edges.
                let height = if one_in(rng, 4) { rng.usize(17..=19) } else { rng.usize(2..=5) };
                let width = launched / 2 - rng.usize(..2).min(launched / 2 - 2);
                (vec![launched / 2, height.next_multiple_of(2)], vec![group / 2, 2], width, height)
            }
            "cooperative_plane" => (vec![launched / 2, 2], vec![group / 2, 2], launched, 1),
            "square" => {
                let side = if group == 4 { 2 } else { 4 };
                let width = side * rng.usize(1..=max_groups.isqrt() + 1);
                (vec![width; 2], vec![side; 2], width, width)
            }
            "line" => (vec![launched], vec![group], launched - rng.usize(..group), 1),
            "strided" => (vec![launched], vec![group], rng.usize(1..2 * launched), 1),
            _ => (vec![launched], vec![group], launched, 1),
        };
        let (steps, pitch) = ([0, 1, 2, 3, 3, 4][rng.usize(..6)], rng.usize(3..=5));
        Self { global, local, items: width * height, width, steps, pitch }
    }

    pub fn group(&self) -> usize {
        self.local.iter().product()
    }
}
