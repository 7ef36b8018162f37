//! Brings a kernel into the form that differentiation needs, or refuses it.
