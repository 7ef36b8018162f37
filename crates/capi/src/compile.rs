//! From source to derivative source: what needs no device.

use std::ffi::c_int;

use kerngrad::{Bundle, Derivative, Kernel, Language, Request, Source, Target};

use crate::boundary::{
    Blob, Failure, Out, Result, Status, Text, attempt, compile, create, given, slice,
};

fn language(number: c_int) -> Result<(Language, Target)> {
    Ok(match number {
        1 => (Language::OpenCl, Target::OpenCl),
        2 => (Language::Cuda, Target::Cuda),
        3 => (Language::Sycl, Target::Sycl),
        4 => (Language::SpirV, Target::SpirV),
        _ => return Err(Failure::unknown("kerngrad_language", number)),
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kerngrad_source_new(
    number: c_int,
    name: Text,
    bytes: *const u8,
    size: usize,
    out: Out<'_, Source>,
) -> Status {
    create(out, || {
        // SAFETY: the header asks for so many bytes.
        let source = Source::new(language(number)?.0, unsafe { slice(bytes, size, "the source") }?);
        Ok(name.optional("the name")?.into_iter().fold(source, Source::named))
    })
}

/// A change that fails leaves the source as it was.
fn change(source: Option<&mut Source>, edit: impl FnOnce(Source) -> Result<Source>) -> Status {
    attempt(|| {
        let source = given(source, "the source")?;
        *source = edit(source.clone())?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_source_add_options(source: Option<&mut Source>, options: Text) -> Status {
    change(source, |source| Ok(source.options(options.get("the line of options")?)?))
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_source_add_file(
    source: Option<&mut Source>,
    name: Text,
    text: Text,
) -> Status {
    change(source, |source| Ok(source.include_file(name.get("the name")?, text.get("the text")?)))
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_source_register(source: Option<&mut Source>, name: Text) -> Status {
    change(source, |source| Ok(source.register(name.get("the name")?)))
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_bundle_build(source: Option<&Source>, out: Out<'_, Bundle>) -> Status {
    compile(out, || Ok(given(source, "the source")?.build()?))
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_bundle_log(bundle: Option<&Bundle>, out: Out<'_, Blob>) -> Status {
    create(out, || Ok(Blob::new(given(bundle, "the bundle")?.log())))
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_bundle_store(bundle: Option<&Bundle>, out: Out<'_, Blob>) -> Status {
    compile(out, || Ok(Blob::new(given(bundle, "the bundle")?.to_bytes())))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kerngrad_bundle_load(
    bytes: *const u8,
    size: usize,
    out: Out<'_, Bundle>,
) -> Status {
    // SAFETY: the header asks for so many bytes.
    let bytes = unsafe { slice(bytes, size, "the stored bundle") };
    compile(out, || Ok(Bundle::from_bytes(bytes?)?))
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_kernel_new(
    bundle: Option<&Bundle>,
    name: Text,
    out: Out<'_, Kernel>,
) -> Status {
    compile(out, || {
        let bundle = given(bundle, "the bundle")?;
        match (name.optional("the name")?, Vec::from_iter(bundle.kernel_names()).as_slice()) {
            (Some(name), _) | (None, &[name]) => Ok(bundle.kernel(name)?),
            (None, names) => Err(Failure::usage(format!("name one of the kernels {names:?}"))),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_kernel_emit(
    kernel: Option<&Kernel>,
    number: c_int,
    out: Out<'_, Blob>,
) -> Status {
    compile(out, || Ok(Blob::new(given(kernel, "the kernel")?.emit_bytes(language(number)?.1)?)))
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_derivative_new(
    kernel: Option<&Kernel>,
    request: Option<&Request>,
    out: Out<'_, Derivative>,
) -> Status {
    compile(out, || Ok(given(kernel, "the kernel")?.derivative(given(request, "the request")?)?))
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_derivative_emit(
    derivative: Option<&Derivative>,
    number: c_int,
    out: Out<'_, Blob>,
) -> Status {
    compile(out, || {
        Ok(Blob::new(given(derivative, "the derivative")?.emit_bytes(language(number)?.1)?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_derivative_plan(
    derivative: Option<&Derivative>,
    out: Out<'_, Blob>,
) -> Status {
    create(out, || Ok(Blob::new(given(derivative, "the derivative")?.plan_json())))
}
