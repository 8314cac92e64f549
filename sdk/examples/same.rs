//! A policy in Rust, without crates: stops when a module fails the same way three times in a row.
//!
//!     rustc --edition 2021 -O --crate-type cdylib same.rs -o same.so
//!
//! The structs mirror <mulligan/policy.h>. Those that the host passes may be declared only as far
//! as they are used, since a major version never moves a field.
#![allow(dead_code)]

use std::ffi::{c_char, c_int, c_void, CStr};

const FAIL: i32 = 2;
const REPEATS: u64 = 3;

#[repr(C)]
struct Attempt {
    size: u32,
    kind: i32,
    module: *const c_char,
    error_type: *const c_char,
    error_message: *const c_char,
}

#[repr(C)]
struct History {
    size: u32,
    reserved: u32,
    count: u64,
    own_count: u64,
    at: extern "C" fn(&History, u64) -> *const Attempt,
    own_at: extern "C" fn(&History, u64) -> *const Attempt,
}

#[repr(C)]
struct Failure<'a> {
    size: u32,
    kind: i32,
    module: *const c_char,
    command: *const c_char,
    exit_code: i32,
    signal: i32,
    error_type: *const c_char,
    error_message: *const c_char,
    stderr_tail: *const c_char,
    stdout_tail: *const c_char,
    attempt: i32,
    max_attempts: i32,
    duration_ms: i64,
    peak_memory_mb: i64,
    memory_mb: i64,
    timeout_ms: i64,
    seed: u64,
    ended_ms: i64,
    history: &'a History,
}

#[repr(C)]
struct Decision {
    size: u32,
    action: i32,
    delay_ms: i64,
    memory_mb: i64,
    timeout_ms: i64,
    reason: [u8; 2048],
}

#[repr(C)]
pub struct Policy {
    abi_major: u16,
    abi_minor: u16,
    size: u32,
    name: *const u8,
    version: *const u8,
    summary: *const u8,
    options: *const u8,
    open: Option<extern "C" fn(*const c_void, *mut *mut c_void) -> c_int>,
    evaluate: extern "C" fn(*mut c_void, &Failure, &mut Decision) -> c_int,
    close: Option<extern "C" fn(*mut c_void)>,
}

// It points only at constants.
unsafe impl Sync for Policy {}

extern "C" fn evaluate(_: *mut c_void, failure: &Failure, decision: &mut Decision) -> c_int {
    let history = failure.history;
    // The host's strings are never NULL, and indexes below own_count are in range.
    let is_same = |index| unsafe {
        let earlier = &*(history.own_at)(history, index);
        CStr::from_ptr(earlier.error_message) == CStr::from_ptr(failure.error_message)
    };
    let first = history.own_count.checked_sub(REPEATS - 1);

    if first.map_or(false, |first| (first..history.own_count).all(is_same)) {
        let reason = format!("the same error {REPEATS} times in a row\0");
        decision.action = FAIL;
        decision.reason[..reason.len()].copy_from_slice(reason.as_bytes());
    }
    0
}

#[no_mangle]
#[allow(non_upper_case_globals)]
pub static mulligan_policy: Policy = Policy {
    abi_major: 1,
    abi_minor: 0,
    size: std::mem::size_of::<Policy>() as u32,
    name: b"same\0".as_ptr(),
    version: b"1.0.0\0".as_ptr(),
    summary: b"stops at an error that repeats\0".as_ptr(),
    options: std::ptr::null(),
    open: None,
    evaluate,
    close: None,
};
