//! Tells an MPI library's ABI from positive evidence. A call with a guessed handle would kill the job, so a library
//! that shows none is refused.

use crate::Abi;

/// Libraries that translate calls to another MPI, each with symbols that only it defines. They pass on the other MPI's
/// version text, so that proves nothing about them.
const TRANSLATORS: [(&str, &[&str]); 3] = [
    ("MPItrampoline", &["mpitrampoline_version"]),
    ("Wi4MPI", &["wi4mpi_alloc", "wi4mpi_set_timeout", "INTERFACE_LOCAL_MPI_Init"]),
    ("Mukautuva", &["MUK_Init"]),
];

/// Words in the version texts of MPIs that have an ABI of their own.
const OWN_ABIS: [&str; 8] =
    ["HPE MPT", "SGI MPT", "MPItrampoline", "MPIwrapper", "Wi4MPI", "Mukautuva", "Platform MPI", "MPI Runtime for MPC"];

/// Words in the version texts of the MPIs that keep MPICH's ABI. Cray's and ParaStation's say "MPICH".
const MPICH_ABIS: [&str; 4] = ["MPICH", "Intel(R) MPI", "MVAPICH", "HPE HMPT"];

/// `MPI_COMM_DUP_FN` in MPICH's ABI, which every library of that ABI must therefore define.
const MPICH_MARK: &str = "MPIR_Dup_fn";

/// The objects behind those predefined handles of Open MPI that QMPI cannot do without.
const OPEN_MPI_HANDLES: [&str; 5] =
    ["ompi_mpi_comm_world", "ompi_mpi_comm_self", "ompi_mpi_comm_null", "ompi_mpi_datatype_null", "ompi_request_null"];

/// From Open MPI 6 on, the library whose name begins like this holds the predefined handles.
pub const OPEN_MPI_CORE: &str = "libopen_mpi.so";

/// The one version of the standard ABI that exists.
const STANDARD_ABI_MAJOR: i32 = 1;

/// What can be learnt about an MPI library without any handle.
pub struct Evidence<'a> {
    /// Whether the library, or the [`OPEN_MPI_CORE`] that it needs, defines a symbol.
    pub defines: &'a dyn Fn(&str) -> bool,
    /// The [first line](crate::version_line) of `MPI_Get_library_version`.
    pub version: &'a str,
    /// What `MPI_Abi_get_version` gives, if the library has that function. It is -1 for an MPI's own ABI.
    pub abi_major: Option<i32>,
}

/// An MPI that QMPI cannot intercept, by its name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "this MPI ({0}) has an ABI that QMPI does not know. It knows those of MPICH and its derivatives, of Open MPI, and \
     of the MPI 5 standard"
)]
pub struct UnknownMpi(pub String);

/// Refuses a library that translates calls to another MPI.
pub fn refuse_translator(defines: impl Fn(&str) -> bool) -> Result<(), UnknownMpi> {
    match TRANSLATORS.iter().find(|(_, marks)| marks.iter().any(|mark| defines(mark))) {
        Some((name, _)) => Err(UnknownMpi((*name).into())),
        None => Ok(()),
    }
}

impl Evidence<'_> {
    fn names_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.version.to_lowercase().contains(&word.to_lowercase()))
    }

    /// The ABI that the evidence shows.
    pub fn abi(&self) -> Result<Abi, UnknownMpi> {
        refuse_translator(self.defines)?;
        let name = if self.version.is_empty() { "which gives no name" } else { self.version };
        if self.names_any(&OWN_ABIS) {
            return Err(UnknownMpi(name.into()));
        }
        match self.abi_major {
            Some(STANDARD_ABI_MAJOR) => return Ok(Abi::Standard),
            Some(major @ 2..) => return Err(UnknownMpi(format!("{name}, with version {major} of the standard ABI"))),
            _ => {}
        }
        let is_open_mpi = OPEN_MPI_HANDLES.iter().all(|name| (self.defines)(name));
        let is_mpich = (self.defines)(MPICH_MARK) || self.names_any(&MPICH_ABIS);
        match (is_open_mpi, is_mpich) {
            (true, false) => Ok(Abi::OpenMpi),
            (false, true) if !self.names_any(&["Open MPI"]) => Ok(Abi::Mpich),
            _ => Err(UnknownMpi(name.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn abi(version: &str, symbols: &[&str], abi_major: Option<i32>) -> Result<Abi, String> {
        Evidence { defines: &|name| symbols.contains(&name), version, abi_major }.abi().map_err(|UnknownMpi(name)| name)
    }

    #[test]
    fn mpichs_derivatives_are_known_by_their_text_or_their_symbol() {
        for version in ["MPICH Version: 4.0.2", "MPI VERSION : CRAY MPICH version 8.1.28", "HPE HMPT 2.25"] {
            assert_eq!(abi(version, &[], Some(-1)), Ok(Abi::Mpich));
        }
        assert_eq!(abi("A vendor's MPI 1.0", &[MPICH_MARK], None), Ok(Abi::Mpich));
    }

    #[test]
    fn open_mpis_derivatives_are_known_by_all_their_handles() {
        assert_eq!(abi("FUJITSU MPI Library 4.0.0", &OPEN_MPI_HANDLES, None), Ok(Abi::OpenMpi));
        assert!(abi("Open MPI v9", &OPEN_MPI_HANDLES[..1], None).is_err());
    }

    #[test]
    fn the_standard_abi_counts_whatever_implements_it_but_only_in_its_known_version() {
        assert_eq!(abi("Open MPI v6.0.0", &OPEN_MPI_HANDLES, Some(1)), Ok(Abi::Standard));
        assert!(abi("MPICH Version: 9", &[], Some(2)).unwrap_err().contains("version 2 of the standard ABI"));
    }

    #[test]
    fn evidence_that_is_missing_or_contradicts_itself_is_refused() {
        assert_eq!(abi("Some MPI", &[], None), Err("Some MPI".into()));
        assert!(abi("Open MPI v4.1.4", &[MPICH_MARK], None).is_err());
        assert!(abi("MPICH Version: 4.0.2", &OPEN_MPI_HANDLES, None).is_err());
        assert!(abi("HPE MPT 2.25", &[MPICH_MARK], None).is_err());
    }

    #[test]
    fn a_translator_is_named_whatever_it_passes_on() {
        assert_eq!(abi("MPICH Version: 4.0.2", &["MUK_Init", MPICH_MARK], Some(1)), Err("Mukautuva".into()));
    }
}
