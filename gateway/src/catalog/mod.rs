//! Building and editing the catalog of sources. It all happens outside the authority actor, which
//! is handed each finished catalog as plain data.

pub mod discovery;
pub mod edit;
pub mod folders;
pub mod install;
mod kinds;
mod labels;
pub mod logins;
mod passwords;
pub mod preview;
pub mod registry;
mod remote;
mod settings;
mod shapes;
mod sources_file;
#[cfg(test)]
mod tests;
mod trial;
pub mod typed_path;
