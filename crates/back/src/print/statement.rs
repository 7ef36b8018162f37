//! C statements and their indentation.

use std::fmt;

use super::expr::Expr;

pub enum Statement {
    Line(String),
    Comment(String),
    Break,
    Block { head: String, body: Vec<Statement> },
    If { condition: Expr, then: Vec<Statement>, otherwise: Vec<Statement> },
}

impl Statement {
    pub fn when(condition: Expr, then: Vec<Self>) -> Self {
        Self::If { condition, then, otherwise: Vec::new() }
    }

    pub fn branch(condition: Expr, then: Vec<Self>, otherwise: Vec<Self>) -> Self {
        if then.is_empty() {
            Self::when(condition.negated(), otherwise)
        } else {
            Self::If { condition, then, otherwise }
        }
    }

    /// A loop that repeats `body` until it breaks.
    pub fn repeat(mut body: Vec<Self>) -> Self {
        while let Some(last) = body.pop() {
            let Self::If { condition, then, otherwise } = last else {
                body.push(last);
                break;
            };
            let (exit, rest) = match (then.last(), otherwise.last()) {
                (Some(Self::Break), Some(_)) => (Self::when(condition, then), otherwise),
                (_, Some(Self::Break)) => (Self::when(condition.negated(), otherwise), then),
                _ => {
                    body.push(Self::If { condition, then, otherwise });
                    break;
                }
            };
            body.push(exit);
            body.extend(rest);
        }
        let head = match body.first().and_then(Self::exit_condition) {
            Some(exit) => {
                let head = format!("while ({})", exit.negated());
                body.remove(0);
                head
            }
            None => "while (true)".to_owned(),
        };
        Self::Block { head, body }
    }

    fn exit_condition(&self) -> Option<&Expr> {
        match self {
            Self::If { condition, then, otherwise } if otherwise.is_empty() => {
                matches!(then[..], [Self::Break]).then_some(condition)
            }
            _ => None,
        }
    }

    /// Writes the statement from where the line's indentation ends.
    fn write(&self, f: &mut fmt::Formatter<'_>, indent: usize) -> fmt::Result {
        match self {
            Self::Line(text) => f.write_str(text),
            Self::Break => f.write_str("break;"),
            Self::Comment(text) => write!(f, "// {}", comment_text(text)),
            Self::Block { head, body } => {
                write!(f, "{head} ")?;
                write_block(f, body, indent)
            }
            Self::If { condition, then, otherwise } => {
                write!(f, "if ({condition}) ")?;
                if self.exit_condition().is_some() {
                    return f.write_str("break;");
                }
                write_block(f, then, indent)?;
                match &otherwise[..] {
                    [] => Ok(()),
                    [next @ Self::If { .. }] => {
                        f.write_str(" else ")?;
                        next.write(f, indent)
                    }
                    _ => {
                        f.write_str(" else ")?;
                        write_block(f, otherwise, indent)
                    }
                }
            }
        }
    }
}

fn write_block(f: &mut fmt::Formatter<'_>, body: &[Statement], indent: usize) -> fmt::Result {
    f.write_str("{\n")?;
    for (index, statement) in body.iter().enumerate() {
        if index > 0 && matches!(statement, Statement::Comment(_)) {
            f.write_str("\n")?;
        }
        write!(f, "{:width$}", "", width = indent + 2)?;
        statement.write(f, indent + 2)?;
        f.write_str("\n")?;
    }
    write!(f, "{:indent$}}}", "")
}

/// Keeps a comment on its line: a backslash, or the trigraph for one, would swallow the next.
pub fn comment_text(text: &str) -> String {
    text.replace(|c: char| c.is_control() || c == '\\', " ").replace("??", "? ?").trim().to_owned()
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, 0)
    }
}
