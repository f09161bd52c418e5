//! Tools for teaching and testing callback order, built on the public API of the two layers below.

pub mod conform;
pub mod explore;
pub mod import;
mod language;
pub mod play;
pub mod scenario;
pub mod trace;
pub mod viewer;

pub use language::Language;
