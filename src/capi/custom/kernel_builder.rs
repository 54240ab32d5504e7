//! `TF_KernelBuilder`, and the kernels that it describes.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::{Arc, mpsc};

use super::construction::TF_OpKernelConstruction;
use super::context::TF_OpKernelContext;
use crate::capi::boundary::{c_text, delete, guard, report, required};
use crate::capi::status::TF_Status;
use crate::capi::tensor::TF_DataType;
use crate::error::Result;
use crate::op::{CustomKernel, Kernel, NodeView, OpType, kernel};
use crate::resource::Resources;
use crate::tensor::DType;

/// Tells the library that an asynchronous kernel has finished.
pub struct TF_AsyncOpKernelDoneCallback {
    _finished: mpsc::Sender<()>,
}

#[derive(Clone, Copy)]
enum Compute {
    Now(unsafe extern "C" fn(*mut c_void, *mut TF_OpKernelContext)),
    Later(unsafe extern "C" fn(*mut c_void, *mut TF_OpKernelContext, *mut TF_AsyncOpKernelDoneCallback)),
}

#[derive(Clone, Copy)]
struct Functions {
    create: Option<unsafe extern "C" fn(*mut TF_OpKernelConstruction) -> *mut c_void>,
    compute: Compute,
    delete: Option<unsafe extern "C" fn(*mut c_void)>,
}

/// A kernel under construction.
pub struct TF_KernelBuilder {
    kernel: CustomKernel,
    is_for_cpu: bool,
}

/// What `create` made for one node. A session keeps it across all its plans.
struct Instance {
    state: *mut c_void,
    functions: Functions,
    node: TF_OpKernelConstruction,
}

// SAFETY: as in TensorFlow, a kernel must bear being run, and deleted, from any threads.
unsafe impl Send for Instance {}
// SAFETY: as above.
unsafe impl Sync for Instance {}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some(delete) = self.functions.delete {
            // SAFETY: this is what `create` returned, and nothing runs on it any more.
            unsafe { delete(self.state) };
        }
    }
}

impl Functions {
    fn instantiate(self, op: &OpType, node: NodeView) -> Result<Instance> {
        let mut node = TF_OpKernelConstruction::new(op, node)?;
        // SAFETY: the pointer lasts for the call.
        let state = self.create.map_or(ptr::null_mut(), |create| unsafe { create(&raw mut node) });
        let (failure, instance) = (node.failure.take(), Instance { state, functions: self, node });
        failure.map_or(Ok(instance), Err)
    }

    fn make_kernel(self, op: &OpType, node: NodeView, resources: &Resources) -> Result<Kernel> {
        // Eager ops of one type share a name, and differ in their attributes.
        let key = format!("{} {} {:?}", node.name, node.op, node.attrs.to_protos(|name, value| (name, value))?);
        let instance: Arc<Instance> =
            resources.get_or_create(b"\0custom", key.as_bytes(), || self.instantiate(op, node))?;
        kernel(move |inputs| {
            let mut context =
                TF_OpKernelContext::new(&instance.node, (0..inputs.count()).map(|index| inputs.take(index)).collect());
            // SAFETY: the context lasts until the kernel has finished, which dropping the sender signals.
            unsafe {
                match self.compute {
                    Compute::Now(compute) => compute(instance.state, &raw mut context),
                    Compute::Later(compute) => {
                        let (_finished, waiting) = mpsc::channel();
                        compute(
                            instance.state,
                            &raw mut context,
                            Box::into_raw(Box::new(TF_AsyncOpKernelDoneCallback { _finished })),
                        );
                        _ = waiting.recv();
                    }
                }
            }
            context.finish()
        })
    }

    unsafe fn builder(
        self,
        op_name: *const c_char,
        device_name: *const c_char,
    ) -> Result<Option<Box<TF_KernelBuilder>>> {
        let make =
            Box::new(move |op: &OpType, node: NodeView, resources: &Resources| self.make_kernel(op, node, resources));
        let kernel = CustomKernel {
            op: c_text(op_name, "the op's name")?.into(),
            constraints: Vec::new(),
            label: String::new(),
            priority: 0,
            make,
        };
        Ok(Some(Box::new(TF_KernelBuilder {
            kernel,
            is_for_cpu: matches!(&*c_text(device_name, "the device")?, "CPU" | "DEFAULT"),
        })))
    }
}

/// `create_func` runs once for each operation in a session, and what it returns goes to the other two. It and
/// `delete_func` may be NULL. Several threads may call `compute_func` at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NewKernelBuilder(
    op_name: *const c_char,
    device_name: *const c_char,
    create_func: Option<unsafe extern "C" fn(*mut TF_OpKernelConstruction) -> *mut c_void>,
    compute_func: Option<unsafe extern "C" fn(*mut c_void, *mut TF_OpKernelContext)>,
    delete_func: Option<unsafe extern "C" fn(*mut c_void)>,
) -> Option<Box<TF_KernelBuilder>> {
    guard(|| {
        Functions {
            create: create_func,
            compute: Compute::Now(required(compute_func, "compute_func")?),
            delete: delete_func,
        }
        .builder(op_name, device_name)
    })
}

/// As TF_NewKernelBuilder. The run waits until `done` is passed, from any thread, to TF_RunAsyncOpKernelDoneCallback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NewAsyncKernelBuilder(
    op_name: *const c_char,
    device_name: *const c_char,
    create_func: Option<unsafe extern "C" fn(*mut TF_OpKernelConstruction) -> *mut c_void>,
    compute_async_func: Option<
        unsafe extern "C" fn(*mut c_void, *mut TF_OpKernelContext, done: *mut TF_AsyncOpKernelDoneCallback),
    >,
    delete_func: Option<unsafe extern "C" fn(*mut c_void)>,
) -> Option<Box<TF_KernelBuilder>> {
    guard(|| {
        let compute = Compute::Later(required(compute_async_func, "compute_async_func")?);
        Functions { create: create_func, compute, delete: delete_func }.builder(op_name, device_name)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_RunAsyncOpKernelDoneCallback(done: Option<Box<TF_AsyncOpKernelDoneCallback>>) {
    delete(done);
}

/// The kernel serves only operations whose attribute is this dtype.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_KernelBuilder_TypeConstraint(
    kernel_builder: Option<&mut TF_KernelBuilder>,
    attr_name: *const c_char,
    r#type: TF_DataType,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        DType(r#type).storage().ok_or_else(|| error!(Unimplemented, "{} is not a dtype", r#type))?;
        let name = c_text(attr_name, "the attribute's name")?.into();
        required(kernel_builder, "the builder").map(|builder| builder.kernel.constraints.push((name, DType(r#type))))
    });
}

/// Has no effect: all memory is the host's.
#[unsafe(no_mangle)]
pub extern "C" fn TF_KernelBuilder_HostMemory(_kernel_builder: *mut TF_KernelBuilder, _arg_name: *const c_char) {}

/// Of the kernels that fit an operation, the one with the highest priority runs.
#[unsafe(no_mangle)]
pub extern "C" fn TF_KernelBuilder_Priority(kernel_builder: Option<&mut TF_KernelBuilder>, priority_number: i32) {
    if let Some(builder) = kernel_builder {
        builder.kernel.priority = priority_number;
    }
}

/// The kernel serves only operations whose string attribute `_kernel` is `label`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_KernelBuilder_Label(kernel_builder: Option<&mut TF_KernelBuilder>, label: *const c_char) {
    guard(|| {
        c_text(label, "the label").and_then(|label| {
            required(kernel_builder, "the builder").map(|builder| builder.kernel.label = label.into())
        })
    });
}

/// Registers the kernel, and deletes `builder`. It serves a custom op, or one of TensorFlow's that has no kernel
/// here. One for another device than "CPU" is dropped.
#[unsafe(no_mangle)]
pub extern "C" fn TF_RegisterKernelBuilder(
    _kernel_name: *const c_char,
    builder: Option<Box<TF_KernelBuilder>>,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let builder = required(builder, "the builder")?;
        if builder.is_for_cpu {
            builder.kernel.register();
        }
        Ok(())
    });
}

/// For a builder that is not registered.
#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteKernelBuilder(builder: Option<Box<TF_KernelBuilder>>) {
    delete(builder);
}
