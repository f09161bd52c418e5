//! An event loop with libuv's phases and Node's callback order.
