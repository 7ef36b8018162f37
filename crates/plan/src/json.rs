//! The JSON form of a plan, which `docs/plans.md` describes.

use serde::Deserialize;

use crate::{FORMAT_VERSION, Plan, VERSION_WITH_PARTS};

/// Why a text could not be read as a plan.
#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    /// It is not JSON, or has not the shape of a plan.
    #[error("this is not a plan: {0}")]
    Malformed(#[from] serde_json::Error),
    /// It is of this version of the format, which is not known here.
    #[error(
        "the plan has format version {0}, and this kerngrad reads up to {VERSION_WITH_PARTS}; \
         write it again with `kerngrad diff`"
    )]
    Version(u32),
}

impl Plan {
    /// Indented JSON that ends in a newline.
    pub fn to_json(&self) -> String {
        let mut text = serde_json::to_string_pretty(self).expect("a plan has only string keys");
        text.push('\n');
        text
    }

    /// Reads a plan of any known version. Whether its names are defined shows only when it runs.
    pub fn from_json(text: &str) -> Result<Self, ParseError> {
        // The version is read alone first, because another version may have other steps.
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        match serde_json::from_str::<Header>(text)?.version {
            FORMAT_VERSION..=VERSION_WITH_PARTS => Ok(serde_json::from_str(text)?),
            other => Err(ParseError::Version(other)),
        }
    }
}
