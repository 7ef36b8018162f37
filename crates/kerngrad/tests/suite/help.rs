//! `--help` and completions.

use std::process::Command;

use crate::sandbox::{Ran, Sandbox};

#[test]
fn the_examples_in_the_help_work() {
    let sandbox = Sandbox::new();
    sandbox.save("x.npy", &[4], &[1.0_f32; 4]);
    for command in ["", "compile", "diff", "explain", "run", "check"] {
        let help = sandbox.ok(&format!("{command} --help")).replace("\\\n", "");
        let examples = Vec::from_iter(help.lines().filter_map(|it| it.strip_prefix("  kerngrad ")));
        assert!(!examples.is_empty(), "{help}");
        examples.into_iter().for_each(|example| drop(sandbox.ok(example)));
    }
}

#[test]
fn bash_completes_commands_options_and_values() {
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.ok("completions bash"));
    let complete = |line: &str| {
        let script = format!(
            r#". ./script; COMP_WORDS=(kerngrad {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _kerngrad kerngrad "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        Ran::of(Command::new("bash").args(["-c", &script]).current_dir(sandbox.path(""))).out
    };
    assert_eq!(complete("ex"), "explain\n");
    assert_eq!(complete("run k.cl --glo"), "--global\n");
    assert_eq!(complete("diff k.cl --mode jac"), "jacobian\n");
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert!(sandbox.ok(&format!("completions {shell}")).contains("memory-budget"));
    }
}
