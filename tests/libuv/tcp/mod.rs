mod bind;
mod close;
mod connect;
mod open;
pub mod ping_pong;
mod read;
mod write;
