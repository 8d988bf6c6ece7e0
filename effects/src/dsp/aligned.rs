//! Memory that starts on a cache line, so that no aligned vector straddles two.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use super::resources::{OutOfMemory, Resources};

const LINE_BYTES: usize = 64;

/// A zeroed slice. It over-allocates, because the allocator clears over-aligned memory eagerly and
/// so would take the pages before the rack is known to fit.
pub(crate) struct Aligned<T> {
    values: Box<[T]>,
    start: usize,
    length: usize,
}

impl<T: Pod> Aligned<T> {
    pub(crate) fn new(resources: Resources<'_>, length: usize) -> Result<Self, OutOfMemory> {
        let spare = LINE_BYTES / size_of::<T>();
        let values = resources.buffer::<T>(length.saturating_add(spare))?;
        Ok(Self {
            start: values.as_ptr().align_offset(LINE_BYTES) % spare,
            values,
            length,
        })
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values[self.start..][..self.length]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.start..][..self.length]
    }
}
