//! What comes of reading a source.

use std::path::PathBuf;

use kerngrad_ir::{Diagnostic, Module};

/// What could be read of a source, and why the rest could not.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Every function that it holds calls only functions that it holds.
    pub module: Module,
    /// The kernels that are not in the module, by name, in source order.
    pub refused: Vec<(String, Diagnostic)>,
    /// Each way in which C++ names a kernel, with the identifier that it has here.
    pub names: Vec<(String, String)>,
    /// CUDA's `__device__` variables that start as zero, which are parameters already.
    pub device_variables: Vec<DeviceVariable>,
    /// Whether the language lets a launch end in groups that are cut short.
    pub has_partial_groups: bool,
    /// Clang's warnings.
    pub log: String,
    /// The files on disk that the source includes.
    pub included: Vec<PathBuf>,
}

/// The parameter of one kernel that stands for a variable.
#[derive(Clone, Debug)]
pub struct DeviceVariable {
    /// The kernel's name in the module.
    pub kernel: String,
    /// The parameter's index.
    pub position: usize,
    /// The same in every kernel that reaches the variable.
    pub symbol: String,
    /// The variable's size.
    pub bytes: u64,
}

impl Reading {
    /// The identifier of the kernel that C++ calls `spelling`. Its namespace and its template
    /// arguments may be left out where only one kernel then fits.
    pub fn function_name(&self, spelling: &str) -> Option<&str> {
        let squeeze = |name: &str| name.split_whitespace().collect::<String>();
        let wanted = squeeze(spelling);
        let only = |fits: &dyn Fn(&str) -> bool| {
            let mut found = self.names.iter().filter(|(name, _)| fits(&squeeze(name)));
            let (_, first) = found.next()?;
            found.all(|(_, other)| other == first).then_some(first.as_str())
        };
        let ends_so = |name: &str| {
            name.strip_suffix(&wanted)
                .is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
        };
        let refused = self.refused.iter().map(|(name, _)| name.as_str());
        let mut identifiers =
            self.module.kernels().map(|kernel| kernel.name.as_str()).chain(refused);
        only(&|name| name == wanted)
            .or_else(|| identifiers.find(|&name| name == wanted))
            .or_else(|| only(&|name| ends_so(name) || name.split('<').next().is_some_and(ends_so)))
    }
}
