//! Builds a CUDA graph whose nodes run one after another.
//!
//! The nodes are added one by one. Capturing a stream instead would fail whenever another thread
//! waited for the whole context, as cudarc does when it makes a stream.

use super::Stream;
use super::module::Call;
use super::symbols::{Attribute, KernelNode, load_symbols};
use crate::Result;
use cudarc::driver::result;
use cudarc::driver::sys::{self, CUgraph, CUgraphNode, CUmemorytype, CUresult};
use std::mem::MaybeUninit;
use std::ptr::null_mut;

/// `CU_KERNEL_NODE_ATTRIBUTE_COOPERATIVE`
const COOPERATIVE: i32 = 2;

/// A CUDA graph under construction.
pub(crate) struct GraphBuilder {
    stream: Stream,
    graph: CUgraph,
    last: Option<CUgraphNode>,
}

/// A graph that is ready to run on its stream.
pub(crate) struct Executable {
    stream: Stream,
    handle: sys::CUgraphExec,
}

// SAFETY: any thread that has bound the context may use the handle.
unsafe impl Send for Executable {}
// SAFETY: only `launch` uses it through `&self`, and its callers are serialized.
unsafe impl Sync for Executable {}

/// The destination of GPU work: a stream, or a graph under construction.
pub(crate) enum Queue<'a> {
    Stream(&'a Stream),
    Graph(&'a mut GraphBuilder),
}

impl GraphBuilder {
    pub fn new(stream: &Stream) -> Result<Self> {
        stream.bind_context()?;
        let mut graph = null_mut();
        // SAFETY: the call only writes the handle.
        unsafe { sys::cuGraphCreate(&mut graph, 0) }.result()?;
        Ok(Self { stream: stream.clone(), graph, last: None })
    }

    /// Calls `add` with the first four arguments of a `cuGraphAdd..Node`.
    fn append(
        &mut self,
        add: impl FnOnce(*mut CUgraphNode, CUgraph, *const CUgraphNode, usize) -> CUresult,
    ) -> Result<CUgraphNode> {
        self.stream.bind_context()?;
        let (mut node, dependencies) = (null_mut(), self.last.as_slice());
        let first = dependencies.first().map_or(std::ptr::null(), std::ptr::from_ref);
        add(&mut node, self.graph, first, dependencies.len()).result()?;
        Ok(*self.last.insert(node))
    }

    pub fn finish(self) -> Result<Executable> {
        let (stream, mut handle) = (self.stream.bind_context()?, null_mut());
        // SAFETY: the graph is alive, and the executable is a copy that needs it no longer.
        unsafe { sys::cuGraphInstantiateWithFlags(&mut handle, self.graph, 0) }.result()?;
        let executable = Executable { stream: self.stream.clone(), handle };
        // SAFETY: both handles are alive. This runs no node; it avoids a delay at the first launch.
        unsafe { result::graph::upload(handle, stream) }?;
        Ok(executable)
    }
}

impl Executable {
    /// # Safety
    ///
    /// The memory and the modules of the nodes must stay alive until the stream has passed this
    /// point, and no other thread may be in this call.
    pub unsafe fn launch(&self) -> Result<()> {
        // SAFETY: the caller guarantees what the nodes use.
        Ok(unsafe { result::graph::launch(self.handle, self.stream.bind_context()?) }?)
    }
}

impl Queue<'_> {
    /// # Safety
    ///
    /// The module, and the memory that the parameters name, must outlast the kernel's last run.
    #[inline]
    pub unsafe fn launch(self, call: Call<'_>) -> Result<()> {
        let nodes = match self {
            // SAFETY: the caller upholds the same contract.
            Self::Stream(stream) => return unsafe { call.launch(stream) },
            Self::Graph(nodes) => nodes,
        };
        let (symbols, mut parameters) = (load_symbols()?, call.addresses());
        let [blocks, threads] = [call.shape.blocks, call.shape.threads].map(|n| [n.x, n.y, n.z]);
        let kernel = KernelNode {
            function: call.function,
            blocks,
            threads,
            shared_bytes: call.shape.reserved_bytes(),
            parameters: parameters.as_mut_ptr(),
            extra: null_mut(),
        };
        // SAFETY: each address is that of a parameter, and the driver copies them all.
        let node = nodes.append(|node, graph, dependencies, count| unsafe {
            (symbols.add_kernel_node)(node, graph, dependencies, count, &kernel)
        })?;
        if call.parameters.is_cooperative {
            // SAFETY: the node is a kernel's, and this attribute is one integer.
            unsafe { (symbols.set_node_attribute)(node, COOPERATIVE, &Attribute([1; _])) }
                .result()?;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The ranges must not overlap, and must stay allocated until the work has run for the last
    /// time.
    pub unsafe fn copy(self, to: u64, from: u64, bytes: usize) -> Result<()> {
        let nodes = match self {
            _ if bytes == 0 => return Ok(()),
            // SAFETY: the caller upholds the same contract.
            Self::Stream(stream) => return unsafe { stream.copy(to, from, bytes) },
            Self::Graph(nodes) => nodes,
        };
        let context = nodes.stream.context();
        let mut copy = MaybeUninit::<sys::CUDA_MEMCPY3D>::zeroed();
        // SAFETY: zero is valid for each field but the two kinds, which are written first.
        let copy = unsafe {
            (*copy.as_mut_ptr()).srcMemoryType = CUmemorytype::CU_MEMORYTYPE_DEVICE;
            (*copy.as_mut_ptr()).dstMemoryType = CUmemorytype::CU_MEMORYTYPE_DEVICE;
            copy.assume_init_mut()
        };
        (copy.dstDevice, copy.srcDevice) = (to, from);
        (copy.WidthInBytes, copy.Height, copy.Depth) = (bytes, 1, 1);
        // SAFETY: the caller guarantees the ranges.
        let add = |node, graph, dependencies, count| unsafe {
            sys::cuGraphAddMemcpyNode(node, graph, dependencies, count, copy, context)
        };
        nodes.append(add).map(drop)
    }
}

impl Drop for GraphBuilder {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the graph.
        let _ = unsafe { result::graph::destroy(self.graph) };
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        if self.stream.bind_context().is_ok() {
            // SAFETY: the driver keeps a graph that is running until it has ended.
            let _ = unsafe { result::graph::exec_destroy(self.handle) };
        }
    }
}
