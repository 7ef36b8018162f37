//! NVIDIA's run-time compiler. It is bound here because cudarc looks for it only under the names
//! of the CUDA version chosen at build time, and only on the loader's path.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use libloading::Library;

use super::{discover, search};
use crate::cache::Stamp;
use crate::{Error, Result};

type Handle = *mut c_void;
type Text = *const c_char;
type Status = c_int;

const COMPILATION_FAILED: Status = 6;

/// The signatures are those of `nvrtc.h`.
pub struct Nvrtc {
    create:
        unsafe extern "C" fn(*mut Handle, Text, Text, c_int, *const Text, *const Text) -> Status,
    compile: unsafe extern "C" fn(Handle, c_int, *const Text) -> Status,
    destroy: unsafe extern "C" fn(*mut Handle) -> Status,
    error_string: unsafe extern "C" fn(Status) -> Text,
    count_architectures: unsafe extern "C" fn(*mut c_int) -> Status,
    list_architectures: unsafe extern "C" fn(*mut c_int) -> Status,
    version: unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status,
    log: Output,
    cubin: Output,
    ptx: Output,
    /// Its file, or only its name if the loader found it.
    path: PathBuf,
    _libraries: Vec<Library>,
}

/// The two functions that fetch one product of a compilation.
struct Output {
    size: unsafe extern "C" fn(Handle, *mut usize) -> Status,
    fill: unsafe extern "C" fn(Handle, *mut u8) -> Status,
}

impl Nvrtc {
    pub fn get() -> Result<&'static Self> {
        static NVRTC: OnceLock<Result<Nvrtc>> = OnceLock::new();
        NVRTC.get_or_init(Self::find).as_ref().map_err(Error::clone)
    }

    fn find() -> Result<Self> {
        let candidates = search::candidates(discover::driver_version().filter(|&major| major > 0));
        candidates.iter().find_map(|path| Self::load(path).ok()).ok_or_else(|| {
            let tried: Vec<_> = candidates.iter().map(|path| path.to_string_lossy()).collect();
            Error::Unavailable(format!(
                "NVRTC could not be loaded (tried {}); install the CUDA toolkit, or \
                 `pip install nvidia-cuda-nvrtc-cu12`, or set {} to the library's file",
                tried.join(", "),
                search::VARIABLE
            ))
        })
    }

    fn load(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: NVIDIA's libraries are fit to load, the fields have the symbols' signatures,
        // and `_libraries` keeps them valid.
        unsafe {
            let library = Library::new(path)?;
            let output = |name: &str| {
                let size = *library.get(format!("nvrtcGet{name}Size"))?;
                Ok(Output { size, fill: *library.get(format!("nvrtcGet{name}"))? })
            };
            let companions = search::companions(path).into_iter();
            Ok(Self {
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                error_string: *library.get("nvrtcGetErrorString")?,
                count_architectures: *library.get("nvrtcGetNumSupportedArchs")?,
                list_architectures: *library.get("nvrtcGetSupportedArchs")?,
                version: *library.get("nvrtcVersion")?,
                path: path.into(),
                log: output("ProgramLog")?,
                cubin: output("CUBIN")?,
                ptx: output("PTX")?,
                _libraries: companions
                    .flat_map(|path| Library::new(path))
                    .chain([library])
                    .collect(),
            })
        }
    }

    /// What tells this NVRTC from others. Patch releases differ only in their files.
    pub fn identity(&self) -> impl std::hash::Hash {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both results have a place.
        unsafe { (self.version)(&raw mut major, &raw mut minor) };
        let file = search::file_of(self.version as *const c_void).unwrap_or(self.path.clone());
        (major, minor, Stamp::of(&file))
    }

    pub fn compile(&self, source: &str, device: (u32, u32), options: &[&str]) -> Result<Vec<u8>> {
        let (architecture, output) = self.target(device)?;
        let options = [&[architecture.as_str(), "--std=c++17"], options].concat();
        let options: Vec<CString> = options.into_iter().map(c_string).collect::<Result<_>>()?;
        let pointers: Vec<Text> = options.iter().map(|option| option.as_ptr()).collect();
        let (source, name, mut program) = (c_string(source)?, c"kernels.cu", null_mut());
        // SAFETY: the texts end in NUL and outlive the calls. The program is used only between
        // its creation and its destruction.
        unsafe {
            let (source, name) = (source.as_ptr(), name.as_ptr());
            self.check((self.create)(&raw mut program, source, name, 0, null(), null()))?;
            let image = match (self.compile)(program, pointers.len() as c_int, pointers.as_ptr()) {
                0 => self.fetch(program, output),
                status => Err(self.failure(status, self.fetch(program, &self.log))),
            };
            (self.destroy)(&raw mut program);
            image
        }
    }

    /// A cubin if NVRTC knows the architecture, or else PTX for the newest that it does know.
    fn target(&self, (major, minor): (u32, u32)) -> Result<(String, &Output)> {
        let wanted = (10 * major + minor) as c_int;
        match self.architectures()?.into_iter().filter(|&known| known <= wanted).max() {
            Some(best) if best == wanted => Ok((format!("-arch=sm_{best}"), &self.cubin)),
            Some(best) => Ok((format!("-arch=compute_{best}"), &self.ptx)),
            None => Err(Error::Unavailable(format!(
                "this NVRTC no longer supports compute capability {major}.{minor}; \
                 set {} to an older one",
                search::VARIABLE
            ))),
        }
    }

    fn architectures(&self) -> Result<Vec<c_int>> {
        let mut count = 0;
        // SAFETY: the list has as many places as NVRTC says that it fills.
        unsafe {
            self.check((self.count_architectures)(&raw mut count))?;
            let mut list = vec![0; count as usize];
            self.check((self.list_architectures)(list.as_mut_ptr()))?;
            Ok(list)
        }
    }

    /// # Safety
    /// `program` must be alive.
    unsafe fn fetch(&self, program: Handle, output: &Output) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the vector has as many bytes as NVRTC says that it fills.
        unsafe {
            self.check((output.size)(program, &raw mut size))?;
            let mut bytes = vec![0; size];
            self.check((output.fill)(program, bytes.as_mut_ptr()))?;
            Ok(bytes)
        }
    }

    fn check(&self, status: Status) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.failure(status, Ok(Vec::new()))) }
    }

    fn failure(&self, status: Status, log: Result<Vec<u8>>) -> Error {
        let log = log.unwrap_or_default();
        let log = String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).to_owned();
        if status == COMPILATION_FAILED {
            return Error::Build { log };
        }
        // SAFETY: NVRTC has a static text for every status, unknown ones included.
        let name = unsafe { CStr::from_ptr((self.error_string)(status)) }.to_string_lossy();
        Error::Driver(format!("NVRTC failed with {name}\n{log}").trim_end().into())
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Invalid("a program holds a NUL character".into()))
}
