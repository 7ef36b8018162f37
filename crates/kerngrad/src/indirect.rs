//! By-value arguments that are in the device's memory.

use crate::{Error, Kernel, Key, ParameterKind, Result};

impl Kernel {
    /// The same kernel, but loading one by-value parameter from a buffer, so that a number which
    /// the device has computed need not visit the host. The buffer holds a scalar, the lanes of a
    /// vector, or one struct. Choose [image formats](Self::with_image_format) first.
    pub fn with_value_in_buffer(&self, parameter: impl Into<Key>) -> Result<Self> {
        let parameter = self.parameter(parameter)?;
        if !matches!(parameter.kind(), ParameterKind::Value(_)) {
            return Err(Error::usage(format!("`{parameter}` is not passed by value")));
        }
        let mut function = self.function().clone();
        kerngrad_opt::pass_in_buffer(&mut function, parameter.position);
        Ok(self.with_function(function))
    }
}
