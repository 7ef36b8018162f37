//! Requests. Settings go by name, so that a new one needs no new function.

use std::ffi::c_int;
use std::str::FromStr;

use kerngrad::{Mode, Request};

use crate::boundary::{Failure, Out, Result, Status, Text, attempt, create, given};

#[unsafe(no_mangle)]
extern "C" fn kerngrad_request_new(mode: c_int, out: Out<'_, Request>) -> Status {
    create(out, || {
        Ok(Request::new(match mode {
            1 => Mode::Forward,
            2 => Mode::Reverse,
            3 => Mode::Split,
            _ => return Err(Failure::unknown("kerngrad_mode", mode)),
        }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_request_set(
    request: Option<&mut Request>,
    setting: Text,
    value: Text,
) -> Status {
    attempt(|| {
        let request = given(request, "the request")?;
        *request = with(request.clone(), setting.get("the setting")?, value.get("the value")?)?;
        Ok(())
    })
}

fn with(request: Request, setting: &str, value: &str) -> Result<Request> {
    let list = || value.split(',').map(str::trim).filter(|item| !item.is_empty());
    let switch = || match value {
        "0" | "1" => Ok(value == "1"),
        _ => Err(Failure::usage(format!("`{setting}` is \"0\" or \"1\", not `{value}`"))),
    };
    Ok(match setting {
        "wrt" => request.wrt(list()),
        "of" => request.of(list()),
        "accumulate" => request.accumulate(switch()?),
        "primal" => request.keep_primal(switch()?),
        "deterministic" => request.deterministic(switch()?),
        "autotune" => request.autotune(switch()?),
        "width" => request.width(number(value)?),
        "memory_budget" => request.memory_budget(number(value)?),
        "group_size" => request.group_size(list().map(number).collect::<Result<Vec<_>>>()?),
        "disable" => list().fold(request, Request::disable),
        _ => {
            return Err(Failure::usage(format!("there is no setting `{setting}`; see kerngrad.h")));
        }
    })
}

fn number<T: FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| Failure::usage(format!("`{text}` is not a size")))
}
