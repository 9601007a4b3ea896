//! Arguments as text.

use super::Inspection;
use super::arguments::Argument;
use crate::abi::StatusArray;
use qmpi_model::{Kind, Role, Shape};

const SHOWN_ELEMENTS: usize = 8;
const SHOWN_BYTES: usize = 64;

impl Inspection<'_> {
    fn format_number(&self, kind: Kind, value: i64) -> String {
        if let Some(name) = self.mpi.constants.name_of(kind, value).filter(|_| kind != Kind::Int) {
            name.to_string_lossy().into()
        } else if kind == Kind::Logical {
            (value != 0).to_string()
        } else if kind.is_narrow(false) || kind == Kind::Long {
            value.to_string()
        } else if value == 0 {
            "NULL".into()
        } else {
            format!("{value:#x}")
        }
    }

    /// `word` is one of the argument's [elements](Self::elements).
    fn format_element(&self, kind: Kind, word: u64) -> String {
        // SAFETY: an element of the kind `Status` is the address of one.
        let status = (kind == Kind::Status).then(|| unsafe { StatusArray::new(self.mpi, word, 1) }.get(0)).flatten();
        let Some(status) = status.map(|status| status.decode(self.mpi)) else {
            return self.format_number(kind, word as i64);
        };
        let source = self.format_number(Kind::Rank, status.source.into());
        let tag = self.format_number(Kind::Tag, status.tag.into());
        format!("{{source={source}, tag={tag}, bytes={}}}", status.bytes)
    }

    /// The argument's text, if it is a string that MPI has surely written. MPI writes an output string only if the
    /// program has left room, and the `Info` getters only if they have found the key.
    ///
    /// # Safety
    /// Any other output string has been written.
    unsafe fn format_string(&self, Argument { parameter, word, .. }: Argument) -> Option<String> {
        let function = self.call.function;
        let may_be_unwritten = parameter.output && (function.has(Role::StringCapacity) || function.has(Role::Flag));
        if parameter.kind != Kind::String || word == 0 || may_be_unwritten {
            return None;
        }
        // SAFETY: the string is terminated, and no byte is read past its end.
        let bytes = (0..SHOWN_BYTES).map(|index| unsafe { *(word as *const u8).add(index) });
        let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        Some(format!("{:?}{}", String::from_utf8_lossy(&bytes), if bytes.len() == SHOWN_BYTES { "..." } else { "" }))
    }

    /// A pointer through which MPI reads and writes nothing.
    fn format_unused_pointer(&self, Argument { parameter, word, .. }: Argument) -> String {
        if parameter.kind != Kind::Status {
            self.format_number(Kind::Address, word as i64)
        } else if parameter.shape == Shape::Implied && word == self.mpi.status_ignore {
            "MPI_STATUSES_IGNORE".into()
        } else {
            self.format_number(Kind::Status, word as i64)
        }
    }

    /// # Safety
    /// An output string has been written, so that it is terminated.
    pub unsafe fn format(&self, argument: Argument) -> String {
        let (kind, shape) = (argument.parameter.kind, argument.parameter.shape);
        let elements = self.elements(argument);
        let length = elements.len();
        if length == 0 {
            return if shape == Shape::Value { "_".into() } else { self.format_unused_pointer(argument) };
        }
        // SAFETY: an output string has been written.
        if let Some(text) = unsafe { self.format_string(argument) } {
            return text;
        }
        let shown =
            elements.take(SHOWN_ELEMENTS).map(|word| self.format_element(kind, word)).collect::<Vec<_>>().join(", ");
        if matches!(shape, Shape::Value | Shape::Pointer) {
            shown
        } else if length > SHOWN_ELEMENTS {
            format!("[{shown}, ... {length} in all]")
        } else {
            format!("[{shown}]")
        }
    }
}
