//! The frames from which the program has made a call.

use crate::{Call, raw};
use std::ffi::CStr;
use std::num::NonZeroU32;

/// A frame and all those outside it. Equal paths have the same id, which is small and lasts as long as the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallPath(NonZeroU32);

/// One frame of a [`CallPath`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frame {
    /// A return address in the program or a library.
    Native {
        /// The path by which the object was loaded, which is empty for the program.
        object: &'static CStr,
        /// The object's build id in hexadecimal, which is empty if it has none.
        build_id: &'static CStr,
        /// The address less the object's base.
        offset: usize,
    },
    /// A return address in no object, such as one in the code of a just-in-time compiler.
    Loose(usize),
    /// A line of Python.
    Python {
        /// The file, as the interpreter names it.
        file: &'static CStr,
        /// The function's name, which is `<module>` outside any.
        function: &'static CStr,
        /// The line's number.
        line: u32,
    },
}

impl CallPath {
    /// Its number, which is the same for all tools.
    #[inline]
    pub fn id(self) -> u32 {
        self.0.get()
    }

    /// Its innermost frame, and the path outside that.
    pub fn split(self) -> (Frame, Option<CallPath>) {
        let mut found = raw::Frame::NONE;
        raw::qmpi_path_frame(self.id(), &mut found);
        // SAFETY: each of the core's strings is null or lasts for ever.
        let texts = [found.object, found.build_id, found.file, found.function].map(|text| unsafe { raw::text(text) });
        let frame = match texts {
            [Some(object), Some(build_id), ..] => Frame::Native { object, build_id, offset: found.offset },
            [.., Some(file), Some(function)] => Frame::Python { file, function, line: found.line as u32 },
            _ => Frame::Loose(found.offset),
        };
        (frame, NonZeroU32::new(found.outer).map(CallPath))
    }

    /// Its frames, from the inside out.
    pub fn frames(self) -> impl Iterator<Item = Frame> {
        std::iter::successors(Some(self.split()), |(_, outer)| outer.map(CallPath::split)).map(|(frame, _)| frame)
    }

    /// A sentence for the user about what paths lack, if they do: room, or the frames of a Python that is not known.
    pub fn shortfall() -> Option<&'static str> {
        // SAFETY: the core's string is null or lasts for ever.
        unsafe { raw::text(raw::qmpi_path_shortfall()) }?.to_str().ok()
    }
}

impl Call {
    /// The call's path, with up to `depth` frames and at most [`raw::MAX_DEPTH`]. It begins at [`caller`](Self::caller).
    /// There is none if the process has no room for a new path. See [`Want::Paths`](crate::Want::Paths).
    #[inline(always)]
    pub fn path(&self, depth: u16) -> Option<CallPath> {
        let function = self.function();
        // SAFETY: the core only reads the call's function and its caller.
        unsafe {
            let path = raw::qmpi_call_path(&self.0, depth.into());
            std::hint::assert_unchecked(self.function() == function);
            NonZeroU32::new(path).map(CallPath)
        }
    }
}
