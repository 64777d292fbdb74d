//! What this crate uses of tenon.h. Each struct may end early, since it carries its size.

use std::ffi::c_void;
use std::os::raw::{c_char, c_int};

pub const ABI_MAJOR: u32 = 1;
pub const CONJUGATE: u32 = 1;
pub const STRICT: u32 = 8;
pub const ERROR_ARGUMENT: i32 = 1;
pub const ERROR_SHAPE: i32 = 3;
pub const ERROR_UNSUPPORTED: i32 = 7;
pub const RTLD_NOW: c_int = 2;
/// The size of the table in the first release that has `STRICT`.
pub const LEAST_API_BYTES: u32 = 280;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Scalar(pub f64, pub f64);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Tensor {
    pub data: *const c_void,
    pub device: [i32; 2],
    pub rank: i32,
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
    pub shape: *const usize,
    pub strides: *const isize,
    pub byte_offset: usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Operand {
    pub size: u32,
    pub flags: u32,
    pub tensor: *const Tensor,
    pub labels: *const i64,
    pub storage: *const c_void,
    pub storage_bytes: usize,
}

#[repr(C)]
pub struct SessionOptions {
    pub size: u32,
    pub threads: i32,
    pub defaults: [usize; 7],
}

#[repr(C)]
pub struct EinsumSpec {
    pub size: u32,
    pub count: i32,
    pub inputs: *const *const Operand,
    pub subscripts: *const u8,
    pub defaults: [u64; 3],
    pub effort: i32,
    pub flags: u32,
    pub later: [u64; 6],
}

pub type Einsum =
    unsafe extern "C" fn(*mut c_void, Scalar, &EinsumSpec, Scalar, &Operand, *const c_void) -> i32;

#[repr(C)]
pub struct Api {
    pub size: u32,
    major: u32,
    version: usize,
    pub last_error: unsafe extern "C" fn() -> *const c_char,
    pub session_create: unsafe extern "C" fn(&SessionOptions, &mut *mut c_void) -> i32,
    pub session_destroy: unsafe extern "C" fn(*mut c_void),
    pub session_set_threads: unsafe extern "C" fn(*mut c_void, i32) -> i32,
    others: [usize; 13],
    pub einsum: Einsum,
}

pub type GetApi = unsafe extern "C" fn(u32) -> Option<&'static Api>;

#[link(name = "dl")]
extern "C" {
    pub fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    pub fn dlsym(library: *mut c_void, name: *const c_char) -> Option<GetApi>;
    pub fn dlerror() -> *const c_char;
}
