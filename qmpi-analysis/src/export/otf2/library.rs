//! The OTF2 library, found at run time. Version 3 added last parameters to some functions; version 2 ignores them.

use std::ffi::{OsString, c_char, c_void};
use std::io;

pub type Object = *mut c_void;

macro_rules! functions {
    (
        { $($name:ident = $symbol:literal ($($type:ty),*) -> $result:ty;)* }
        since version 3 { $($newer:ident = $newer_symbol:literal ($($newer_type:ty),*);)* }
    ) => {
        pub struct Library {
            $(pub $name: unsafe extern "C" fn($($type),*) -> $result,)*
            $(pub $newer: Option<unsafe extern "C" fn($($newer_type),*) -> i32>,)*
        }

        impl Library {
            fn resolve(library: &'static libloading::Library) -> Result<Library, libloading::Error> {
                // SAFETY: these are the signatures in OTF2's headers.
                Ok(unsafe {
                    Library {
                        $($name: *library.get(concat!("OTF2_", $symbol).as_bytes())?,)*
                        $($newer: library.get(concat!("OTF2_", $newer_symbol).as_bytes()).ok().map(|symbol| *symbol),)*
                    }
                })
            }
        }
    };
}

functions! {{
    open = "Archive_Open"(*const c_char, *const c_char, u8, u64, u64, u8, u8) -> Object;
    close = "Archive_Close"(Object) -> i32;
    set_flush_callbacks = "Archive_SetFlushCallbacks"(Object, &'static FlushCallbacks, usize) -> i32;
    set_memory_callbacks = "Archive_SetMemoryCallbacks"(Object, &'static MemoryCallbacks, usize) -> i32;
    set_serial = "Archive_SetSerialCollectiveCallbacks"(Object) -> i32;
    open_event_files = "Archive_OpenEvtFiles"(Object) -> i32;
    close_event_files = "Archive_CloseEvtFiles"(Object) -> i32;
    open_definition_files = "Archive_OpenDefFiles"(Object) -> i32;
    close_definition_files = "Archive_CloseDefFiles"(Object) -> i32;
    event_writer = "Archive_GetEvtWriter"(Object, u64) -> Object;
    close_event_writer = "Archive_CloseEvtWriter"(Object, Object) -> i32;
    definition_writer = "Archive_GetDefWriter"(Object, u64) -> Object;
    close_definition_writer = "Archive_CloseDefWriter"(Object, Object) -> i32;
    global_writer = "Archive_GetGlobalDefWriter"(Object) -> Object;
    event_count = "EvtWriter_GetNumberOfEvents"(Object, &mut u64) -> i32;
    enter = "EvtWriter_Enter"(Object, usize, u64, u32) -> i32;
    leave = "EvtWriter_Leave"(Object, usize, u64, u32) -> i32;
    send = "EvtWriter_MpiSend"(Object, usize, u64, u32, u32, u32, u64) -> i32;
    receive = "EvtWriter_MpiRecv"(Object, usize, u64, u32, u32, u32, u64) -> i32;
    isend = "EvtWriter_MpiIsend"(Object, usize, u64, u32, u32, u32, u64, u64) -> i32;
    ireceive = "EvtWriter_MpiIrecv"(Object, usize, u64, u32, u32, u32, u64, u64) -> i32;
    isend_complete = "EvtWriter_MpiIsendComplete"(Object, usize, u64, u64) -> i32;
    ireceive_request = "EvtWriter_MpiIrecvRequest"(Object, usize, u64, u64) -> i32;
    request_cancelled = "EvtWriter_MpiRequestCancelled"(Object, usize, u64, u64) -> i32;
    collective_begin = "EvtWriter_MpiCollectiveBegin"(Object, usize, u64) -> i32;
    collective_end = "EvtWriter_MpiCollectiveEnd"(Object, usize, u64, u8, u32, u32, u64, u64) -> i32;
    put = "EvtWriter_RmaPut"(Object, usize, u64, u32, u32, u64, u64) -> i32;
    get = "EvtWriter_RmaGet"(Object, usize, u64, u32, u32, u64, u64) -> i32;
    atomic = "EvtWriter_RmaAtomic"(Object, usize, u64, u32, u32, u8, u64, u64, u64) -> i32;
    rma_complete = "EvtWriter_RmaOpCompleteBlocking"(Object, usize, u64, u32, u64) -> i32;
    rma_request_complete = "EvtWriter_RmaOpCompleteNonBlocking"(Object, usize, u64, u32, u64) -> i32;
    io_begin = "EvtWriter_IoOperationBegin"(Object, usize, u64, u32, u8, u32, u64, u64) -> i32;
    io_issued = "EvtWriter_IoOperationIssued"(Object, usize, u64, u32, u64) -> i32;
    io_complete = "EvtWriter_IoOperationComplete"(Object, usize, u64, u32, u64, u64) -> i32;
    new_attributes = "AttributeList_New"() -> Object;
    delete_attributes = "AttributeList_Delete"(Object) -> i32;
    add_source_location = "AttributeList_AddSourceCodeLocationRef"(Object, u32, u32) -> i32;
    attribute = "GlobalDefWriter_WriteAttribute"(Object, u32, u32, u32, u8) -> i32;
    source_location = "GlobalDefWriter_WriteSourceCodeLocation"(Object, u32, u32, u32) -> i32;
    clock = "GlobalDefWriter_WriteClockProperties"(Object, u64, u64, u64, u64) -> i32;
    string = "GlobalDefWriter_WriteString"(Object, u32, *const c_char) -> i32;
    region = "GlobalDefWriter_WriteRegion"(Object, u32, u32, u32, u32, u8, u8, u32, u32, u32, u32) -> i32;
    node = "GlobalDefWriter_WriteSystemTreeNode"(Object, u32, u32, u32, u32) -> i32;
    location_group = "GlobalDefWriter_WriteLocationGroup"(Object, u32, u32, u8, u32, u32) -> i32;
    location = "GlobalDefWriter_WriteLocation"(Object, u64, u32, u8, u64, u32) -> i32;
    group = "GlobalDefWriter_WriteGroup"(Object, u32, u32, u8, u8, u32, u32, *const u64) -> i32;
    comm = "GlobalDefWriter_WriteComm"(Object, u32, u32, u32, u32, u32) -> i32;
    window = "GlobalDefWriter_WriteRmaWin"(Object, u32, u32, u32, u32) -> i32;
    io_paradigm = "GlobalDefWriter_WriteIoParadigm"(Object, u8, u32, u32, u8, u32, u8, usize, usize, usize) -> i32;
    io_file = "GlobalDefWriter_WriteIoRegularFile"(Object, u32, u32, u32) -> i32;
    io_handle = "GlobalDefWriter_WriteIoHandle"(Object, u32, u32, u32, u8, u32, u32, u32) -> i32;
} since version 3 {
    collective_request = "EvtWriter_NonBlockingCollectiveRequest"(Object, usize, u64, u64);
    collective_complete = "EvtWriter_NonBlockingCollectiveComplete"(Object, usize, u64, u8, u32, u32, u64, u64, u64);
}}

/// `OTF2_FlushCallbacks`. Ours ignore the arguments that they do not name.
#[repr(C)]
pub struct FlushCallbacks {
    pre_flush: extern "C" fn() -> u8,
    post_flush: Option<extern "C" fn() -> u64>,
}

/// `OTF2_MemoryCallbacks`.
#[repr(C)]
pub struct MemoryCallbacks {
    allocate: extern "C" fn(usize, u8, u64, &mut Object, u64) -> Object,
    free_all: extern "C" fn(usize, u8, u64, &mut Object, bool),
}

extern "C" fn always_flush() -> u8 {
    1
}

/// Each writer gets one chunk, and is made to flush when it asks for a second. Left alone it keeps 128 MiB.
extern "C" fn allocate(_: usize, _: u8, _: u64, chunk: &mut Object, size: u64) -> Object {
    if !chunk.is_null() {
        return std::ptr::null_mut();
    }
    // SAFETY: malloc takes any size.
    *chunk = unsafe { libc::malloc(size as usize) };
    *chunk
}

extern "C" fn free_all(_: usize, _: u8, _: u64, chunk: &mut Object, _: bool) {
    // SAFETY: OTF2 hands back the slot that `allocate` filled, so it holds null or a block from malloc.
    unsafe { libc::free(std::mem::replace(chunk, std::ptr::null_mut())) }
}

pub static FLUSH: FlushCallbacks = FlushCallbacks { pre_flush: always_flush, post_flush: None };
pub static MEMORY: MemoryCallbacks = MemoryCallbacks { allocate, free_all };

const USUAL_NAMES: [&str; 5] =
    ["libotf2.so", "libotf2.so.10", "libopen-trace-format2.so.10", "libopen-trace-format2.so", "libotf2.so.7"];

impl Library {
    pub fn load() -> io::Result<Library> {
        let names =
            std::env::var_os("QMPI_OTF2_LIBRARY").map_or(USUAL_NAMES.map(OsString::from).into(), |path| vec![path]);
        // SAFETY: loading runs the library's constructors, and this is the OTF2 that the user has installed or named.
        let Some(library) = names.iter().find_map(|name| unsafe { libloading::Library::new(name) }.ok()) else {
            return Err(io::Error::other(format!(
                "the OTF2 library was not found (tried {}). Install it (Debian: libotf2-trace-dev), load its module, or set \
                 QMPI_OTF2_LIBRARY to its path. `--format perfetto` needs no library",
                names.join(", ".as_ref()).display()
            )));
        };
        Library::resolve(Box::leak(Box::new(library))).map_err(io::Error::other)
    }
}
