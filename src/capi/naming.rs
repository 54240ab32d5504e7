//! Name scopes, and the places in a program's source that operations come from.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::path::Path;

use super::boundary::{c_text, guard, report, required};
use super::buffer::TF_Buffer;
use super::graph::TF_Graph;
use super::operation::{TF_Operation, with_node};
use super::status::TF_Status;
use crate::graph::{Name, escape_name, pop_scope, push_scope};

thread_local! {
    static NEXT_SOURCE: Cell<Option<Name>> = const { Cell::new(None) };
}

/// What TNR_SetSource has left for this call.
pub(super) fn take_source() -> Option<Name> {
    NEXT_SOURCE.try_with(Cell::take).ok()?
}

/// Opens a name scope on the calling thread, for all graphs, and returns its token; 0 on failure. Scopes nest, with
/// `/` between their names. If `name` is NULL or empty it is `default_name`, or else `scope`. It is escaped as by
/// TNR_EscapeName, and made unique (`dense`, `dense_1`) in each graph that needs it. A name that ends in `/` is instead
/// the full name of a scope to enter again, and `/` alone is the root.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_PushNameScope(
    name: *const c_char,
    default_name: *const c_char,
    status: Option<&mut TF_Status>,
) -> u64 {
    report(status, || {
        let given =
            [name, default_name].into_iter().filter_map(|name| c_text(name, "").ok()).find(|name| !name.is_empty());
        Ok(push_scope(given.as_deref().unwrap_or("scope")))
    })
}

/// Closes a scope. TF_FAILED_PRECONDITION if it is not open on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn TNR_PopNameScope(token: u64, status: Option<&mut TF_Status>) {
    report(status, || pop_scope(token));
}

/// The calling thread's scope in `graph` as text, such as `outer/dense_1/`; empty at the root.
#[unsafe(no_mangle)]
pub extern "C" fn TNR_GraphNameScope(
    graph: Option<&TF_Graph>,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Buffer>> {
    report(status, || TF_Buffer::text(required(graph, "the graph")?.write()?.name_scope()))
}

/// A name from a program, as text that is valid in a graph. `::` becomes `.`; a character other than a letter, a digit
/// and `._-/>` becomes `_`; and then a first character that is no letter or digit becomes `.`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_EscapeName(name: *const c_char, status: Option<&mut TF_Status>) -> Option<Box<TF_Buffer>> {
    report(status, || TF_Buffer::text(escape_name(&c_text(name, "the name")?)))
}

/// Gives the place that the next of these calls on this thread records in its operations: TF_NewOperation,
/// TNR_NewOperation, TF_AddGradients, TNR_AddVariable, TNR_AddInitializer and TNR_AddTrainingStep. Errors quote it, and
/// it is exported as the attribute `_source`. A file under the working directory is recorded relative to that, which
/// keeps the rest of its path out of saved models. NULL gives no place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_SetSource(file: *const c_char, line: c_int) {
    guard(|| {
        let place = c_text(file, "").ok().map(|file| {
            let (file, folder) = (Path::new(&*file), std::env::current_dir().ok());
            let relative =
                folder.filter(|folder| folder.parent().is_some()).and_then(|folder| file.strip_prefix(folder).ok());
            format!("{}:{line}", relative.unwrap_or(file).display()).as_str().into()
        });
        NEXT_SOURCE.set(place);
        Ok(())
    });
}

/// Where the operation was made, as `file:line`; empty if that is not known. It lasts as long as the graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_OperationSource(oper: *mut TF_Operation) -> *const c_char {
    guard(|| with_node(oper, |_, node| Ok(node.source.as_ref().map_or(c"".as_ptr(), Name::as_ptr))))
}
