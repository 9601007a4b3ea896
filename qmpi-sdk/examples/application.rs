//! An application that adds a tool and marks a region. It declares its few MPI functions itself, to need no binding.

use qmpi_sdk::{Command, app};

fn mpi(name: &std::ffi::CStr) {
    // SAFETY: both functions used here take two null pointers, or ignore them.
    unsafe {
        let function = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        assert!(!function.is_null(), "preload an MPI library");
        std::mem::transmute::<*mut libc::c_void, extern "C" fn(usize, usize) -> i32>(function)(0, 0);
    }
}

fn main() -> qmpi_sdk::Result<()> {
    app::add_tool(c"profile(as=mine)")?;
    println!("tools: {:?}", app::tools()?);
    let profile = app::Target::resolve(c"mine");
    profile.send(Command::RegionBegin(c"start"))?;
    mpi(c"MPI_Init");
    profile.send(Command::RegionEnd(c"start"))?;
    profile.send(Command::Value(c"load", 1.5))?;
    mpi(c"MPI_Finalize");
    Ok(())
}
