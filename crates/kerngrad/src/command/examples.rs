//! The examples that end each `--help`.

macro_rules! examples {
    ($($lines:literal)*) => {
        concat!(
            "Examples, where scale.cl has the kernel scale(global const float* x, float a, global float* y):\n",
            $("  ", $lines, "\n"),*
        )
    };
}

pub const OVERVIEW: &str = examples! {
    "kerngrad diff scale.cl -o scale_reverse.cl"
    "kerngrad run scale.cl --global 4 --arg x=random:4 --arg a=3 --arg y=zeros:4 \\"
    "    --mode reverse --seed y=ones:4"
    "kerngrad check scale.cl --global 4 --arg x=random:4 --arg a=3 --arg y=zeros:4"
    "kerngrad run --help"
};

pub const COMPILE: &str = examples! {
    "kerngrad compile scale.cl --emit cuda"
    "kerngrad compile scale.cl -D N=4 --emit spirv -o scale.spv"
};

pub const DIFF: &str = examples! {
    "kerngrad diff scale.cl --wrt x,a --of y -o scale_reverse.cl"
    "kerngrad diff scale.cl --mode forward --emit cuda"
};

pub const EXPLAIN: &str = examples! {
    "kerngrad explain scale.cl --wrt x,a --local 64"
};

pub const RUN: &str = examples! {
    "kerngrad run scale.cl --global 4 --arg x=x.npy --arg a=3 --arg y=zeros:4"
    "kerngrad run scale.cl --global 4 --arg x=x.npy --arg a=3 --arg y=zeros:4 \\"
    "    --mode reverse --wrt x,a --seed y=ones:4 --out gradients"
};

pub const CHECK: &str = examples! {
    "kerngrad check scale.cl --global 4 --arg x=random:4 --arg a=3 --arg y=zeros:4 --wrt x,a"
};

pub const COMPLETIONS: &str = "Examples:
  kerngrad completions bash > ~/.local/share/bash-completion/completions/kerngrad
  kerngrad completions fish > ~/.config/fish/completions/kerngrad.fish
  kerngrad completions zsh > \"${fpath[1]}/_kerngrad\"
";
