//! Slices as tensors. The library checks each view against the bounds of its slice.

use crate::{sys, Error};
use std::marker::PhantomData;
use std::{mem, ptr};

mod sealed {
    pub trait Dtype {
        const CODE: u8;
    }
}

/// `f32`, `f64`, the integers of 8 to 64 bits, and `[f32; 2]` and `[f64; 2]` as complex numbers.
/// Any bits are a value of each.
pub trait Element: sealed::Dtype {}

macro_rules! elements {
    ($code:literal: $($type:ty),*) => {$(
        impl sealed::Dtype for $type {
            const CODE: u8 = $code;
        }
        impl Element for $type {}
    )*};
}
elements!(0: i8, i16, i32, i64);
elements!(1: u8, u16, u32, u64);
elements!(2: f32, f64);
elements!(5: [f32; 2], [f64; 2]);

/// A tensor in a slice, to be read.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    tensor: sys::Tensor,
    bytes: usize,
    flags: u32,
    borrow: PhantomData<&'a [u8]>,
}

/// A tensor in a slice, to be written.
#[derive(Debug)]
pub struct ViewMut<'a>(pub(crate) View<'a>, PhantomData<&'a mut [u8]>);

// SAFETY: they stand for `&[T]` and `&mut [T]`, where T is plain numbers.
unsafe impl Send for View<'_> {}
unsafe impl Sync for View<'_> {}

type Layout<'a> = Option<(&'a [isize], usize)>;

fn describe<'a, T: Element>(
    data: *const T,
    len: usize,
    shape: &'a [usize],
    layout: Layout<'a>,
) -> Result<View<'a>, Error> {
    let count = shape.iter().fold(1usize, |n, &x| n.saturating_mul(x));
    let (strides, offset) = match layout {
        None if count == len => (ptr::null(), 0),
        Some((strides, offset)) if strides.len() == shape.len() && offset <= len => {
            (strides.as_ptr(), offset)
        }
        _ => return Err(misfit(len, shape, layout)),
    };
    let tensor = sys::Tensor {
        data: data.cast(),
        device: [1, 0],
        rank: shape.len().try_into().unwrap_or(i32::MAX),
        code: T::CODE,
        bits: 8 * mem::size_of::<T>() as u8,
        lanes: 1,
        shape: shape.as_ptr(),
        strides,
        byte_offset: offset * mem::size_of::<T>(),
    };
    Ok(View { tensor, bytes: len * mem::size_of::<T>(), flags: 0, borrow: PhantomData })
}

#[cold]
fn misfit(len: usize, shape: &[usize], layout: Layout) -> Error {
    let rest = layout.map_or(String::new(), |(strides, offset)| {
        format!(" with the strides {strides:?} and the offset {offset}")
    });
    Error::new(sys::ERROR_SHAPE, format!("{len} elements cannot have the shape {shape:?}{rest}"))
}

impl<'a> View<'a> {
    /// The whole slice, in row-major order.
    pub fn new<T: Element>(data: &'a [T], shape: &'a [usize]) -> Result<Self, Error> {
        describe(data.as_ptr(), data.len(), shape, None)
    }

    /// Element 0, 0, ... is `data[offset]`. Strides count elements, and may be negative or zero.
    pub fn strided<T: Element>(
        data: &'a [T],
        shape: &'a [usize],
        strides: &'a [isize],
        offset: usize,
    ) -> Result<Self, Error> {
        describe(data.as_ptr(), data.len(), shape, Some((strides, offset)))
    }

    /// Its complex conjugate.
    pub fn conj(self) -> Self {
        Self { flags: self.flags ^ sys::CONJUGATE, ..self }
    }

    #[inline]
    pub(crate) fn operand(&self) -> sys::Operand {
        sys::Operand {
            size: mem::size_of::<sys::Operand>() as u32,
            flags: self.flags,
            tensor: &self.tensor,
            labels: ptr::null(),
            storage: self.tensor.data,
            storage_bytes: self.bytes,
        }
    }
}

impl<'a> ViewMut<'a> {
    /// As [`View::new`].
    pub fn new<T: Element>(data: &'a mut [T], shape: &'a [usize]) -> Result<Self, Error> {
        Ok(Self(describe(data.as_mut_ptr(), data.len(), shape, None)?, PhantomData))
    }

    /// As [`View::strided`], but a call refuses strides that reach an element twice.
    pub fn strided<T: Element>(
        data: &'a mut [T],
        shape: &'a [usize],
        strides: &'a [isize],
        offset: usize,
    ) -> Result<Self, Error> {
        let layout = Some((strides, offset));
        Ok(Self(describe(data.as_mut_ptr(), data.len(), shape, layout)?, PhantomData))
    }
}
