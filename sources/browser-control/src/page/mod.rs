//! Reading a page and acting on it.

mod action;
pub mod click;
mod element;
pub mod evaluate;
mod field;
mod field_match;
pub mod fill;
pub mod hover;
mod keys;
mod picture;
mod pointer;
pub mod press;
pub mod read;
pub mod script;
mod submission;
pub mod typing;
pub mod upload;
pub mod wait;
