//! Where NVRTC may be.

use std::env;
use std::ffi::c_void;
use std::path::{Path, PathBuf};

/// Names the library's file, and ends the search.
pub const VARIABLE: &str = "KERNGRAD_NVRTC";

/// Major versions, newest first.
const VERSIONS: [u32; 2] = [13, 12];

/// The libraries to try, best first. Those newer than the `driver` are left out, because it could
/// not load their output.
pub fn candidates(driver: Option<u32>) -> Vec<PathBuf> {
    if let Some(path) = env::var_os(VARIABLE) {
        return vec![path.into()];
    }
    let folders: Vec<PathBuf> = prefixes().iter().flat_map(|path| library_folders(path)).collect();
    let mut found = Vec::new();
    for version in VERSIONS.into_iter().filter(|&version| version <= driver.unwrap_or(u32::MAX)) {
        let name = file_name(version);
        // The bare name leaves the search to the system's loader.
        found.push(PathBuf::from(&name));
        found.extend(folders.iter().map(|folder| folder.join(&name)).filter(|path| path.is_file()));
    }
    found
}

/// The libraries that NVRTC opens by bare name, which fails in a folder off the loader's path
/// unless they are already loaded.
pub fn companions(library: &Path) -> Vec<PathBuf> {
    library.parent().map(|folder| children(folder, "libnvrtc-builtins.so.")).unwrap_or_default()
}

/// The file of the loaded library that holds `symbol`.
#[cfg(unix)]
pub fn file_of(symbol: *const c_void) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: `Dl_info` is plain data, and a name that `dladdr` gives is a C string that lasts as
    // long as its library.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(symbol, &raw mut info) != 0 && !info.dli_fname.is_null();
        let name = is_found.then(|| std::ffi::CStr::from_ptr(info.dli_fname))?;
        Some(std::ffi::OsStr::from_bytes(name.to_bytes()).into())
    }
}

#[cfg(not(unix))]
pub fn file_of(_: *const c_void) -> Option<PathBuf> {
    None
}

fn file_name(version: u32) -> String {
    if cfg!(windows) {
        format!("nvrtc64_{version}0_0.dll")
    } else {
        format!("libnvrtc.so.{version}")
    }
}

/// Toolkits and Python environments.
fn prefixes() -> Vec<PathBuf> {
    let variables = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"];
    let mut found: Vec<PathBuf> =
        variables.iter().filter_map(env::var_os).map(Into::into).collect();
    found.extend(["/usr/local", "/opt"].iter().flat_map(|path| children(Path::new(path), "cuda")));
    let programs = env::var_os("PATH").unwrap_or_default();
    found.extend(env::split_paths(&programs).filter_map(|folder| folder.parent().map(Into::into)));
    found.extend(env::home_dir().map(|home| home.join(".local")));
    found.retain(|prefix| prefix.is_absolute());
    found
}

fn library_folders(prefix: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = ["lib64", "lib", "bin"].map(|name| prefix.join(name)).into();
    for python in children(&prefix.join("lib"), "python3") {
        for packages in ["site-packages", "dist-packages"] {
            let wheels = children(&python.join(packages).join("nvidia"), "cu");
            folders.extend(wheels.iter().map(|wheel| wheel.join("lib")));
        }
    }
    folders
}

fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    let mut paths: Vec<PathBuf> = named.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
