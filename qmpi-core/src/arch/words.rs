//! The arguments and the result of a function whose signature is known only when we run.

use super::extend;
use qmpi_model::Kind;

/// The greatest number of words that a Fortran routine or a draft callback takes.
pub(super) const MOST_WORDS: usize = 20;

/// The arguments of any Fortran routine or draft callback, in order. Those past its last are garbage.
pub type Arguments = [u64; MOST_WORDS];

/// What a function returns, whether in an integer register or in a floating-point one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Returned {
    word: u64,
    real: f64,
}

impl Returned {
    /// The result, as a word, of a function that returns this kind.
    pub fn bits(self, kind: Kind) -> u64 {
        match kind {
            Kind::Real => self.real.to_bits(),
            _ => extend(kind, false, self.word),
        }
    }

    pub fn from_bits(word: u64) -> Returned {
        Returned { word, real: f64::from_bits(word) }
    }
}
