//! The tables of built-in functions.

use crate::keywords::keywords;
use crate::{Scalar, Type};

keywords! {
    /// A floating-point built-in, with OpenCL's name, operand order and meaning. All operands have
    /// the same number of lanes, and all but the geometric functions work lane by lane.
    MathFn {
        Acos = "acos",
        Acosh = "acosh",
        Acospi = "acospi",
        Asin = "asin",
        Asinh = "asinh",
        Asinpi = "asinpi",
        Atan = "atan",
        Atan2 = "atan2",
        Atan2pi = "atan2pi",
        Atanh = "atanh",
        Atanpi = "atanpi",
        Cbrt = "cbrt",
        Ceil = "ceil",
        Clamp = "clamp",
        Copysign = "copysign",
        Cos = "cos",
        Cosh = "cosh",
        Cospi = "cospi",
        Cross = "cross",
        Degrees = "degrees",
        Distance = "distance",
        /// `native_divide` and `half_divide`.
        Divide = "divide",
        Dot = "dot",
        Erf = "erf",
        Erfc = "erfc",
        Exp = "exp",
        Exp10 = "exp10",
        Exp2 = "exp2",
        Expm1 = "expm1",
        Fabs = "fabs",
        Fdim = "fdim",
        Floor = "floor",
        Fma = "fma",
        /// Also the float form of `max`.
        Fmax = "fmax",
        /// Also the float form of `min`.
        Fmin = "fmin",
        Fmod = "fmod",
        /// The value that `fract` returns; the one it stores is `floor`.
        Fract = "fract",
        /// The mantissa that `frexp` returns.
        Frexp = "frexp",
        /// The `i32` that `frexp` stores.
        FrexpExponent = "frexp_exponent",
        Hypot = "hypot",
        /// Gives `i32`.
        Ilogb = "ilogb",
        /// Gives `bool`, as do `isinf`, `isnan`, `isnormal` and `signbit`.
        Isfinite = "isfinite",
        Isinf = "isinf",
        Isnan = "isnan",
        Isnormal = "isnormal",
        /// The second operand is `i32`, as for `pown` and `rootn`.
        Ldexp = "ldexp",
        Length = "length",
        Lgamma = "lgamma",
        /// The `i32` that `lgamma_r` stores.
        LgammaSign = "lgamma_sign",
        Log = "log",
        Log10 = "log10",
        Log1p = "log1p",
        Log2 = "log2",
        Logb = "logb",
        Mad = "mad",
        Maxmag = "maxmag",
        Minmag = "minmag",
        Mix = "mix",
        /// The value that `modf` returns; the one it stores is `trunc`.
        Modf = "modf",
        Nextafter = "nextafter",
        Normalize = "normalize",
        /// `(n, x)`, the derivative of order n + 1 of `lgamma`, with n a constant `i32`. Not an OpenCL built-in.
        Polygamma = "polygamma",
        Pow = "pow",
        Pown = "pown",
        Powr = "powr",
        Radians = "radians",
        /// `native_recip` and `half_recip`. At full accuracy it may be off by one ulp.
        Recip = "recip",
        Remainder = "remainder",
        /// The `i32` that `remquo` stores; the value it returns is `remainder`.
        RemquoQuotient = "remquo_quotient",
        Rint = "rint",
        Rootn = "rootn",
        Round = "round",
        Rsqrt = "rsqrt",
        Sign = "sign",
        Signbit = "signbit",
        Sin = "sin",
        Sinh = "sinh",
        Sinpi = "sinpi",
        Smoothstep = "smoothstep",
        Sqrt = "sqrt",
        Step = "step",
        Tan = "tan",
        Tanh = "tanh",
        Tanpi = "tanpi",
        Tgamma = "tgamma",
        Trunc = "trunc",
    }
}

impl MathFn {
    /// The number of its operands, the `i32` one included.
    pub fn arity(self) -> usize {
        use MathFn::*;
        match self {
            Clamp | Fma | Mad | Mix | Smoothstep => 3,
            Atan2 | Atan2pi | Copysign | Cross | Distance | Divide | Dot | Fdim | Fmax | Fmin
            | Fmod | Hypot | Ldexp | Maxmag | Minmag | Nextafter | Polygamma | Pow | Pown
            | Powr | Remainder | RemquoQuotient | Rootn | Step => 2,
            _ => 1,
        }
    }

    /// Whether lanes of the result depend on other lanes of the operands.
    pub fn is_geometric(self) -> bool {
        matches!(self, Self::Cross | Self::Distance | Self::Dot | Self::Length | Self::Normalize)
    }

    /// The position of the `i32` operand, for the functions that have one.
    pub fn int_operand(self) -> Option<usize> {
        match self {
            Self::Ldexp | Self::Pown | Self::Rootn => Some(1),
            Self::Polygamma => Some(0),
            _ => None,
        }
    }

    /// The type of the result, given that of the float operands.
    pub fn result_type(self, float: Type) -> Type {
        use MathFn::*;
        match self {
            Distance | Dot | Length => float.element(),
            FrexpExponent | Ilogb | LgammaSign | RemquoQuotient => float.with_scalar(Scalar::I32),
            Isfinite | Isinf | Isnan | Isnormal | Signbit => float.with_scalar(Scalar::Bool),
            _ => float,
        }
    }
}

keywords! {
    /// How exact a built-in must be. A target may always be more exact.
    Accuracy {
        Full = "full",
        /// OpenCL's `half_` functions and its `fast_` geometric ones.
        Half = "half",
        Native = "native",
    }
}

keywords! {
    /// An integer operation, lane by lane, on operands of the result's type. `S` and `U` say whether
    /// it reads them as signed. Those that OpenCL has as built-ins mean what they mean there.
    IntOp {
        WrappingAdd = "wrapping_add",
        WrappingSub = "wrapping_sub",
        WrappingMul = "wrapping_mul",
        SDiv = "s_div",
        UDiv = "u_div",
        SRem = "s_rem",
        URem = "u_rem",
        /// As for the other shifts, an amount past the width gives an undefined value.
        Shl = "shl",
        SShr = "s_shr",
        UShr = "u_shr",
        /// Also on `bool`, as are `or`, `xor` and `not`.
        And = "and",
        Or = "or",
        Xor = "xor",
        Not = "not",
        SMin = "s_min",
        UMin = "u_min",
        SMax = "s_max",
        UMax = "u_max",
        /// Of a signed operand, wrapping.
        Abs = "abs",
        SAbsDiff = "s_abs_diff",
        UAbsDiff = "u_abs_diff",
        SAddSat = "s_add_sat",
        UAddSat = "u_add_sat",
        SSubSat = "s_sub_sat",
        USubSat = "u_sub_sat",
        SHadd = "s_hadd",
        UHadd = "u_hadd",
        SRhadd = "s_rhadd",
        URhadd = "u_rhadd",
        SMulHi = "s_mul_hi",
        UMulHi = "u_mul_hi",
        SMadSat = "s_mad_sat",
        UMadSat = "u_mad_sat",
        Clz = "clz",
        Ctz = "ctz",
        Popcount = "popcount",
        Rotate = "rotate",
    }
}

impl IntOp {
    /// The number of its operands.
    pub fn arity(self) -> usize {
        match self {
            Self::Not | Self::Abs | Self::Clz | Self::Ctz | Self::Popcount => 1,
            Self::SMadSat | Self::UMadSat => 3,
            _ => 2,
        }
    }

    /// Whether it is a quotient or a remainder, which may trap on a zero divisor.
    pub fn is_division(self) -> bool {
        matches!(self, Self::SDiv | Self::UDiv | Self::SRem | Self::URem)
    }
}
