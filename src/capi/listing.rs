//! `TNR_ModelListing`.

use std::any::Any;
use std::ffi::{c_char, c_int};

use super::boundary::{c_path, delete, report};
use super::status::TF_Status;
use super::tensor::TF_DataType;
use crate::graph::Name;
use crate::ops;
use crate::saved_model::{self, MetaGraphListing, SignatureListing, TensorListing};

/// An input or an output of a signature.
#[repr(C)]
pub struct TNR_TensorListing {
    pub key: *const c_char,
    /// In the graph, as `operation:index`.
    pub name: *const c_char,
    pub dtype: TF_DataType,
    /// A size of -1 is unknown, and so is a rank of -1.
    pub dims: *const i64,
    pub num_dims: c_int,
}

/// A signature, whose tensors are sorted by key.
#[repr(C)]
pub struct TNR_SignatureListing {
    pub key: *const c_char,
    pub method: *const c_char,
    pub inputs: *const TNR_TensorListing,
    pub num_inputs: c_int,
    pub outputs: *const TNR_TensorListing,
    pub num_outputs: c_int,
}

/// One set of tags to load a model with, and the signatures that it then has, sorted by key.
#[repr(C)]
pub struct TNR_MetaGraphListing {
    pub tags: *const *const c_char,
    pub num_tags: c_int,
    pub signatures: *const TNR_SignatureListing,
    pub num_signatures: c_int,
}

/// What a SavedModel offers. All that it points to lasts until TNR_DeleteModelListing.
#[repr(C)]
pub struct TNR_ModelListing {
    pub meta_graphs: *const TNR_MetaGraphListing,
    pub num_meta_graphs: c_int,
}

/// A listing, at the same address as the memory that it points to.
#[repr(C)]
struct OwnedListing {
    listing: TNR_ModelListing,
    _arena: Arena,
}

#[derive(Default)]
struct Arena(Vec<Box<dyn Any>>);

impl Arena {
    fn text(&mut self, text: &str) -> *const c_char {
        let name = Name::from(text);
        let address = name.as_ptr();
        self.0.push(Box::new(name));
        address
    }

    fn array<S, T: 'static>(&mut self, items: &[S], mut convert: impl FnMut(&mut Self, &S) -> T) -> (*const T, c_int) {
        let array = Vec::from_iter(items.iter().map(|item| convert(self, item)));
        let address = array.as_ptr();
        self.0.push(Box::new(array));
        (address, items.len() as c_int)
    }

    fn tensor(&mut self, TensorListing { key, name, dtype, shape }: &TensorListing) -> TNR_TensorListing {
        let (dims, rank) = self.array(shape.dims().unwrap_or_default(), |_, size| size.to_i64());
        TNR_TensorListing {
            key: self.text(key),
            name: self.text(name),
            dtype: dtype.0,
            dims,
            num_dims: shape.rank().map_or(-1, |_| rank),
        }
    }

    fn signature(&mut self, signature: &SignatureListing) -> TNR_SignatureListing {
        let [(inputs, num_inputs), (outputs, num_outputs)] =
            [&signature.inputs, &signature.outputs].map(|side| self.array(side, Self::tensor));
        TNR_SignatureListing {
            key: self.text(&signature.key),
            method: self.text(&signature.method),
            inputs,
            num_inputs,
            outputs,
            num_outputs,
        }
    }

    fn meta_graph(&mut self, meta: &MetaGraphListing) -> TNR_MetaGraphListing {
        let (tags, num_tags) = self.array(&meta.tags, |arena, tag| arena.text(tag));
        let (signatures, num_signatures) = self.array(&meta.signatures, Self::signature);
        TNR_MetaGraphListing { tags, num_tags, signatures, num_signatures }
    }
}

/// Lists a SavedModel's tags and signatures, without reading its variables or running anything. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_ListSavedModel(
    export_dir: *const c_char,
    status: Option<&mut TF_Status>,
) -> *mut TNR_ModelListing {
    report(status, || {
        let (listed, mut arena) =
            (saved_model::list(&c_path(export_dir, "the folder")?, ops::registry())?, Arena::default());
        let (meta_graphs, num_meta_graphs) = arena.array(&listed, Arena::meta_graph);
        Ok(Box::into_raw(Box::new(OwnedListing {
            listing: TNR_ModelListing { meta_graphs, num_meta_graphs },
            _arena: arena,
        }))
        .cast())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_DeleteModelListing(listing: *mut TNR_ModelListing) {
    delete((!listing.is_null()).then(|| Box::from_raw(listing.cast::<OwnedListing>())));
}
