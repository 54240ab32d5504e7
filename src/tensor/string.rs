//! The 24-byte string element. Clients compile its layout in, so it cannot change.

use std::ops::Deref;
use std::{fmt, hash, ptr, slice};

use crate::error::Result;
use crate::memory;

const _: () = assert!(cfg!(target_endian = "little"), "the string layout and the file formats are little-endian");

/// The low two bits of the first byte give the form, and the bits above them the length.
const FORM_BITS: usize = 2;
const SMALL: u8 = 0;
const LARGE: u8 = 1;
const OFFSET: u8 = 2;
const VIEW: u8 = 3;
const SMALL_CAPACITY: usize = 22;

/// Bytes in one of four forms: inline, owned through `malloc`, at an offset from the element, or borrowed.
#[repr(C)]
pub union TString {
    small: [u8; 24],
    large: Large,
    offset: [u32; 2],
    view: View,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Large {
    size: usize,
    capacity: usize,
    data: *mut u8,
}

/// Older clients leave the word after these undefined, so it is never read.
#[derive(Clone, Copy)]
#[repr(C)]
struct View {
    size: usize,
    data: *const u8,
}

// SAFETY: a string owns its bytes or borrows ones that do not change.
unsafe impl Send for TString {}
// SAFETY: as above.
unsafe impl Sync for TString {}

impl TString {
    /// A copy of `text`, ended by a NUL. Raises its error when out of memory.
    #[inline]
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        let text = text.as_ref();
        Self::build(text.len(), |bytes| bytes.copy_from_slice(text)).unwrap_or_else(|error| error.raise())
    }

    /// A string of `len` bytes, which `fill` receives as zeros.
    #[inline]
    pub fn build(len: usize, fill: impl FnOnce(&mut [u8])) -> Result<Self> {
        let mut string = Self::default();
        if len <= SMALL_CAPACITY {
            let mut small = [0; 24];
            small[0] = (len << FORM_BITS) as u8;
            fill(&mut small[1..=len]);
            string.small = small;
            return Ok(string);
        }
        // Clients grow a string in place up to its capacity, which they keep one short of a multiple of 16.
        let capacity = len | 15;
        let data = memory::allocate(capacity.saturating_add(1));
        if data.is_null() {
            return Err(error!(ResourceExhausted, "out of memory for a string of {len} bytes"));
        }
        string.large = Large { size: len << FORM_BITS | LARGE as usize, capacity, data };
        // SAFETY: the allocation holds the text and its NUL.
        fill(unsafe {
            data.write_bytes(0, len + 1);
            slice::from_raw_parts_mut(data, len)
        });
        Ok(string)
    }

    /// A string that refers to `len` bytes at `data`.
    ///
    /// # Safety
    /// The bytes must outlive the string and stay unchanged. Clones own a copy.
    pub unsafe fn borrowing(data: *const u8, len: usize) -> Self {
        let mut string = Self::default();
        string.view = View { size: len << FORM_BITS | VIEW as usize, data };
        string
    }

    /// The `TF_TString_Type`.
    #[inline]
    pub fn form(&self) -> u8 {
        // SAFETY: every form sets the first byte.
        unsafe { self.small[0] & 3 }
    }

    /// Whether the element finds its bytes by its own address, so that its bits cannot be moved.
    pub fn is_pinned(&self) -> bool {
        self.form() == OFFSET
    }

    pub fn owns_memory(&self) -> bool {
        self.form() == LARGE
    }

    pub fn capacity(&self) -> usize {
        match self.form() {
            SMALL => SMALL_CAPACITY,
            // SAFETY: the form says which field is set.
            LARGE => unsafe { self.large.capacity },
            _ => 0,
        }
    }
}

impl Deref for TString {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the form says which field is set, and each form points at as many bytes as it counts.
        unsafe {
            let (data, size) = match self.form() {
                SMALL => (self.small.as_ptr().add(1), self.small[0] as usize),
                LARGE => (self.large.data.cast_const(), self.large.size),
                OFFSET => (ptr::from_ref(self).cast::<u8>().add(self.offset[1] as usize), self.offset[0] as usize),
                _ => (self.view.data, self.view.size),
            };
            if data.is_null() { &[] } else { slice::from_raw_parts(data, size >> FORM_BITS) }
        }
    }
}

impl Drop for TString {
    #[inline]
    fn drop(&mut self) {
        if self.owns_memory() {
            // SAFETY: a large string owns memory from `malloc`.
            unsafe { memory::free(self.large.data, self.large.capacity.saturating_add(1)) }
        }
    }
}

impl Default for TString {
    #[inline]
    fn default() -> Self {
        Self { small: [0; 24] }
    }
}

impl Clone for TString {
    #[inline]
    fn clone(&self) -> Self {
        match self.form() {
            // SAFETY: a small string is all in its 24 bytes.
            SMALL => Self { small: unsafe { self.small } },
            _ => Self::new(&**self),
        }
    }
}

impl AsRef<[u8]> for TString {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl PartialEq for TString {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        // Comparing no bytes still costs a call.
        self.len() == other.len() && (self.is_empty() || **self == **other)
    }
}

impl Eq for TString {}

impl hash::Hash for TString {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Debug for TString {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "\"{}\"", self.escape_ascii())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_round_trips_and_ends_in_nul() {
        for len in 0..70 {
            let text = vec![b'x'; len];
            let string = TString::new(&text).clone();
            assert_eq!((&*string, string.form()), (&*text, if len <= 22 { SMALL } else { LARGE }));
            // SAFETY: the byte after the text belongs to the string.
            assert_eq!(unsafe { *string.as_ptr().add(len) }, 0);
        }
    }
}
