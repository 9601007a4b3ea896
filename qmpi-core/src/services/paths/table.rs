//! The ids of paths. A path is its innermost frame and the path outside that, so paths share their outer parts.

use qmpi_sdk::raw;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ffi::{CStr, CString};

/// Past this many frames, a new path gets no id.
pub const MAX_FRAMES: usize = 1 << 17;

/// Its texts last for ever.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Frame {
    /// A return address, less the base of its object.
    Native {
        object: &'static CStr,
        build_id: &'static CStr,
        offset: usize,
    },
    /// A return address in no object, such as one in the code of a just-in-time compiler.
    Loose {
        address: usize,
    },
    Python {
        file: &'static CStr,
        function: &'static CStr,
        line: i32,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Path {
    innermost: Frame,
    outer: u32,
}

#[derive(Default)]
pub struct PathTable {
    /// Ids count from 1.
    paths: Vec<Path>,
    ids: FxHashMap<Path, u32>,
    texts: FxHashSet<&'static CStr>,
}

impl PathTable {
    pub fn is_full(&self) -> bool {
        self.paths.len() >= MAX_FRAMES
    }

    /// A lasting copy of a text, up to its first zero. A table that is full takes no more, since no new frame can use it.
    pub fn text(&mut self, text: &[u8]) -> &'static CStr {
        let text = CString::new(text.split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default();
        if !self.texts.contains(&*text) && !self.is_full() {
            self.texts.insert(Box::leak(text.clone().into_boxed_c_str()));
        }
        self.texts.get(&*text).copied().unwrap_or(c"?")
    }

    /// The id of the path with these frames, the innermost first; or 0 if there is no room for it.
    pub fn id(&mut self, frames: &[Frame]) -> u32 {
        let add = |outer, &innermost| {
            let path = Path { innermost, outer };
            if !self.ids.contains_key(&path) && !self.is_full() {
                self.paths.push(path);
                self.ids.insert(path, self.paths.len() as u32);
            }
            self.ids.get(&path).copied()
        };
        frames.iter().rev().try_fold(0, add).unwrap_or(0)
    }

    fn get(&self, id: u32) -> Option<Path> {
        self.paths.get(id.checked_sub(1)? as usize).copied()
    }

    /// The innermost first.
    pub fn frames(&self, id: u32) -> impl Iterator<Item = Frame> {
        std::iter::successors(self.get(id), |path| self.get(path.outer)).map(|path| path.innermost)
    }

    /// A path's innermost frame, as tools get it.
    pub fn describe(&self, id: u32) -> Option<raw::Frame> {
        let Path { innermost, outer } = self.get(id)?;
        let none = raw::Frame { outer, ..raw::Frame::NONE };
        Some(match innermost {
            Frame::Native { object, build_id, offset } => {
                raw::Frame { object: object.as_ptr(), build_id: build_id.as_ptr(), offset, ..none }
            }
            Frame::Loose { address } => raw::Frame { offset: address, ..none },
            Frame::Python { file, function, line } => {
                raw::Frame { file: file.as_ptr(), function: function.as_ptr(), line, ..none }
            }
        })
    }
}

#[test]
fn paths_share_their_outer_frames_and_stop_at_the_limit() {
    let (mut table, frames) =
        (PathTable::default(), |addresses: [usize; 2]| addresses.map(|address| Frame::Loose { address }));
    assert_eq!([[7, 1], [8, 1], [7, 1]].map(|path| table.id(&frames(path))), [2, 3, 2]);
    assert!(table.frames(3).eq(frames([8, 1])));
    let ids: Vec<u32> = (9..9 + MAX_FRAMES).map(|address| table.id(&frames([address, 1]))).collect();
    assert_eq!((ids[MAX_FRAMES - 4], ids[MAX_FRAMES - 3], table.id(&frames([8, 1]))), (MAX_FRAMES as u32, 0, 3));
}
