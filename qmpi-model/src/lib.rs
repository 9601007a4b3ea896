//! What each MPI function is and does, as data that is generated from the MPI Forum's description of the standard.
//!
//! Nothing here depends on an MPI's ABI. Code asks for a parameter by its [`Role`], so that it works for every
//! function that has such a parameter:
//!
//! ```
//! use qmpi_model::{Collective, Function, Operation, Role};
//!
//! assert_eq!(Function::IBCAST.operation(), Operation::Collective(Collective::Bcast));
//! let root = Function::IBCAST.position(Role::Root).unwrap();
//! assert_eq!(Function::IBCAST.parameters()[root].name, "root");
//! ```

#![warn(missing_docs)]

mod arch;
mod function;
#[doc(hidden)]
pub mod hint;
mod operation;
mod parameter;
mod role;
mod traits;
mod word;

pub use function::{Args, Function, args};
pub use operation::{Collective, Completion, Operation};
pub use parameter::{Kind, Parameter, Shape};
pub use role::{Direction, Role, Side};
pub use traits::Traits;
pub use word::{Address, Handle};
