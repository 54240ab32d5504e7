//! The reference-counted allocation behind a tensor: a header, the sizes of the axes, and then the elements.
//!
//! A tensor is thus one pointer, which costs nothing to move. Another shape for shared elements is a view: a header
//! without elements that holds a reference to their owner.

use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering, fence};

use super::block::{ALIGNMENT, Block};
use super::{DType, Object, Storage, TString};

/// Gives borrowed memory back to its owner when dropped.
pub type Release = Box<dyn Send + Sync>;

/// Every header has room for this many axes, so that most reshapes need no new one.
const LEAST_ROOM: usize = 5;

enum Contents {
    Owned,
    Foreign {
        _release: Release,
    },
    /// The owner is never a view itself.
    View {
        owner: Buffer,
    },
}

/// What a tensor's elements are. The shape must have passed [`super::element_count`], which gave `len`.
#[derive(Clone, Copy)]
pub(super) struct Form<'a> {
    pub dtype: DType,
    pub shape: &'a [usize],
    pub len: usize,
}

struct Header {
    references: AtomicUsize,
    dtype: DType,
    rank: u8,
    /// Whether a caller has had the address, and so may write there between calls. Only an owner's counts.
    exposed: AtomicBool,
    len: usize,
    data: *mut u8,
    contents: Contents,
    /// The memory that starts with this header.
    block: Block,
}

pub(super) struct Buffer(NonNull<Header>);

/// The bytes of a header and its sizes.
#[inline]
fn header_bytes(form: Form) -> usize {
    size_of::<Header>() + form.shape.len().max(LEAST_ROOM) * size_of::<usize>()
}

impl Buffer {
    /// Room for the elements, which lie in memory as `storage` says. Strings and objects start empty.
    #[inline]
    pub fn allocate(form: Form, storage: Storage) -> Option<Self> {
        let (front, len) = (header_bytes(form), form.len);
        let bytes = len.checked_mul(storage.size())?.checked_add(front + ALIGNMENT)?;
        let block = Block::allocate(bytes)?;
        // In the middle of a larger block, each half stays with the threads that had that half before.
        let margin = (block.capacity - bytes) / 2;
        let data =
            block.start.as_ptr().wrapping_add(front + margin).map_addr(|address| address.next_multiple_of(ALIGNMENT));
        // SAFETY: the block has room for `len` elements from the aligned address on.
        unsafe {
            match storage {
                Storage::String => (0..len).for_each(|at| data.cast::<TString>().add(at).write(TString::default())),
                Storage::Object => (0..len).for_each(|at| data.cast::<Object>().add(at).write(Object::default())),
                _ => {}
            }
        }
        Some(Self::start(block, form, data, Contents::Owned))
    }

    pub fn foreign(form: Form, data: *mut u8, release: Release) -> Option<Self> {
        let contents = Contents::Foreign { _release: release };
        let buffer = Self::start(Block::allocate(header_bytes(form))?, form, data, contents);
        buffer.expose();
        Some(buffer)
    }

    /// Some of the elements, from `offset` bytes on.
    #[inline]
    pub fn view(&self, offset: usize, form: Form) -> Option<Self> {
        let (block, owner) = (Block::allocate(header_bytes(form))?, self.owner().clone());
        Some(Self::start(block, form, self.data().wrapping_add(offset), Contents::View { owner }))
    }

    /// All of the memory in another form. Only plain elements may change their dtype or number.
    #[inline]
    pub fn recast(mut self, form: Form) -> Option<Self> {
        if !self.is_sole_reference() || form.shape.len() > LEAST_ROOM {
            return self.view(0, form);
        }
        // SAFETY: nobody else can reach the header, and it has room for the sizes.
        unsafe {
            let header = self.0.as_mut();
            (header.dtype, header.rank, header.len) = (form.dtype, form.shape.len() as u8, form.len);
            self.write_shape(form.shape);
        }
        Some(self)
    }

    #[inline]
    fn start(block: Block, Form { dtype, shape, len }: Form, data: *mut u8, contents: Contents) -> Self {
        let (buffer, rank) = (Self(block.start.cast()), shape.len() as u8);
        // SAFETY: the block starts with room for a header and the sizes, and `malloc` aligns it well enough.
        unsafe {
            let (references, exposed) = (1.into(), false.into());
            buffer.0.write(Header { references, dtype, rank, exposed, len, data, contents, block });
            buffer.write_shape(shape);
        }
        buffer
    }

    /// # Safety
    /// The header must have room for the sizes, and nobody may be reading them.
    #[inline]
    unsafe fn write_shape(&self, shape: &[usize]) {
        for (axis, &size) in shape.iter().enumerate() {
            // SAFETY: the caller's contract. A plain write would make the loop a call to `memcpy`, which costs more.
            unsafe { self.sizes().add(axis).write_volatile(size) };
        }
    }

    #[inline]
    fn sizes(&self) -> *mut usize {
        self.0.as_ptr().wrapping_add(1).cast()
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: the header lives until the last reference goes.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    fn owner(&self) -> &Self {
        if let Contents::View { owner } = &self.header().contents { owner } else { self }
    }

    #[inline]
    pub fn form(&self) -> Form<'_> {
        let &Header { dtype, rank, len, .. } = self.header();
        // SAFETY: the sizes follow the header, and change only through its sole reference.
        Form { dtype, shape: unsafe { std::slice::from_raw_parts(self.sizes(), rank.into()) }, len }
    }

    #[inline]
    pub fn data(&self) -> *mut u8 {
        self.header().data
    }

    /// Whether the first element is that of the owner, and so is aligned if the library allocated it.
    pub fn is_at_start(&self) -> bool {
        self.data() == self.owner().data()
    }

    #[inline]
    fn is_sole_reference(&self) -> bool {
        self.header().references.load(Ordering::Acquire) == 1
    }

    #[inline]
    pub fn is_unique(&self) -> bool {
        let owner = self.owner();
        self.is_sole_reference() && owner.is_sole_reference() && matches!(owner.header().contents, Contents::Owned)
    }

    pub fn expose(&self) {
        self.owner().header().exposed.store(true, Ordering::Relaxed);
    }

    pub fn is_exposed(&self) -> bool {
        self.owner().header().exposed.load(Ordering::Relaxed)
    }

    #[inline(never)]
    fn release(&mut self) {
        // A sole reference cannot race with another, so it skips the locked instruction.
        if !self.is_sole_reference() && self.header().references.fetch_sub(1, Ordering::Release) > 1 {
            return;
        }
        fence(Ordering::Acquire);
        // SAFETY: that was the last reference, so nobody can reach the header or the elements. Each is dropped once.
        unsafe {
            let Header { dtype, len, data, contents, block, .. } = self.0.read();
            match (contents, dtype.storage()) {
                (Contents::Owned, Some(Storage::String)) => {
                    ptr::slice_from_raw_parts_mut(data.cast::<TString>(), len).drop_in_place();
                }
                (Contents::Owned, Some(Storage::Object)) => {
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
        self.release();
    }
}
