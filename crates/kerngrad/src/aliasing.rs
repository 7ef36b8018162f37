//! One buffer passed as several arguments is one variable, known by the first of their names.

use kerngrad_diff as diff;
use kerngrad_runtime::Arg;

use crate::arguments::missing;
use crate::{Error, Parameter, Result};

/// Pairs `(later, first)` of parameters that are one buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Aliasing(Vec<(usize, usize)>);

impl Aliasing {
    /// Leaves out buffers that are neither written nor differentiated: sharing them changes nothing.
    pub fn of(args: &[Arg], signature: &[Parameter], request: &diff::Request) -> Self {
        let matters = |at: usize| {
            signature[at].written || request.wrt.contains(&at) || request.of.contains(&at)
        };
        let pairs = args.iter().enumerate().filter_map(|(later, arg)| {
            arg.as_buffer()?;
            let mut same = (0..args.len()).filter(|&at| args[at] == *arg);
            let first = same.clone().next().filter(|&first| first < later)?;
            same.any(matters).then_some((later, first))
        });
        Self(pairs.collect())
    }

    fn first(&self, position: usize) -> usize {
        self.0.iter().find(|(later, _)| *later == position).map_or(position, |&(_, first)| first)
    }

    /// The request with every variable under its first name.
    pub fn apply(&self, request: &diff::Request) -> diff::Request {
        let renamed = |positions: &[usize]| {
            let mut firsts = Vec::new();
            for first in positions.iter().map(|&position| self.first(position)) {
                if !firsts.contains(&first) {
                    firsts.push(first);
                }
            }
            firsts
        };
        let (wrt, of) = (renamed(&request.wrt), renamed(&request.of));
        let mut matrix = request.matrix.clone();
        matrix.per_item.iter_mut().for_each(|items| items.shared = renamed(&items.shared));
        diff::Request { wrt, of, matrix, aliases: self.0.clone(), ..request.clone() }
    }

    /// The one seed or result of a variable, given under any of its names in `expected`.
    pub fn pick(
        &self,
        variable: usize,
        role: &str,
        expected: &[Parameter],
        given: &[Option<Arg>],
    ) -> Result<Arg> {
        let is_name = |name: &&Parameter| self.first(name.position) == self.first(variable);
        let names: Vec<&Parameter> = expected.iter().filter(is_name).collect();
        let mut offers = names.iter().filter_map(|&it| Some((it, given[it.position].as_ref()?)));
        let (name, arg) = offers.next().ok_or_else(|| missing(role, names[0]))?;
        match offers.find(|(_, other)| *other != arg) {
            None => Ok(arg.clone()),
            Some((other, _)) => {
                let (name, other) = (name.name(), other.name());
                let message =
                    format!("`{name}` and `{other}` are one buffer, so they have one {role}");
                Err(Error::usage(message).with_help(format!("give it for `{name}` alone")))
            }
        }
    }
}
