//! Multithreaded einsum on slices. No safe call reads or writes outside the slices that it is given.
//!
//! ```
//! use tenon::{Session, View, ViewMut};
//!
//! let (a, mut c) = ([1.0, 2.0, 3.0, 4.0], [0.0; 4]);
//! let a = View::new(&a, &[2, 2])?;
//! Session::new()?.einsum("ik,kj->ij", &[a, a]).run(&mut ViewMut::new(&mut c, &[2, 2])?)?;
//! assert_eq!(c, [7.0, 10.0, 15.0, 22.0]);
//! # Ok::<(), tenon::Error>(())
//! ```
#![warn(missing_docs)]

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
compile_error!("Tenon runs on 64-bit Linux");

mod sys;
mod view;

pub use view::{Element, View, ViewMut};

use std::ffi::{c_void, CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fmt, mem, ptr};

/// Why a call has failed. Its output is untouched.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// One of the `TENON_ERROR_` values of tenon.h.
    pub status: i32,
    /// For people: the wording may change.
    pub message: String,
}

impl Error {
    fn new(status: i32, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

fn check(api: &sys::Api, status: i32) -> Result<(), Error> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: the text is valid until this thread's next call.
    Err(Error::new(status, unsafe { CStr::from_ptr((api.last_error)()) }.to_string_lossy()))
}

/// A thread budget, a buffer pool and a plan cache. Make one and share it among threads.
pub struct Session {
    api: &'static sys::Api,
    handle: *mut c_void,
}

// SAFETY: tenon.h allows any call on a session from any threads at once.
unsafe impl Send for Session {}
unsafe impl Sync for Session {}

impl Session {
    /// Loads `libtenon.so.1` from where the system looks for libraries.
    pub fn new() -> Result<Self, Error> {
        // SAFETY: it is trusted as a linked library of that name would be.
        unsafe { Self::from_library("libtenon.so.1") }
    }

    /// Loads the library from this file.
    ///
    /// # Safety
    /// The file must be Tenon's, since its code is run.
    pub unsafe fn from_library(path: impl AsRef<Path>) -> Result<Self, Error> {
        let unusable = |why: &str| {
            Error::new(sys::ERROR_UNSUPPORTED, format!("cannot load {:?}: {why}", path.as_ref()))
        };
        let name = CString::new(path.as_ref().as_os_str().as_bytes());
        let name = name.map_err(|error| unusable(&error.to_string()))?;
        let library = sys::dlopen(name.as_ptr(), sys::RTLD_NOW);
        if library.is_null() {
            return Err(unusable(&CStr::from_ptr(sys::dlerror()).to_string_lossy()));
        }
        let api = sys::dlsym(library, b"tenon_get_api\0".as_ptr().cast())
            .and_then(|get_api| get_api(sys::ABI_MAJOR))
            .filter(|api| api.size >= sys::LEAST_API_BYTES)
            .ok_or_else(|| unusable("it is not Tenon 0.2.0 or later"))?;
        let size = mem::size_of::<sys::SessionOptions>() as u32;
        let options = sys::SessionOptions { size, threads: 0, defaults: [0; 7] };
        let mut handle = ptr::null_mut();
        check(api, (api.session_create)(&options, &mut handle))?;
        Ok(Self { api, handle })
    }

    /// Sets the budget of later calls. 0 restores the one that the session began with.
    pub fn set_threads(&self, threads: usize) -> Result<(), Error> {
        let threads = threads.try_into().unwrap_or(i32::MAX);
        // SAFETY: the session is alive.
        check(self.api, unsafe { (self.api.session_set_threads)(self.handle, threads) })
    }

    /// Begins a call with NumPy's subscripts. [`Einsum::run`] makes it.
    pub fn einsum<'a>(&'a self, subscripts: &'a str, inputs: &'a [View<'a>]) -> Einsum<'a> {
        let (alpha, beta) = (1.0.into(), 0.0.into());
        Einsum { session: self, subscripts, inputs, alpha, beta, flags: sys::STRICT }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: each call borrows the session, so none is running.
        unsafe { (self.api.session_destroy)(self.handle) }
    }
}

/// A real number, or a complex one as `[re, im]`.
#[derive(Clone, Copy, Debug)]
pub struct Scalar(sys::Scalar);

impl From<f64> for Scalar {
    fn from(re: f64) -> Self {
        [re, 0.0].into()
    }
}

impl From<[f64; 2]> for Scalar {
    fn from([re, im]: [f64; 2]) -> Self {
        Self(sys::Scalar(re, im))
    }
}

/// `out = alpha*einsum(subscripts, inputs) + beta*out`
#[derive(Clone, Copy)]
#[must_use = "nothing is computed before `run`"]
pub struct Einsum<'a> {
    session: &'a Session,
    subscripts: &'a str,
    inputs: &'a [View<'a>],
    alpha: Scalar,
    beta: Scalar,
    flags: u32,
}

/// Lends `len` copies of `blank`, which are on the stack unless there are more than `FEW`.
fn with_room<T: Copy, R, const FEW: usize>(
    len: usize,
    blank: T,
    work: impl FnOnce(&mut [T]) -> R,
) -> R {
    match [blank; FEW].get_mut(..len) {
        Some(room) => work(room),
        None => work(&mut vec![blank; len]),
    }
}

impl Einsum<'_> {
    /// It is 1 by default.
    pub fn alpha(self, alpha: impl Into<Scalar>) -> Self {
        Self { alpha: alpha.into(), ..self }
    }

    /// It is 0 by default, and then the output is not read.
    pub fn beta(self, beta: impl Into<Scalar>) -> Self {
        Self { beta: beta.into(), ..self }
    }

    /// A label that only one axis has is summed, and not refused as mistyped.
    pub fn lenient(self) -> Self {
        Self { flags: 0, ..self }
    }

    /// Computes in the output's dtype, to which each input's must cast safely.
    pub fn run(&self, out: &mut ViewMut) -> Result<(), Error> {
        let (text, count, out) = (self.subscripts.as_bytes(), self.inputs.len(), out.0.operand());
        if text.contains(&0) {
            return Err(Error::new(sys::ERROR_ARGUMENT, "einsum: the subscripts contain a NUL"));
        }
        with_room::<_, _, 64>(text.len() + 1, 0, |subscripts| {
            subscripts[..text.len()].copy_from_slice(text);
            with_room::<_, _, 4>(count, out, |operands| {
                with_room::<_, _, 4>(count, ptr::null(), |inputs| {
                    for ((operand, input), x) in
                        operands.iter_mut().zip(&mut *inputs).zip(self.inputs)
                    {
                        *operand = x.operand();
                        *input = operand;
                    }
                    self.call(subscripts, inputs, &out)
                })
            })
        })
    }

    fn call(
        &self,
        subscripts: &[u8],
        inputs: &[*const sys::Operand],
        out: &sys::Operand,
    ) -> Result<(), Error> {
        let spec = sys::EinsumSpec {
            size: mem::size_of::<sys::EinsumSpec>() as u32,
            count: inputs.len().try_into().unwrap_or(i32::MAX),
            inputs: inputs.as_ptr(),
            subscripts: subscripts.as_ptr(),
            defaults: [0; 3],
            effort: 0,
            flags: self.flags,
            later: [0; 6],
        };
        let Session { api, handle } = *self.session;
        // SAFETY: the pointers outlive the call, and each operand has the bounds of its slice.
        check(api, unsafe {
            (api.einsum)(handle, self.alpha.0, &spec, self.beta.0, out, ptr::null())
        })
    }
}
