//! The ELF objects that glibc's dynamic loader has mapped into this process: it lists them, finds their symbols, and
//! rewrites their GOT entries. It knows nothing of MPI.
//!
//! The loader has two locks, and takes them in this order:
//!
//! 1. Its main lock, which `dlopen`, `dlclose` and `dlsym` hold, also while constructors run. See [`LoaderLock`].
//! 2. The lock of its list of objects, which it holds only to add or remove one. See [`with_frozen_list`].

#![warn(missing_docs)]

mod arch;
mod image;
mod list;
mod lock;
mod lookup;
mod patch;
mod symbols;

pub use image::Image;
pub use list::{FrozenList, Generation, Object, ObjectList, image_at, object_at, with_frozen_list};
pub use lock::{LoaderLock, is_called_by_loader, run_pending_work};
pub use lookup::{definition_through, first_definition, next_definition, open_for_good, symbol_at};
pub use patch::Write;
pub use symbols::{Relocation, RelocationKind, Visibility};
