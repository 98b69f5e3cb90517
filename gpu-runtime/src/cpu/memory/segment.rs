//! A kernel's view of one buffer or shared allocation: its name, element types and shadow memory.

use super::initialization::InitializationBitmap;
use super::{ElementType, Region, UndoLog};
use crate::CellName;
use crate::cpu::SourceLocation;
use crate::cpu::check::Shadow;
use std::cell::OnceCell;
use std::sync::Arc;

/// A buffer, or a part of one, as the argument of a launch.
pub(crate) struct Binding {
    pub name: &'static str,
    pub region: Arc<Region>,
    pub start: usize,
    pub len: usize,
    pub element: ElementType,
    pub is_writable: bool,
}

#[derive(Clone, Copy)]
pub(super) enum SegmentKind {
    Parameter(&'static str),
    Shared(SourceLocation),
    Dynamic,
}

/// A type that a segment is used as, and for each of its bytes whether it is padding.
type View = (ElementType, OnceCell<Vec<bool>>);

pub(in crate::cpu) struct Segment {
    kind: SegmentKind,
    pub start: usize,
    pub bytes: usize,
    /// Only dynamic shared memory can have more than one.
    views: Vec<View>,
    pub is_writable: bool,
    /// `None` if all bytes are initialized, or checks are off.
    pub initialization: Option<Arc<InitializationBitmap>>,
    pub shadow: Shadow,
    /// `None` unless this is a writable buffer of a launch that can be rerun.
    pub undo_log: Option<UndoLog>,
}

impl Segment {
    pub(super) fn from_binding(binding: &Binding, keeps_undo_log: bool) -> Self {
        let &Binding { name, ref region, start, len, element, is_writable } = binding;
        let bytes = len * element.size;
        Self {
            start,
            undo_log: (keeps_undo_log && is_writable)
                .then(|| UndoLog::new(Arc::clone(region), start..start + bytes)),
            is_writable,
            initialization: region
                .initialization
                .clone()
                .filter(|initialization| !initialization.is_complete()),
            ..Self::from_region(SegmentKind::Parameter(name), region, bytes, element)
        }
    }

    /// Creates a writable segment over the first `bytes` of `region`.
    pub(super) fn from_region(
        kind: SegmentKind,
        region: &Region,
        bytes: usize,
        element: ElementType,
    ) -> Self {
        Self {
            kind,
            start: region.data().addr(),
            bytes,
            views: vec![(element, OnceCell::new())],
            is_writable: true,
            initialization: region.initialization.clone(),
            shadow: Shadow::new(bytes),
            undo_log: None,
        }
    }

    pub(super) fn add_view(&mut self, element: ElementType) {
        if self.views.iter().all(|(existing, _)| existing.ty.id != element.ty.id) {
            self.views.push((element, OnceCell::new()));
        }
    }

    #[inline]
    pub fn contains(&self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.bytes
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        !matches!(self.kind, SegmentKind::Parameter(_))
    }

    /// Returns the address of the first uninitialized byte in the range that is not padding.
    #[inline(always)]
    pub fn find_uninitialized(&self, address: usize, bytes: usize) -> Option<usize> {
        match &self.initialization {
            Some(initialization) if !initialization.is_initialized(address, bytes) => {
                self.find_uninitialized_slowly(initialization, address, bytes)
            }
            _ => None,
        }
    }

    #[cold]
    fn find_uninitialized_slowly(
        &self,
        initialization: &InitializationBitmap,
        address: usize,
        bytes: usize,
    ) -> Option<usize> {
        initialization.iter_uninitialized(address, bytes).find(|&byte| !self.is_padding(byte))
    }

    fn is_padding(&self, address: usize) -> bool {
        self.views.iter().any(|(element, padding)| {
            let padding = padding.get_or_init(|| element.ty.find_padding());
            !padding.is_empty() && padding[(address - self.start) % padding.len()]
        })
    }

    /// The element that holds `address`.
    pub fn get_cell(&self, address: usize) -> CellName {
        let buffer = match self.kind {
            SegmentKind::Parameter(name) => name,
            SegmentKind::Shared(_) => "shared!",
            SegmentKind::Dynamic => "dynamic_shared",
        };
        CellName { buffer, index: (address - self.start) / self.views[0].0.size.max(1) }
    }

    /// Names the element that holds `address`, such as `tile[3]`.
    pub fn describe_element(&self, address: usize) -> String {
        self.describe(address, "")
    }

    /// Names the scalar that holds `address`, such as `tile[3][5]`.
    pub fn describe_scalar(&self, address: usize) -> String {
        let element = self.views[0].0;
        self.describe(address, &element.format_path((address - self.start) % element.size.max(1)))
    }

    fn describe(&self, address: usize, path: &str) -> String {
        let index = self.get_cell(address).index;
        let element = match path {
            "" => format!("element {index}"),
            _ => format!("element `[{index}]{path}`"),
        };
        match self.kind {
            SegmentKind::Parameter(name) => format!("`{name}[{index}]{path}`"),
            SegmentKind::Shared(location) => {
                format!(
                    "{element} of the `shared!` memory from {}:{}",
                    location.file(),
                    location.line()
                )
            }
            SegmentKind::Dynamic => {
                format!("{element} of `dynamic_shared::<{}>()`", self.views[0].0.ty.name)
            }
        }
    }
}
