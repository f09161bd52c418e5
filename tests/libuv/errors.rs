use std::io;

use phaseloop::uv::{self, ErrorCode};

#[test]
fn error_message() {
    assert_eq!(uv::error_message(&io::Error::from_raw_os_error(libc::EINVAL)), "invalid argument");
    for unknown in [1337, -1337] {
        let error = io::Error::from_raw_os_error(unknown);
        assert_eq!(uv::error_message(&error), "Unknown system error -1337");
        assert_eq!(uv::error_name(&error), "UNKNOWN");
    }
}

#[test]
fn sys_error() {
    for (errno, name) in [(libc::EPERM, "EPERM"), (libc::EPIPE, "EPIPE"), (libc::EINVAL, "EINVAL")] {
        let code = ErrorCode::from_errno(errno);
        assert_eq!((code.name(), code.number()), (name, -errno));
        assert_eq!(ErrorCode::from_errno(code.number()), code);
        assert_eq!(io::Error::from(code).raw_os_error(), Some(errno));
    }
    assert_eq!(ErrorCode::from_errno(0).number(), 0);
    for code in [ErrorCode::EOF, ErrorCode::EAI_NONAME] {
        assert_eq!(ErrorCode::of(&code.into()), code);
    }
}
