fn main() {
    // Other objects keep pointers into the library, so it must survive `dlclose`; and it must call its own exports,
    // not those of a second copy.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libqmpi.so,-z,nodelete,-Bsymbolic-functions");
}
