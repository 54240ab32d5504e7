//! The reference-counted memory behind tensors. The count and the elements share one allocation.

use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering, fence};

use super::memory::{ALIGNMENT, Block};
use super::{Object, Storage, TString};

/// Gives borrowed memory back to its owner when dropped.
pub type Release = Box<dyn Send + Sync>;

enum Contents {
    Owned { storage: Storage, len: usize },
    Foreign { _release: Release },
}

struct Header {
    references: AtomicUsize,
    /// Whether a caller has had the address, and so may write there between calls.
    exposed: AtomicBool,
    data: *mut u8,
    contents: Contents,
    /// The memory that starts with this header.
    block: Block,
}

pub(super) struct Buffer(NonNull<Header>);

impl Buffer {
    /// Room for `len` elements. Strings and objects start empty.
    #[inline]
    pub fn allocate(storage: Storage, len: usize) -> Option<Self> {
        let block = Block::allocate(len.checked_mul(storage.size())?.checked_add(size_of::<Header>() + ALIGNMENT)?)?;
        let data = block.start.as_ptr().wrapping_add(size_of::<Header>());
        let data = data.map_addr(|address| address.next_multiple_of(ALIGNMENT));
        // SAFETY: the block has room for `len` elements from the aligned address on.
        unsafe {
            match storage {
                Storage::String => (0..len).for_each(|at| data.cast::<TString>().add(at).write(TString::default())),
                Storage::Object => (0..len).for_each(|at| data.cast::<Object>().add(at).write(Object::default())),
                _ => {}
            }
        }
        Some(Self::start(block, data, Contents::Owned { storage, len }))
    }

    pub fn foreign(data: *mut u8, release: Release) -> Option<Self> {
        let buffer = Self::start(Block::allocate(size_of::<Header>())?, data, Contents::Foreign { _release: release });
        buffer.expose();
        Some(buffer)
    }

    #[inline]
    fn start(block: Block, data: *mut u8, contents: Contents) -> Self {
        let header = block.start.cast::<Header>();
        // SAFETY: the block starts with room for a header, and `malloc` aligns it well enough.
        unsafe { header.write(Header { references: 1.into(), exposed: false.into(), data, contents, block }) };
        Self(header)
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: the header lives until the last reference goes.
        unsafe { self.0.as_ref() }
    }

    pub fn data(&self) -> *mut u8 {
        self.header().data
    }

    #[inline]
    pub fn is_unique(&self) -> bool {
        let header = self.header();
        header.references.load(Ordering::Acquire) == 1 && matches!(header.contents, Contents::Owned { .. })
    }

    pub fn expose(&self) {
        self.header().exposed.store(true, Ordering::Relaxed);
    }

    pub fn is_exposed(&self) -> bool {
        self.header().exposed.load(Ordering::Relaxed)
    }

    /// # Safety
    /// This must be the last reference, and not be used again.
    unsafe fn destroy(&mut self) {
        // SAFETY: nobody else can reach the header or the elements, and each is dropped once.
        unsafe {
            let Header { data, contents, block, .. } = self.0.read();
            match contents {
                Contents::Owned { storage: Storage::String, len } => {
                    ptr::slice_from_raw_parts_mut(data.cast::<TString>(), len).drop_in_place();
                }
                Contents::Owned { storage: Storage::Object, len } => {
                    ptr::slice_from_raw_parts_mut(data.cast::<Object>(), len).drop_in_place();
                }
                _ => {}
            }
            block.release();
        }
    }
}

impl Clone for Buffer {
    #[inline]
    fn clone(&self) -> Self {
        self.header().references.fetch_add(1, Ordering::Relaxed);
        Self(self.0)
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        let references = &self.header().references;
        // A sole owner cannot race with anyone, so it skips the locked instruction.
        if references.load(Ordering::Relaxed) == 1 || references.fetch_sub(1, Ordering::Release) == 1 {
            fence(Ordering::Acquire);
            // SAFETY: the count shows that this was the last reference.
            unsafe { self.destroy() }
        }
    }
}
