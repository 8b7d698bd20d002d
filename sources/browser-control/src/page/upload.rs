//! Hands a file from the owner's upload folder to a page, as bytes: Chrome never learns a path.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use plexus_kit::{format, prelude::*};
use plexus_source_files::{self as files, DotNames, FilePath, RootFolder};
use sha2::{Digest, Sha256};

use super::{
    action::{self, ActionReport, DialogInput},
    element::{TargetElement, as_changed},
    pointer,
    script::{Selector, script},
};
use crate::driver::{BrowserCapability, BrowserControl, WebPage, preview_page, refused_at_once};

const NO_FOLDER: &str = "Uploads are off, because the owner has not set an upload folder. \
                         They can set `uploadDir` with `plexus source reconfigure browser-control \
                         --upload-dir FOLDER`.";

const KEEP_CHOOSER: &str = "(field) => { globalThis.chooser = field; }";

const UPLOAD: CapabilityInfo = CapabilityInfo {
    name: "page.upload",
    label: "Upload a file to a page",
    describe: "Attaches one file from the owner's upload folder to a file field, or \
               through a button that opens a file chooser. The page can read the file from then on.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct UploadInput {
    /// The field or button: a reference, or CSS.
    selector: Selector,
    /// The file, relative to the upload folder.
    path: FilePath,
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
}

impl Input for UploadInput {
    const PATH: Option<&'static str> = Some("path");
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct UploadOutput {
    attached: bool,
    file_name: String,
    #[serde(flatten)]
    report: ActionReport,
}

struct UploadFile {
    name: String,
    /// For the owner alone.
    full_path: PathBuf,
    bytes: Vec<u8>,
}

pub fn capability() -> BrowserCapability {
    CapabilityDef::previewed(Verb::Execute, UPLOAD, preview, run)
}

fn preview(
    source: &BrowserControl,
    input: UploadInput,
    context: &Context,
) -> Result<PreviewOutcome, Failure> {
    let file = match UploadFile::load(source, &input.path, context) {
        Err(failure) if source.upload_folder.is_none() => return Ok(refused_at_once(failure)),
        file => file?,
    };
    let page = source.page((&input.target_id, Some(&input.selector)), context);
    preview_page(page, |page| {
        let element = TargetElement::of(&page, &json!({ "selector": input.selector }))?;
        let name = file.name.escape_debug().to_string();
        let mut card = Preview {
            summary: format!("Upload {name} to {}", element.description()),
            facts: vec![fact("File", name), fact("Size", format::size(file.bytes.len()))],
            ..Preview::default()
        };
        if !element.takes_files {
            let warning = "It is not a file field, so it is clicked to open a file chooser.";
            card.warnings.push(warning.into());
        }
        let mut previewed = element.previewed(&page, card, DialogInput::default())?;
        previewed.fingerprint = previewed.fingerprint.map(|it| format!("{it}\n{}", file.digest()));
        Ok(previewed)
    })
}

fn run(
    source: &BrowserControl,
    input: UploadInput,
    context: &Context,
) -> Result<UploadOutput, Failure> {
    let file = UploadFile::load(source, &input.path, context)?;
    let page = source.page((&input.target_id, Some(&input.selector)), context)?;
    if context.call.fingerprint.as_ref().is_some_and(|all| !all.ends_with(&file.digest())) {
        return Err(changed_since_approval("The file"));
    }
    let mut target = json!({ "selector": input.selector });
    let element = TargetElement::of(&page, &target).map_err(|it| as_changed(&page, it))?;
    // The card shows no form, so the click must not submit one.
    target["blocksSubmit"] = (!element.takes_files).into();
    let mut arguments = action::begin_on(&page, target, DialogInput::default())?;
    if !element.takes_files {
        let opened = open_chooser(&page, &arguments);
        action::end(&page, &[]);
        opened?;
        arguments = json!({ "usesChooser": true });
    }
    context.audit("path", file.full_path.to_string_lossy());
    context.audit("bytes", file.bytes.len());
    arguments["name"] = file.name.as_str().into();
    arguments["type"] = media_type(&file.name).into();
    arguments["base64"] = BASE64_STANDARD.encode(&file.bytes).into();
    script!("upload").run::<()>(&page, arguments)?;
    Ok(UploadOutput { attached: true, file_name: file.name, report: action::finish(page)? })
}

/// Leaves the chooser's field in the isolated world.
fn open_chooser(page: &WebPage, target: &Value) -> Result<(), Failure> {
    if page.context().call.fingerprint.is_none() && !page.is_granted("page.click", page.frame()) {
        let message =
            "The element is not a file field, and only the owner can allow a click on it.";
        return Err(Failure::new(Reason::NeedsApproval, message));
    }
    pointer::click(page, target)?;
    let Some(field) = page.await_file_chooser() else {
        let message = "The element is not a file field. It was clicked, and opened no file chooser \
                       that can be answered, so nothing was attached. Look at the page.";
        return Err(Failure::new(Reason::WrongKind, message));
    };
    page.call_on_node(page.frame(), &field, KEEP_CHOOSER, "")
}

impl UploadFile {
    fn load(
        source: &BrowserControl,
        FilePath(path): &FilePath,
        context: &Context,
    ) -> Result<Self, Failure> {
        let Some(folder) = &source.upload_folder else {
            return Err(Failure::new(Reason::PathConfinement, NO_FOLDER));
        };
        let root = RootFolder::new(folder.clone(), DotNames::Shown);
        let tree = root.open(context)?;
        let resolved = tree.resolve(path).map_err(|error| error.at(path))?;
        Ok(Self {
            name: resolved.spelled.name().into(),
            full_path: folder.join(resolved.path.as_str()),
            bytes: files::load(&resolved).map_err(|error| error.at(path))?,
        })
    }

    /// The last line of the fingerprint.
    fn digest(&self) -> String {
        hex::encode(Sha256::digest(&self.bytes))
    }
}

/// Sites check the type that a browser would have guessed from the name.
fn media_type(name: &str) -> &'static str {
    mime_guess::from_path(name).first_raw().unwrap_or_default()
}
