//! A call site, as results name it.

use qmpi_model::{Function, Traits};
use serde::Serialize;
use std::fmt;

/// What a function's time counts as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Use {
    /// Time in MPI.
    #[default]
    Communication,
    /// The same, in a call that returns at once and says if something has happened.
    Poll,
    /// The program's own time, since it only asks for what the process knows.
    Query,
    /// Starting MPI, which no other figure includes.
    Start,
    /// Ending MPI, which no other figure includes.
    End,
}

impl Use {
    /// That of a function that this release may not know.
    pub fn of(function: Option<Function>) -> Use {
        match function {
            Some(Function::INIT | Function::INIT_THREAD | Function::SESSION_INIT) => Use::Start,
            Some(function) if function.is(Traits::LIFE_CYCLE) => Use::End,
            Some(function) if function.is_poll() => Use::Poll,
            Some(function) if function.is_local_query() => Use::Query,
            _ => Use::Communication,
        }
    }

    /// That of the function of this name.
    pub fn of_named(name: &str) -> Use {
        Use::of(Function::named(name))
    }

    /// Whether it counts towards MPI's share.
    pub fn is_in_mpi(self) -> bool {
        matches!(self, Use::Communication | Use::Poll)
    }

    /// Whether it starts or ends MPI.
    pub fn is_life_cycle(self) -> bool {
        matches!(self, Use::Start | Use::End)
    }
}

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
    pub(crate) traits: u32,
    /// The function in the model, if this release knows it.
    #[serde(skip)]
    pub model: Option<Function>,
    /// What its time counts as.
    #[serde(skip)]
    pub used_for: Use,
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
