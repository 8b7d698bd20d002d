//! Reading a page and acting on it.

pub mod click;
mod element;
pub mod evaluate;
mod field_match;
mod keys;
mod picture;
pub mod press;
pub mod read;
pub mod script;
pub mod typing;
pub mod upload;
pub mod wait;
