//! A whole wirebench transport in Rust, with no crates: Unix datagram sockets.
//!
//!     rustc -O --edition 2021 --crate-type cdylib datagrams.rs -o rust_datagrams.so
//!     wirebench check ./rust_datagrams.so
//!     wirebench run --transport ./rust_datagrams.so,uds_fs --bench rtt --size 128

use std::ffi::{c_void, CStr, OsStr};
use std::io::{self, ErrorKind};
use std::os::raw::{c_char, c_int, c_short, c_ulong};
use std::os::unix::{ffi::OsStrExt, io::AsRawFd, net::UnixDatagram};
use std::{mem, ptr, slice};

// From <wirebench/transport.h>. Its structs only grow at their end, so these stay right.

const OK: u32 = 0;
const AGAIN: u32 = 1;
const FAILED: u32 = 2;
const CAN_BLOCK: u32 = 1 << 2;
const MEDIUM_UNIX_DATAGRAM: u32 = 1;
const ADDRESS_MAX: usize = 256;
const ERROR_MAX: usize = 512;

#[repr(C)]
struct Config {
    struct_size: u32,
    role: u32,
    pattern: u32,
    wait: u32,
    batch: u32,
    max_payload_bytes: usize,
    run_id: *const c_char,
    scratch_dir: *const c_char,
    local_host: *const c_char,
    peer_host: *const c_char,
    options: *const c_void,
    error: *mut [u8; ERROR_MAX],
}

#[repr(C)]
struct Message {
    bytes: *const u8,
    length: usize,
}

/// An optional operation that this transport does not have.
type Absent = Option<unsafe extern "C" fn()>;

#[repr(C)]
pub struct Transport {
    abi_version: u32,
    struct_size: u32,
    name: *const u8,
    summary: *const u8,
    flags: u32,
    medium: u32,
    max_payload_bytes: usize,
    limit_name: *const u8,
    no_send_reason: *const u8,
    wire_protocol: *const u8,
    options: *const c_void,
    option_count: usize,
    open: unsafe extern "C" fn(&Config, *mut *mut Endpoint, *mut [u8; ADDRESS_MAX]) -> u32,
    connect: unsafe extern "C" fn(&mut Endpoint, *const c_char) -> u32,
    ready: Absent,
    send: unsafe extern "C" fn(&mut Endpoint, *const u8, usize) -> u32,
    claim: Absent,
    commit: Absent,
    flush: Absent,
    receive: unsafe extern "C" fn(&mut Endpoint, *mut Message, i64) -> u32,
    release: Absent,
    progress: Absent,
    traits: Absent,
    describe: Absent,
    close: unsafe extern "C" fn(*mut Endpoint),
}

// The table points only to constants.
unsafe impl Sync for Transport {}

#[repr(C)]
struct PollFd {
    fd: c_int,
    events: c_short,
    revents: c_short,
}

const POLLIN: c_short = 1;

extern "C" {
    fn poll(fds: *mut PollFd, count: c_ulong, timeout_ms: c_int) -> c_int;
}

// The transport. No function may panic, since that must not unwind into C.

struct Endpoint {
    socket: UnixDatagram,
    received: Vec<u8>,
    error: *mut [u8; ERROR_MAX],
}

unsafe fn write_text<const N: usize>(to: *mut [u8; N], text: &str) {
    let length = text.len().min(N - 1);
    ptr::copy_nonoverlapping(text.as_ptr(), to.cast(), length);
    to.cast::<u8>().add(length).write(0);
}

unsafe fn status(error: *mut [u8; ERROR_MAX], action: &str, result: io::Result<()>) -> u32 {
    match result {
        Ok(()) => OK,
        Err(cause) if cause.kind() == ErrorKind::WouldBlock => AGAIN,
        Err(cause) => {
            write_text(error, &format!("cannot {action}: {cause}"));
            FAILED
        }
    }
}

unsafe extern "C" fn open(
    config: &Config,
    opened: *mut *mut Endpoint,
    address: *mut [u8; ADDRESS_MAX],
) -> u32 {
    // The harness removes scratch_dir, even after a crash.
    let folder = CStr::from_ptr(config.scratch_dir).to_string_lossy();
    let run = CStr::from_ptr(config.run_id).to_string_lossy();
    let path = format!("{folder}/{run}_{}", config.role);
    write_text(address, &path);
    let result = UnixDatagram::bind(&path).and_then(|socket| {
        socket.set_nonblocking(true)?;
        // Ones and not zeros, so that its pages are there before the clock runs.
        let received = vec![1; config.max_payload_bytes];
        opened.write(Box::into_raw(Box::new(Endpoint { socket, received, error: config.error })));
        Ok(())
    });
    status(config.error, "make a socket", result)
}

unsafe extern "C" fn connect(end: &mut Endpoint, address: *const c_char) -> u32 {
    let path = OsStr::from_bytes(CStr::from_ptr(address).to_bytes());
    status(end.error, "connect", end.socket.connect(path))
}

unsafe extern "C" fn send(end: &mut Endpoint, bytes: *const u8, length: usize) -> u32 {
    status(end.error, "send", end.socket.send(slice::from_raw_parts(bytes, length)).map(drop))
}

unsafe extern "C" fn receive(end: &mut Endpoint, message: *mut Message, timeout_ns: i64) -> u32 {
    if timeout_ns > 0 {
        let whole_ms = ((timeout_ns - 1) / 1_000_000 + 1).min(c_int::MAX.into()) as c_int;
        poll(&mut PollFd { fd: end.socket.as_raw_fd(), events: POLLIN, revents: 0 }, 1, whole_ms);
    }
    let result = end.socket.recv(&mut end.received);
    let bytes = end.received.as_ptr();
    status(end.error, "receive", result.map(|length| message.write(Message { bytes, length })))
}

unsafe extern "C" fn close(end: *mut Endpoint) {
    drop(Box::from_raw(end));
}

#[no_mangle]
pub static wirebench_transport: Transport = Transport {
    abi_version: 1,
    struct_size: mem::size_of::<Transport>() as u32,
    name: "rust_datagrams\0".as_ptr(),
    summary: "Unix datagram sockets, from Rust\0".as_ptr(),
    flags: CAN_BLOCK,
    medium: MEDIUM_UNIX_DATAGRAM,
    max_payload_bytes: 64 * 1024,
    limit_name: ptr::null(),
    no_send_reason: ptr::null(),
    wire_protocol: ptr::null(),
    options: ptr::null(),
    option_count: 0,
    open,
    connect,
    ready: None,
    send,
    claim: None,
    commit: None,
    flush: None,
    receive,
    release: None,
    progress: None,
    traits: None,
    describe: None,
    close,
};
