//! A call site, as results name it.

use qmpi_model::{Function, Traits};
use serde::Serialize;
use std::fmt;

/// One function called from one source line or, without debug information, from one address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Site {
    /// The MPI function, such as `MPI_Send`.
    pub function: String,
    /// The source file's name.
    pub file: Option<String>,
    /// The line in it.
    pub line: Option<u32>,
    /// The source file's whole path.
    pub path: Option<String>,
    /// The calling function.
    pub symbol: Option<String>,
    /// `module+0x1234`, where there is no line.
    pub address: Option<String>,
    /// What the line has called, unless it has called MPI itself.
    pub via: Option<String>,
    /// The innermost open region, where results are told apart by that.
    pub region: Option<String>,
    /// It lies in the user's own code.
    #[serde(skip)]
    pub is_own: bool,
    #[serde(skip)]
    pub(super) traits: u32,
    /// The function in the model, if this release knows it.
    #[serde(skip)]
    pub model: Option<Function>,
}

impl Site {
    pub(crate) fn is(&self, traits: Traits) -> bool {
        Traits(self.traits).any(traits)
    }

    /// `MPI_Allreduce`, or `KSPSolve > MPI_Allreduce`.
    pub fn call(&self) -> String {
        self.via.as_ref().map_or(self.function.clone(), |via| format!("{via} > {}", self.function))
    }

    /// `loop.c:8`, or else the best that is known.
    pub fn place(&self) -> String {
        match (&self.file, self.line, &self.symbol, &self.address) {
            (Some(file), Some(line), ..) => format!("{file}:{line}"),
            (.., Some(symbol), Some(address)) => format!("{symbol} ({address})"),
            (.., address) => address.clone().unwrap_or("an unknown place".into()),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} at {}", self.call(), self.place())?;
        self.region.as_ref().map_or(Ok(()), |region| write!(f, " in the region {region}"))
    }
}
