//! Lists the files of `console/`, so that the binary embeds each of them.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Cargo watches all that lies below a folder.
    println!("cargo::rerun-if-changed=../console");
    let root = Path::new("../console");
    let mut table = String::from("&[\n");
    for file in files_below(root)? {
        let name = file.strip_prefix(root)?.to_str().ok_or("a console file's name is not UTF-8")?;
        let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/../console/\", {name:?})");
        table += &format!("({name:?}, include_bytes!({path})),\n");
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("console.rs"), table + "]")?)
}

/// In order, and without the hidden files that editors and Finder leave.
fn files_below(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        let path = entry.path();
        files.extend(if path.is_dir() { files_below(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}
